"""The commands, their options and their help. It imports little, so that help is quick."""

from argparse import SUPPRESS, Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from hogpose_jobs import options as flags
from hogpose_jobs.options import Option


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any) -> None:
        from hogpose import __version__

        print(f"hogpose {__version__}")
        parser.exit()


def new_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hogpose",
        description="Find faces and measure head pose in whole datasets.",
        epilog="example:\n  hogpose annotate photos -o faces.csv\n  hogpose report faces.csv",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=SUPPRESS, help="print the version and exit"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, example: str) -> Callable[..., Any]:
        # An option that is not given is not passed on, so each default is written once, in its job.
        own = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  hogpose {name} {example}",
            argument_default=SUPPRESS,
            formatter_class=RawDescriptionHelpFormatter,
        )
        own.set_defaults(command=name, usage_error=own.error)
        return own.add_argument

    def add(option: Callable[..., Any], *groups: Iterable[Option]) -> None:
        for own in chain(*groups):
            if own.kind is bool:
                action = "store_true" if own.flag == own.name.replace("_", "-") else "store_false"
                option(f"--{own.flag}", dest=own.name, action=action, help=own.help)
            else:
                option(
                    f"--{own.flag}", type=own.kind, metavar=own.metavar, choices=own.choices, help=own.help
                )

    def job(name: str, summary: str, example: str, metavar: str, meaning: str) -> Callable[..., Any]:
        option = command(name, summary, example)
        sources = "a photo, folder, pattern, manifest, archive, video or Zarr store; a path or a URL"
        option("inputs", nargs="+", metavar="INPUT", help=sources)
        option("-o", "--output", required=True, metavar=metavar, help=meaning)
        return option

    formats = "a .csv, .parquet, .jsonl or .json (COCO) file; with no suffix, a folder of Parquet parts"
    summary = "find faces and write their poses to a table"
    add(job("annotate", summary, "photos -o faces.csv", "OUT", formats), flags.ANNOTATE)

    option = command("run", "annotate as a TOML file says, with the options as its keys", "nightly.toml")
    option("job", metavar="JOB", help="its paths are relative to it")
    add(option, flags.CLUSTER, flags.RESUMING, flags.JSON)

    option = command("status", "say how far the job that writes OUT has come", "faces.csv")
    option("output", metavar="OUT", help="or the job's TOML file")
    add(option, flags.JSON)

    option = command("report", "write a page to look through a table", "faces.csv")
    option("table", metavar="OUT", help="what annotate or token wrote")
    option("-o", "--output", metavar="HTML", help="where to write it (beside the table)")

    summary = "write passport-style token images, placed by the eyes"
    option = job("token", summary, "photos -o tokens", "DIR", "for the images and tokens.csv")
    option("--width", type=int, metavar="PX", help="of a token (240)")
    add(option, flags.TABLE_JOB)

    summary = "decode any inputs, with their boxes and labels, into a Zarr store"
    option = job("pack", summary, "photos -o photos.zarr", "STORE", "a new Zarr store")
    option("--overwrite", action="store_true", help="replace an earlier packed store")
    add(option, flags.READING, flags.CLUSTER, flags.JSON)

    option = command("demo", "annotate a sample photo, print the table and write the overlay", "")
    option("-o", "--overlay", metavar="JPEG", help="where to write it (hogpose-demo.jpg)")
    add(option, flags.MODEL)

    command("doctor", "report the hardware, and compare each GPU kernel with the CPU's", "")

    option = command(
        "render",
        "make a labelled training set from 3D heads",
        "data/open -o faces.zarr",
    )
    option("assets", metavar="ASSETS", help="a folder with head.npz, or scans: OBJ, PLY, glTF or VRML")
    option("-o", "--output", required=True, metavar="STORE", help="a new Zarr store")
    option("--count", type=int, metavar="N", help="scenes to make in random poses (10000)")
    option("--photo-share", type=float, metavar="S", help="share of those with a photo in its own pose (0)")
    option("--grid", action="store_true", help="231 views of each person, as scans always have")
    option("--depth", action="store_true", help="640×480 frames of colour and depth, in rooms")
    option("--close", action="store_true", help="with depth, only the 256×256 pixels around the head")
    option("--people", type=int, metavar="N", help="on the grid (39); with depth, a sequence of each")
    option("--held-out", action="store_true", help="on the grid or with depth, people new to shipped models")
    option("--backgrounds", metavar="DIR", help="for the grid or depth: photos without faces")
    option("--seed", type=int, help="the same seed gives the same scenes (0)")
    add(option, flags.CLUSTER)

    def study(name: str, summary: str, example: str) -> Callable[..., Any]:
        option = command(name, summary, example)
        option(
            "dataset",
            metavar="DATASET",
            help="a manifest, a Zarr store, or Pointing'04, AFLW2000, 300W-LP or Biwi",
        )
        return option

    thesis = ("hog-svr", "lgo-svr", "manifold", "hybrid")
    repeated = {"dest": "settings", "action": "append", "type": flags.setting}
    option = study("train", "fit a model to labelled faces", "labels.csv --method hog-svr -o mine.npz")
    option("--method", required=True, choices=(*thesis, "hog-net", "rgbd", "detector"))
    option(
        "-o",
        "--output",
        required=True,
        metavar="MODEL",
        help="a new .npz file, which keeps --model's other stages",
    )
    option("--set", **repeated, metavar="NAME=VALUE", help="a setting of the method, such as cell=20")
    option("--backgrounds", metavar="DIR", help="photos without faces, for the detector")
    option("--effort", type=float, metavar="E", help="scales steps and samples (1)")
    option("--seed", type=int, help="(0)")
    option("--overwrite", action="store_true", help="replace MODEL if it exists")
    add(option, flags.DATASET)

    option = study(
        "evaluate",
        "measure a model's errors on labelled faces",
        "labels.csv --model mine.npz -o results",
    )
    option("-o", "--output", metavar="DIR", help="for JSON, plots and a row for each face")
    option("--first-frame-zero", action="store_true", help="take each sequence's angles from its first frame")
    add(option, flags.DATASET, flags.JSON)

    option = study(
        "tune",
        "search a method's settings, with folds by person",
        "labels.csv --set cell=20,24 --set c=4,16",
    )
    option("--method", choices=(*thesis, "rgbd"), help="(hog-svr)")
    option("-o", "--output", metavar="DIR", help="for JSON and a plot")
    option(
        "--set",
        **repeated,
        metavar="NAME=V1,V2",
        help="values to try (of c and gamma; for rgbd, components and width)",
    )
    option("--folds", type=int, metavar="N", help="(5)")
    add(option, flags.DATASET, flags.JSON)

    option = command("experiment", "repeat an experiment of the two papers", "methods data -o results")
    option("name", metavar="NAME", help="all, or one of those in docs/thesis.md and docs/rgbd.md")
    option("data", metavar="DATA", help="the folder that holds open/ and evaluation/")
    option(
        "-o",
        "--output",
        required=True,
        metavar="DIR",
        help="for JSON, plots and the renders, which are reused",
    )
    option("--effort", type=float, metavar="E", help="scales the number of people and photos (1)")
    option("--dataset", help="colour and depth to use in place of renders, such as Biwi")
    option("--other", metavar="DATASET", help="likewise, the set to transfer to, such as ICT-3DHP")
    add(option, flags.MODEL, flags.CLUSTER)
    return parser
