"""From an NDRange to a grid of work-groups."""

from itertools import product
from math import prod

from warpglass.devices.schema import Device
from warpglass.records.launch import Dim3
from warpglass.runtime.opencl.status import Status, require

_USUAL_ITEMS = 256


def choose(device: Device, size: Dim3, most: int) -> Dim3:
    """A work-group that divides the range: the fullest wavefronts, then the largest, then the widest."""
    most = min(most, _USUAL_ITEMS)
    divisors = [
        [each for each in range(1, min(most, limit) + 1) if extent % each == 0]
        for extent, limit in zip(size, device.max_block_dims, strict=True)
    ]

    def merit(group: tuple[int, ...]) -> tuple[float, ...]:
        items = prod(group)
        return items / (-(-items // device.warp_size) * device.warp_size), items, *group

    x, y, z = max((group for group in product(*divisors) if prod(group) <= most), key=merit)
    return x, y, z


def check(device: Device, size: Dim3, group: Dim3, most: int, required: Dim3 | None) -> None:
    status = Status.INVALID_WORK_GROUP_SIZE
    require(required in (None, group), status, f"the kernel requires work-groups of {required}, not {group}")
    require(
        0 < prod(group) <= most,
        status,
        f"on {device.name} this kernel's work-groups have 1 to {most:,} work-items, not {prod(group):,}",
    )
    require(
        all(items <= limit for items, limit in zip(group, device.max_block_dims, strict=True)),
        Status.INVALID_WORK_ITEM_SIZE,
        f"a work-group of {group} exceeds the largest extents on {device.name}, {device.max_block_dims}",
    )
    require(
        all(extent % items == 0 for extent, items in zip(size, group, strict=True)),
        status,
        f"work-groups of {group} do not divide the global size {size}; round it up, and guard the kernel",
    )
