"""The `.cu` files under NVIDIA's compiler, and the emulation's power to notice their faults."""

import re
from pathlib import Path

import numpy as np
import pytest

import hogpose
from hogpose.models.storage import SHIPPED
from hogpose_kernels.agreement import compare_kernels
from hogpose_kernels.cuda import launch
from hogpose_kernels.laplacian import LaplacianSpec, laplacian
from tests.emulation import cupy
from tests.emulation.raw_kernel import RawKernel


def compiler_report(code, options):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernel.cu", 0, [], [])
    flags = [
        flag.encode() for flag in (*options, "-arch=sm_90", "-ftz=true", "--ptxas-options=-v", "--no-cache")
    ]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    return log.decode()


def test_every_kernel_compiles_for_hopper_without_spills(emulated, monkeypatch, portrait):
    made = set()
    monkeypatch.setattr(
        cupy,
        "RawKernel",
        lambda code, name, options: made.add((code, name, options)) or RawKernel(code, name, options),
    )
    compare_kernels()
    laplacian(cupy.zeros((1, 128, 128), np.float32), LaplacianSpec())
    for model in SHIPPED:
        depth, calibration = (
            np.full((100, 86), 900, np.float32),
            hogpose.Calibration(hogpose.Lens(90, 90, 43, 50)),
        )
        hogpose.load(model, "cuda").annotate(
            portrait[::6, ::6], [20, 20, 40, 40], depth=depth, calibration=calibration
        )
        hogpose.load(model, "cuda").annotate(portrait[::6, ::6], depth=depth, calibration=calibration)
    hogpose.hog(cupy.zeros((1, 90, 100), np.uint8), 2, 2, 9)
    hogpose.hog(cupy.zeros((1, 20, 45), np.uint8), 6, 2, 180, True)

    assert {name for _, name, _ in made} == {path.stem for path in Path(launch.__file__).parent.glob("*.cu")}
    for code, name, options in made:
        report = compiler_report(code, options)
        assert "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report, (
            name,
            options,
            report,
        )
        assert "warning" not in report


def test_every_kernel_agrees_with_the_cpu(cuda):
    assert [agreement for agreement in compare_kernels() if not agreement.holds] == []


BARRIERS = [
    pytest.param(text[max(match.start() - 80, 0) : match.start()], id=f"{path.name}:{number}")
    for path in sorted(Path(launch.__file__).parent.glob("*.cu*"))
    for text in [path.read_text()]
    for number, match in enumerate(re.finditer("__syncthreads", text))
]


@pytest.mark.parametrize("before", BARRIERS)
def test_a_deleted_barrier_is_noticed(emulated, monkeypatch, before):
    source = launch._source
    monkeypatch.setattr(
        launch, "_source", lambda name: source(name).replace(f"{before}__syncthreads();", before)
    )
    assert not all(agreement.holds for agreement in compare_kernels())
