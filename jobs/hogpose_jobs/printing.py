"""Tables for a terminal."""

from collections.abc import Mapping
from typing import Any


def print_table(rows: Mapping[str, Mapping[str, Any]], corner: str = "") -> None:
    names = list(dict.fromkeys(name for row in rows.values() for name in row))

    def cell(value: Any) -> str:
        return f"{value:.{3 if abs(value) < 1 else 2}f}" if isinstance(value, float) else str(value)

    columns = [
        [corner, *rows],
        *([name, *(cell(row.get(name, "")) for row in rows.values())] for name in names),
    ]
    widths = [max(map(len, column)) for column in columns]
    for first, *rest in zip(*columns, strict=True):
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")
