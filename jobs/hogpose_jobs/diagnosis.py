"""The `doctor` job: what this machine has, and whether its GPU computes what its CPU does."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

from hogpose import __version__, load
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, stacked
from hogpose_jobs.demonstration import demo_photo
from hogpose_jobs.inputs.photos import read_photo
from hogpose_kernels.agreement import compare_kernels
from hogpose_kernels.devices import DeviceError, gpu_name

_ANGLE_TOLERANCE = 0.05


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    healthy: bool = True


def _compared(subject: str, difference: float, holds: bool) -> Finding:
    return Finding(
        subject, f"{'agrees with' if holds else 'DIFFERS from'} the CPU (by {difference:.1e})", holds
    )


def doctor() -> list[Finding]:
    photo = read_photo(demo_photo()).pixels[::2, ::2]

    def angles(device: str) -> np.ndarray:
        return stacked(load(device=device).annotate(photo), ANGLES)

    on_cpu = angles("cpu")
    findings = [
        Finding("hogpose", f"{__version__} on Python {platform.python_version()}, Numba {version('numba')}"),
        Finding("CPU", f"{platform.machine()} {get_host_cpu_name()}, {cpu_count()} cores"),
        Finding("CPU path", f"faces found in a photo of one: {len(on_cpu)}", len(on_cpu) == 1),
        Finding(
            "train extra", "installed" if find_spec("torch") else "not installed; networks cannot be fitted"
        ),
    ]
    try:
        findings.append(Finding("GPU", gpu_name()))
    except DeviceError as error:
        return [*findings, Finding("GPU", f"none, so jobs run on the CPU: {error}")]
    findings += [_compared(f"{own.kernel} kernel", own.difference, own.holds) for own in compare_kernels()]
    on_gpu = angles("cuda")
    gap = float(angle_errors(on_gpu, on_cpu).max(initial=0)) if on_gpu.shape == on_cpu.shape else np.inf
    return [*findings, _compared("GPU path", gap, gap <= _ANGLE_TOLERANCE)]
