"""The checker's state, as Python and its compiled code share it."""

from enum import auto
from typing import Annotated

from warpglass.engine.run_driver import Worker
from warpglass.engine.state import BARRIERS, NARROW, WIDEST, Instruction, Warp
from warpglass.native.structs import IN_PLACE, U8, U32, Ptr, Struct
from warpglass.records.counters import Index


class Scope(Index):
    """The threads with which an access is atomic, or which a fence orders."""

    WEAK = auto()
    BLOCK = auto()
    CLUSTER = auto()
    DEVICE = auto()


class Agent(Index):
    """Who makes an access. Each has a clock, and a fact says how far along that clock is known."""

    THREAD = auto()
    COPIES = auto()  # A warp's cp.async.
    BULK = auto()  # A warp's bulk stores.
    PRODUCTS = auto()  # The wgmma of four warps.
    SIGNALLED = auto()  # A warp's copies that complete on one mbarrier.
    # Only in facts, for all their threads at once.
    WARP = auto()
    BLOCK = auto()


class Action(Index):
    """What an instruction does that raises no event and describes no access."""

    NONE = auto()
    FENCE = auto()
    COMMIT = auto()
    WAIT = auto()
    DRAIN = auto()


class Problem(Index):
    OUT_OF_BOUNDS = auto()
    MISALIGNED = auto()
    FORBIDDEN = auto()
    BLOCK_ENDED = auto()
    OTHER_BARRIER = auto()
    SKIPPED_BARRIER = auto()
    OUTSIDE_MASK = auto()
    OTHER_MASK = auto()
    SKIPPED_COLLECTIVE = auto()
    RACE = auto()
    UNAWAITED = auto()
    UNINITIALIZED = auto()


# A stamp is one access in 63 bits. From the lowest: lane, spread, writes, scope, agent, is demoted,
# was observed, warp in the block; then site, block and time, in as many bits as the launch needs.
LANE_MASK = 63
# The lane is that of a cell's first byte, and byte b's is b >> spread further on.
SPREAD_SHIFT = 6
ONE_LANE = 7 << SPREAD_SHIFT
WRITES = 1 << 9
SCOPE_SHIFT = 10
AGENT_SHIFT = 12
DEMOTED = 1 << 15  # Volatile, but no flag: two such accesses race.
OBSERVED = 1 << 16
SCOPE_BITS, AGENT_BITS = 3 << SCOPE_SHIFT, 7 << AGENT_SHIFT
CLASS_BITS = WRITES | SCOPE_BITS | AGENT_BITS | DEMOTED
WARP_SHIFT = 17
WARP_MASK = 31
SITE_SHIFT = 22

SECTOR = 32
MOST_STAMPS = 16  # That one cell keeps beside its last plain write.
MOST_REPORTS = 1024
JOINS = 16
BACKLOG = 1 << 13
FANOUT = 16
DEEPEST = 16
MEMO_SIZE = 1024
GROUP_RING = 64
GROUP_WARPS = 4
SCOPES = len(Scope)
PACKED = -1
CODE_BYTES = 7  # The most that a packed stamp takes. It is also a mask.
OCCASION_BITS = 4  # That come before the thread in a packed stamp.
OCCASION_BUCKETS = 1 << 14


class Site(Struct):
    """The instructions of one source line that mean the same."""

    action: U8
    scope: U8
    acquires: U8
    releases: U8
    is_demoted: U8  # In shared memory.
    is_glance: U8  # A plain load whose value a compare-and-swap will vouch for.
    compares: U8
    exchanges: U8
    is_aligned: U8
    has_members: U8
    syncs_warp: U8
    skips_global: U8  # An OpenCL barrier that leaves a space out of its flags.
    skips_shared: U8
    agents: U8  # A mask.
    groups_left: U8
    lane: U8  # That last ran it, since a signalled stamp has no room for one.


class Mark(Struct):
    """One instruction."""

    site: U32  # 0 if it is of no interest.
    guard: U32  # A predicate's place, or 0.
    is_negated: U8
    join: U8  # Lanes that run it have gone past whatever awaits this number.
    awaited: U8
    # The generic addresses of the variable or the argument that its address was computed from, if any.
    start: int
    end: int


class Cell(Struct):
    """The history of 32 bytes, 4 bytes or 1 byte.

    If `write` is PACKED, `others` holds the widths of its bytes' codes, and its place in the first plane.
    """

    write: int  # The last plain write; or, negated, the address of the finer cells that replace this one.
    # Reads and atomics since then. The first may be, negated, the address of a longer list.
    others: Annotated[Ptr[int], 2]


class Pool(Struct):
    """Where finer cells and longer lists come from. It has room for all cells."""

    next: int
    list_bytes: int  # Left.


class Occasion(Struct):
    rest: int  # A stamp without its thread.
    next: int


class Packer(Struct):
    """What `packing` needs."""

    cell: Cell  # The byte that is being looked at. Its list is a long one.
    whole: Annotated[Cell, IN_PLACE]  # The sector that is being packed.
    next: int  # In the first plane.
    plane_bytes: int
    thread_mask: int  # The bits of a stamp in which this launch's threads differ.
    thread_bits: int
    warp_bits: int
    lane_bits: int
    buckets: Ptr[U32]
    occasions: Ptr[Occasion]
    occasion_count: int
    occasion_capacity: int


class Area(Struct):
    """The shadow of an allocation, or of a block's shared memory."""

    start: int
    size: int
    cells: Ptr[Cell]  # By sector. There are none where no race can be.
    written: Ptr[U32]  # A bit for each byte, unless all are set.
    valid: Ptr[U32]  # The same, for the device heap.
    forbids_reads: int  # As an OpenCL buffer's flags can.
    forbids_writes: int


