"""What warpglass knows about a GPU. Clocks are SM clocks unless a name says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Annotated, Literal


@dataclass(frozen=True)
class Unit:
    """A field's unit, and the range that the model can hold. For a tuple, that of each item."""

    name: str
    least: float = 1
    most: float = 2**31 - 1
    step: int = 0  # If set, values are multiples of it.
    power_of_two: bool = False


Clocks = Annotated[int, Unit("clocks", 1, 100_000)]
AddedClocks = Annotated[int, Unit("clocks", 0, 100_000)]
ServiceClocks = Annotated[float, Unit("clocks", 0.01, 100_000)]
BytesPerClock = Annotated[float, Unit("bytes/clock", 0.1, 65_536)]
Fraction = Annotated[float, Unit("fraction", 0.01, 1)]
SharedBytes = Annotated[int, Unit("bytes", 0, 1 << 20)]
SmCacheBytes = Annotated[int, Unit("bytes", 1024, 1 << 24, step=1024)]
LineBytes = Annotated[int, Unit("bytes", 32, 512, power_of_two=True)]
Ways = Annotated[int, Unit("ways", 1, 64)]
Switch = Annotated[bool, Unit("yes or no")]
_RULE = Unit("rule")

Isa = Literal["sass", "ptx", "gcn", "r600"]
SharedRule = Literal["paired", "split", "wide", "broadcast"]
Coalescing = Literal["sectors", "lines", "segments", "ordered", "quads"]
GlobalCache = Literal["l1", "l2", "none"]
CACHE_LEVELS = ("texture", "constant_l2", "constant_l3", "tlb_l1", "tlb_l2")
TEXTURE_PIPE = "tex"


@dataclass(frozen=True)
class Origin:
    """Where a figure comes from."""

    kind: Literal["documented", "measured", "estimated"]
    source: str  # A key of catalogue.sources().
    unit: str


@dataclass(frozen=True)
class Pipe:
    """An execution pipe. A warp instruction holds it for warp_size / lanes clocks."""

    lanes: Annotated[int, Unit("lanes", 1, 256)]
    per_sm: bool  # One for the whole SM, behind the memory-instruction queue, rather than one per scheduler.
    # So many neighbouring schedulers issue straight onto one copy, as onto GF104's third group of cores.
    schedulers: Annotated[int, Unit("schedulers", 1, 4, power_of_two=True)] = 1
    sms: Annotated[int, Unit("SMs", 1, 4)] = 1  # So many SMs have an even share each of a `per_sm` pipe.


@dataclass(frozen=True)
class Route:
    """How an opcode executes."""

    pipes: tuple[str, ...]  # It takes the first of these that is free.
    passes: Annotated[int, Unit("passes", 1, 64)]  # How many times over it holds the pipe: 2 for IMAD.WIDE.
    latency: Clocks  # Issue to result. Only scoreboarded opcodes wait for it; stall counts cover the rest.
    second_passes: Annotated[int, Unit("passes", 0, 64)] = 0  # On the second pipe, if not `passes`.
    dispatch_clocks: Annotated[int, Unit("clocks", 1, 16)] = 1  # Before its scheduler issues anything else.
    is_alone: bool = False  # Nothing else on the SM issues with it.


@dataclass(frozen=True)
class CacheLevel:
    """A cache that only some GPUs have. A TLB's line is its page, and its size what it can map."""

    bytes: Annotated[int, Unit("bytes", 256, 1 << 40)]
    line_bytes: Annotated[int, Unit("bytes", 32, 1 << 30, power_of_two=True)]
    ways: Ways
    miss_latency: AddedClocks = 0  # What a miss adds. The texture cache's go on to L2 instead.


