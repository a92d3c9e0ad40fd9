"""Compiling a `.cu` file, once for each specialisation, and launching it."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hogpose_kernels.devices import Array, HostArray, array_module


def _source(filename: str) -> str:
    # Headers are pasted in, because CuPy's cache on disk does not notice a change to an included file.
    text = Path(__file__).with_name(filename).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda include: _source(include[1]), text, flags=re.MULTILINE)


@cache
def kernel(name: str, **defines: int | float | str) -> Any:
    """Return the function `name` of `name.cu`. Floats are defined in single precision."""
    macros = (f"-D{key}={value}{'f' if isinstance(value, float) else ''}" for key, value in defines.items())
    return array_module("cuda").RawKernel(_source(f"{name}.cu"), name, options=("--std=c++17", *macros))


def launch(function: Any, blocks: int, threads: int, *arguments: Array | int | float) -> None:
    """Run a one-dimensional grid. Python's numbers arrive as `long long` and `float`."""
    scalars: dict[type, Any] = {int: np.int64, float: np.float32}
    function(
        (int(blocks),),
        (threads,),
        tuple(scalars[type(value)](value) if type(value) in scalars else value for value in arguments),
    )


def first_tiles(shapes: HostArray, tile: int) -> tuple[Array, int]:
    """Cover `(n, 2)` shapes with square tiles: return the number of each shape's first, and the total."""
    counts = (-(-shapes // tile)).prod(axis=1)
    return array_module("cuda").asarray(counts.cumsum() - counts), int(counts.sum())
