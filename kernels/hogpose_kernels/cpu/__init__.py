"""The kernels in Numba. Each runs on one core and releases the GIL."""
