"""The folder that a study writes: versioned JSON, and files beside it."""

import json
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.folders import is_clutter
from hogpose_jobs.storage.locations import PathName, locate, shown
from hogpose_jobs.storage.reading import find, names
from hogpose_jobs.storage.writing import remove, write_bytes

FORMAT, VERSION = "hogpose-study", 1
_MARK = ".hogpose-study"


@dataclass(frozen=True)
class Results:
    folder: str | None
    """None writes nothing."""
    plots: dict[str, bytes] = field(default_factory=dict)
    """Those written so far, as PNG."""

    @classmethod
    def at(cls, output: PathName | None) -> "Results":
        """Take a folder that is new or empty, or that holds only earlier studies."""
        folder = None if output is None else locate(output)
        if folder and (facts := find(folder)):
            used = facts.kind != "directory" or not all(map(is_clutter, names(folder)))
            if used and not find(f"{folder}/{_MARK}"):
                raise JobError(f"{shown(folder)} exists and holds no results of hogpose; choose another name")
        return cls(folder)

    def claim(self) -> None:
        write_bytes(f"{self.folder}/{_MARK}", b"")

    def write(self, name: str, data: bytes) -> None:
        if self.folder:
            self.claim()
            write_bytes(f"{self.folder}/{name}", data)

    def discard(self, *files: str) -> None:
        for name in files if self.folder else ():
            remove(f"{self.folder}/{name}")

    def figures(self, name: str, figures: dict[str, Any]) -> dict[str, Any]:
        versioned = {"format": FORMAT, "version": VERSION, **figures}
        self.write(f"{name}.json", json.dumps(versioned, indent=1, allow_nan=False).encode())
        return versioned

    def plot(self, name: str, figure: Figure) -> None:
        if self.folder:
            figure.savefig(file := BytesIO(), format="png", dpi=110)
            self.plots[name] = file.getvalue()
            self.write(f"{name}.png", self.plots[name])
