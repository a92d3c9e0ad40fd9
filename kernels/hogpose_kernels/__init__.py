"""Pixels to numbers.

Each module here states one kernel's mathematics, checks its arguments and allocates its result. The
module of the same name in `cpu` or `cuda` fills that result in, whichever holds the input.
"""
