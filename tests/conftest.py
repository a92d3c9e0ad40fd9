import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from hogpose_kernels.cuda.launch import kernel
from hogpose_kernels.devices import DeviceError, array_module, gpu_name
from tests.emulation import cupy as emulated_cupy

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail the GPU tests instead of skipping them")


@pytest.fixture
def emulated(monkeypatch):
    """Make `import cupy` give the emulation."""
    if not shutil.which("g++") or sys.platform != "linux":
        pytest.skip("running CUDA source on the CPU needs Linux and g++")
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    kernel.cache_clear()
    yield "cuda"
    kernel.cache_clear()


@pytest.fixture
def gpu(request):
    try:
        gpu_name()
    except DeviceError as error:
        (pytest.fail if request.config.getoption("--require-gpu") else pytest.skip)(str(error))
    return "cuda"


_CUDA = ["emulated", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.fixture(params=["cpu", *_CUDA])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue(request.param)


@pytest.fixture(params=_CUDA)
def cuda(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def xp(device):
    return array_module(device)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def portrait():
    """A real RGB photo, 512×600, of one near-frontal face."""
    from hogpose_jobs.demonstration import demo_photo

    return np.asarray(Image.open(demo_photo()))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("HOGPOSE_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"the data folder {folder} is absent; set HOGPOSE_DATA")
    return folder


@pytest.fixture(scope="session")
def recorded(portrait):
    """Six sequences of twelve frames of colour and depth."""
    from tests.recordings import Masks

    return Masks(portrait).frames(72, 12)
