"""The limits that a launch must keep."""

from bisect import bisect_left
from collections.abc import Sequence
from math import prod

from warpglass.devices.occupancy import occupancy, registers_to_launch, whole_number
from warpglass.devices.schema import Device
from warpglass.errors import LaunchError


def check_launch(
    device: Device,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    registers: int,
    shared_bytes: int,
    max_threads: int | None = None,
) -> None:
    """Raise LaunchError for the first limit that the launch breaks.

    `shared_bytes` is static plus dynamic. `max_threads` is the kernel's __launch_bounds__.
    """
    grid, block = _dimensions("grid", grid), _dimensions("block", block)
    threads = prod(block)
    fit = occupancy(device, threads, registers, shared_bytes)

    def keep(amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise LaunchError(f"{what}: {amount:,}, but the limit on {device.name} is {limit:,}.")

    keep(threads, device.max_threads_per_block, "Too many threads per block")
    for axis, size, limit in zip("xyz", block, device.max_block_dims, strict=False):
        keep(size, limit, f"Block dimension {axis} is too large")
    for axis, size, limit in zip("xyz", grid, device.max_grid_dims, strict=False):
        keep(size, limit, f"Grid dimension {axis} is too large")
    if max_threads is not None and threads > max_threads:
        raise LaunchError(
            f"Too many threads per block: {threads:,}, but __launch_bounds__ allows {max_threads:,}."
        )
    keep(registers, device.max_registers_per_thread, "Too many registers per thread")
    keep(
        registers_to_launch(device, threads, registers),
        device.max_registers_per_block,
        f"Too many registers per block ({threads:,} threads of {registers} each, as allocated)",
    )
    keep(shared_bytes, device.shared_bytes_per_block_optin, "Too many bytes of shared memory per block")
    # Only a device with overridden figures can fail from here on.
    keep(threads, device.max_warps_per_sm * device.warp_size, "Too many threads for one SM")
    if not fit.blocks_per_sm:
        raise LaunchError(f"An SM of {device.name} has not enough {fit.limiter} for one block.")


def largest_block(device: Device, registers: int, max_threads: int | None = None) -> int:
    """The most threads that a block of a kernel can have."""
    sizes = range(1, min(device.max_threads_per_block, max_threads or device.max_threads_per_block) + 1)
    return bisect_left(
        sizes, True, key=lambda threads: not occupancy(device, threads, registers).blocks_per_sm
    )


def _dimensions(what: str, sizes: int | Sequence[int]) -> tuple[int, ...]:
    if not isinstance(sizes, Sequence):
        sizes = (sizes,)
    if not 1 <= len(sizes) <= 3:
        raise LaunchError(f"A {what} has 1 to 3 dimensions, not {len(sizes)}.")
    return tuple(
        whole_number(f"{what.capitalize()} dimension {axis}", size, least=1)
        for axis, size in zip("xyz", sizes, strict=False)
    )
