"""Dividing pictures into trips: what goes to a device at once."""

from collections.abc import Iterable, Iterator

from hogpose.images import Picture
from hogpose_kernels.devices import device_of

BATCH_PIXELS = {"cpu": 8_000_000, "cuda": 500_000_000}


def split_into_trips(batch: Iterable[tuple[int, Picture]], device: str) -> Iterator[list[int]]:
    """Split numbered pictures into groups that suit a device, and take the same way through the stages."""
    groups: dict[tuple[bool, str], tuple[list[int], int]] = {}
    for index, picture in batch:
        way = picture.boxes is None, device_of(picture.pixels)
        indices, held = groups.pop(way, ([], 0))
        indices.append(index)
        if held + picture.pixels.size >= BATCH_PIXELS[device]:
            yield indices
        else:
            groups[way] = indices, held + picture.pixels.size
    yield from (indices for indices, _ in groups.values())
