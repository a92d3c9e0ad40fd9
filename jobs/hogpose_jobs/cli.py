"""The command line: a thin shell over the functions of `hogpose_jobs`."""

import json
import logging
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import hogpose_jobs

DONE, FAILED, UNREADABLE_INPUTS, INTERRUPTED = 0, 1, 3, 130


def _summarised(job: str, options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    summary = getattr(hogpose_jobs, job)(**options)
    if as_json:
        print(json.dumps(asdict(summary)))
    return UNREADABLE_INPUTS if summary.errors else DONE


def _demo(options: dict[str, Any]) -> int:
    faces = hogpose_jobs.demo(**options)
    names = ("face", "x", "y", "w", "h", "score", "yaw", "pitch", "roll", "expected_error", "frontal")
    columns = [
        [name, *(f"{v:.2f}" if isinstance(v, float) else str(v) for v in faces[name])] for name in names
    ]
    for row in zip(*columns, strict=True):
        print("  ".join(cell.rjust(max(map(len, column))) for cell, column in zip(row, columns, strict=True)))
    return DONE


def _doctor(options: dict[str, Any]) -> int:
    findings = hogpose_jobs.doctor(**options)
    for finding in findings:
        print(f"{finding.subject:16} {finding.text}")
    return DONE if all(finding.healthy for finding in findings) else FAILED


def _render(options: dict[str, Any]) -> int:
    hogpose_jobs.render(**options)
    return DONE


def _train(options: dict[str, Any]) -> int:
    hogpose_jobs.train(**options)
    return DONE


def angles(text: str) -> float | tuple[float, ...]:
    """One angle for all three, or yaw, pitch and roll."""
    values = tuple(map(float, text.split(",")))
    return values[0] if len(values) == 1 else values


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="hogpose", description="Find faces and measure head pose in whole datasets.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[dict[str, Any]], int], summary: str, example: str
    ) -> Callable[..., Any]:
        # An option that is not given is not passed on, so each default is written once, in its job.
        own = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  hogpose {name} {example}",
            argument_default=SUPPRESS,
            formatter_class=RawDescriptionHelpFormatter,
        )
        own.set_defaults(run=run, usage_error=own.error)
        return own.add_argument

    def model_options(option: Callable[..., Any]) -> None:
        option("--model", help="default, hog-svr or a model file")
        option(
            "--device", choices=("auto", "cpu", "cuda"), help="auto, the default, takes a GPU if one works"
        )

    def search_options(option: Callable[..., Any]) -> None:
        option("inputs", nargs="+", metavar="INPUT", help="a photo, a folder or a manifest")
        model_options(option)
        option("--min-face", type=float, metavar="PX", help="least height (40, or 2.5%% of the longer side)")
        option("--min-score", type=float, metavar="S", help="least score, from 0 to 1 (0.5)")
        option("--max-faces", type=int, metavar="N", help="keep the best N found in each photo")
        option("--crops", action="store_true", help="each input is one face")
        option(
            "--no-align", dest="align", action="store_false", help="take given boxes and crops as they are"
        )
        option("--frontal-limits", type=angles, metavar="YAW,PITCH,ROLL", help="in degrees (5,5,8)")
        option("--overwrite", action="store_true", help="replace the table even if hogpose did not write it")
        option("--json", action="store_true", help="print a summary on standard output")

    run = partial(_summarised, "annotate")
    option = command("annotate", run, "find faces and write their poses to a table", "photos -o faces.csv")
    option("-o", "--output", required=True, metavar="OUT", help="a .csv or .parquet file")
    search_options(option)
    option("--overlays", metavar="DIR", help="write each photo with its boxes and pose axes")
    option("--save-crops", metavar="DIR", help="write each face as a JPEG")

    run = partial(_summarised, "token")
    option = command(
        "token", run, "write passport-style token images, placed by the eyes", "photos -o tokens"
    )
    option("-o", "--output", required=True, metavar="DIR", help="for the images and tokens.csv")
    search_options(option)
    option("--width", type=int, metavar="PX", help="of a token (240)")

    option = command("demo", _demo, "annotate a sample photo, print the table and write the overlay", "")
    option("-o", "--overlay", metavar="JPEG", help="where to write it (hogpose-demo.jpg)")
    model_options(option)

    command("doctor", _doctor, "report the hardware, and compare each GPU kernel with the CPU's", "")

    option = command(
        "render", _render, "make a labelled training set from 3D heads", "data/open -o faces.zarr"
    )
    option("assets", metavar="ASSETS", help="a folder with head.npz, portraits.parquet and backgrounds")
    option("-o", "--output", required=True, metavar="STORE", help="a new Zarr store")
    option("--count", type=int, metavar="N", help="scenes to make (10000)")
    option("--seed", type=int, help="the same seed gives the same scenes (0)")
    option("--photo-share", type=float, metavar="S", help="share of scenes with a photo in its own pose (0)")

    option = command(
        "train", _train, "fit a model to a rendered set", "faces.zarr --method hog-svr -o mine.npz"
    )
    option("dataset", metavar="DATASET", help="a store from hogpose render")
    option("--method", required=True, choices=("hog-svr", "hog-net", "detector"))
    option("-o", "--output", required=True, metavar="MODEL", help="a new .npz file")
    option("--model", help="whose detector an estimator is fitted on, and keeps (default)")
    option("--backgrounds", metavar="DIR", help="photos without faces, for the detector")
    option("--effort", type=float, metavar="E", help="scales steps and samples; the shipped models had 1")
    option("--seed", type=int, help="(0)")
    option("--overwrite", action="store_true", help="replace MODEL if it exists")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    run, usage_error = options.pop("run"), options.pop("usage_error")
    logging.basicConfig(format="%(message)s")
    for name in ("hogpose", "hogpose_jobs"):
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
        return INTERRUPTED
