"""The state of a running kernel, as handlers and drivers share it."""

from enum import auto
from typing import Annotated

from warpglass.engine.texture_state import Descriptor, Footprint
from warpglass.native.structs import I32, IN_PLACE, U8, U32, U64, Ptr, Struct, size_of
from warpglass.records.counters import Index
from warpglass.records.execution import CONSTANT_BANKS, NAMED_BARRIERS

# A program has one of two widths. Only narrow warps have predicates, convergence barriers, textures, tiles
# and asynchronous operations. Compiled code holds a mask as a signed number, which lane 63 makes negative.
NARROW, WIDEST = 32, 64
NARROW_LANES = (1 << NARROW) - 1
WIDEST_ACCESS = 8  # In registers.
HALF_WORDS = WIDEST_ACCESS // 2
BARRIERS = NAMED_BARRIERS + 8  # And one for each group of four warps.

WORDS = 14
GUARD_WORD = WORDS - 2
HINT_WORD = WORDS - 1  # The region that this instruction last reached.


class Instruction(Struct):
    """A handler is (warp, instruction, its gang's leader, context) -> Event. It jumps to the next entry."""

    entry: int  # The handler; or, in a table for stepping, one that only returns.
    words: Annotated[Ptr[U32], WORDS]


class Region(Struct):
    """One allocation. Regions are sorted by start."""

    start: int
    size: int
    writable_size: int
    to_host: int  # Added to a device address.
    to_cache: int  # Added to a device address to give the one that modelled caches see.


class Shadow(Struct):
    """What a region held before a journalled launch."""

    copy: int
    is_saved: Ptr[U8]  # By page.


class PathState(Index):
    READY = auto()
    YIELDED = auto()
    CONVERGING = auto()  # `argument` is the convergence barrier's place.
    SYNCING = auto()  # `argument` is the member mask.
    AT_BARRIER = auto()  # `argument` is the barrier.


class Path(Struct):
    """Lanes of a warp that are not running. `pc` is where they go on."""

    pc: int
    lanes: U64
    argument: U32
    state: U8
    mode: U8


class Warp(Struct):
    """Its registers follow it in memory."""

    pc: int  # The address of an Instruction.
    active: U64  # Empty when no path can run.
    follower: "Warp"  # In its gang.
    live: U64
    block: "Block"
    path_count: U8
    at_barrier: U8
    index: U8  # In its block.
    slot: U32  # On its SM.
    clock: int
    local: int  # Word w of lane l is at (w * width + l) * 4, as on the hardware.
    barrier_result: U32
    barrier_threads: U32
    barrier_votes: U32
    barrier_mode: U32
    cluster_arrivals: U32
    extra_registers: I32  # Per thread, beyond those that it started with.
    lane_mask: U64  # For code that masks lanes itself, as with AMD's EXEC. It starts as `live`.
    predicates: Annotated[Ptr[U32], 8]
    uniform_predicates: Annotated[Ptr[U32], 8]
    uniform_registers: Annotated[Ptr[U32], 256 + WIDEST_ACCESS]
    paths: Annotated[Ptr[Path], NARROW]
    resume: Annotated[Ptr[int], NARROW]  # Where each lane goes after a collective.
    # For each barrier and lane, the lanes that it waits for; then the halves of each lane's Rpc.
    convergence: Annotated[Ptr[U32], (16 + 2) * NARROW]
    sink: Annotated[Ptr[U32], WIDEST_ACCESS * WIDEST]
    thread_z: Annotated[Ptr[U32], WIDEST]
    thread_y: Annotated[Ptr[U32], WIDEST]
    thread_x: Annotated[Ptr[U32], WIDEST]


class Barrier(Struct):
    threads: U32  # Expected, or 0 for the whole block.
    arrived: U32  # Warps.
    waiting: U32  # A mask of warps.
    votes: U32


class Block(Struct):
    """A slot for one resident block. Its warps, shared memory and local memory follow it."""

    x: U32
    y: U32
    z: U32
    sm: U32
    number: int  # In launch order, which keeps the blocks of a cluster together.
    rank: int  # In its cluster.
    shared: int
    live_warps: int  # A mask.
    released: int  # A mask of warps that a barrier let go, for the driver to clear.
    has_used_barriers: int
    next: "Block"
    running: int  # In the first block of a cluster: how many of them have not ended.
    owner: int  # For the driver.
    # Phases of the cluster's barrier: that the block has reached, that the others know of, and that all have.
    cluster_sent: int
    cluster_heard: int
    cluster_released: int
    barriers: Annotated[Ptr[Barrier], BARRIERS]


