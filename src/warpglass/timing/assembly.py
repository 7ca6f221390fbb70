"""Builds the modelled GPU for one launch from the device's figures."""

import ctypes
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from warpglass.devices.schema import Device
from warpglass.engine.launch import Execution
from warpglass.engine.memory import Arena
from warpglass.engine.state import Request
from warpglass.native.structs import layout, offset_of, size_of, table_of, zeroed
from warpglass.timing import last_level
from warpglass.timing.async_state import Unit
from warpglass.timing.figures import Coalescing, Figures, SharedRule
from warpglass.timing.state import (
    DRAM_BANKS,
    LINE_BYTES,
    MERGED_READS,
    MOST_LINES,
    MOST_QUEUED,
    SCHEDULERS,
    SECTOR_BYTES,
    SM_WARPS,
    Cache,
    Chip,
    Line,
    Mark,
    Passing,
    Pending,
    Server,
    Sharing,
    Sm,
)
from warpglass.timing.tags import ROWS

_SMALL_CACHE_WAYS = 4
_SAMPLE_L2_WAYS = 64
_EVENTS_PER_ISSUE = 2  # A generic access whose lanes are partly local.
_MOST_MARKS = 1 << 20


@dataclass
class WarmCaches:
    """L2 as the last launch left it. L1 is invalidated between launches."""

    rows: np.ndarray | None = None
    last_level: np.ndarray | None = None
    uses: int = 0
    clock: int = 0


@dataclass(frozen=True)
class Portion:
    """What a sample of SMs gets of the resources that all SMs share."""

    share: float = 1
    sharing: np.ndarray = field(default_factory=lambda: table_of(Sharing, 0))
    run: int = 1
    own_rows: float = 1  # The share of its openings of DRAM rows that other blocks do not spare it.


def _l2_ways(device: Device, share: float) -> int:
    """A sample's lines have gaps, so they fill sets unevenly. Larger sets overflow less early."""
    return device.l2_ways if share == 1 or device.l2_is_hashed else max(device.l2_ways, _SAMPLE_L2_WAYS)


