#!/usr/bin/env bash
# Everything that needs a GPU, in one run: the doctor, the GPU tests, the speed figures and a profile.
# A skipped GPU test counts as a failure. It runs from a checkout without installing it, and first installs
# any wheels in build/wheels. Photos in build/sample are timed; results go to $OUT, or else to build/gpu.
set -uo pipefail
cd "$(dirname "$0")/.."
out=${OUT:-build/gpu}
python=${PYTHON:-python3}
mkdir -p "$out"
export PYTHONPATH=kernels:engine:jobs:build/site
if compgen -G 'build/wheels/*.whl' >/dev/null; then
    "$python" -m pip install --quiet --no-index --no-deps --target build/site build/wheels/*.whl
fi

status=0
step() {
    "${@:2}" 2>&1 | tee "$out/$1.log" | tail -n 25 || status=1
}
step doctor "$python" -m hogpose_jobs doctor
step tests "$python" -m pytest -q -m gpu --require-gpu
step speed "$python" -m benchmarks gpu --photos build/sample --json "$out/speed.json"
if command -v ncu >/dev/null; then
    step profile ncu --clock-control none --kernel-name 'regex:^(hog|pyramid|crop|cells|scan|suppress)$' \
        --launch-count 24 --section SpeedOfLight "$python" -m benchmarks gpu --photos build/sample
fi
exit $status
