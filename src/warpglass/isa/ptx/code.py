"""PTX while it is being lowered: operations on numbered words, in basic blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from warpglass.records.execution import Extent

# Words below this one are not allocated: each is the register of its number. Calls and the engine's host
# calls agree on these.
FIRST_VIRTUAL = 1 << 12
STACK_TOP = 1  # The stack grows upwards, so that a kernel's own frame has fixed addresses.
RETURN_ADDRESS = 20
_FIRST_ARGUMENT = 4
FIRST_WITH_INDEPENDENT_THREADS = 70

DATA, PREDICATE, CONVERGENCE = "R", "P", "B"


@dataclass(frozen=True, slots=True)
class Register:
    """Consecutive words. A value narrower than a word leaves the upper bits undefined."""

    first: int
    count: int = 1
    file: str = DATA
    is_negated: bool = False
    is_absolute: bool = False

    @property
    def words(self) -> range:
        return range(self.first, self.first + self.count)

    def part(self, at: int, count: int = 1) -> "Register":
        return Register(self.first + at, count, self.file)


@dataclass(frozen=True, slots=True)
class Literal:
    """Bits, or with a symbol the distance from its address."""

    value: int
    symbol: str | None = None


@dataclass(frozen=True, slots=True)
class Constant:
    bank: int
    offset: int


@dataclass(frozen=True, slots=True)
class Address:
    base: "Register | Literal | Constant"
    offset: int = 0


Scalar: TypeAlias = Register | Literal | Constant
Operand: TypeAlias = Scalar | Address
ZERO = Literal(0)


class Origin(NamedTuple):
    text: str
    file: str | None
    line: int | None
    within: Extent | None = None
    is_merged: bool = False


@dataclass(eq=False, slots=True)
class Op:
    opcode: str
    modifiers: tuple[str, ...]
    results: list[Register]
    sources: list[Operand]
    origin: Origin
    guard: Register | None = None
    targets: "list[Block]" = field(default_factory=list)
    fresh: frozenset[int] = frozenset()  # Results whose old value no lane needs, whatever the guard says.
    callee: str | None = None
    is_own: bool = False  # Not the program's: it saves a register, say.
    refusal: str | None = None
    mnemonic: str = ""  # The machine instruction that it is timed as.
    awaited: Sequence[Register] = ()  # What it waits for in time only.

    def read_registers(self) -> Iterator[Register]:
        for source in self.sources:
            inner = source.base if isinstance(source, Address) else source
            if isinstance(inner, Register):
                yield inner
        if self.guard:
            yield self.guard
        yield from self.awaited

    def reads(self) -> list[int]:
        return [word for register in self.read_registers() for word in register.words]

    def writes(self) -> list[int]:
        return [word for register in self.results for word in register.words]

    def kills(self) -> "list[int] | frozenset[int]":
        return self.fresh if self.guard else self.writes()

    def become(self, mnemonic: str, *sources: Operand) -> None:
        self.opcode, *modifiers = mnemonic.split(".")
        self.modifiers, self.sources = tuple(modifiers), list(sources)

    def has(self, *modifiers: str) -> bool:
        return any(each in self.modifiers for each in modifiers)


@dataclass(eq=False, slots=True)
class Block:
    """Only the last operation may have targets."""

    ops: list[Op] = field(default_factory=list)
    follower: "Block | None" = None  # Where lanes go that do not branch.

    @property
    def branch(self) -> Op | None:
        return self.ops[-1] if self.ops and self.ops[-1].targets else None

    @property
    def successors(self) -> "list[Block]":
        targets = self.ops[-1].targets if self.ops else []
        return list(dict.fromkeys([*targets, self.follower] if self.follower else targets))

    def redirect(self, old: "Block", new: "Block") -> None:
        if self.follower is old:
            self.follower = new
        if branch := self.branch:
            branch.targets = [new if target is old else target for target in branch.targets]


@dataclass(eq=False)
class Routine:
    """A kernel, or a function that is not inlined. The first block is its entry, to which none leads."""

    name: str
    is_kernel: bool
    blocks: list[Block] = field(default_factory=list)
    words: int = FIRST_VIRTUAL
    frame_bytes: int = 0

    def register(self, count: int = 1, file: str = DATA) -> Register:
        self.words += count
        return Register(self.words - count, count, file)

    def ops(self) -> Iterator[Op]:
        return (op for block in self.blocks for op in block.ops)


def make(mnemonic: str, results: Sequence[Register], sources: Sequence[Operand], origin: Origin) -> Op:
    opcode, *modifiers = mnemonic.split(".")
    return Op(opcode, tuple(modifiers), list(results), list(sources), origin)


def argument_register(index: int) -> Register:
    number = _FIRST_ARGUMENT + index
    return Register(number + 2 * (number >= RETURN_ADDRESS))


def word_of(operand: Scalar, index: int) -> Scalar:
    """A symbol's address does not come apart."""
    if isinstance(operand, Register):
        return operand.part(index) if index < operand.count else ZERO
    if isinstance(operand, Constant):
        return Constant(operand.bank, operand.offset + 4 * index)
    return Literal(operand.value >> 32 * index & 0xFFFFFFFF)


def negation(predicate: Register) -> Register:
    return replace(predicate, is_negated=not predicate.is_negated)


def number_in(operand: Operand) -> int | None:
    return operand.value if isinstance(operand, Literal) and operand.symbol is None else None