@dataclass(frozen=True, kw_only=True)
class Device:
    """One board, with inheritance and overrides resolved."""

    name: str
    title: str
    chip: str
    architecture: str
    vendor: Literal["NVIDIA", "AMD"] = "NVIDIA"
    isa: Isa = "sass"  # The instruction set that the model runs for it.
    compute_capability: Annotated[tuple[int, int], Unit("version", 0, 99)] = (0, 0)
    target: str  # What the compiler is asked for: "sm_90".

    sm_count: Annotated[int, Unit("SMs", 1, 1024)]
    sm_clock_mhz: Annotated[float, Unit("MHz", 10, 100_000)]
    memory_bytes: Annotated[int, Unit("bytes", 1 << 20, 1 << 40)]
    memory_bandwidth_gbs: Annotated[float, Unit("GB/s", 1, 1_000_000)]
    memory_bus_bits: Annotated[int, Unit("bits", 8, 65_536)]
    address_bits: Annotated[int, Unit("bits", 32, 64, step=32)] = 64
    board_power_w: Annotated[float, Unit("W", 0, 100_000)] = 0  # 0 if unknown.
    rops: Annotated[int, Unit("units", 0, 4096)] = 0
    texture_clock_ratio: Fraction = 1  # The texture units' clock over the SM's.
    texture_efficiency: Fraction = 1  # Share of their paper rate that they reach.

    # Launch limits and occupancy.
    warp_size: Annotated[int, Unit("threads", 32, 64, power_of_two=True)]
    fp32_per_lane: Annotated[int, Unit("operations", 1, 2)] = 1  # At most, by packed or dual instructions.
    alus_per_lane: Annotated[int, Unit("ALUs", 1, 5)] = 1  # The slots of a VLIW bundle.
    schedulers_per_sm: Annotated[int, Unit("schedulers", 1, 4, power_of_two=True)]
    max_warps_per_sm: Annotated[int, Unit("warps", 4, 64, step=4)]
    max_blocks_per_sm: Annotated[int, Unit("blocks", 1, 40)]
    barriers_per_sm: Annotated[int, Unit("barriers", 0, 512)]  # 0 where they do not limit occupancy.
    lone_warps_need_barriers: Switch = True  # Otherwise a block of one warp takes none.
    max_threads_per_block: Annotated[int, Unit("threads", 32, 1024, step=32)]
    max_block_dims: Annotated[tuple[int, int, int], Unit("threads", 1, 1024)]
    max_grid_dims: Annotated[tuple[int, int, int], Unit("blocks")]
    max_cluster_blocks: Annotated[int, Unit("blocks", 1, 16)]  # Portable; 1 where there are no clusters.
    max_cluster_blocks_optin: Annotated[int, Unit("blocks", 1, 16)]
    registers_per_sm: Annotated[int, Unit("registers", 1024, 1 << 20)]
    max_registers_per_block: Annotated[int, Unit("registers", 1024, 1 << 20)]
    max_registers_per_thread: Annotated[int, Unit("registers", 16, 512)]
    register_unit: Annotated[int, Unit("registers", 1, 4096)]
    # If set, registers are allocated to a whole block, whose warps count in multiples of this.
    block_register_warps: Annotated[int, Unit("warps", 0, 8)] = 0
    # AMD's SGPRs, which each wavefront has one set of. 0 where they do not limit occupancy.
    scalar_registers_per_sm: Annotated[int, Unit("registers", 0, 1 << 16)] = 0
    scalar_register_unit: Annotated[int, Unit("registers", 1, 128)] = 1
    # If set, a block must fit with its warps rounded up to this: GP100 runs only what other Pascals can.
    launch_warp_multiple: Annotated[int, Unit("warps", 0, 8)] = 0
    shared_bytes_per_sm: SharedBytes
    shared_bytes_per_block: SharedBytes  # Without opting in.
    shared_bytes_per_block_optin: SharedBytes
    # Added to every block by the driver.
    shared_bytes_reserved: Annotated[int, Unit("bytes", 0, 4096, step=1024)]
    shared_unit_bytes: Annotated[int, Unit("bytes", 16, 4096, power_of_two=True)]
    shared_carveouts_kb: Annotated[tuple[int, ...], Unit("KiB", 0, 1024)]
    adapts_carveout: Switch = True  # Otherwise a kernel with no preference gets the largest.
    # The driver takes at least the first, and leaves room for twice its blocks up to the second.
    least_carveout_kb: Annotated[int, Unit("KiB", 0, 1024)] = 0
    roomy_carveout_kb: Annotated[int, Unit("KiB", 0, 1024)] = 0
    constant_bytes: Annotated[int, Unit("bytes", 1024, 65_536)]

    # Issue.
    pipes: Mapping[str, Pipe]
    routes: Mapping[str, Route]  # By opcode, or by opcode and one modifier: "IMAD", "IMAD.WIDE".
    # Clocks between two issues of a scheduler: 2 where the cores have a hot clock.
    issue_interval: Annotated[int, Unit("clocks", 1, 8, power_of_two=True)] = 1
    issue_width: Annotated[int, Unit("instructions", 1, 2)] = 1  # Independent ones of one warp, in one issue.
    warp_interval: Annotated[int, Unit("clocks", 1, 8)] = 1  # Between two issues of one warp.
    issues_by_pipe: Switch = False  # In one clock, each of a scheduler's pipes can take another warp.
    # Warps take turns. Otherwise a scheduler stays with one, and then takes the youngest.
    rotates_warps: Switch = False
    favours_old_blocks: Switch = False  # In place of the youngest warp: the oldest block's, in turn.
    independent_threads: Switch = True  # Otherwise divergent paths run one after the other, from a stack.
    register_banks: Annotated[int, Unit("banks", 1, 4, power_of_two=True)]
    # Clocks in which an instruction must get its operands from the banks.
    register_read_window: Annotated[int, Unit("clocks", 1, 8)]
    branch_latency: Clocks  # Issue of a taken branch to issue of its target.
    divergence_latency: AddedClocks  # Added when the warp switches to another divergent path.
    barrier_latency: Clocks  # Last arrival to the first issue after the barrier.
    fence_latency: AddedClocks = 0  # The least for one over the whole GPU; 0 for `l2_latency`.
    block_fence_latency: AddedClocks = 0  # 0 for `l1_latency`.
    least_sleep_clocks: AddedClocks = 0
    # Clocks in which one scheduler takes a pass of shared memory or L1. The SM makes one a clock.
    scheduler_pass_clocks: Annotated[int, Unit("clocks", 1, 8)] = 1
    # What each further distinct address of a constant load, or value of a match, adds beyond its pass.
    address_replay_latency: AddedClocks = 0
    # Memory instructions that one scheduler can buffer: so many global or local ones, and so many others.
    memory_queue_depth: Annotated[int, Unit("instructions", 1, 64)]
    memory_queue_interval: Clocks  # Clocks between two that leave one scheduler's queue.
    operand_read_latency: Clocks  # Issue of a queued instruction to the release of its source registers.

    # Instruction and constant caches of one SM.
    instruction_bytes: Annotated[int, Unit("bytes", 4, 16)] = 16
    instruction_cache_bytes: SmCacheBytes
    instruction_line_bytes: LineBytes
    instruction_cache_ways: Annotated[int, Unit("ways", 1, 16)] = 4
    instruction_prefetch_lines: Annotated[int, Unit("lines", 0, 64)]
    instruction_miss_latency: Clocks
    constant_cache_bytes: SmCacheBytes
    constant_line_bytes: LineBytes
    constant_latency: Clocks
    constant_miss_latency: Clocks
    caches: Mapping[str, CacheLevel] = field(default_factory=dict)  # By the names in CACHE_LEVELS.

    # Data memory. Latencies are load to use, unloaded, as a pointer chase sees them.
    line_bytes: Annotated[int, Unit("bytes", 128, 128)]
    sector_bytes: Annotated[int, Unit("bytes", 32, 32)]
    shared_banks: Annotated[int, Unit("banks", 16, 32, power_of_two=True)]
    shared_rule: Annotated[SharedRule, _RULE] = "paired"
    shared_pass_clocks: Annotated[int, Unit("clocks", 1, 8)] = 1
    shared_replay_latency: AddedClocks = 0  # What each conflict adds to a load, beyond its pass.
    shared_atomic_passes: Annotated[int, Unit("passes", 1, 64)] = 2  # For each lane on a bank.
    pairs_global_loads: Switch = True  # Wide ones take half the passes if lanes pair up, as shared ones do.
    coalescing: Annotated[Coalescing, _RULE] = "sectors"
    global_cache: Annotated[GlobalCache, _RULE] = "l1"  # The nearest that keeps global loads.
    uncached_latency: AddedClocks = 0  # Of a global load, where `global_cache` is "none".
    shared_latency: Clocks
    cluster_latency: Clocks  # Of another block's shared memory.
    l1_bytes: SmCacheBytes  # L1 and shared memory together; the carve-out is taken from it.
    l1_ways: Ways
    l1_reserved_bytes: Annotated[int, Unit("bytes", 0, 16_384)] = 0  # Never seen to hold data.
    l1_latency: Clocks
    # Banks of tags, each of which looks up one line of a request in a clock.
    l1_tags_per_clock: Annotated[int, Unit("lines/clock", 1, 32)]
    # With coalescing "quads": the least that a load brings into L1, and what L1 moves in a clock.
    l1_fill_bytes: Annotated[int, Unit("bytes", 32, 128, power_of_two=True)] = 32
    l1_bytes_per_clock: Annotated[int, Unit("bytes/clock", 16, 1024)] = 128
    sm_read_bytes_per_clock: BytesPerClock  # L2 to one SM.
    sm_write_bytes_per_clock: BytesPerClock  # One SM to L2.
    # Sectors' worth of the port that a partial store or an atomic takes beyond its data.
    write_header_flits: Annotated[int, Unit("sectors", 0, 4)] = 0
    # A store joins one to the same line that is so recent, or still waits at the SM's port. 0 if none does.
    store_merging_clocks: AddedClocks = 0
    # Groups of SMs in which a read joins one of the same sectors that is under way.
    read_merging_groups: Annotated[int, Unit("groups", 0, 64)] = 0
    l2_bytes: Annotated[int, Unit("bytes", 1 << 16, 1 << 30, step=1024)]
    l2_ways: Ways
    l2_is_hashed: Switch = False  # Lines fall in its sets as if at random, rather than evenly.
    # Where L2 holds only textures. Any other has lines of `line_bytes`.
    texture_l2_line_bytes: Annotated[int, Unit("bytes", 128, 512, power_of_two=True)] = 128
    l2_slices: Annotated[int, Unit("slices", 1, 1024)]
    l2_partitions: Annotated[int, Unit("partitions", 1, 2)]
    l2_slice_bytes_per_clock: BytesPerClock
    # The least of a slice's time that a request takes.
    l2_access_bytes: Annotated[int, Unit("bytes", 32, 128, power_of_two=True)] = 32
    l2_link_share: Fraction = 1  # The bandwidth between partitions, over that of all slices.
    l2_dirty_share: Fraction = 1  # The most of L2 that is not yet written back.
    fills_partial_writes: Switch = False  # A partly written sector is read from DRAM before it is written.
    l2_latency: Clocks  # A hit in the SM's own partition.
    store_latency: AddedClocks = 0  # What a store's acknowledgement takes beyond a hit in L2.
    l2_far_latency: AddedClocks  # Added when the line's home is another partition.
    l2_atomic_clocks: ServiceClocks  # Between two atomics on one address.
    # The same for floats, and a slice's time for each sector of atomics; 0 for `l2_atomic_clocks`.
    l2_float_atomic_clocks: Annotated[float, Unit("clocks", 0, 100_000)] = 0
    l2_atomic_sector_clocks: Annotated[float, Unit("clocks", 0, 100_000)] = 0
    # Each die has an even share of the SMs and of L2, and its SMs use only that.
    l2_dies: Annotated[int, Unit("dies", 1, 16)] = 1
    # AMD's Infinity Cache, between L2 and DRAM. 0 where there is none.
    last_level_bytes: Annotated[int, Unit("bytes", 0, 1 << 30, step=1 << 20)] = 0
    last_level_latency: AddedClocks = 0  # Of a hit there.
    dram_latency: Clocks  # A miss whose home is the SM's own partition.
    dram_channels: Annotated[int, Unit("channels", 1, 1024)]
    # The least that a miss brings in.
    dram_fetch_bytes: Annotated[int, Unit("bytes", 32, 128, power_of_two=True)]
    # What a channel could move at its peak in the time between two openings of a row.
    dram_row_opening_bytes: Annotated[int, Unit("bytes", 0, 4096)] = 0
    dram_efficiency: Fraction  # Share of memory_bandwidth_gbs that a read stream sustains.
    dram_write_efficiency: Fraction  # The same for the written bytes of a copy.
    # How long a channel drains the writes that it has collected, while reads wait.
    dram_write_burst_ns: Annotated[float, Unit("ns", 0, 10_000)]

    # Launch.
    # The part of a kernel's duration in which no block is resident.
    launch_overhead_ns: Annotated[float, Unit("ns", 0, 1_000_000)]
    block_dispatch_clocks: ServiceClocks  # Between two blocks' ends, over the whole GPU.
    warp_start_clocks: AddedClocks = 0  # Between two warps' starts on an SM.
    # From a block's end, which is when its stores have drained, to the start of the block that replaces it.
    block_start_latency: AddedClocks

    origins: Mapping[str, Origin]  # By field name; also "pipes.alu" and "routes.IMAD.WIDE".

    @property
    def launch_overhead_clocks(self) -> int:
        return round(self.launch_overhead_ns * self.sm_clock_mhz / 1000)

    @property
    def pointer_bytes(self) -> int:
        """As kernels see them. PTX has 64-bit addresses for any board."""
        return 8 if self.isa == "ptx" else self.address_bits // 8

    @property
    def compiler_target(self) -> str:
        """RDNA runs wavefronts of either size, so the compiler must be told."""
        has_choice = self.isa == "gcn" and self.target.startswith("gfx1")
        return self.target + ":wave64" * (has_choice and self.warp_size == 64)

    @property
    def issue_rate(self) -> float:
        """The most warp instructions that one scheduler issues in a clock."""
        return self.issue_width / self.issue_interval

    @property
    def texture_units(self) -> int:
        """Of the whole board."""
        pipe = self.pipes.get(TEXTURE_PIPE)
        return round(pipe.lanes * self.pipe_copies(TEXTURE_PIPE) * self.sm_count / pipe.sms) if pipe else 0

    @property
    def texture_clock_mhz(self) -> float:
        return self.sm_clock_mhz * self.texture_clock_ratio

    def pipe_copies(self, name: str) -> int:
        """How many of a pipe one SM has."""
        pipe = self.pipes[name]
        return 1 if pipe.per_sm else self.schedulers_per_sm // pipe.schedulers

    def holds(self, route: Route) -> list[int]:
        """The clocks for which one warp instruction holds each pipe of its route."""
        clocks = []
        for name, passes in zip(route.pipes, (route.passes, route.second_passes), strict=False):
            pipe = self.pipes[name]
            once = ceil(self.warp_size * pipe.sms / pipe.lanes)
            if name == TEXTURE_PIPE:
                once = round(once / (self.texture_clock_ratio * self.texture_efficiency))
            clocks.append((passes or route.passes) * once)
        return clocks

    def route(self, opcode: str, modifiers: tuple[str, ...]) -> Route | None:
        """The most specific route of an instruction, or None if the device's data has none."""
        for modifier in modifiers:
            if found := self.routes.get(f"{opcode}.{modifier}"):
                return found
        return self.routes.get(opcode)

    def results_per_clock(self, instruction: str) -> float:
        """The most threads that one SM can put through an instruction, such as "IMAD.WIDE", in a clock."""
        opcode, *modifiers = instruction.split(".")
        route = self.route(opcode, tuple(modifiers))
        if route is None:
            raise KeyError(instruction)
        issue = self.schedulers_per_sm * self.issue_rate
        rates = [
            self.pipe_copies(name) / hold for name, hold in zip(route.pipes, self.holds(route), strict=True)
        ]
        return self.warp_size * min(issue, sum(rates) or issue)
