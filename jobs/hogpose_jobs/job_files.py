"""The `run` job: `annotate`, with its options in a TOML file."""

import os
import tomllib
from difflib import get_close_matches
from typing import Any

from hogpose.models.storage import SHIPPED
from hogpose.settings import SettingError
from hogpose_jobs.annotation import Summary, annotate
from hogpose_jobs.options import ANNOTATE, CLUSTER, EXTRAS, Option, angles
from hogpose_jobs.storage.locations import PathName, locate
from hogpose_jobs.storage.reading import read_bytes

_PLACES = (Option("inputs", list, None, ""), Option("output", str, None, ""))
_KEYS = {key: own for own in (*_PLACES, *ANNOTATE) for key in (own.name, own.flag.replace("-", "_"))}
_PATHS = ("inputs", "output", "model", *(own.name for own in EXTRAS))
_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text in quotes"),
    list: ((str,), "a path in quotes, or a list of them"),
    angles: ((int, float), "an angle, or a list of three"),
}


def _value(key: str, option: Option, value: Any, folder: str) -> Any:
    if option.kind is angles and isinstance(value, str):
        value = angles(value)
    several = option.kind in (list, angles) and isinstance(value, list | tuple)
    values, (types, meaning) = list(value) if several else [value], _KINDS[option.kind]
    if not values or any(type(own) not in types or own == "" for own in values):
        raise ValueError(f"{key} must be {meaning}, not {value!r}")
    if option.choices and value not in option.choices:
        raise ValueError(f"{key} must be one of {', '.join(option.choices)}, not {value!r}")
    if option.name in _PATHS and not (option.name == "model" and value in SHIPPED):
        values = [locate(os.path.expanduser(own), folder) for own in values]
    if key.replace("-", "_") != option.name:  # no-align
        return not value
    return tuple(values) if several else values[0]


def read_job(job: PathName, given: dict[str, Any]) -> dict[str, Any]:
    """Return a job file's options, and those `given` in their place. Its keys are the flags."""
    options: dict[str, Any] = {}
    try:
        for key, value in tomllib.loads(read_bytes(locate(job)).decode("utf-8-sig")).items():
            if not (option := _KEYS.get(key.replace("-", "_"))):
                near = get_close_matches(key.lower().replace("-", "_"), _KEYS, 1)
                hint = f"did you mean {near[0]}?" if near else "the keys are the options of hogpose annotate"
                raise ValueError(f"there is no key {key!r}; {hint}")
            if option.name in options:
                raise ValueError(f"{key} is given twice")
            options[option.name] = _value(key, option, value, os.path.dirname(locate(job)))
        if missing := [own.name for own in _PLACES if own.name not in options]:
            raise ValueError(f"it needs {' and '.join(missing)}")
    except ValueError as error:
        raise SettingError(f"{os.fspath(job)}: {error}") from error
    cluster = {own.name for own in CLUSTER}
    displaced = cluster if cluster & given.keys() else set()
    return {name: value for name, value in options.items() if name not in displaced} | given


def run(job: PathName, **options: Any) -> Summary:
    """Run a saved job. `options` take the place of the file's."""
    saved = read_job(job, options)
    saved.pop("json", None)
    return annotate(**saved)
