"""How many blocks of a kernel one SM holds at once, and which resource decides it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from warpglass.devices.schema import Device
from warpglass.errors import LaunchError

Limiter = Literal["warps", "registers", "scalar registers", "shared memory", "blocks", "barriers"]


@dataclass(frozen=True)
class Occupancy:
    blocks_per_sm: int  # 0 if not even one block fits.
    warps_per_sm: int
    theoretical: float  # Share of the SM's warp slots.
    limiter: Limiter  # Of several that tie, the first in `limits`.
    # Blocks that each resource allows. One that the kernel does not use is absent.
    limits: Mapping[Limiter, int]
    registers_per_block: int  # As allocated.
    shared_bytes_per_block: int  # As allocated, with the driver's reserve.
    carveout_bytes: int  # The part of L1 that becomes shared memory.
    achieved: float | None = None  # Known only from a profile.


def occupancy(
    device: Device,
    block_threads: int,
    registers: int,
    shared_bytes: int = 0,
    barriers: int = 1,
    preferred_carveout: int | None = None,
    scalar_registers: int = 0,
) -> Occupancy:
    """Occupancy of a kernel that has opted in to all the shared memory that it uses.

    `shared_bytes` is static plus dynamic. `preferred_carveout` is a percentage of the largest carve-out.
    """
    block_threads = whole_number("Threads per block", block_threads, least=1)
    registers = whole_number("Registers per thread", registers)
    shared_bytes = whole_number("Bytes of shared memory", shared_bytes)
    barriers = whole_number("Barriers per block", barriers)

    warps = warps_per_block(device, block_threads)
    warp_registers = registers_per_warp(device, registers)
    block_shared = _round_up(shared_bytes + device.shared_bytes_reserved, device.shared_unit_bytes)
    shared_pool = device.shared_bytes_per_sm
    if preferred_carveout is not None:
        if whole_number("The preferred carve-out", preferred_carveout) > 100:
            raise LaunchError(f"The preferred carve-out is a percentage up to 100, not {preferred_carveout}.")
        # The preference gives way if it would not hold one block.
        shared_pool = _carveout(device, max(shared_pool * int(preferred_carveout) // 100, block_shared))

    limits: dict[Limiter, int] = {}
    limits["warps"] = device.max_warps_per_sm // warps if block_threads <= device.max_threads_per_block else 0
    limits["blocks"] = device.max_blocks_per_sm
    block_registers = warp_registers * warps
    if registers and device.block_register_warps:
        block_registers = registers_to_launch(device, block_threads, registers)
        fits = registers <= device.max_registers_per_thread
        limits["registers"] = device.registers_per_sm // block_registers if fits else 0
    elif registers:
        # Each scheduler has its own share of the register file, and a warp lies in one share.
        per_scheduler = device.registers_per_sm // device.schedulers_per_sm // warp_registers
        fits = (
            registers <= device.max_registers_per_thread
            and registers_to_launch(device, block_threads, registers) <= device.max_registers_per_block
        )
        limits["registers"] = per_scheduler * device.schedulers_per_sm // warps if fits else 0
    if whole_number("Scalar registers", scalar_registers) and device.scalar_registers_per_sm:
        share = device.scalar_registers_per_sm // device.schedulers_per_sm
        per_scheduler = share // _round_up(scalar_registers, device.scalar_register_unit)
        limits["scalar registers"] = per_scheduler * device.schedulers_per_sm // warps
    if block_shared:
        fits = shared_bytes <= device.shared_bytes_per_block_optin
        limits["shared memory"] = shared_pool // block_shared if fits else 0
    if barriers and device.barriers_per_sm and (warps > 1 or device.lone_warps_need_barriers):
        limits["barriers"] = device.barriers_per_sm // barriers

    limiter = min(limits, key=limits.__getitem__)
    blocks = limits[limiter]
    return Occupancy(
        blocks_per_sm=blocks,
        warps_per_sm=blocks * warps,
        theoretical=blocks * warps / device.max_warps_per_sm,
        limiter=limiter,
        limits=limits,
        registers_per_block=block_registers,
        shared_bytes_per_block=block_shared,
        carveout_bytes=_default_carveout(device, blocks, block_shared)
        if preferred_carveout is None and device.adapts_carveout
        else shared_pool,
    )


def capacities(device: Device) -> dict[str, int]:
    """How much an SM has of each resource that can limit occupancy."""
    return {
        "warps": device.max_warps_per_sm,
        "blocks": device.max_blocks_per_sm,
        "registers": device.registers_per_sm,
        "scalar registers": device.scalar_registers_per_sm,
        "shared memory": device.shared_bytes_per_sm,
        "barriers": device.barriers_per_sm,
    }


def warps_per_block(device: Device, block_threads: int) -> int:
    return -(-block_threads // device.warp_size)


def registers_per_warp(device: Device, registers: int) -> int:
    return _round_up(registers * device.warp_size, device.register_unit)


def registers_to_launch(device: Device, block_threads: int, registers: int) -> int:
    """What the hardware checks a block against: it assumes the same number of warps on every scheduler."""
    if device.block_register_warps:
        warps = _round_up(warps_per_block(device, block_threads), device.block_register_warps)
        return _round_up(warps * device.warp_size * registers, device.register_unit)
    warps = _round_up(
        warps_per_block(device, block_threads), device.launch_warp_multiple or device.schedulers_per_sm
    )
    return warps * registers_per_warp(device, registers)


def whole_number(what: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise LaunchError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _default_carveout(device: Device, blocks: int, block_shared: int) -> int:
    roomy = min(min(2 * blocks, device.max_blocks_per_sm) * block_shared, device.roomy_carveout_kb * 1024)
    return _carveout(device, max(blocks * block_shared, roomy, device.least_carveout_kb * 1024))


def _carveout(device: Device, needed_bytes: int) -> int:
    """The smallest carve-out that holds so much, or else the largest."""
    sizes = (kb * 1024 for kb in device.shared_carveouts_kb)
    return next((size for size in sizes if size >= needed_bytes), device.shared_bytes_per_sm)


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
