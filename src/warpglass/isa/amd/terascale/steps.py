"""A step is one handler and its words. An instruction takes several: a bundle has one for each operation."""

from collections.abc import Callable
from dataclasses import dataclass

from warpglass.lanes.machine import Machine
from warpglass.lanes.values import U32, Value, join, split
from warpglass.records.execution import Role, WordKind

Word = tuple[WordKind, int]

CHANNELS = "XYZW"
WAVEFRONT = 64
SIGN_BIT = 1 << 31

# The engine's registers have 32 bits. What the hardware keeps elsewhere comes before T0.X.
ADDRESS, PREDICATE, RETURNED, QUEUE_HEAD, SCRATCH = range(5)
RESULTS = 5  # Two sets of five, for results that have no register yet: those of even and of odd bundles.
FIRST_GPR = 15
PENDING_MASK = WordKind.UNIFORM_REGISTER, 0  # What a clause has made of the active lanes, until its end.
MASK = WordKind.LANE_MASK, 0


@dataclass(frozen=True)
class Call:
    """The form that a module's function declares, given some settings."""

    function: Callable[..., None]
    settings: tuple[object, ...] = ()

    def declare(self, machine: Machine) -> None:
        self.function(machine, *self.settings)

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}{self.settings}"


@dataclass(frozen=True)
class Step:
    form: Call
    words: tuple[Word, ...] = ()
    role: Role = Role.PLAIN
    is_masked: bool = True


@dataclass(frozen=True)
class Source:
    """An operand. A constant's word is its offset in bank 0."""

    kind: str  # "register", "literal" or "constant", and then "|" for its magnitude and "-" to negate it.
    word: Word

    @staticmethod
    def of(number: int) -> "Source":
        return Source("register", register(number))


def register(number: int) -> Word:
    return WordKind.REGISTER, number


def literal(value: int) -> Word:
    return WordKind.LITERAL, value & 0xFFFF_FFFF


def gpr(number: int, channel: str = "X") -> int:
    return FIRST_GPR + 4 * number + CHANNELS.index(channel)


def read(machine: Machine, kind: str, index: int) -> Value:
    """The U32 of the Source whose word has that index."""
    value = machine.word(index)
    if kind.startswith("register"):
        value = machine.read_register(value)
    elif kind.startswith("constant"):
        value = machine.read_constant(0, value)
    value = value & SIGN_BIT - 1 if "|" in kind else value
    return value ^ SIGN_BIT if "-" in kind else value


def read_mask(machine: Machine, index: int) -> Value:
    return join(*(machine.read_scalar(machine.word(index), half) for half in (0, 1)))


def write_mask(machine: Machine, index: int, mask: Value) -> None:
    for half, value in enumerate(split(mask)):
        machine.write_scalar(machine.word(index), half, value.view(U32))
