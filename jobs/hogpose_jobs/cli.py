"""The command line: a thin shell over the functions of `hogpose_jobs`."""

import json
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import hogpose_jobs
from hogpose_jobs.printing import print_table
from hogpose_jobs.usage import new_parser

DONE, FAILED, UNREADABLE_INPUTS, INTERRUPTED = 0, 1, 3, 130


def _summarised(job: str, options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    summary = getattr(hogpose_jobs, job)(**options)
    if as_json:
        print(json.dumps(asdict(summary)))
    return UNREADABLE_INPUTS if getattr(summary, "new_errors", summary.errors) else DONE


def _run(options: dict[str, Any]) -> int:
    from hogpose_jobs.job_files import read_job

    return _summarised("annotate", read_job(options.pop("job"), options))


def _status(options: dict[str, Any]) -> int:
    if (output := options["output"]).lower().endswith(".toml"):
        from hogpose_jobs.job_files import read_job

        output = read_job(output, {})["output"]
    status = hogpose_jobs.status(output)
    if options.get("json"):
        print(json.dumps(asdict(status)))
    else:
        print(
            "\n".join(
                f"{name:8} {value}" for name, value in asdict(status).items() if value not in (None, "")
            )
        )
    return DONE


def _demo(options: dict[str, Any]) -> int:
    faces = hogpose_jobs.demo(**options)
    names = ("x", "y", "w", "h", "score", "yaw", "pitch", "roll", "expected_error", "frontal")
    print_table({str(face): {name: faces[name][face] for name in names} for face in faces["face"]}, "face")
    return DONE


def _doctor(options: dict[str, Any]) -> int:
    findings = hogpose_jobs.doctor(**options)
    for finding in findings:
        print(f"{finding.subject:16} {finding.text}")
    return DONE if all(finding.healthy for finding in findings) else FAILED


def _quiet(job: str, options: dict[str, Any]) -> int:
    getattr(hogpose_jobs, job)(**options)
    return DONE


def _settings(options: dict[str, Any]) -> dict[str, list[Any]]:
    settings: dict[str, list[Any]] = {}
    for name, values in options.pop("settings", ()):
        settings.setdefault(name, []).extend(values)
    return settings


def _train(options: dict[str, Any]) -> int:
    from hogpose.settings import SettingError

    settings = _settings(options)
    if any(len(values) > 1 for values in settings.values()):
        raise SettingError("train takes one value for each setting; tune tries several")
    hogpose_jobs.train(**options, settings={name: value for name, (value,) in settings.items()})
    return DONE


def _evaluate(options: dict[str, Any]) -> int:
    from hogpose_jobs.studies.evaluation import summary_rows

    as_json = options.pop("json", False)
    figures = hogpose_jobs.evaluate(**options)
    if as_json:
        print(json.dumps(figures))
    else:
        print_table(summary_rows(figures))
    return UNREADABLE_INPUTS if figures["errors"] else DONE


def _tune(options: dict[str, Any]) -> int:
    from hogpose_jobs.studies.tuning import spelt

    as_json, settings = options.pop("json", False), _settings(options)
    figures = hogpose_jobs.tune(**options, settings=settings)
    if as_json:
        print(json.dumps(figures))
    else:
        rows = {spelt(own["settings"]): own["figures"] for own in figures["candidates"]}
        print_table(rows, f"{figures['faces']} faces, {figures['missed']} missed")
    return DONE


def _experiment(options: dict[str, Any]) -> int:
    for name, rows in hogpose_jobs.experiment(**options).items():
        print_table(rows, name)
        print()
    return DONE


_COMMANDS: dict[str, Callable[[dict[str, Any]], int]] = {
    **{name: partial(_summarised, name) for name in ("annotate", "token", "pack")},
    **{name: partial(_quiet, name) for name in ("render", "report")},
    **{
        own.__name__[1:]: own
        for own in (_run, _status, _demo, _doctor, _train, _evaluate, _tune, _experiment)
    },
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(new_parser().parse_args(arguments))
    run, usage_error = _COMMANDS[options.pop("command")], options.pop("usage_error")
    logging.basicConfig(format="%(message)s")
    for name in ("hogpose", "hogpose_jobs", "hogpose_kernels"):
        logging.getLogger(name).setLevel(logging.INFO)
    # Imported only now, so that --help need not wait for NumPy.
    from hogpose import DeviceError, ModelError
    from hogpose.settings import SettingError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run(options)
    except SettingError as error:
        return usage_error(str(error))
    except (hogpose_jobs.JobError, DeviceError, ModelError, OSError) as error:
        print(f"hogpose: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("hogpose: stopped", file=sys.stderr)
        return INTERRUPTED
