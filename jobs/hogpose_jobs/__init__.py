"""The jobs behind the commands. Each is imported on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hogpose_jobs.errors import JobError

if TYPE_CHECKING:
    from hogpose_jobs.annotation import annotate
    from hogpose_jobs.demonstration import demo
    from hogpose_jobs.diagnosis import doctor
    from hogpose_jobs.job_files import run
    from hogpose_jobs.packing import pack
    from hogpose_jobs.reports.report import report
    from hogpose_jobs.state.status import status
    from hogpose_jobs.studies.evaluation import evaluate
    from hogpose_jobs.studies.experiments import experiment
    from hogpose_jobs.studies.tuning import tune
    from hogpose_jobs.tokens import token
    from hogpose_jobs.training.render import render
    from hogpose_jobs.training.train import train

__all__ = [
    "JobError",
    "annotate",
    "demo",
    "doctor",
    "evaluate",
    "experiment",
    "pack",
    "render",
    "report",
    "run",
    "status",
    "token",
    "train",
    "tune",
]

_MODULES = {
    "annotate": "annotation",
    "demo": "demonstration",
    "doctor": "diagnosis",
    "evaluate": "studies.evaluation",
    "experiment": "studies.experiments",
    "pack": "packing",
    "render": "training.render",
    "report": "reports.report",
    "run": "job_files",
    "status": "state.status",
    "token": "tokens",
    "train": "training.train",
    "tune": "studies.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
