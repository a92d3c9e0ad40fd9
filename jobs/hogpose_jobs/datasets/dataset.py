"""A labelled set: its inputs, and their labels in the project's conventions."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from math import nan
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import to_boxes
from hogpose.labels import Labels
from hogpose.learning.photo_labels import with_full_yaw
from hogpose.models.model import ANGLES, NOSE
from hogpose.settings import SettingError
from hogpose_jobs import deadlines
from hogpose_jobs.datasets.layouts import LAYOUTS, Layout
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.listing import Reading, list_into
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import labelled_numbers, labelled_truth
from hogpose_jobs.state.plan import Plan
from hogpose_jobs.storage.locations import PathName, locate, shown, suffix_of
from hogpose_jobs.storage.reading import find
from hogpose_jobs.training.store import FRAMES, is_rendered, open_rendered
from hogpose_kernels.devices import HostArray

_log = logging.getLogger(__name__)

_ENOUGH_TO_TELL = 10


@dataclass(frozen=True)
class Dataset:
    """A row is a labelled face, a region to ignore, or a photo without faces. A photo's rows are together."""

    name: str
    inputs: list[Input]
    labels: Labels
    ignored: HostArray
    """COCO's `iscrowd`."""
    layout: Layout | None = None
    left_out: int = 0
    """By the set's own protocol, or for lying outside the range of angles that was asked for."""
    made_with: dict[str, Any] = field(default_factory=dict)
    """How it was rendered, if it was."""

    @property
    def boxes(self) -> HostArray:
        return np.array([own.box or (nan,) * 4 for own in self.inputs], float).reshape(-1, 4)

    @property
    def noses(self) -> HostArray:
        """Millimetres in the colour camera, or NaN."""
        return np.array([labelled_numbers(own, NOSE) for own in self.inputs]).reshape(-1, 3)

    @property
    def sequences(self) -> list[str]:
        """Empty where none is labelled."""
        return [(own.labels or {}).get("sequence", "").strip() for own in self.inputs]

    @property
    def is_face(self) -> HostArray:
        told = ~np.isnan(np.column_stack([self.labels.angles, self.labels.frontal, self.boxes])).all(axis=1)
        return told & ~self.ignored

    def take(self, chosen: HostArray) -> "Dataset":
        rows = np.sort(np.arange(len(self.inputs))[chosen])
        return replace(
            self,
            inputs=[self.inputs[row] for row in rows],
            labels=self.labels[rows],
            ignored=self.ignored[rows],
        )

    def with_boxes(self, boxes: HostArray | None) -> "Dataset":
        own = [None] * len(self.inputs) if boxes is None else map(tuple, boxes.tolist())
        return replace(
            self, inputs=[one._replace(box=box) for one, box in zip(self.inputs, own, strict=True)]
        )

    def within(self, limits: float | Sequence[float] | None) -> "Dataset":
        """Keep the faces whose yaw, pitch and perhaps roll are within limits."""
        if limits is None:
            return self
        bounds = np.atleast_1d(limits).repeat(1 if np.ndim(limits) else 3)
        if len(bounds) not in (2, 3) or not (bounds >= 0).all():
            raise SettingError("the range must be a yaw and a pitch, and perhaps a roll, none negative")
        outside = np.count_nonzero(np.abs(self.labels.angles[:, : len(bounds)]) > bounds, axis=1) > 0
        # Another face of a photo that stays is still no false alarm.
        photos = [(own.source, own.address) for own in self.inputs]
        staying = {photo for photo, gone in zip(photos, outside, strict=True) if not gone}
        narrowed = replace(
            self, ignored=self.ignored | outside, left_out=self.left_out + int((outside & self.is_face).sum())
        )
        return narrowed.take(np.array([photo in staying for photo in photos], bool))


def _listed(location: str, depth: bool) -> list[Input]:
    with closing(Plan()) as plan, TemporaryDirectory(prefix="hogpose-") as indexes:
        list_into(plan, [location], Reading(1, deadlines.DEFAULT_SECONDS, depth), indexes)
        plan.match(0, retry_errors=False)
        return [own for todo in plan.todos() for own in todo.inputs]


