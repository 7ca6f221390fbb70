"""What an instruction means to the memory model. Only the checker reads it."""

from dataclasses import dataclass
from enum import IntFlag, auto

from warpglass.records.counters import Index, Space


class Scope(Index):
    """The threads with which an access is atomic, or which a fence orders."""

    WEAK = auto()
    BLOCK = auto()
    CLUSTER = auto()
    DEVICE = auto()  # Or the system.


class Groups(IntFlag):
    """Asynchronous work that a thread commits in groups, and later waits for."""

    NONE = 0
    COPIES = 1
    BULK = 2
    PRODUCTS = 4


class Flow(Index):
    """Where lanes go from an instruction whose guard is true."""

    ON = auto()
    FILLER = auto()  # On, and it does none of the kernel's work.
    JUMP = auto()
    END = auto()  # An exit, a return or a trap.


@dataclass(frozen=True)
class Placed:
    """A variable in shared, local or constant memory."""

    name: str
    space: Space
    offset: int
    size: int | None  # None for dynamic shared memory.


@dataclass(frozen=True)
class Ordering:
    scope: Scope = Scope.WEAK
    acquires: bool = False
    releases: bool = False
    is_fence: bool = False
    is_volatile: bool = False
    compares: bool = False  # An atomic that writes only if it finds the expected value.
    is_aligned_barrier: bool = False  # All threads of the block must come to this very one.
    members: tuple[int, int] | None = None  # The member mask's operand, as in Decoded.words.
    syncs_warp: bool = False  # It orders memory among the members, as a shuffle or a vote does not.
    commits: Groups = Groups.NONE
    waits: Groups = Groups.NONE
    groups_left: int = 0
    flow: Flow = Flow.ON
    # What an access's address was computed from, if that is certain: a variable, or a parameter's offset.
    origin: Placed | int | None = None


UNORDERED = Ordering()
