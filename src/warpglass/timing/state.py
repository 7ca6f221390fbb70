"""The state of the modelled GPU. Times are SM clocks from the first block's start."""

from enum import auto
from typing import Annotated

from warpglass.engine.state import WIDEST, Block, Context, Launch, Request, Warp
from warpglass.native.structs import IN_PLACE, U8, U16, U32, Ptr, Struct, size_of
from warpglass.records.counters import Access, Count, Index, Space, Stall, Total, Traffic
from warpglass.records.execution import WaitCounter
from warpglass.timing.async_state import Unit
from warpglass.timing.figures import PIPES, Figures
from warpglass.timing.trace_state import Issued, Placement, Plan, Recorder

# The most that the model holds.
SCHEDULERS = 4
SCHEDULER_WARPS = 32
SM_WARPS = 64
WARP_ROW = 16  # A scheduler's warps are scanned so many at once.
BLOCK_SLOTS = 64  # More than any GPU has, for supposing that small blocks were larger.
QUEUE = PIPES  # The memory-instruction queue, which a warp waits for as it does for a pipe.
GLOBAL_QUEUE = PIPES + 1  # Global and local accesses have their own.
NO_PIPE = PIPES + 2
COUNTERS = 6
NO_COUNTER = 7
WAIT_COUNTERS = len(WaitCounter)
BANKS = 4
GROUPS = 8  # Of matrix products that a warp can tell apart when it waits.
MOST_QUEUED = 64
LINE_SHIFT = 7
LINE_BYTES = 1 << LINE_SHIFT
# 1 KiB keeps to one DRAM channel and its slices of L2, as Jain et al. (RTAS 2019) found on Pascal and Volta.
CHANNEL_SHIFT = 3
SECTOR_BYTES = 32
SECTORS = LINE_BYTES // SECTOR_BYTES
MOST_LINES = 256  # Of one access: 32 lanes of 8 local words, or 64 of 4.
FILTER_WORDS = 32
WAITING_STORES = 61  # Lines at an SM's port that a later store can find.
MERGED_READS = 1024  # Lines under way for a group of SMs that a later read can find.
DRAM_BANKS = 64  # Of a channel.
CERTAIN = 1 << 16
ACCESS_KINDS = len(Access)
TRAFFIC_KINDS = len(Traffic)


class Timed(Struct):
    """What the model knows about one instruction, and what one host thread has counted for it."""

    handler: int
    guard: U32  # Its place, or 0.
    guard_flip: U32
    fetch_line: U32
    constant_line: U32  # One more than that of its constant operand, or 0.
    latency: U32
    stall: U8
    yields: U8
    wait_mask: U8
    write_counter: U8
    read_counter: U8
    role: U8
    is_masked: U8
    ends_clause: U8
    is_beside: U8  # Other warps of its scheduler can issue in the same clock, on other pipes.
    raises: U8  # A mask of wait counters.
    has_limits: U8
    limits: Annotated[Ptr[U8], WAIT_COUNTERS]
    first: U8  # What it waits for: either of two pipes, or the queue.
    second: U8
    pipe: U8  # Behind the queue.
    shares_pipe: U8  # With other schedulers, and no queue between.
    is_alone: U8
    register_count: U16  # For the scoreboard: those that it writes, and then those that it reads.
    hold: U32  # Clocks for which it holds its pipe.
    second_hold: U32
    write_count: U16
    producer: U8
    has_texture_cache: U8  # It reads through that, and not through L1.
    uncached_spaces: U8  # A mask of those in which it goes past L1.
    is_global: U8  # It counts as lg_throttle and long_scoreboard.
    is_wide: U8  # A fence beyond the SM, an invalidation of all L1, a merging atomic, or a load of tiles.
    is_constant: U8
    dispatch_clocks: U8
    matched: U32  # For a match of any value, the place of its result.
    is_swap: U8  # An atomic with two operands.
    is_float: U8
    fails_conflicts: U8  # An atomic that serves one lane on each bank.
    holds_warp: U8  # Until its latency has passed.
    restores_join: U8  # It puts back a convergence barrier that a function saved.
    # For a warpgroup's product, or its wait.
    shared_pipe: U8
    wavefronts: U8
    ends_group: U8
    groups_left: U8
    bank_reads: Annotated[Ptr[U8], 2 * BANKS]  # Without, then with, the previous instruction's reuse.
    registers: Ptr[U32]
    # For what-if runs.
    relief: U8
    stand_in_period: U16
    stand_in: int  # The address of a row that sometimes takes this one's place, or 0.
    counts: Annotated[Ptr[int], len(Count)]
    stalls: Annotated[Ptr[int], len(Stall)]


