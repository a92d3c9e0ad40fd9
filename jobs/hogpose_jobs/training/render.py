"""The `render` job: a seeded, labelled training set, made on every core or on a cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path

from hogpose.labels import LabelledFaces
from hogpose.rendering.scenes import Renderer
from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import runner
from hogpose_jobs.progress import progress
from hogpose_jobs.training.assets import check_assets, read_renderer
from hogpose_jobs.training.store import CHUNK, write_store

_SCENES_A_SECOND = 60


def _kit(assets: Path, spread: runner.Spread) -> AbstractContextManager[Renderer]:
    return nullcontext(read_renderer(assets))


def render(
    assets: str | PathLike[str],
    output: str | PathLike[str],
    count: int = 10_000,
    seed: int = 0,
    photo_share: float = 0.0,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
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
    where, task = (
        runner.Where(workers, scheduler),
        partial(Renderer.scenes, seed=seed, photo_share=photo_share),
    )
    with (
        runner.start(partial(_kit, assets), where, "cpu", count / _SCENES_A_SECOND) as running,
        progress(count, "scene") as advance,
    ):

        def chunks() -> Iterator[LabelledFaces]:
            for chunk in running.map(task, (range(count)[n : n + CHUNK] for n in range(0, count, CHUNK))):
                advance(len(chunk.angles))
                yield chunk

        write_store(output, count, chunks(), {"count": count, "seed": seed, "photo_share": photo_share})
