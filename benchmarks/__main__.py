"""Run suites of figures, and print each as a table."""

import json
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

SUITES = (
    "speed",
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


def main():
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="holds open/ and evaluation/"
    )
    parser.add_argument("--model", default="default")
    parser.add_argument("--device", default="cpu", help="for the million suite")
    parser.add_argument("--photos", type=Path, help="the folder to time (AFLW2000)")
    parser.add_argument(
        "--store", type=Path, default=Path("build/faces.zarr"), help="renders, for labels and training"
    )
    parser.add_argument("--json", type=Path, help="write the figures here too")
    options = parser.parse_args()
    options.photos = options.photos or options.data / "evaluation/AFLW2000"

    results = {}
    for suite in options.suites:
        print(f"\n| {suite} | {options.model} |\n|---|---|")
        results[suite] = {}
        for name, value in import_module(f"benchmarks.{suite}").figures(options):
            print(f"| {name} | {value:,.0f} |" if value >= 1000 else f"| {name} | {value:.3g} |", flush=True)
            results[suite][name] = float(value)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