class Strand(Struct):
    """What a warp's lanes know. Knowledge is a node of `knowledge`, and 0 for none."""

    synced: int  # When all its lanes last met.
    is_informed: int  # It may know something, or have groups.
    observers: int  # Lanes that have read atomically, or heard from one that has.
    syncing: int  # Lanes that wait at a collective.
    barrier: int
    doze: int  # Turns that it lets pass.
    joined: Annotated[Ptr[U32], JOINS]
    # By agent: its clock, the time before which all is complete, its last access and its number of groups.
    clocks: Annotated[Ptr[U32], 4]
    done: Annotated[Ptr[U32], 4]
    issued: Annotated[Ptr[int], 4]
    commits: Annotated[Ptr[U32], 4]
    # The rest is not cleared for a new block.
    ends: Ptr[U32]  # Of each agent's last groups.
    known: Ptr[U32]  # By lane. Only PTX tells lanes apart, and its warps are narrow.
    # By scope and lane: read but not yet acquired; published by the last fence; and that fence's time.
    observed: Ptr[U32]
    released: Ptr[U32]
    fenced: Ptr[U32]
    members: Annotated[Ptr[U32], NARROW]
    collectives: Annotated[Ptr[U32], NARROW]  # The instruction at which each waits.


class Team(Struct):
    """A block slot."""

    number: int  # Of its block, plus one.
    now: int
    # Earlier accesses to global, and to shared, memory are ordered before all that the block does next.
    settled: Annotated[Ptr[int], 2]
    written_until: int  # Its shared memory has no write from this time on.
    has_diverged: int
    arrivals: Annotated[Ptr[int], BARRIERS]  # The stamp of the first thread at an aligned barrier.
    arrived: Annotated[Ptr[U32], BARRIERS]  # Threads.
    instructions: Annotated[Ptr[U32], BARRIERS]
    # What warps that did not wait left at each barrier; then at the cluster's, for even and odd phases.
    left: Annotated[Ptr[U32], BARRIERS + 2]


class Postponed(Struct):
    """A warp's read of shared memory."""

    stamp: int
    lanes: int
    size: int
    instruction: int
    warp: int
    offsets: Annotated[Ptr[U32], NARROW]


class Signal(Struct):
    """What has been released through one address. An mbarrier uses PENDING and COMPLETED."""

    key: int
    block: int  # Whose shared memory it is in.
    next: U32
    phase: U32
    knowledge: Annotated[Ptr[U32], SCOPES]
    owners: Annotated[Ptr[U32], SCOPES]


PENDING, COMPLETED = 0, 1


class Report(Struct):
    """One occurrence of a problem at a site, or at a pair of them."""

    key: int
    problem: int
    stamp: int
    other: int
    instruction: int
    at: int  # A generic address. For a problem with a mask, the mask.
    size: int
    count: int  # Executions by a warp.
    serial: int


class Frame(Struct):
    left: int
    right: int
    at: int
    merged: Annotated[Ptr[U32], FANOUT]


class Forest(Struct):
    """The nodes of all knowledge."""

    nodes: Ptr[U32]
    depth: int
    kind_shift: int
    used: int
    capacity: int
    free: Ptr[U32]
    free_count: int
    frames: Annotated[Ptr[Frame], DEEPEST]
    memo: Annotated[Ptr[int], 2 * MEMO_SIZE]


class Checker(Struct):
    worker: Worker
    handlers: Ptr[Instruction]
    marks: Ptr[Mark]
    sites: Ptr[Site]
    block_shift: int
    time_shift: int
    latest: int  # The last time that a stamp can hold.
    # What it may assume.
    finds_races: int
    lane_mask: int  # 0 where a warp counts as one thread.
    is_lockstep: int
    needs_all_threads: int  # At every barrier, as in OpenCL.
    allows_same_value: int
    pads_loads: int  # The compiler may have widened a load of shared memory.
    keeps_readers: Annotated[Ptr[int], 2]  # In global and in shared memory: two are not enough.
    first_shared: int  # The lowest offset that is the kernel's to use.
    postpones: int
    random: int  # 0 for the plain order.
    # The shadow.
    areas: Ptr[Area]  # Sorted. The first is an empty one at 0.
    area_count: int
    last_area: int
    pool: Annotated[Pool, IN_PLACE]
    packer: Annotated[Packer, IN_PLACE]
    teams: Ptr[Team]
    strands: Ptr[Strand]
    # What strands point into. Most kernels never touch these, and none touches a scope that it lacks.
    known: Ptr[U32]
    scoped: Ptr[U32]
    scope_stride: int
    ends: Ptr[U32]
    shared_areas: Ptr[Area]
    shared_pools: Ptr[Pool]
    shared_cells: Ptr[Cell]
    shared_stride: int  # In cells. A slot's are followed by its bits and its pool.
    shared_sectors: int
    shared_list_bytes: int
    backlog: Ptr[Postponed]  # Of the running block.
    backlog_count: int
    buckets: Ptr[U32]
    bucket_mask: int
    signals: Ptr[Signal]
    signal_count: int
    signal_capacity: int
    # The instruction that is running.
    warp: Warp
    slot: int
    team: Team
    strand: Strand
    instruction: int
    serial: int
    size: int
    is_shared: int
    reads: int
    observes: int  # What is in memory decides what the thread does next.
    is_silent: int  # A store of what was there.
    # Results.
    is_overrun: int
    bad_accesses: int
    reports: Ptr[Report]
    report_count: int
    last_report: int
    gathered: Annotated[Ptr[U32], SCOPES]
    places: Annotated[Ptr[int], WIDEST]
    forest: Annotated[Forest, IN_PLACE]
