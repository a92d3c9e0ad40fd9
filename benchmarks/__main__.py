"""Run suites of figures, and write them as JSON, as a table and as a plot of speed against error."""

import json
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks.chart import speed_against_error

COMPARING = ("peers", "kernels", "sweep")
SUITES = (
    *COMPARING,
    "accuracy",
    "robustness",
    "labels",
    "workers",
    "million",
    "planning",
    "training",
    "rgbd",
    "gpu",
)


def _options():
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    option = parser.add_argument
    option("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (the first three)")
    option("-o", "--output", type=Path, default=Path("build/benchmark"), help="the folder for the results")
    option("--data", type=Path, default=Path("../shared/data"), help="holds open/ and evaluation/")
    option("--photos", type=Path, help="a folder of your own to time (AFLW2000)")
    option("--model", default="default")
    option("--device", default="cpu", help="for the kernels, sweep, million and gpu suites")
    option("--peers", type=Path, default=Path("build/rivals"), help="the peers' environment, made if need be")
    option("--yunet", type=Path, metavar="ONNX", help="YuNet's weights")
    option("--onnx-pose", type=Path, metavar="ONNX", help="a pose network like 6DRepNet")
    option("--store", type=Path, default=Path("build/faces.zarr"), help="renders, for labels and training")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")
    options.own_photos = options.photos is not None
    options.photos = options.photos or options.data / "evaluation/AFLW2000"
    for path in filter(None, (options.photos, options.yunet, options.onnx_pose)):
        if not path.exists():
            parser.error(f"{path} does not exist; --photos takes a folder of your own")
    return options


def main():
    options, results, lines = _options(), {}, []
    options.output.mkdir(parents=True, exist_ok=True)

    def show(line):
        print(line, flush=True)
        lines.append(line)

    for suite in options.suites or COMPARING:
        show(f"\n| {suite} | {options.model} |\n|---|---|")
        results[suite] = {}
        for name, value in import_module(f"benchmarks.{suite}").figures(options):
            show(f"| {name} | {value:,.0f} |" if value >= 1000 else f"| {name} | {value:.3g} |")
            results[suite][name] = float(value)
        (options.output / "figures.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
        (options.output / "figures.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    if "peers" in results:
        speed_against_error(results["peers"]).savefig(options.output / "speed-against-error.png", dpi=110)


if __name__ == "__main__":
    main()
