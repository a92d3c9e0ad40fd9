#!/usr/bin/env bash
# Everything that needs a GPU, in one run: the doctor, the GPU tests, speed, a profile and the sanitizers.
# A skipped GPU test counts as a failure. It runs from a checkout without installing it.
# Photos in build/sample are timed; results go to $OUT, or else to build/gpu. Wheels in build/wheels, which
# `make build/wheels` fetches for a host with no network, are installed in a temporary folder.
set -uo pipefail
cd "$(dirname "$0")/.."
out=${OUT:-build/gpu}
python=${PYTHON:-python3}
mkdir -p "$out"
export PYTHONPATH=$PWD/kernels:$PWD/engine:$PWD/jobs PYTHONUNBUFFERED=1
if [ -d build/wheels ]; then
    site=$(mktemp -d)
    trap 'rm -rf "$site"' EXIT
    "$python" -m pip install --quiet --no-index --no-deps --target "$site" build/wheels/*.whl || exit
    PYTHONPATH=$site:$PYTHONPATH
fi

status=0
step() {
    "${@:2}" 2>&1 | tee "$out/$1.log" | tail -n 25 || status=1
}
step doctor "$python" -m hogpose_jobs doctor
step tests "$python" -m pytest -q -m gpu --require-gpu \
    --ignore=tests/jobs/test_{videos,photos,object_store}.py
step speed "$python" -m benchmarks kernels gpu --device cuda --photos build/sample --output "$out"
if command -v ncu >/dev/null; then
    step profile ncu --clock-control none --kernel-name 'regex:^(hog|pyramid|crop|cells|scan|suppress)$' \
        --launch-count 8 --section SpeedOfLight --section Occupancy "$python" -c \
        "import hogpose; from pathlib import Path; from benchmarks.timing import read_photos
hogpose.load().annotate(read_photos(Path('build/sample'), 900))"
fi
if command -v compute-sanitizer >/dev/null; then
    for check in memcheck racecheck; do
        step "$check" compute-sanitizer --tool "$check" --error-exitcode 1 "$python" -c \
            'from hogpose_kernels.agreement import compare_kernels; print(compare_kernels())'
    done
fi
exit $status
