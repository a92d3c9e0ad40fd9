"""Which members of an archive are photos."""

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.folders import is_clutter, is_photo

_MOST_BYTES = 2**31


def is_photo_member(name: str) -> bool:
    parts = (part for part in name.replace("\\", "/").split("/") if part not in (".", ".."))
    return is_photo(name) and not any(map(is_clutter, parts))


def check_size(size: int) -> None:
    """Refuse a member that is too large to unpack in memory."""
    if size > _MOST_BYTES:
        raise PhotoError("more than 2 GiB when unpacked")
