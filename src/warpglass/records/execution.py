"""The terms in which instruction sets and the engine talk to each other."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from enum import auto
from typing import Any, NamedTuple

from warpglass.records.counters import Index, Listed


class Event(Index):
    """Why a chain of handlers came back to its driver. Arguments are named in brackets."""

    NONE = auto()
    EXIT = auto()
    BARRIER = auto()  # (barrier, threads or 0 for all, BarrierMode, lanes with a true predicate)
    ACCESS = auto()  # A memory access that the handler left to the driver.
    BUDGET = auto()
    PARTED = auto()  # The warp has branched another way than its gang.
    DIVERGE = auto()  # (distance)
    CONVERGE = auto()  # (place of the convergence barrier)
    BREAK = auto()  # (place of the convergence barrier)
    INDIRECT = auto()  # A code address for each lane.
    SYNC_LANES = auto()  # (SyncMode, distance to the end of a collective), and a member mask for each lane.
    END_COLLECTIVE = auto()
    YIELD = auto()
    SLEEP = auto()  # (nanoseconds)
    # From here to HOST_CALL they are asynchronous. Those with addresses come from `Machine.request`.
    MBARRIER = auto()  # (Update flags, place of the result), and for each lane arrivals and expected bytes.
    TEST_PHASE = auto()  # (place of the predicate, whether it may sleep), and for each lane a token.
    SEND = auto()  # A store or a reduction whose bytes count on the mbarrier in SIGNAL_WORD.
    BULK = auto()  # (Route, a tensor's dimensions or 0, Element, whether it is a multicast), and BulkWords.
    COMMIT_GROUP = auto()  # (whether of bulk copies)
    WAIT_GROUPS = auto()  # (dependence counter, groups that may stay in flight)
    CLUSTER_ARRIVE = auto()
    CLUSTER_WAIT = auto()
    RESIZE = auto()  # (registers per thread, place of the predicate that grants them)
    CLEAR_SHARED = auto()  # (address, 64-bit words)
    # The rest end up in Python.
    HOST_CALL = auto()  # A function that the driver supplies, such as vprintf.
    TRAP = auto()
    UNSUPPORTED = auto()
    BAD_JUMP = auto()
    OUT_OF_BOUNDS = auto()
    MISALIGNED = auto()
    BAD_REGISTER = auto()  # An index into the registers leads past them.
    BAD_MAP = auto()  # A tensor map and the instruction that uses it do not fit.
    UNSUPPORTED_MAP = auto()
    BAD_TEXTURE = auto()  # (the uses asked of it), and each lane's handle.
    BAD_SURFACE_ACCESS = auto()  # (bytes, x, y, z), and each lane's handle.
    DEADLOCK = auto()


SIGNAL_WORD = 4


class BarrierMode(Index):
    WAIT = auto()
    WAIT_INVERTED = auto()  # The result is 1 if no lane voted, else 0.
    ARRIVE = auto()


class SyncMode(Index):
    PLAIN = auto()
    EXCLUSIVE = auto()  # Lanes with different member masks go on separately.
    COLLECTIVE = auto()  # Exclusive, and lanes from different places execute the next instructions as one.


class Policy(Index):
    """How far a memory access must go."""

    CACHED = auto()
    COHERENT = auto()  # Volatile or acquiring: it sees other SMs' stores in time order.
    # From here on a load goes to shared memory. Its data is each lane's address there, and the bytes to read.
    COPY = auto()
    COPY_PAST_L1 = auto()


class Outcome(Index):
    """What an atomic gives back."""

    NOTHING = auto()
    OLD_VALUE = auto()
    SWAPPED = auto()  # 1 or 0 in a register.
    SWAPPED_PREDICATE = auto()


class WaitCounter(Index):
    """AMD's counts of a wavefront's accesses that are under way."""

    VECTOR = auto()  # vmcnt
    VECTOR_STORES = auto()  # vscnt, where stores count apart.
    LOCAL_AND_SCALAR = auto()  # lgkmcnt


class Role(Index):
    """What the cycle model must know about an instruction beyond its pipe."""

    PLAIN = auto()
    MEMORY = auto()
    BRANCH = auto()
    FENCE = auto()
    CACHE_CONTROL = auto()
    GROUP_PRODUCT = auto()
    GROUP_WAIT = auto()
    TEXTURE = auto()  # Or a surface access.
    SETUP = auto()  # No instruction, but what the hardware does to a warp's registers before the first.


# The generic address space. Windows are 4 GiB each, below every allocation and above a non-PIE host heap.
SHARED_WINDOW = 0xF0 << 32
LOCAL_WINDOW = 0xF1 << 32
CONSTANT_WINDOW = 0xF2 << 32  # Bank b starts b * CONSTANT_BANK_BYTES in.
CODE_WINDOW = 0xF3 << 32
CONSTANT_BANK_BYTES = 1 << 16
CONSTANT_BANKS = 32
INSTRUCTION_BYTES = 16
NAMED_BARRIERS = 16
HEAP_FUNCTIONS = ("malloc", "__cuda_syscall_aligned_malloc", "free")


class WordKind(Index):
    """What a number in a decoded instruction stands for. The engine turns it into a word."""

    LITERAL = auto()
    REGISTER = auto()
    UNIFORM_REGISTER = auto()
    PREDICATE = auto()
    UNIFORM_PREDICATE = auto()
    CONVERGENCE_BARRIER = auto()
    TARGET = auto()  # An instruction's index in the program.
    LANE_MASK = auto()  # Its lower or its upper half.


@dataclass(frozen=True)
class MatrixWork:
    """What a tensor-core instruction asks of one warp."""

    tiles: float = 0  # Products of 16 rows, 8 columns and 256 bits along K.
    registers: int = 0  # No operand has more.
    wavefronts: int = 0  # Of shared memory, for matrices that it reads from there.
    ends_group: bool = False
    groups_left: int | None = None  # It waits until no more groups of products than these are under way.


@dataclass(frozen=True)
class Schedule:
    """What the compiler encoded for the warp scheduler, and what follows from the operands."""

    stall: int = 1
    yields: bool = False
    write_counter: int | None = None
    read_counter: int | None = None
    wait_mask: int = 0
    # Registers read by operand position, as (first register, count, kept for the next instruction).
    sources: tuple[tuple[int, int, bool] | None, ...] = ()
    constant: tuple[int, int] | None = None  # Bank and offset of a constant operand.
    matrix: MatrixWork | None = None
    route: str | None = None  # In the device's data, if not under the opcode's own name.
    rounds: int = 1  # It holds its pipe so many times as long as its route says.
    ends_clause: bool = False  # The warp then waits as after a taken branch.
    # AMD's wait counters, by number: those that count it until it is done, and how high it lets each stand.
    raises: tuple[int, ...] = ()
    limits: tuple[tuple[int, int], ...] = ()
    # Without control bits, a scoreboard orders instructions by these: any numbers that tell registers apart.
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()


class Extent(NamedTuple):
    """A variable, by its generic address; or the array that a kernel's parameter points into."""

    start: int  # For a parameter, its offset among them.
    size: int  # 0 for dynamic shared memory.
    is_parameter: bool = False