def figures_of(device: Device, share: float) -> dict[str, float]:
    """A share has fewer slices and channels, not slower ones, whose queues would seem too long."""
    channels = max(round(device.dram_channels * share), 1)
    slices = max(round(device.l2_slices // device.l2_partitions * share), 1)
    channel_bytes = device.memory_bandwidth_gbs * 1000 / device.sm_clock_mhz * share / channels  # In a clock.
    slice_bytes = device.l2_slice_bytes_per_clock * device.l2_slices * share / (slices * device.l2_partitions)
    return {
        **{name: getattr(device, name) for name in layout(Figures)[0] if hasattr(device, name)},
        "memory_queue_depth": min(device.memory_queue_depth, MOST_QUEUED),
        "quantum": max(min(device.l2_latency, device.block_start_latency), 1),
        "shared_rule": SharedRule[device.shared_rule.upper()],
        "coalescing": Coalescing[device.coalescing.upper()],
        "caches_global": device.global_cache == "l1",
        "is_uncached": device.global_cache == "none",
        "has_levels": device.l2_dies > 1
        or device.global_cache == "none"
        or "tlb_l1" in device.caches
        or "tlb_l2" in device.caches,
        "scheduler_warps": device.max_warps_per_sm // device.schedulers_per_sm,
        "issues_jointly": device.issue_width > 1
        or device.rotates_warps
        or any(pipe.schedulers > 1 for pipe in device.pipes.values())
        or any(route.is_alone for route in device.routes.values()),
        "store_window": 2 * device.dram_latency,
        "block_dispatch_clocks": device.block_dispatch_clocks / share,
        "dram_channels": channels,
        "slices_per_partition": slices,
        "real_slices_per_partition": device.l2_slices // device.l2_partitions,
        "real_slice_cost": SECTOR_BYTES / (device.l2_slice_bytes_per_clock * share),
        "slices_per_channel": ceil(device.l2_slices / device.dram_channels),
        # But an address that all SMs fight over is served by one unit, however few of them are simulated.
        "atomic_units": device.l2_slices,
        "share": share,
        "l2_atomic_sector_clocks": device.l2_atomic_sector_clocks or device.l2_atomic_clocks,
        "l2_float_atomic_clocks": device.l2_float_atomic_clocks or device.l2_atomic_clocks,
        "fence_latency": device.fence_latency or device.l2_latency,
        "block_fence_latency": device.block_fence_latency or device.l1_latency,
        "read_groups": ceil(device.read_merging_groups * share / device.l2_partitions) * device.l2_partitions,
        "l2_dirty_ways": max(round(_l2_ways(device, share) * device.l2_dirty_share), 1),
        "link_cost": SECTOR_BYTES / (slice_bytes * slices * device.l2_partitions * device.l2_link_share),
        "dram_row_cost": device.dram_row_opening_bytes / channel_bytes,
        "port_read_cost": SECTOR_BYTES / device.sm_read_bytes_per_clock,
        "port_write_cost": SECTOR_BYTES / device.sm_write_bytes_per_clock,
        "slice_cost": SECTOR_BYTES / slice_bytes,
        "dram_read_cost": SECTOR_BYTES / (channel_bytes * device.dram_efficiency),
        "dram_write_cost": SECTOR_BYTES / (channel_bytes * device.dram_write_efficiency),
        "dram_burst_clocks": round(device.dram_write_burst_ns * device.sm_clock_mhz / 1000),
        "all_channels": device.dram_channels,
    }


class Assembly:
    """Owns the memory behind `chip`."""

    def __init__(
        self, execution: Execution, warm: WarmCaches, portion: Portion, scoreboard_size: int
    ) -> None:
        device, launch = execution.device, execution.launch
        self._storage: list[np.ndarray] = []
        self.sm_count = min(launch.sm_count, launch.slot_count)
        self._sms = (
            zeroed(self.sm_count * size_of(Sm), is_dense=True).view(np.int64).reshape(self.sm_count, -1)
        )
        self.first_sm = self._sms[0]
        figures = figures_of(device, portion.share)
        figures["dram_row_cost"] *= portion.own_rows
        self.slices = table_of(Server, int(figures["slices_per_partition"]) * device.l2_partitions)
        self.channels = table_of(Server, int(figures["dram_channels"]))
        self.atomic_units = table_of(Server, device.l2_slices)
        self.link = table_of(Server, 1)
        self.openers = table_of(Server, len(self.channels))
        self.marks = table_of(Mark, min(launch.blocks, _MOST_MARKS))
        quantum = int(figures["quantum"])

        events = quantum * SCHEDULERS * _EVENTS_PER_ISSUE + SM_WARPS  # Warps can end side by side.
        self._give_each_sm(offset_of(Sm, "events"), events * size_of(Pending))
        self._give_each_sm(offset_of(Sm, "requests"), events * size_of(Request))
        self._give_each_sm(offset_of(Sm, "lines"), (events + 1) * MOST_LINES * size_of(Line))
        self._give_each_sm(offset_of(Sm, "unit"), size_of(Unit))
        self._give_each_sm(offset_of(Sm, "results"), 8 * scoreboard_size * SM_WARPS)
        l1_bytes = device.l1_bytes - device.l1_reserved_bytes - execution.occupancy.carveout_bytes
        self._add_sm_cache("l1", max(l1_bytes, 0) // LINE_BYTES, device.l1_ways)
        self._sms[:, (offset_of(Sm, "l1") + offset_of(Cache, "is_rough")) // 8] = True
        self._add_instruction_cache(device, len(execution.executable.program.instructions))
        self._add_sm_cache("constants", device.constant_cache_bytes // device.constant_line_bytes)
        for name, level in device.caches.items():
            self._add_sm_cache(name, level.bytes // level.line_bytes, level.ways)
            for number in range(self.sm_count):
                cache = getattr(Sm(self._sms[number].ctypes.data), name)
                cache.fill(line_shift=level.line_bytes.bit_length() - 1, miss_latency=level.miss_latency)

        self.partitions = table_of(Cache, device.l2_partitions)
        l2_line_bytes = device.texture_l2_line_bytes if figures["is_uncached"] else LINE_BYTES
        whole_sets = device.l2_bytes // l2_line_bytes // device.l2_ways // device.l2_partitions
        ways = _l2_ways(device, portion.share)
        dies = device.l2_dies if portion.share == 1 else 1  # A sample is smaller than one die.
        sets = max(round(whole_sets * device.l2_ways / ways * portion.share / dies), 1)
        partition_bytes = 8 * ROWS * ways * sets
        if warm.rows is None:
            warm.rows = zeroed(
                partition_bytes * device.l2_partitions * dies, is_dense=launch.blocks >= device.sm_count
            )
        self.partitions["rows"] = warm.rows.ctypes.data + partition_bytes * np.arange(device.l2_partitions)
        for name, value in (
            ("sets", sets),
            ("ways", ways),
            ("is_hashed", device.l2_is_hashed),
            ("uses", warm.uses),
            ("origin", warm.clock),
        ):
            self.partitions[name] = value

        self.chip = Chip.new(
            launch=launch,
            sms=self._sms,
            sm_count=self.sm_count,
            local_base=Arena.LOCAL,
            has_host_visible=bool(execution.memory.regions[:, -1].any()),
            threads=1,
            relax=ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value,
            buckets=np.zeros(2 * quantum, np.int64),
            partitions=self.partitions,
            dies=dies,
            die_bytes=partition_bytes * device.l2_partitions,
            slices=self.slices,
            real_slices=table_of(Server, device.l2_slices),
            channels=self.channels,
            atomic_units=self.atomic_units,
            link=self.link,
            openers=self.openers,
            open_rows=np.zeros(2 * DRAM_BANKS * len(self.channels), np.int64),
            merged_reads=table_of(Passing, MERGED_READS * max(int(figures["read_groups"]), 1)),
            sharing=portion.sharing,
            sharing_count=len(portion.sharing),
            run=portion.run,
            marks=self.marks,
            mark_count=len(self.marks),
        )
        self.chip.figures.fill(
            **figures,
            scoreboard_size=scoreboard_size,
            pipe_schedulers=[pipe.schedulers for pipe in device.pipes.values()],
        )
        if device.last_level_bytes:
            sets = max(round(device.last_level_bytes * portion.share / (LINE_BYTES * last_level.WAYS)), 1)
            if warm.last_level is None:
                warm.last_level = zeroed(8 * ROWS * last_level.WAYS * sets)
            self.chip.last_level.fill(rows=warm.last_level, sets=sets, ways=last_level.WAYS, uses=warm.uses)
        if len(portion.sharing):
            self._storage.append(zeroed(8 * ROWS * device.l2_ways * whole_sets))
            self.chip.borrowed.fill(rows=self._storage[-1], sets=whole_sets, ways=device.l2_ways)

    def per_sm(self, name: str) -> np.ndarray:
        return self._sms[:, offset_of(Sm, name) // 8]

    def _give_each_sm(self, offset: int, size: int, is_dense: bool = False) -> None:
        size |= 64  # Out of step with the host's cache sets.
        self._storage.append(zeroed(size * self.sm_count, is_dense))
        self._sms[:, offset // 8] = self._storage[-1].ctypes.data + size * np.arange(self.sm_count)

    def _add_instruction_cache(self, device: Device, instructions: int) -> None:
        ahead, ways = device.instruction_prefetch_lines, device.instruction_cache_ways
        held = device.instruction_cache_bytes // device.instruction_line_bytes + ahead
        needed = instructions * device.instruction_bytes // device.instruction_line_bytes + 1 + ahead
        if needed <= held - held % ways:
            self._give_each_sm(offset_of(Sm, "code_arrivals"), 8 * needed)
        else:
            self._add_sm_cache("instructions", held, ways)

    def _add_sm_cache(self, name: str, lines: int, ways: int = _SMALL_CACHE_WAYS) -> None:
        start, sets = offset_of(Sm, name), max(lines // ways, 1)
        self._give_each_sm(start + offset_of(Cache, "rows"), 8 * ROWS * ways * sets, is_dense=True)
        self._sms[:, (start + offset_of(Cache, "sets")) // 8] = sets
        self._sms[:, (start + offset_of(Cache, "ways")) // 8] = ways
