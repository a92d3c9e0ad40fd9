"""The `token` job: a passport-style image of each face, and the table that says which are frontal."""

from collections.abc import Iterable
from typing import Any

from hogpose.geometry.tokens import MIN_WIDTH
from hogpose.settings import SettingError
from hogpose_jobs.annotation import Summary, run_job
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.storage.locations import PathName, locate

_MAX_WIDTH = 4800


def token(
    inputs: PathName | Iterable[PathName], output: PathName, *, width: int = MIN_WIDTH, **options: Any
) -> Summary:
    """Write token images, and `tokens.csv`, to the folder `output`. The rest is as for `annotate`."""
    if not MIN_WIDTH <= width <= _MAX_WIDTH:
        raise SettingError(f"a token must be from {MIN_WIDTH} to {_MAX_WIDTH} pixels wide, not {width}")
    folder = locate(output)
    return run_job(inputs, f"{folder}/tokens.csv", PictureFolders({"token": folder}, width), **options)
