"""The `token` job: a passport-style image of each face, and the table that says which are frontal."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hogpose import Settings
from hogpose.geometry.tokens import MIN_WIDTH
from hogpose.settings import SettingError
from hogpose_jobs.annotation import PathName, Summary, run_job
from hogpose_jobs.inputs.manifests import absolute
from hogpose_jobs.outputs.pictures import PictureFolders

_MAX_WIDTH = 4800


def token(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    *,
    width: int = MIN_WIDTH,
    model: PathName = "default",
    device: str = "auto",
    overwrite: bool = False,
    **settings: Any,
) -> Summary:
    """Write token images, and `tokens.csv`, to the folder `output`. The rest is as for `annotate`."""
    if not MIN_WIDTH <= width <= _MAX_WIDTH:
        raise SettingError(f"a token must be from {MIN_WIDTH} to {_MAX_WIDTH} pixels wide, not {width}")
    folders = PictureFolders({"token": absolute(Path(output))}, width)
    return run_job(
        inputs, Path(output, "tokens.csv"), model, device, Settings(**settings), folders, overwrite
    )
