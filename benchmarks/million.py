"""A million small files beside a hundred thousand, and a rerun with nothing new."""

import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.commands import annotate, linked_folder
from benchmarks.timing import read_photos

COUNTS, SIDE = (100_000, 1_000_000), 64


def figures(options):
    with tempfile.TemporaryDirectory() as name:
        photos, each = [], []
        for number, pixels in enumerate(read_photos(options.photos, 200)):
            photos.append(Path(name, f"{number}.jpg"))
            middle = Image.fromarray(pixels).crop(
                [share * side for share in (0.25, 0.75) for side in pixels.shape[::-1]]
            )
            middle.resize((SIDE, SIDE)).save(photos[-1])
        for count in COUNTS:
            job = (
                options,
                linked_folder(Path(name, str(count)), photos, count),
                Path(name, f"{count}.parquet"),
            )
            (seconds, peak, first), (again, _, second) = (
                annotate(*job, device=options.device) for _ in range(2)
            )
            assert first["processed"] == second["skipped"] == count
            each.append(seconds / count)
            yield f"{count:,} files of {SIDE}×{SIDE}: µs a photo, start to exit", 1e6 * each[-1]
            yield f"{count:,} files: faces found", first["faces"]
            yield f"{count:,} files: peak memory of any process, MiB", peak
            yield f"{count:,} files: a rerun with nothing new, s", again
        yield "time a photo at the larger count, over that at the smaller", each[1] / each[0]
