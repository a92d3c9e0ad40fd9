"""The kernels in CUDA: a `.cu` file each, beside its CuPy launcher."""
