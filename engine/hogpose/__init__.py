"""Find faces and measure head pose, on NumPy or CuPy arrays."""

from hogpose.descriptors import hog
from hogpose.models.model import Model
from hogpose.models.storage import ModelError, load
from hogpose.settings import Settings
from hogpose_kernels.devices import DeviceError

__version__ = "0.1.0"
__all__ = ["DeviceError", "Model", "ModelError", "Settings", "__version__", "hog", "load"]
