"""The device's figures, as the compiled model reads them."""

from enum import auto
from typing import Annotated

from warpglass.native.structs import Ptr, Struct
from warpglass.records.counters import Index

PIPES = 16  # The most that the model holds.


class SharedRule(Index):
    PAIRED = auto()
    SPLIT = auto()
    WIDE = auto()
    BROADCAST = auto()


class Coalescing(Index):
    SECTORS = auto()
    LINES = auto()
    SEGMENTS = auto()
    ORDERED = auto()
    QUADS = auto()


class Figures(Struct):
    """The device's figures, under their names in devices.schema, and those that follow from them."""

    schedulers_per_sm: int
    issue_interval: int
    issue_width: int
    rotates_warps: int
    register_read_window: int
    branch_latency: int
    divergence_latency: int
    barrier_latency: int
    memory_queue_depth: int
    memory_queue_interval: int
    operand_read_latency: int
    instruction_prefetch_lines: int
    instruction_miss_latency: int
    constant_line_bytes: int
    constant_latency: int
    constant_miss_latency: int
    shared_latency: int
    shared_banks: int
    shared_rule: int
    shared_pass_clocks: int
    shared_replay_latency: int
    coalescing: int
    uncached_latency: int
    texture_l2_line_bytes: int
    cluster_latency: int
    l1_latency: int
    l1_tags_per_clock: int
    l1_fill_bytes: int
    l1_bytes_per_clock: int
    l2_latency: int
    l2_far_latency: int
    l2_partitions: int
    l2_atomic_clocks: float
    last_level_latency: int
    store_latency: int
    dram_latency: int
    dram_channels: int
    dram_fetch_bytes: int
    block_start_latency: int
    block_dispatch_clocks: float
    warp_start_clocks: int
    scheduler_pass_clocks: int
    address_replay_latency: int
    shared_atomic_passes: int
    pairs_global_loads: int
    fence_latency: int
    block_fence_latency: int
    least_sleep_clocks: int
    store_merging_clocks: int
    write_header_flits: int
    l2_access_bytes: int
    l2_atomic_sector_clocks: float
    l2_float_atomic_clocks: float
    fills_partial_writes: int
    favours_old_blocks: int

    quantum: int
    scheduler_warps: int
    caches_global: int  # In L1.
    is_uncached: int
    has_levels: int  # Beyond the SM, that `l2` does not model.
    issues_jointly: int  # Or in turns: `dual_issue` follows each issue.
    scoreboard_size: int  # Entries for each warp.
    store_window: int
    slices_per_partition: int
    real_slices_per_partition: int
    slices_per_channel: int
    atomic_units: int
    read_groups: int
    l2_dirty_ways: int
    share: float  # Of the whole GPU, that is simulated.
    # Clocks for which one sector holds a resource.
    port_read_cost: float
    port_write_cost: float
    slice_cost: float
    real_slice_cost: float
    link_cost: float
    dram_row_cost: float
    dram_read_cost: float
    dram_write_cost: float  # Between reads, with the turn of the bus.
    dram_burst_clocks: int
    all_channels: int  # The device's, of which a sample has only its share.
    pipe_schedulers: Annotated[Ptr[int], PIPES]