class Launch(Struct):
    """What all host threads share."""

    banks: Annotated[Ptr[int], CONSTANT_BANKS]
    regions: Ptr[Region]
    region_count: int
    shared_bytes: int
    shared_base: int  # Where the kernel's own start.
    takes_branches_first: int
    local_bytes: int  # Per thread.
    program: int
    instruction_count: int
    entry: int
    bank_sizes: Annotated[Ptr[int], CONSTANT_BANKS]
    grid_x: int
    grid_y: int
    cluster_x: int
    cluster_y: int
    cluster_z: int
    cluster_blocks: int
    blocks: int  # Those to run.
    order: Ptr[int]  # Their numbers, unless they are the whole grid.
    shadows: Ptr[Shadow]  # One for each region, if stores are journalled.
    block_x: int
    block_y: int
    block_threads: int
    block_warps: int
    width: int  # Lanes in a warp.
    gang_warps: int  # At most.
    registers: int  # Per thread, as allocated.
    warp_stride: int
    shared_offset: int  # In a slot.
    local_offset: int
    slot_stride: int
    slots: int
    slot_count: int
    sm_count: int
    warp_slots: int  # Per SM.
    shared_allocated: int
    nanoseconds_per_clock: float
    textures: Ptr[Descriptor]
    texture_slots: int
    wide_lock: Annotated[Ptr[int], 9]  # Held through an exchange of 16 bytes.


class Request(Struct):
    """An event's arguments, or a memory access in full."""

    lanes: U64
    arguments: Annotated[Ptr[int], 4]
    space: U8
    access: U8
    size: U8
    alignment: U8
    is_signed: U8
    half: U8  # A load fills only the lower (1) or the upper (2) half of its register.
    policy: U8
    outcome: U8
    is_uniform: U8  # The destination is uniform registers.
    is_scalar: U8  # From `Machine.load_scalars`. Its one lane is lane 0.
    is_described: U8  # Set with the fields above, for a driver that observes to clear.
    words: U8  # Of data.
    width: U8  # Lanes in each word of data, as in a register.
    gap: I32  # Between the two halves of the destination of a load of 32 bytes.
    place: int
    combine: int
    # Set by `access.locate`.
    shared_lanes: int
    local_lanes: int
    constant_lanes: int
    remote_lanes: int  # Those of the shared ones that reach another block's.
    lock: int
    values: Annotated[Ptr[int], WIDEST]  # Addresses, for an access.
    hosts: Annotated[Ptr[int], WIDEST]
    data: Annotated[Ptr[U32], WIDEST_ACCESS * WIDEST]
    staged: Annotated[Ptr[U32], WIDEST_ACCESS]  # One lane's words, side by side.


class Box(Struct):
    """A bulk copy. Along the first dimension it counts bytes."""

    route: int
    dimensions: int  # 0 without a tensor map.
    element: int
    base: int
    rows: int
    shared: int  # An offset.
    barrier: int
    ranks: int  # A mask of the blocks that receive it.
    swizzle: int  # A mask of the address bits from 7 up that flip those from 4 up.
    padding: int  # What lies outside the tensor.
    is_rounded: int
    starts: Annotated[Ptr[int], 5]
    counts: Annotated[Ptr[int], 5]
    steps: Annotated[Ptr[int], 5]
    sizes: Annotated[Ptr[int], 5]
    strides: Annotated[Ptr[int], 5]
    # The part of the last row that lay inside the tensor.
    region: int
    far: int
    length: int


class Observing(Index):
    """An observed handler describes every access. The names say which it leaves to the driver."""

    NOT = auto()
    SEEN_BY_OTHERS = auto()  # Other SMs.
    DESCRIBING = auto()  # Only those that they always do.
    ALL_STORES = auto()


class Context(Struct):
    """What one host thread needs to run handlers."""

    launch: Launch
    budget: int  # Backward branches left in this turn.
    is_observed: int  # An Observing.
    on_tiles: int  # If set, on_tiles(observer) sees those that are not an instruction's one access.
    observer: int
    has_polled: int
    is_contended: int  # Other host threads are running blocks of this launch.
    stopped_warp: Warp  # That raised the last event.
    stopped_at: int  # The row and the handler with which the rest of its gang go on.
    stopped_handler: int
    is_unanimous: int  # With an exit or a barrier: all active lanes of any warp would raise the same.
    parted: int  # A mask of warps that left their gang and can go on.
    stopped_lane: int
    request: Annotated[Request, IN_PLACE]
    scratch: Annotated[Ptr[U32], (WIDEST_ACCESS + 1) * WIDEST]
    box: Annotated[Box, IN_PLACE]
    footprint: Annotated[Footprint, IN_PLACE]


INSTRUCTION_SIZE = size_of(Instruction)
BLOCK_SIZE = size_of(Block)
REGISTERS_OFFSET = size_of(Warp)
POLL_COST = 64  # What looking at memory that another warp may change costs of the budget.
CLOCK_STEP = 32  # How far an unmodelled clock moves each time it is read, so that timed waits end.
