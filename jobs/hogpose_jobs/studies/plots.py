"""The figures of the studies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hogpose.models.model import ANGLES
from hogpose_kernels.devices import HostArray

_MARKED_DEGREES = (5, 10)
_SEQUENCES = 3


def panels(columns: int, rows: int = 1) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.8 * columns, 3.6 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def errors_by_angle(pose: Mapping[str, Any]) -> Figure:
    """The thesis's pair for each angle: the mean and deviation above, and box plots below."""
    names = [name for name in ANGLES if name in pose]
    figure, axes = panels(len(names), 2)
    for name, (means, boxes) in zip(names, axes.T, strict=True):
        groups = pose[name]["by_angle"]
        angles, mean, deviation = ([own[key] for own in groups] for key in ("angle", "mean", "deviation"))
        means.errorbar(angles, mean, deviation, fmt="o-", capsize=3)
        means.set(
            title=f"{name}: {pose[name]['mean']:.2f}° ± {pose[name]['deviation']:.2f}°",
            ylabel="mean error, °",
            ylim=0,
        )
        keys = {"med": "median", "q1": "q1", "q3": "q3", "whislo": "p5", "whishi": "p95"}
        width = 0.6 * min(np.diff(angles), default=1)
        boxes.bxp(
            [{key: own[ours] for key, ours in keys.items()} for own in groups],
            angles,
            widths=width,
            showfliers=False,
            manage_ticks=False,
        )
        boxes.set(xlabel=f"labelled {name}, °", ylabel="error, ° (5% to 95%)", ylim=0)
    return figure


def rocs(curves: Mapping[str, Any]) -> Figure:
    figure, ((axes,),) = panels(1)
    for name, curve in curves.items():
        points = list(zip(curve["false_positive_rate"], curve["true_positive_rate"], strict=True))
        (line,) = axes.plot(*zip(*points, strict=True), ".-", label=f"{name} (area {curve['area']:.3f})")
        for threshold, point in zip(curve["thresholds"], points, strict=True):
            if threshold in _MARKED_DEGREES:
                axes.annotate(
                    f"{threshold:.0f}°", point, (4, -10), textcoords="offset points", color=line.get_color()
                )
    axes.set(
        title="Frontal, from 1° to 15°",
        xlabel="false positive rate",
        ylabel="true positive rate",
        ylim=(0, 1.02),
    )
    axes.legend(loc="lower right")
    return figure


def precision_over_recall(recall: HostArray, precision: HostArray, area: float) -> Figure:
    figure, ((axes,),) = panels(1)
    axes.step(recall, precision)
    axes.set(
        title=f"Detection: AP {area:.3f}", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02)
    )
    return figure


def table(title: str, rows: Mapping[str, Mapping[str, float]]) -> Figure:
    """A panel of bars for each column."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    figure = Figure(figsize=(3 + 2.2 * len(columns), 1.3 + 0.3 * len(rows)), layout="constrained")
    figure.suptitle(title)
    for name, axes in zip(
        columns, figure.subplots(1, len(columns), sharey=True, squeeze=False)[0], strict=True
    ):
        bars = axes.barh(list(rows), [row.get(name, np.nan) for row in rows.values()])
        axes.bar_label(bars, fmt="%.3g", padding=2)
        axes.set(xlabel=name, xmargin=0.25, ylim=(len(rows) - 0.5, -0.5))
    return figure


def sequences(rows: Mapping[str, HostArray], measured: HostArray, labelled: HostArray) -> Figure:
    """Each angle over the frames of the longest few sequences."""
    longest = sorted(rows, key=lambda name: -len(rows[name]))[:_SEQUENCES]
    figure, axes = panels(len(ANGLES), len(longest))
    for name, line in zip(longest, axes, strict=True):
        for angle, own, ours, theirs in zip(
            ANGLES, line, measured[rows[name]].T, labelled[rows[name]].T, strict=True
        ):
            own.plot(theirs, label="labelled")
            own.plot(ours, ".", markersize=3, label="measured")
            own.set_title(f"sequence {name}", parse_math=False)
            own.set(xlabel="frame", ylabel=f"{angle}, °")
    axes[0, 0].legend()
    return figure
