"""The `evaluate` job: how well a model finds and measures a dataset's faces."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hogpose import metrics
from hogpose.frontal import verdicts
from hogpose.models.model import ANGLES, BOX
from hogpose_jobs.datasets.dataset import Dataset, read_dataset
from hogpose_jobs.datasets.passes import COLUMNS, MEASURED_ANGLES, MEASURED_NOSE, Bench, photos_of
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.fetching import Failure
from hogpose_jobs.reports.digest import Digest
from hogpose_jobs.reports.page import page
from hogpose_jobs.reports.report import DOUBTS
from hogpose_jobs.storage.locations import PathName, shown
from hogpose_jobs.studies import plots
from hogpose_jobs.studies.protocols import check_sequences, comparable, localisation, sequences_of
from hogpose_jobs.studies.results import FORMAT, VERSION, Results
from hogpose_kernels.devices import HostArray

_BOX, _SCORE = slice(len(BOX)), COLUMNS.index("score")
_FRONTAL_SCORE = COLUMNS.index("frontal_score")
_LEAST_SCORE = 0.02
"""The search goes this low for the curve of precision over recall."""


@dataclass(frozen=True)
class Trial:
    """What a model said of a dataset. The first three have an entry for each of its rows."""

    given: HostArray
    found: HostArray
    """Rows of `COLUMNS`, from the labelled box and from the search; NaN where there is none."""
    causes: list[str | None]
    """Why it could not be read."""
    scores: HostArray
    hits: HostArray
    """Of everything found: its score, and whether it is a face with a box."""

    @property
    def unreadable(self) -> HostArray:
        return np.array([cause is not None for cause in self.causes], bool)


def try_out(bench: Bench, dataset: Dataset, search: bool = True) -> Trial:
    count, faces, boxes, least = len(dataset.inputs), dataset.is_face, dataset.boxes, bench.settings.min_score
    boxed = ~np.isnan(boxes[:, 0])
    groups = photos_of(dataset, np.arange(count)[np.full(count, True) if search else faces & boxed])
    photos = [
        [dataset.inputs[row] for row in rows if faces[row] and boxed[row]]
        + [dataset.inputs[rows[0]]._replace(box=None)] * search
        for rows in groups
    ]
    lenient = replace(bench, settings=replace(bench.settings, min_score=min(least, _LEAST_SCORE)))
    given, found = np.full((2, count, len(COLUMNS)), np.nan)
    causes, scores, hits = np.full(count, None), [np.zeros(0)], [np.zeros(0, bool)]
    for rows, result in zip(map(np.array, groups), lenient.measure(photos), strict=True):
        if isinstance(result, Failure):
            causes[rows] = shown(result.cause)
            continue
        asked = rows[faces[rows] & boxed[rows]]
        given[asked], searched = result[: len(asked)], result[len(asked) :]
        kept, targets = (searched[:, _SCORE] >= least) | bench.settings.crops, rows[boxed[rows]]
        matches = metrics.match_boxes(searched[:, _BOX], boxes[targets], dataset.ignored[targets])
        found[targets[matches[kept & (matches >= 0)]]] = searched[kept & (matches >= 0)]
        counted = ~np.append(dataset.ignored[targets], False)[matches]
        if len(loose := rows[faces[rows] & ~boxed[rows]]):
            # A face without a box is the best one left, and there nothing is known to be a false alarm.
            spare = searched[kept & (matches < 0)]
            found[loose], counted = spare[0] if len(spare) else np.nan, counted & (matches >= 0)
        scores.append(searched[counted, _SCORE])
        hits.append(matches[counted] >= 0)
    return Trial(given, found, causes.tolist(), np.concatenate(scores), np.concatenate(hits))


def pose_figures(dataset: Dataset, measured: HostArray, first_frame_zero: bool = False) -> dict[str, Any]:
    """Describe the errors of the faces that were measured, and count those that were not."""
    rows = np.flatnonzero(dataset.is_face & ~np.isnan(measured[:, _SCORE]))
    angles, labels = measured[rows, MEASURED_ANGLES], dataset.labels[rows]
    pair = comparable(dataset, measured[:, MEASURED_ANGLES], measured[:, MEASURED_NOSE], first_frame_zero)
    ours, theirs = (own[rows] for own in pair)
    return {
        "faces": len(rows),
        "missed": int(dataset.is_face.sum()) - len(rows),
        **metrics.pose_errors(ours, theirs),
        "geodesic": metrics.geodesic_errors(
            *((ours, theirs) if first_frame_zero else (angles, labels.angles))
        ),
        "frontal_roc": {}
        if first_frame_zero
        else metrics.frontal_rocs(angles, labels, measured[rows, _FRONTAL_SCORE]),
    }


def _detection(dataset: Dataset, trial: Trial, least: float, results: Results) -> dict[str, Any]:
    faces, called = int((dataset.is_face & ~np.isnan(dataset.boxes[:, 0])).sum()), trial.scores >= least
    area, *curve = metrics.average_precision(trial.scores, trial.hits, faces)
    results.plot("detection", plots.precision_over_recall(curve[0], curve[1], area))
    return {
        "recall": float(trial.hits[called].sum() / faces),
        "precision": float(trial.hits[called].mean()) if called.any() else None,
        "average_precision": area,
        "false_alarms": int((~trial.hits[called]).sum()),
    }


def _places(dataset: Dataset) -> dict[str, Any]:
    texts = {
        name: [(value := getattr(own, name)) and shown(value) for own in dataset.inputs]
        for name in ("source", "member", "id")
    }
    return texts | {"frame": [own.frame for own in dataset.inputs]}


def _face_table(dataset: Dataset, trial: Trial) -> bytes:
    status = np.select([trial.unreadable, np.isnan(trial.found[:, _SCORE])], ["error", "missed"], "found")
    columns = _places(dataset) | {"status": status}
    labelled = np.column_stack([dataset.boxes, dataset.labels.angles])
    for prefix, names, values in (
        ("label_", BOX + ANGLES, labelled),
        ("", COLUMNS, trial.found),
        ("given_", COLUMNS[_SCORE:], trial.given[:, _SCORE:]),
    ):
        columns |= {
            prefix + name: pa.array(own, mask=np.isnan(own))
            for name, own in zip(names, values.T, strict=True)
        }
    marks = {"hogpose": json.dumps({"format": FORMAT, "version": VERSION})}
    pq.write_table(pa.table(columns, metadata=marks).filter(dataset.is_face), file := BytesIO())
    return file.getvalue()


def _page(dataset: Dataset, trial: Trial, bench: Bench, figures: dict[str, Any], results: Results) -> bytes:
    """A missed face is shown by its labelled box."""
    found, missed = dict(zip(COLUMNS, trial.found.T, strict=True)), np.isnan(trial.found[:, _SCORE])
    measured = trial.found[:, MEASURED_ANGLES]
    # A set's own Euler order would fill the gallery with profiles, whose small errors it magnifies.
    plain = dataset if figures["first_frame_zero"] else replace(dataset, layout=None)
    gaps = metrics.angle_errors(
        *comparable(plain, measured, trial.found[:, MEASURED_NOSE], figures["first_frame_zero"])
    )
    numbers = found | dict(zip(BOX, np.where(missed, dataset.boxes.T, trial.found[:, _BOX].T), strict=True))
    numbers |= {f"label_{name}": own for name, own in zip(ANGLES, dataset.labels.angles.T, strict=True)}
    numbers |= {"pose_error": np.fmax.reduce(gaps, axis=1)} | dict.fromkeys(
        ("width", "height"), np.full(len(missed), np.nan)
    )
    frontal = verdicts(np.nan_to_num(measured), found["expected_error"], bench.settings.frontal_limits)
    rows = pa.table(
        {name: pa.array(own, mask=np.isnan(own)) for name, own in numbers.items()}
        | _places(dataset)
        | {"status": np.select([trial.unreadable, missed], ["error", "missed"], "ok"), "error": trial.causes}
        | {"frontal": pa.array(frontal, mask=missed)}
    )
    digest = Digest({"worst errors": ("pose_error", -1)} | DOUBTS)
    digest.add(rows.filter(dataset.is_face))
    return page(f"{bench.model.name} on {dataset.name}", digest, None, summary_rows(figures), results.plots)


def evaluate(
    dataset: PathName,
    output: PathName | None = None,
    *,
    within: float | Sequence[float] | None = None,
    first_frame_zero: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Return a model's figures on a dataset, and write them with plots to the folder `output`.

    `options` are those of `Bench.of`.
    """
    results, bench = Results.at(output), Bench.of(**options)
    labelled = read_dataset(dataset, bench.model.on_cpu.needs_depth).within(within)
    if not labelled.is_face.any():
        raise JobError(f"{labelled.name} has no labelled faces" + " in that range" * (within is not None))
    if first_frame_zero:
        check_sequences(labelled)
    trial, model = try_out(bench, labelled), bench.model.on_cpu
    results.discard("errors.png", "roc.png", "detection.png", "sequences.png")
    figures = {
        "dataset": labelled.name,
        "model": bench.model.name,
        "euler_order": labelled.layout.euler_order
        if labelled.layout and all(model.estimator.known)
        else "YXZ",
        "first_frame_zero": first_frame_zero,
        "faces": int(labelled.is_face.sum()),
        "left_out": labelled.left_out,
        "without_faces": int((~labelled.is_face & ~labelled.ignored).sum()),
        "errors": int((trial.unreadable & ~labelled.ignored).sum()),
        "found": (pose := pose_figures(labelled, trial.found, first_frame_zero)),
    }
    if model.needs_depth:
        figures["localisation"] = localisation(labelled, trial.found[:, MEASURED_NOSE])
    if max(map(len, (runs := sequences_of(labelled)).values()), default=0) > 1:
        pair = comparable(
            labelled, trial.found[:, MEASURED_ANGLES], trial.found[:, MEASURED_NOSE], first_frame_zero
        )
        results.plot("sequences", plots.sequences(runs, *pair))
    if not np.isnan(labelled.boxes[labelled.is_face]).all():
        figures["given_boxes"] = pose_figures(labelled, trial.given, first_frame_zero)
        figures["detection"] = _detection(labelled, trial, bench.settings.min_score, results)
    if "mean" in pose:
        results.plot("errors", plots.errors_by_angle(pose))
    if pose["frontal_roc"]:
        results.plot("roc", plots.rocs(pose["frontal_roc"]))
    results.write("faces.parquet", _face_table(labelled, trial))
    if results.folder:
        results.write("report.html", _page(labelled, trial, bench, figures, results))
    return results.figures("evaluation", figures)


def summary_rows(figures: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Return the headline figures, as a table to print."""
    rows = {}
    for name in ("found", "given_boxes"):
        if pose := figures.get(name):
            errors = {angle: pose[angle]["mean"] for angle in (*ANGLES, "geodesic") if pose.get(angle)}
            means = {"mean": pose["mean"]} if "mean" in pose else {}
            curve = metrics.best_roc(pose["frontal_roc"])
            areas = {"frontal area": curve["area"]} if curve else {}
            rows[name.replace("_", " ")] = {
                "faces": pose["faces"],
                "missed": pose["missed"],
                **errors,
                **means,
                **areas,
            }
    search = figures.get("detection", {}) | figures.get("localisation", {})
    rows["found"] |= {name: own for name, own in search.items() if own is not None}
    return rows