@dataclass(frozen=True)
class Semantics:
    """What an instruction promises in the PTX memory model, for a front end whose code still tells."""

    # "access", "fence", "barrier", "warp_barrier" (which orders memory) or "collective" (which does not).
    # Or "commit" and "wait", of `groups`; cp.async.wait_all is a "drain", which does both.
    kind: str
    order: str = "weak"  # Or volatile, mmio, relaxed, acquire, release, acq_rel or sc.
    scope: str | None = None  # warp, cta, cluster, gpu or sys.
    is_aligned: bool = False  # A barrier that all lanes of a warp must reach at the same instruction.
    compares: bool = False  # An atomic that writes only if it finds the expected value.
    exchanges: bool = False  # One that writes the same, whatever it finds.
    groups: tuple[str, ...] = ()  # "copies" (cp.async), "bulk" or "products" (wgmma).
    groups_left: int = 0  # That a wait leaves in flight.
    within: Extent | None = None  # What an access's address was computed from, if that is certain.
    is_merged: bool = False  # The compiler made it of several from different lines. It may be a "branch".


@dataclass(frozen=True)
class Decoded:
    """One instruction, ready for the engine."""

    form: Hashable  # Instructions of one form share a handler. Its repr is stable between processes.
    declare: Callable[[Any], None]  # Emits the form's meaning on a lanes.machine.Machine.
    words: tuple[tuple[WordKind, int], ...]
    guard: tuple[WordKind, int] | None
    guard_negated: bool
    modifiers: tuple[str, ...]
    role: Role
    schedule: Schedule
    listed: Listed
    refusal: str | None = None  # Why it cannot run, if that is known before its form is declared.
    is_masked: bool = False  # It runs in the lanes of the warp's lane mask, even if there is none.
    is_continuation: bool = False  # The second access of the instruction before, and so not counted.
    semantics: Semantics | None = None
    prelude: "tuple[Decoded, ...]" = ()  # Handlers that run first. They neither jump nor reach memory.


@dataclass(frozen=True)
class Program:
    """A kernel with all that it can call. Instruction i is at CODE_WINDOW + i * INSTRUCTION_BYTES."""

    instructions: tuple[Decoded, ...]
    entry: int
    registers: int  # One past the highest that any instruction touches.
    # Where in constant bank 0 the code expects what the driver knows, as name: (offset, bytes).
    driver_constants: Mapping[str, tuple[int, int]]
    shared_base: int  # The address of the kernel's first own byte of shared memory.
    uses_heap: bool
    width: int = 32  # Lanes in a warp: 32 or 64.
    takes_branches_first: bool = False  # As a reconvergence stack does, where lanes part.
