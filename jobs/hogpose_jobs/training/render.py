"""The `render` job: a seeded, labelled set, from the morphable head or from users' scans."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hogpose import load
from hogpose.labels import LabelledFaces, LabelledFrames
from hogpose.learning.examples import HELD_OUT_EVERY
from hogpose.rendering.grid import Grid, grid_scenes
from hogpose.rendering.patterns import clutter
from hogpose.rendering.rooms import CLOSE_FRAME, FRAME, Shoot, frames
from hogpose.rendering.scans import ScanError, aligned_scan
from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import runner
from hogpose_jobs.progress import progress
from hogpose_jobs.storage.locations import PathName, locate, resolved
from hogpose_jobs.storage.reading import find
from hogpose_jobs.training.assets import check_assets, read_backgrounds, read_renderer
from hogpose_jobs.training.scans import SUFFIXES, find_scans, read_scan
from hogpose_jobs.training.store import CHUNK, FACES, FRAMES, FRAMES_CHUNK, Rendered, write_store
from hogpose_kernels.devices import HostArray

_log = logging.getLogger(__name__)

_SCENES, _SCENES_A_SECOND = 10_000, 120
_THESIS_PEOPLE = 39


@dataclass(frozen=True)
class _Plan:
    assets: Path | None
    """None for scans."""
    seed: int
    scenery: Path | None
    staged: bool
    """The scenes need backgrounds apart from the renderer's own."""

    def kit(self, spread: runner.Spread) -> AbstractContextManager["_Studio"]:
        return nullcontext(_Studio(self))


class _Studio:
    """What a worker needs, read once."""

    def __init__(self, plan: _Plan) -> None:
        self.assets, self.seed, rng = plan.assets, plan.seed, np.random.default_rng(plan.seed)
        if plan.assets:
            self._renderer = read_renderer(plan.assets)
            self._people = rng.permutation(self._renderer.frontal_people())
        else:
            self._model = load(device="cpu")
        if plan.staged:
            self._backgrounds = read_backgrounds(plan.scenery) if plan.scenery else clutter(rng)

    def scenes(self, numbers: range, photo_share: float) -> LabelledFaces:
        return self._renderer.scenes(numbers, self.seed, photo_share)

    def _cast(self, held_out: bool, least: int) -> HostArray:
        people = self._people[(self._people % HELD_OUT_EVERY == 0) == held_out]
        if len(people) < least:
            raise JobError(f"{self.assets} has only {len(people)} such people who face the camera")
        return people

    def frames(self, numbers: range, shoot: Shoot, held_out: bool) -> LabelledFrames:
        people = self._cast(held_out, numbers[-1] // shoot.length + 1 if shoot.length > 1 else 1)
        return frames(self._renderer, people, numbers, shoot, self._backgrounds)

    def person(self, number: int, grid: Grid, held_out: bool) -> LabelledFaces:
        subject = int(self._cast(held_out, number + 1)[number])
        rng = np.random.default_rng([self.seed, subject])
        sitter = self._renderer.sitter(subject, self._backgrounds, rng)
        return grid_scenes(sitter, subject, grid, self._backgrounds, rng)

    def scan(self, numbered: tuple[int, tuple[Path, int]], grid: Grid) -> LabelledFaces:
        number, (path, subject) = numbered
        try:
            sitter, tilt = aligned_scan(read_scan(path), self._model)
        except ScanError as error:
            raise JobError(f"cannot align the scan {path}: {error}") from error
        if tilt:
            _log.warning("%s is tilted by %.0f°, so its zero pitch is the default model's", path, tilt)
        return grid_scenes(
            sitter, subject, grid, self._backgrounds, np.random.default_rng([self.seed, number])
        )


def _write(
    plan: _Plan,
    output: PathName,
    where: runner.Where,
    task: Callable[..., Rendered],
    items: Sequence[Any],
    count: int,
    made_with: dict[str, Any],
) -> None:
    if find(store := resolved(locate(output))):
        raise JobError(f"{output} exists; remove it or choose another name")
    with (
        runner.start(plan.kit, where, "cpu", count / _SCENES_A_SECOND) as running,
        progress(count, "scene") as advance,
    ):

        def parts() -> Iterator[Rendered]:
            for part in running.map(task, items):
                advance(len(part.angles))
                yield part

        kind = FRAMES if "depth" in made_with else FACES
        write_store(store, kind, parts(), {"count": count, "seed": plan.seed, **made_with})


def render(
    assets: PathName,
    output: PathName,
    count: int | None = None,
    seed: int = 0,
    photo_share: float = 0.0,
    *,
    grid: bool | Grid = False,
    depth: bool = False,
    close: bool = False,
    people: int | None = None,
    held_out: bool = False,
    backgrounds: PathName | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Write a new Zarr store: `count` scenes in random poses, or `people` or scans on the grid.

    With `depth` it has `count` frames of colour and depth: in random poses, or as a sequence of each of
    `people`.
    """
    path, where = Path(assets).resolve(), runner.Where(workers, scheduler)
    scans = {} if (path / "head.npz").exists() else find_scans(path)
    on_grid, views = bool(scans) or grid is not False, grid if isinstance(grid, Grid) else Grid()
    if min(own for own in (count, people, 1) if own is not None) < 1 or seed < 0 or not 0 <= photo_share <= 1:
        raise SettingError("a count must be at least 1, the seed at least 0, and the photo share from 0 to 1")
    if (on_grid or photo_share) if depth else close:
        raise SettingError("close goes with depth, and depth goes with no grid, scans or photo share")
    if (count or photo_share) if on_grid else not depth and (people or held_out or backgrounds):
        raise SettingError(
            "people, held-out and backgrounds go with the grid or depth; a count and a photo share "
            "without the grid"
        )
    if not scans:
        check_assets(path, SUFFIXES)
    elif people or held_out:
        raise SettingError("every scan is rendered, so people and held-out do not apply")
    scenery = Path(backgrounds).resolve() if backgrounds else None if scans else path / "backgrounds"
    write = partial(_write, _Plan(None if scans else path, seed, scenery, on_grid or depth), output, where)
    about = {
        "grid": {name: list(own) if isinstance(own, range) else own for name, own in asdict(views).items()}
    }
    if scans:
        write(
            partial(_Studio.scan, grid=views),
            list(enumerate(scans.items())),
            len(scans) * len(views),
            about | {"scans": len(scans)},
        )
    elif on_grid:
        numbers = range(people or _THESIS_PEOPLE)
        write(
            partial(_Studio.person, grid=views, held_out=held_out),
            numbers,
            len(numbers) * len(views),
            about | {"held_out": held_out},
        )
    elif depth:
        length = -(-(count or _SCENES) // people) if people else 1
        shoot, count = Shoot(seed, CLOSE_FRAME if close else FRAME, length), count or _SCENES
        about = {"depth": {"shape": list(shoot.shape), "length": length, "held_out": held_out}}
        write(
            partial(_Studio.frames, shoot=shoot, held_out=held_out), _runs(count, FRAMES_CHUNK), count, about
        )
    else:
        count, task = count or _SCENES, partial(_Studio.scenes, photo_share=photo_share)
        write(task, _runs(count, CHUNK), count, {"photo_share": photo_share})


def _runs(count: int, length: int) -> list[range]:
    return [range(count)[start : start + length] for start in range(0, count, length)]
