"""Find faces and measure head pose, on NumPy or CuPy arrays."""

from hogpose.descriptors import hog
from hogpose.geometry.cameras import Calibration, Lens, from_camera_axes, to_camera_axes
from hogpose.models.model import Model
from hogpose.models.storage import ModelError, load
from hogpose.settings import Settings
from hogpose_kernels.devices import DeviceError

__version__ = "0.1.0"
__all__ = [
    "Calibration",
    "DeviceError",
    "Lens",
    "Model",
    "ModelError",
    "Settings",
    "__version__",
    "from_camera_axes",
    "hog",
    "load",
    "to_camera_axes",
]
