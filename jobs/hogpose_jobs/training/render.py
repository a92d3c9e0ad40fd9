"""The `render` job: a seeded, labelled training set, made on every core."""

from functools import cache
from os import PathLike
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from hogpose.labels import LabelledFaces
from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.training.assets import check_assets, read_renderer
from hogpose_jobs.training.store import CHUNK, write_store

_renderer = cache(read_renderer)


def _chunk(assets: Path, numbers: range, seed: int, photo_share: float) -> LabelledFaces:
    return _renderer(assets).scenes(numbers, seed, photo_share)


def render(
    assets: str | PathLike[str],
    output: str | PathLike[str],
    count: int = 10_000,
    seed: int = 0,
    photo_share: float = 0.0,
) -> None:
    """Write `count` scenes to a new Zarr store. A share of them keep a photo in its own pose."""
    assets, output = Path(assets).resolve(), Path(output)
    if count < 1 or seed < 0 or not 0 <= photo_share <= 1:
        raise SettingError(
            "the count must be at least 1, the seed at least 0, and the photo share from 0 to 1"
        )
    check_assets(assets)
    if output.exists():
        raise JobError(f"{output} exists; remove it or choose another name")
    batches = [range(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
    chunks = Parallel(n_jobs=-1 if len(batches) > 1 else 1, return_as="generator")(
        delayed(_chunk)(assets, numbers, seed, photo_share) for numbers in batches
    )
    progress = tqdm(chunks, total=len(batches), unit="chunk", disable=None)
    write_store(output, count, progress, {"count": count, "seed": seed, "photo_share": photo_share})
