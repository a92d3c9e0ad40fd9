"""The data that the experiments share. What is rendered is kept, so a second experiment starts at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from hogpose.geometry.rotations import to_angles
from hogpose.learning.lessons import Lesson, predicted
from hogpose.learning.looks import Look
from hogpose.learning.methods import Method
from hogpose.learning.sightings import Sightings
from hogpose.metrics import scored
from hogpose.regressors.manifold import Manifold
from hogpose.regressors.svr import KernelMachine
from hogpose.rendering.grid import Grid
from hogpose_jobs.datasets.dataset import Dataset, read_dataset
from hogpose_jobs.datasets.passes import Bench
from hogpose_jobs.storage.locations import PathName
from hogpose_jobs.storage.reading import find
from hogpose_jobs.studies.results import Results
from hogpose_jobs.training.render import render
from hogpose_kernels.devices import HostArray, choose_device

Rows: TypeAlias = dict[str, dict[str, float]]

RANGE = (45, 30)
"""The yaw and pitch that the thesis is about."""
_TRAINING_PEOPLE, _VIEWS, _TEST_PEOPLE = 4000, 3, 52
_SWEEP_VIEWS = 1
_FEWEST_PHOTOS = 100
_SEQUENCE_FRAMES, _FEWEST_FRAMES, _FEWEST_SITTERS = 120, 12, 4


@dataclass(frozen=True)
class Laboratory:
    data: Path
    results: Results
    bench: Bench
    effort: float
    recordings: tuple[PathName | None, PathName | None] = (None, None)
    """Two sets of colour and depth, to use in place of rendered ones."""

    @cached_property
    def device(self) -> str:
        return choose_device(self.bench.device)

    def _store(self, name: str, held_out: bool, **options: Any) -> str:
        """Held-out people are those that no shipped model has seen, and so are their backgrounds."""
        if not find(store := f"{self.results.folder}/renders/{name}.zarr"):
            backgrounds = self.data / "evaluation/no_faces" if held_out else None
            render(
                self.data / "open",
                store,
                held_out=held_out,
                backgrounds=backgrounds,
                **vars(self.bench.where),
                **options,
            )
        return store

    def rendered(self, name: str, grid: Grid, held_out: bool = False, times: float = 1) -> Dataset:
        people = max(round((_TEST_PEOPLE if held_out else _TRAINING_PEOPLE) * times * self.effort), 2)
        return read_dataset(self._store(f"{name}-{people}", held_out, grid=grid, people=people))

    def _frames(self, given: PathName | None, people: int, held_out: bool) -> Dataset:
        if given is None:
            people = max(round(people * self.effort), _FEWEST_SITTERS)
            length = max(round(_SEQUENCE_FRAMES * self.effort), _FEWEST_FRAMES)
            name = f"{'other-' * held_out}sequences-{people}-{length}"
            given = self._store(
                name, held_out, depth=True, people=people, count=people * length, seed=int(held_out)
            )
        dataset = read_dataset(given, depth=True)
        return dataset.take(dataset.is_face)

    @cached_property
    def sequences(self) -> Dataset:
        """Biwi, or a rendered set of as many people."""
        return self._frames(self.recordings[0], 20, False)

    @cached_property
    def other_sequences(self) -> Dataset:
        """Likewise, ICT-3DHP."""
        return self._frames(self.recordings[1], 10, True)

    @cached_property
    def training(self) -> Dataset:
        return self.rendered("training", Grid(views=_VIEWS))

    @cached_property
    def test(self) -> Dataset:
        return self.rendered("test", Grid(), held_out=True)

    def third(self, dataset: Dataset) -> Dataset:
        """For the experiments that take many fits."""
        return dataset.take(
            np.random.default_rng(0).permutation(len(dataset.inputs))[:: _VIEWS // _SWEEP_VIEWS]
        )

    def variant(self, name: str, grid: Grid) -> Dataset:
        """As large as a third of the training set."""
        return self.rendered(name, replace(grid, views=_SWEEP_VIEWS))

    def photos(self, name: str) -> Dataset:
        dataset = read_dataset(self.data / "evaluation" / name).within(RANGE)
        return dataset.take(
            np.random.default_rng(0).permutation(len(dataset.inputs))[
                : max(round(len(dataset.inputs) * self.effort), _FEWEST_PHOTOS)
            ]
        )

    def fit(
        self, method: Method, training: Dataset, seen: Sightings | None = None
    ) -> KernelMachine | Manifold:
        lesson = Lesson.of(method, seen or self.bench.sight(training, [method.look]), training.labels)
        return lesson.fit(method, lesson.space(method, self.device))

    def sweep(self, methods: dict[str, Method]) -> Rows:
        """Fit each method on a third of the training set, and try it on a third of the test set."""
        training, test, looks = (
            self.third(self.training),
            self.third(self.test),
            [own.look for own in methods.values()],
        )
        taught, tried = self.bench.sight(training, looks), self.bench.sight(test, looks)
        return {
            name: figures(self.fit(own, training, taught), own.look, tried, test)
            for name, own in methods.items()
        }


def angles_of(regressor: KernelMachine | Manifold, look: Look, seen: Sightings) -> HostArray:
    return to_angles(predicted(regressor, seen.described[look]))


def figures(
    regressor: KernelMachine | Manifold, look: Look, seen: Sightings, dataset: Dataset
) -> dict[str, float]:
    results = np.pad(angles_of(regressor, look, seen), ((0, 0), (0, 1)), constant_values=np.nan)
    return {
        name: own
        for name, own in scored(results, dataset.labels[seen.faces.photos]).items()
        if name not in ("roll", "mean")
    }