class Cache(Struct):
    """Tags only. Each set is four rows of `ways` numbers: tag, last use, arrival time and sector masks."""

    rows: Ptr[int]
    sets: int
    ways: int
    uses: int
    is_hashed: int
    is_rough: int  # It evicts either of the two oldest lines.
    epoch: int  # Part of every tag, so that changing it empties the cache.
    origin: int  # Added to the times that it stores.
    evicted: int  # The line and the masks that the last allocation pushed out.
    evicted_masks: int
    line_shift: U32  # Of one of the device's `caches`.
    miss_latency: U32


class Flight(Struct):
    """A resident warp."""

    warp: Warp
    scheduler: "Scheduler"
    slot: "Slot"
    recorder: Recorder  # Set while its waits are recorded.
    position: int  # In its scheduler.
    started: int
    charged_until: int  # Earlier cycles have been given a reason.
    stalled_until: int
    held_until: int
    held_reason: int
    fetched_at: int
    fetch_line: int
    is_blocked: U8  # It cannot yet tell when it will be ready.
    is_fencing: U8
    has_diverged: U8
    has_accessed: U8
    has_restored: U8  # A convergence barrier, since its lanes last met.
    long_counters: U8  # A mask of those last set by a global or local access.
    pending: U32  # Accesses that L2 has yet to answer.
    pending_loads: U32
    counter_pending: Annotated[Ptr[U32], COUNTERS + 2]
    counter_free: Annotated[Ptr[int], COUNTERS + 2]
    loads_done: int
    accesses_done: int
    accesses_left: int  # When its last store leaves the SM's queues.
    products_done: int
    groups: int
    groups_done: Annotated[Ptr[int], GROUPS]
    results: Ptr[int]  # The scoreboard, after the wait counters' rings if there are any.
    # For each wait counter: the accesses that it has counted, and those waited for, modulo 256.
    raised: Annotated[Ptr[U8], 4]
    awaited: Annotated[Ptr[U8], 4]
    stand_ins: int  # Executions of instructions that have one.


class Scheduler(Struct):
    """Per-warp rows are side by side so that choosing a warp is a few vector operations."""

    next_time: int
    next_position: int
    floor: int  # No issue before this.
    favourite: int  # The warp that issued last, unless it yielded; else -1.
    index: int
    last_pc: int
    last_position: int
    turn_mask: int  # 0 unless warps of one rank take turns.
    banks_free: int
    has_two_rows: U8
    clock_mask: U8  # It issues only in clocks that have none of these bits.
    is_in_pair: U8
    sm: "Sm"
    queue_heads: Annotated[Ptr[int], 2]
    queue_free: int
    bank_free: Annotated[Ptr[int], BANKS]
    ready: Annotated[Ptr[int], SCHEDULER_WARPS]
    first: Annotated[Ptr[int], SCHEDULER_WARPS]
    second: Annotated[Ptr[int], SCHEDULER_WARPS]
    first_free: Annotated[Ptr[int], SCHEDULER_WARPS]
    second_free: Annotated[Ptr[int], SCHEDULER_WARPS]
    throttled: Annotated[Ptr[int], SCHEDULER_WARPS]
    age: Annotated[Ptr[int], SCHEDULER_WARPS]  # The rank: the least goes first.
    free: Annotated[Ptr[int], NO_PIPE + 1]
    queues: Annotated[Ptr[int], 2 * MOST_QUEUED]  # When each of their last few entries leaves.


