"""The values that the driver puts in constant bank 0 for a launch."""

import numpy as np

from warpglass.devices.occupancy import Occupancy
from warpglass.devices.schema import Device
from warpglass.engine.image import Executable
from warpglass.engine.memory import Arena
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_WINDOW, LOCAL_WINDOW, SHARED_WINDOW
from warpglass.records.launch import SINGLE, LaunchShape

# Where in the driver's kilobyte of shared memory cooperative groups get the 288 bytes that they count on.
_SCRATCH_START, _SCRATCH_END = 512, 800


def launch_constants(
    executable: Executable, device: Device, shape: LaunchShape, fit: Occupancy, local_bytes: int
) -> bytes:
    """The bank without the parameters and the grid's id. AMD's constants follow the parameters."""
    info, program = executable.info, executable.program
    reserved = device.shared_bytes_reserved
    reserve_start = 0 if program.shared_base else fit.shared_bytes_per_block - reserved
    grid_workspace = Arena.GRID_WORKSPACE * shape.cooperative  # Without it, a grid's sync traps.
    values = {
        "shared_window": SHARED_WINDOW,
        "local_window": LOCAL_WINDOW,
        "parameter_window": CONSTANT_WINDOW + info.parameter_base,
        "parameter_end": CONSTANT_WINDOW + info.parameter_base + info.parameter_bytes,
        "parameter_end_offset": info.parameter_base + info.parameter_bytes,
        "stack_pointer": local_bytes,
        "dynamic_shared_bytes": shape.shared_bytes,
        "reserved_shared_bytes": reserved,
        "all_shared_bytes": fit.shared_bytes_per_block,
        "scratch_start": reserve_start + _SCRATCH_START,
        "scratch_end": reserve_start + _SCRATCH_END,
        "grid_id": 0,
        "graph": 0,
        "fence_scope": 1,  # An alias fence need reach no further than the GPU.
        "sm_count": device.sm_count,
        "dimensions": max(
            (axis + 1 for axis in range(3) if shape.grid[axis] * shape.block[axis] > 1), default=1
        ),
        "memory_descriptor": 0,  # The default cache policy.
        "is_cluster_launch": int(shape.cluster != SINGLE or info.cluster is not None),
        "cluster_blocks": shape.cluster_blocks,
        **{f"environment_{index}": 0 for index in range(32)},
        "environment_1": grid_workspace >> 32,
        "environment_2": grid_workspace & 0xFFFFFFFF,
        **{f"bank_{bank}_window": CONSTANT_WINDOW + bank * CONSTANT_BANK_BYTES for bank in range(8)},
    }
    for axis, block, grid, cluster in zip("xyz", shape.block, shape.grid, shape.cluster, strict=True):
        values[f"block_{axis}"], values[f"grid_{axis}"] = block, grid
        values[f"cluster_{axis}"], values[f"clusters_{axis}"] = cluster, grid // cluster
        values[f"threads_{axis}"], values[f"packet_block_{axis}"] = block * grid & 0xFFFFFFFF, block
        values[f"cluster_inverse_{axis}"] = _inverse_bits(cluster)
    bank = bytearray(max([info.parameter_base, *map(sum, program.driver_constants.values())]))
    for name, (offset, size) in program.driver_constants.items():
        bank[offset : offset + size] = values[name].to_bytes(size, "little")
    return bytes(bank)


def _inverse_bits(size: int) -> int:
    """Rounded up, because the code divides by multiplying with it and truncating."""
    inverse = np.float32(1 / size)
    return int(inverse.view(np.uint32)) + (float(inverse) * size < 1)
