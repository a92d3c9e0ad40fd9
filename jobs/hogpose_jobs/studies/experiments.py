"""The `experiment` job: the experiments of the two papers, by name."""

from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Any

from hogpose.settings import SettingError
from hogpose_jobs.datasets.passes import Bench
from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import PathName
from hogpose_jobs.studies import comparisons, plots, robustness, single_filter, spotting
from hogpose_jobs.studies.laboratory import Laboratory, Rows
from hogpose_jobs.studies.results import Results
from hogpose_jobs.training.fitting import attempting

_ALL: tuple[Callable[[Laboratory], Rows], ...] = (
    *(
        comparisons.window,
        comparisons.cells,
        comparisons.bins,
        comparisons.methods,
        comparisons.size,
        comparisons.people,
        comparisons.manifold,
    ),
    *(robustness.backgrounds, robustness.lighting, robustness.misplacement, robustness.placement),
    *(single_filter.detector, comparisons.runtimes),
    *(spotting.spotting, spotting.folds, spotting.transfer),
)
EXPERIMENTS = {function.__name__: function for function in _ALL}
"""The docstring of each is its title."""


def experiment(
    name: str,
    data: PathName,
    output: PathName,
    *,
    effort: float = 1.0,
    dataset: PathName | None = None,
    other: PathName | None = None,
    **options: Any,
) -> dict[str, Rows]:
    """Run one experiment, or `all`. Return the tables, and write them with plots to `output`.

    `dataset` and `other` are sets of colour and depth, such as Biwi and ICT-3DHP, in place of rendered ones.
    """
    if name != "all" and name not in EXPERIMENTS:
        raise SettingError(f"the experiment must be all, or one of {', '.join(EXPERIMENTS)}; not {name!r}")
    if not 0 < effort < inf:
        raise SettingError("the effort must be positive")
    rendered = not (dataset and (name in ("spotting", "folds") or (name == "transfer" and other)))
    if missing := [own for own in ("open", "evaluation") if rendered and not Path(data, own).is_dir()]:
        raise JobError(f"{data} lacks {' and '.join(missing)}; docs/rendering.md describes the data folder")
    lab, tables = (
        Laboratory(
            Path(data), Results.at(output), Bench.of(**options).to_train(name), effort, (dataset, other)
        ),
        {},
    )
    lab.results.claim()
    for own, run in EXPERIMENTS.items() if name == "all" else [(name, EXPERIMENTS[name])]:
        with attempting(f"run the experiment {own}"):
            tables[own], title = run(lab), str(run.__doc__)
        lab.results.figures(own, {"title": title, "effort": effort, "table": tables[own]})
        lab.results.plot(own, plots.table(title, tables[own]))
    return tables