def _rendered(location: str, inputs: list[Input]) -> Dataset:
    store = open_rendered(location)
    angles, count = store["angles"][:], len(inputs)
    frames = store.attrs["format"] == FRAMES
    labels = Labels(
        angles if frames else with_full_yaw(angles, store["photographed"][:]),
        store["subjects"][:],
        np.full(count, nan),
    )
    dataset = Dataset(
        shown(location), inputs, labels, np.zeros(count, bool), made_with=dict(store.attrs["made_with"])
    )
    return dataset.with_boxes(
        store["boxes"][:] if frames else to_boxes(store["windows"][:], from_angles(angles))
    )


def _labels(name: str, inputs: list[Input]) -> Labels:
    angles = np.array([labelled_numbers(own) for own in inputs]).reshape(-1, 3)
    values = angles[~np.isnan(angles)]
    if np.abs(values).max(initial=0) > 360:
        raise JobError(
            f"{name} has an angle of {values[np.abs(values).argmax()]}; {', '.join(ANGLES)} are degrees"
        )
    if np.count_nonzero(values % 1) >= _ENOUGH_TO_TELL and np.abs(values).max() <= np.pi:
        raise JobError(f"no angle in {name} passes 3.14, so they seem to be radians; write them in degrees")
    # With no subject, each photo counts as a person of its own.
    people = [(own.labels or {}).get("subject", "").strip() or (own.source, own.address) for own in inputs]
    numbers = {person: number for number, person in enumerate(dict.fromkeys(people))}
    frontal = np.array([labelled_truth(own, "frontal") for own in inputs], float)
    return Labels(
        (angles + 180) % 360 - 180, np.array([numbers[person] for person in people], np.int32), frontal
    )


def read_dataset(dataset: PathName, depth: bool = False) -> Dataset:
    """Read a manifest, a Zarr store, or a folder in the layout of a public set; with its depth, if asked."""
    if suffix_of(location := locate(dataset)) == ".npz":
        raise JobError(
            f"{shown(location)} seems to be a model; name the dataset first, and the model with --model"
        )
    name, inputs, left_out, layout = shown(location), _listed(location, depth), 0, None
    if depth and not any(own.depth for own in inputs):
        raise JobError(shown(f"nothing in {name} has usable depth; {inputs[0].source}: {inputs[0].error}"))
    if is_rendered(location):
        return _rendered(location, inputs)
    if not any(own.labels or own.box for own in inputs):
        for layout in LAYOUTS:
            labelled = [layout.labelled(own) for own in inputs if find(layout.label_of(own.source))]
            if any(labelled):
                inputs, left_out = list(filter(None, labelled)), len(inputs) - sum(map(bool, labelled))
                _log.info(
                    "%s is in the layout of %s: %d photos, and %d left out",
                    name,
                    layout.name,
                    len(inputs),
                    left_out,
                )
                break
        else:
            raise JobError(
                f"{name} has no labels: no angles, boxes or frontal column, and no layout that hogpose knows"
            )
    ignored = np.array([labelled_truth(own, "iscrowd") == 1 for own in inputs])
    return _checked(Dataset(name, inputs, _labels(name, inputs), ignored, layout, left_out))


def _checked(dataset: Dataset) -> Dataset:
    if len(odd := np.flatnonzero(np.abs(np.log10(dataset.noses[:, 2].clip(1e-9)) - 3) > 1)):
        raise JobError(
            f"{dataset.name} has the nose of {shown(dataset.inputs[odd[0]].source)} at a distance of "
            f"{dataset.noses[odd[0], 2]:g}; give it in millimetres, from 100 to 10,000, or leave it empty"
        )
    faces, loose = dataset.is_face, dict[object, object]()
    for own, is_face in zip(dataset.inputs, faces, strict=True):
        if (
            is_face
            and not own.box
            and not own.error
            and loose.setdefault((own.source, own.address), own.labels) != own.labels
        ):
            raise JobError(
                f"{dataset.name} labels {shown(own.source)} twice; several faces in a photo need boxes"
            )
    if blank := int((~faces & ~dataset.ignored).sum()):
        _log.warning("%d rows of %s have no label, and count as photos without faces", blank, dataset.name)
    return dataset