class Slot(Struct):
    """Room for one block on an SM."""

    block: Block
    index: int  # On its SM.
    engine_slot: int
    number: int
    start: int
    end: int
    running_warps: int
    rotation: int
    issued: int  # By all the blocks that it has held.
    has_issued: int
    recorder: Recorder  # Set if its block is followed.
    placement: Placement
    sm: "Sm"


class Line(Struct):
    """One cache line's part in an access."""

    line: int
    sectors: U32  # Those that go to L2. None if the access only waits for a fill that is under way.
    used: U32  # Distinct bytes.
    weight: U16  # Sectors that a store or an atomic sends, over all its rounds, or a cp.async asks for.
    rounds: U8
    has_mask: U8  # A store that does not fill its sectors.
    way: int  # The address of its tag in L1, or 0.
    tag: int
    done: int


class Passing(Struct):
    """A read that later ones of its line can join."""

    line: int
    sectors: int
    until: int


class Waiting(Struct):
    """A store that later ones to its line can join."""

    line: int
    sectors: int
    until: int
    elements: int  # As `coalesce` marks them.
    used: int
    first: Line  # Its part, which lasts only for the quantum.
    quantum: int


class Kind(Index):
    ACCESS = auto()
    BLOCK_END = auto()
    FOR_PYTHON = auto()
    ASYNCHRONOUS = auto()


class Pending(Struct):
    """An event: something that other SMs can see, or that waits for them."""

    time: int
    next: "Pending"
    sm: "Sm"
    flight: Flight
    timed: Timed
    kind: U8
    access: U8
    event: U8  # For Python, or an asynchronous one.
    lane: U8
    line_count: U32
    tickets: U32
    is_scalar: U8
    is_weighed: U8  # A load that asks for some sectors twice.
    lines: Ptr[Line]
    left: int  # When it has passed through L1, and its data has started through the SM's port.
    lanes: int  # Those whose data moves at the commit.
    request: Request


class Sm(Struct):
    stamp: Annotated[Ptr[int], 9]  # The last phase in which a host thread claimed it.
    next_time: int
    due_time: int  # When `unit` next has something to do.
    unit: Unit
    issued: int  # In the last quantum.
    event_count: int
    turn: int
    last_sharer: int  # One more than the scheduler that last took a shared pipe.
    results: Ptr[int]
    starting: int  # A mask of slots whose block the next quantum starts.
    index: int
    partition: int
    group: int  # Of SMs whose reads can merge.
    starts_free: int
    read_free: float
    write_free: float
    line_count: int
    request_count: int
    events: Ptr[Pending]
    lines: Ptr[Line]
    requests: Ptr[Request]
    recorder: Recorder  # Set while the whole SM is recorded.
    running_blocks: int
    idle_since: int
    active_cycles: int
    blocks: int
    read_sectors: int
    write_sectors: int
    code_arrivals: Ptr[int]  # One more than each line's, or 0. Set if the code fits, so that none is evicted.
    l1: Annotated[Cache, IN_PLACE]
    instructions: Annotated[Cache, IN_PLACE]
    constants: Annotated[Cache, IN_PLACE]
    constant_line: int  # The last one looked up, and when it arrives.
    constant_arrival: int
    pipe_free: Annotated[Ptr[int], PIPES]
    written: Annotated[Ptr[int], FILTER_WORDS]  # A filter of lines with stores that are not yet committed.
    waiting_stores: Annotated[Ptr[Waiting], WAITING_STORES]
    schedulers: Annotated[Ptr[Scheduler], SCHEDULERS]
    slots: Annotated[Ptr[Slot], BLOCK_SLOTS]
    flights: Annotated[Ptr[Flight], SM_WARPS]
    # The device's `caches`. One that it lacks has no sets.
    texture: Annotated[Cache, IN_PLACE]
    constant_l2: Annotated[Cache, IN_PLACE]
    constant_l3: Annotated[Cache, IN_PLACE]
    tlb_l1: Annotated[Cache, IN_PLACE]
    tlb_l2: Annotated[Cache, IN_PLACE]


class Server(Struct):
    """Something with a bandwidth: an L2 slice or a DRAM channel."""

    free: float
    busy: float
    reads: int  # Of a channel: recent sectors that no write has yet interrupted.
    last: int  # Of an atomic unit: the line that it updated.


