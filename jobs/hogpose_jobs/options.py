"""The options that several commands share, and that a job file takes as its keys."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple


def angles(text: str) -> float | tuple[float, ...]:
    """One angle for all three, or yaw, pitch and roll."""
    values = tuple(map(float, text.split(",")))
    return values[0] if len(values) == 1 else values


def setting(text: str) -> tuple[str, list[Any]]:
    """A name, `=`, and values with commas between: numbers, powers such as 2^-10, true or false."""
    name, values = text.split("=")

    def value(word: str) -> Any:
        base, power, exponent = word.strip().lower().partition("^")
        return float(base) ** int(exponent) if power else json.loads(re.sub(r"^\.", "0.", base))

    try:
        return name.strip().lower(), [value(word) for word in values.split(",")]
    except ArithmeticError as error:
        raise ValueError(text) from error


class Option(NamedTuple):
    flag: str
    kind: Callable[[str], Any]
    metavar: str | None
    help: str
    choices: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        """The keyword of the job's function."""
        return self.flag.removeprefix("no-").replace("-", "_")


JSON = (Option("json", bool, None, "print a summary on standard output"),)
MODEL = (
    Option("model", str, None, "default, hog-svr, rgbd or a model file"),
    Option("device", str, None, "auto, the default, takes a GPU if one works", ("auto", "cpu", "cuda")),
)
CLUSTER = (
    Option("workers", int, "N", "start so many Dask workers: one to a core, or at most one to a GPU"),
    Option("scheduler", str, "ADDRESS", "run on the Dask cluster at this address"),
)
READING = (
    Option("frame-step", int, "N", "take every Nth frame of a video (1)"),
    Option("decode-timeout", float, "SECONDS", "after which a decoder counts as hung (20)"),
)
RESUMING = (
    Option("restart", bool, None, "forget the earlier runs, and start over"),
    Option("drop-missing", bool, None, "drop the rows of vanished inputs, however many"),
    Option("retry-errors", bool, None, "read the inputs that have error rows again"),
    Option("max-errors", int, "N", "fail, and keep the earlier table, at more than N new errors"),
)
SEARCH = (
    Option("min-face", float, "PX", "least height (40, or 2.5%% of the longer side)"),
    Option("min-score", float, "S", "least score, from 0 to 1 (0.5)"),
    Option("max-faces", int, "N", "keep the best N found in each photo"),
    Option("crops", bool, None, "each input is one face"),
    Option("no-align", bool, None, "take given boxes and crops as they are"),
)
_FRONTAL = Option("frontal-limits", angles, "YAW,PITCH,ROLL", "in degrees (5,5,8)")
DATASET = (
    Option("within", angles, "YAW,PITCH", "take only the faces labelled within these angles"),
    *MODEL,
    *SEARCH,
    *CLUSTER,
)
_OVERWRITE = Option("overwrite", bool, None, "replace the table even if hogpose did not write it")
TABLE_JOB = (*MODEL, *SEARCH, _FRONTAL, *READING, *CLUSTER, *RESUMING, _OVERWRITE, *JSON)
EXTRAS = (
    Option("overlays", str, "DIR", "write each photo with its boxes and pose axes"),
    Option("save-crops", str, "DIR", "write each face as a JPEG"),
    Option("save-descriptors", str, "STORE", "write each face's descriptor to a Zarr store"),
)
ANNOTATE = (*EXTRAS, *TABLE_JOB)
