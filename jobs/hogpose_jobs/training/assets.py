"""Reading the folder of heads, face photos and backgrounds that scenes are made from."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from hogpose.geometry.rotations import from_angles
from hogpose.rendering.head import FacePhoto, Head
from hogpose.rendering.scenes import Renderer
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.photos import read_photo
from hogpose_kernels.devices import HostArray


def read_backgrounds(folder: Path) -> list[HostArray]:
    """Read every photo under a folder of scenes without faces."""
    backgrounds = [read_photo(path).pixels for path in find_photos(folder)]
    if not backgrounds:
        raise JobError(f"{folder} holds no photos to use as backgrounds")
    return backgrounds


def _read_faces(path: Path) -> list[FacePhoto]:
    table = pq.read_table(path, columns=["jpeg", "yaw", "pitch", "roll", "landmarks"])
    rotations = from_angles(np.column_stack([table[name] for name in ("yaw", "pitch", "roll")]))
    landmarks = np.stack(table["landmarks"].to_numpy()).reshape(-1, 68, 3)
    images = (np.asarray(Image.open(BytesIO(jpeg)).convert("L")) for jpeg in table["jpeg"].to_pylist())
    return [FacePhoto(*face) for face in zip(images, rotations, landmarks, strict=True)]


def check_assets(folder: Path, scan_suffixes: tuple[str, ...]) -> None:
    missing = [
        name for name in ("head.npz", "portraits.parquet", "backgrounds") if not (folder / name).exists()
    ]
    if missing:
        raise JobError(
            f"{folder} lacks {' and '.join(missing)}, and has no scans ({', '.join(scan_suffixes)}); "
            "docs/rendering.md describes both"
        )


def read_renderer(folder: Path) -> Renderer:
    with np.load(folder / "head.npz") as arrays:
        head = Head(arrays)
    crops = _read_faces(folder / "faces") if (folder / "faces").exists() else []
    return Renderer(
        head, _read_faces(folder / "portraits.parquet"), crops, read_backgrounds(folder / "backgrounds")
    )
