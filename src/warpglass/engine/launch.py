"""One launch, set up for a driver: its constants, its block slots and views of its warps."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from warpglass.devices.occupancy import Occupancy
from warpglass.devices.schema import Device
from warpglass.engine.constants import launch_constants
from warpglass.engine.heap import Heap
from warpglass.engine.image import Executable
from warpglass.engine.journal import Journal
from warpglass.engine.memory import Arena, DeviceMemory
from warpglass.engine.state import (
    BLOCK_SIZE,
    INSTRUCTION_SIZE,
    REGISTERS_OFFSET,
    Block,
    Launch,
    Warp,
)
from warpglass.native.structs import CACHE_LINE, bytes_at, zeroed
from warpglass.records.counters import Listed
from warpglass.records.launch import LaunchShape

_KEPT_WORKSPACE_BYTES = 1 << 28
_GRID_WORKSPACE_BYTES = 8  # Its size, and the grid's barrier.


@dataclass
class Workspace:
    """What one GPU keeps from launch to launch."""

    threads: int
    stack_limit: int = 1024  # For recursion, per thread, as cudaLimitStackSize starts.
    heap_limit: int = 8 << 20  # As cudaLimitMallocHeapSize starts.
    heap: Heap | None = None  # Made for the first kernel that can use it, which fixes its size.
    launches: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    _slots: np.ndarray = field(default_factory=lambda: zeroed(0))

    def open_heap(self, memory: DeviceMemory) -> Heap:
        if self.heap is None:
            allocation = memory.allocate(self.heap_limit, arena=Arena.DEVICE_HEAP)
            allocation.label = "the device heap"
            self.heap = Heap(allocation.address, allocation.size)
        return self.heap

    def slots(self, size: int) -> np.ndarray:
        """Reusing them saves small launches the page faults."""
        if size > _KEPT_WORKSPACE_BYTES:
            return zeroed(size)
        if size > self._slots.size:
            self._slots = zeroed(size, is_dense=True)
        return self._slots

    def give_up_slots(self) -> None:
        """Leaves them to the launch that has them."""
        self._slots = zeroed(0)


class Execution:
    def __init__(
        self,
        executable: Executable,
        device: Device,
        workspace: Workspace,
        shape: LaunchShape,
        occupancy: Occupancy,
        parameters: bytes,
    ) -> None:
        self.executable = executable
        self.device = device
        self.shape = shape
        self.occupancy = occupancy
        self.refusals = executable.refusals
        self.workspace = workspace
        self.threads = workspace.threads
        self.memory = executable.image.memory
        info, program = executable.info, executable.program

        width = program.width
        warps = -(-shape.block_threads // width)
        local_bytes = _round_up(info.stack_bytes + workspace.stack_limit * info.recursive, 16)
        shared_bytes = program.shared_base + info.shared_bytes + shape.shared_bytes
        if info.uses_reserve and not program.shared_base:  # It comes last.
            shared_bytes = occupancy.shared_bytes_per_block
        self.heap = workspace.open_heap(self.memory) if program.uses_heap else None
        if shape.cooperative:
            self._reset_grid_workspace()
        # An odd number of cache lines, so that the same register of different warps falls in different sets.
        warp_stride = (REGISTERS_OFFSET + program.registers * 4 * width) | CACHE_LINE
        shared_offset = _round_up(BLOCK_SIZE + warps * warp_stride, CACHE_LINE)
        local_offset = _round_up(shared_offset + shared_bytes, CACHE_LINE)
        slot_stride = local_offset + warps * width * local_bytes
        sm_count = device.sm_count - device.sm_count % shape.cluster_blocks
        slot_count = min(shape.blocks, occupancy.blocks_per_sm * sm_count)
        self.launch = Launch.new(
            shared_bytes=shared_bytes,
            shared_base=program.shared_base,
            takes_branches_first=program.takes_branches_first,
            local_bytes=local_bytes,
            instruction_count=len(program.instructions),
            grid_x=shape.grid[0],
            grid_y=shape.grid[1],
            cluster_x=shape.cluster[0],
            cluster_y=shape.cluster[1],
            cluster_z=shape.cluster[2],
            cluster_blocks=shape.cluster_blocks,
            blocks=shape.blocks,
            block_x=shape.block[0],
            block_y=shape.block[1],
            block_threads=shape.block_threads,
            block_warps=warps,
            width=width,
            gang_warps=_gang_warps(warps, program.registers * 4 * width, info.barriers > 0),
            registers=occupancy.registers_per_block // (warps * width),
            warp_stride=warp_stride,
            shared_offset=shared_offset,
            local_offset=local_offset,
            slot_stride=slot_stride,
            slot_count=slot_count,
            sm_count=sm_count,
            warp_slots=device.max_warps_per_sm,
            shared_allocated=occupancy.shared_bytes_per_block,
            nanoseconds_per_clock=1000 / device.sm_clock_mhz,
            banks=executable.bank_addresses,
            bank_sizes=executable.bank_sizes,
        )
        self.use_table(executable.table)
        self._local_bytes, self._slot_bytes = local_bytes, slot_count * slot_stride
        self._slots = workspace.slots(self._slot_bytes)
        self._tables: tuple[int, ...] = ()
        self.launch.slots = self._slots.ctypes.data
        self._start(parameters)

    def repeat(self, parameters: bytes) -> bool:
        """Sets the same launch up again with other parameters, unless the workspace has changed."""
        if self._slots is not self.workspace.slots(self._slot_bytes) or self.heap or self.shape.cooperative:
            return False
        self._start(parameters)
        return True

    @property
    def is_worth_keeping(self) -> bool:
        return self._slot_bytes <= _KEPT_WORKSPACE_BYTES

    def follow_memory(self) -> None:
        """Takes in the allocations and textures that have been made since it was set up."""
        regions, textures = self.memory.regions, self.memory.textures.rows
        if self._tables != (tables := (id(regions), len(self.memory), id(textures), len(textures))):
            self._tables = tables
            self.launch.fill(
                regions=regions, region_count=len(self.memory), textures=textures, texture_slots=len(textures)
            )

    def _start(self, parameters: bytes) -> None:
        self.follow_memory()
        self.executable.image.refresh_constants()
        self._write_constants(parameters, self._local_bytes, next(self.workspace.launches))

    def subset(self, order: np.ndarray | None, sms: int, journal: Journal) -> "Execution":
        """Only these blocks (all if None), on so many SMs, with their stores journalled.

        Both count as in `by_cluster`.
        """
        size = self.shape.cluster_blocks
        numbers = (
            None if order is None else (order.astype(np.int64)[:, None] * size + np.arange(size)).ravel()
        )
        blocks = self.shape.blocks if numbers is None else len(numbers)
        sms = min(sms * size, self.launch.sm_count)
        slot_count = min(blocks, self.occupancy.blocks_per_sm * sms)
        part = copy.copy(self)
        part.heap = self.heap and self.heap.fork()
        part.launch = self.launch.but(
            blocks=blocks,
            order=0 if numbers is None else numbers,
            shadows=journal.shadows,
            sm_count=sms,
            slot_count=slot_count,
            slots=zeroed(slot_count * self.launch.slot_stride),
        )
        return part

    def by_cluster(self) -> "Execution":
        """For choosing a sample, not for running: each cluster as one block, and its SMs as one SM."""
        shape, size = self.shape, self.shape.cluster_blocks
        x, y, z = (blocks // each for blocks, each in zip(shape.grid, shape.cluster, strict=True))
        coarse = copy.copy(self)
        coarse.shape = LaunchShape((x, y, z), shape.block, shape.shared_bytes)
        coarse.device = replace(self.device, sm_count=self.device.sm_count // size)
        coarse.launch = self.launch.but(slot_count=self.launch.slot_count // size)
        return coarse

    def use_executable(self, executable: Executable) -> None:
        """Its own, or one from `with_program`. Only before the launch starts."""
        if executable is not self.executable:
            self.executable = executable
            self.launch.instruction_count = len(executable.program.instructions)
            self.use_table(executable.table)

    def use_table(self, table: np.ndarray) -> None:
        self.launch.fill(
            program=table, entry=table.ctypes.data + self.executable.program.entry * INSTRUCTION_SIZE
        )

    def index_at(self, pc: int) -> int:
        if (owner := self.executable.preludes.owner_at(pc)) is not None:
            return owner
        return min((pc - self.launch.program) // INSTRUCTION_SIZE, self.launch.instruction_count - 1)

    def listed_at(self, pc: int) -> Listed:
        return self.executable.program.instructions[self.index_at(pc)].listed

    def resident_blocks(self, slots: int) -> list[Block]:
        """Those in the first `slots` slots, in launch order."""
        start, stride = self.launch.slots, self.launch.slot_stride
        blocks = (Block(start + slot * stride) for slot in range(min(slots, self.launch.slot_count)))
        return sorted((block for block in blocks if block.live_warps), key=lambda block: block.number)

    def live_warps(self, block: Block) -> list[Warp]:
        live, start, stride = block.live_warps, block.address + BLOCK_SIZE, self.launch.warp_stride
        return [Warp(start + index * stride) for index in range(live.bit_length()) if live >> index & 1]

    def registers(self, warp: Warp) -> np.ndarray:
        """[register, lane]"""
        width = self.launch.width
        size = self.executable.program.registers * 4 * width
        return bytes_at(warp.address + REGISTERS_OFFSET, size).view(np.uint32).reshape(-1, width)

    def _reset_grid_workspace(self) -> None:
        found = self.memory.find(Arena.GRID_WORKSPACE) or self.memory.attach(
            zeroed(_GRID_WORKSPACE_BYTES), arena=Arena.GRID_WORKSPACE
        )
        found.data.view(np.uint32)[:] = _GRID_WORKSPACE_BYTES, 0

    def _write_constants(self, parameters: bytes, local_bytes: int, grid_id: int) -> None:
        executable, info = self.executable, self.executable.info
        if executable.last_constants[0] != (key := (self.shape, local_bytes)):
            constants = launch_constants(executable, self.device, self.shape, self.occupancy, local_bytes)
            executable.last_constants = key, constants
        constants, parameters = executable.last_constants[1], parameters[: info.parameter_bytes]
        bank = executable.banks[0].data
        bank[: len(constants)] = constants
        bank[info.parameter_base : info.parameter_base + len(parameters)] = parameters
        if "grid_id" in executable.program.driver_constants:
            offset, size = executable.program.driver_constants["grid_id"]
            bank[offset : offset + size] = grid_id.to_bytes(size, "little")


def _gang_warps(warps: int, register_bytes: int, has_barriers: bool) -> int:
    """A gang's registers should fit the host's first cache, but a whole block passes barriers for nothing."""
    if has_barriers and warps * register_bytes <= 48 << 10:
        return warps
    return 8 if 8 * register_bytes <= 24 << 10 else 4


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