class Sharing(Struct):
    """For a sample of SMs: an allocation whose lines the blocks that are not simulated also bring into L2."""

    first_line: int
    last_line: int
    fetched: int  # The chance, out of CERTAIN, that a block fetches a line itself,
    waited: int  # that it waits for DRAM, whoever fetches it,
    crossed: int  # and that a far line has no copy in its own partition.
    leaders_waited: int  # As `waited`, for each SM's first block, which has none ahead to fetch for it.


class Mark(Struct):
    time: int
    issued: int


class Chip(Struct):
    figures: Annotated[Figures, IN_PLACE]
    launch: Launch
    sms: Ptr[Sm]
    sm_count: int
    plan: Plan  # What to record in detail, if anything.
    local_base: int  # Where caches see local memory.
    has_host_visible: int
    # The other host threads watch this: it counts quanta, and is negative while they should rest.
    phase: Annotated[Ptr[int], 9]
    advanced: Annotated[Ptr[int], 9]  # SMs done in this phase.
    phases: int
    threads: int
    relax: int  # sched_yield.
    now: int  # The quantum's start and end.
    horizon: int
    is_committing: int
    cursor: Pending
    last_work: int
    next_time: int
    buckets: Ptr[int]
    partitions: Ptr[Cache]
    # With several dies, each has the partitions' rows over again. They point to those of `die`.
    dies: int
    die: int
    die_bytes: int
    last_level: Annotated[Cache, IN_PLACE]
    slices: Ptr[Server]
    real_slices: Ptr[Server]  # In a sample: all that the GPU has, each slower by the share.
    channels: Ptr[Server]
    atomic_units: Ptr[Server]
    link: Server
    openers: Ptr[Server]  # Each channel's opening of rows.
    open_rows: Ptr[int]
    merged_reads: Ptr[Passing]
    sharing: Ptr[Sharing]
    sharing_count: int
    run: int  # So many blocks at a time are neighbours, and fetch or borrow a line together.
    borrowed: Annotated[Cache, IN_PLACE]  # The lines that others fetched.
    issued: int
    marks: Ptr[Mark]  # When each block started, for the first `mark_count`.
    mark_count: int
    next_block: int
    finished: int
    dispatcher_free: float
    writing: float  # The share of its time that DRAM has lately spent on writes, as of `written_at`.
    written_at: int
    end: int


class Thread(Struct):
    """One host thread. Counters are sums, so it does not matter which thread simulates which SM."""

    context: Annotated[Context, IN_PLACE]
    chip: Chip
    figures: Figures
    index: int
    fuel: int
    issue_limit: int
    timed: Ptr[Timed]
    warp_cycles: int
    asleep_until: int
    # For what-if runs.
    is_supposing: int
    usual: Ptr[Timed]  # The rows of `timed`, in a table that no stand-in enters.
    is_standing_in: int
    events_before: int
    own_row: Annotated[Timed, IN_PLACE]
    # About the access in hand.
    is_located: int  # Its handler left it to the driver.
    passes: int
    conflicts: int
    left: int  # When it has passed through its pipe.
    taken_pipe: int
    taken_from: int
    taken_until: int
    issued_row: Issued
    missed: int  # Sectors that the last L2 look-up had to fetch from DRAM,
    crossed: int  # and from the other partition.
    bulk_line: Annotated[Line, IN_PLACE]
    counts_before: Annotated[Ptr[int], len(Count)]
    first_divergence: Annotated[Ptr[int], 4]
    totals: Annotated[Ptr[int], len(Total)]
    traffic: Annotated[Ptr[int], len(Space) * len(Access) * len(Traffic)]
    pipe_instructions: Annotated[Ptr[int], NO_PIPE + 1]
    pipe_busy: Annotated[Ptr[int], NO_PIPE + 1]
    bank_depth: Annotated[Ptr[int], 32]
    bank_units: Annotated[Ptr[int], 32 * 32]
    addresses: Annotated[Ptr[int], WIDEST]


FLIGHT_SIZE = size_of(Flight)
