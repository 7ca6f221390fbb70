"""What an instruction form reads and writes, found by running its declaration against a recorder."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from llvmlite import ir

from warpglass.engine.emitter import type_of
from warpglass.engine.state import Block, Launch, Warp
from warpglass.errors import Unsupported
from warpglass.lanes.machine import Address
from warpglass.lanes.values import U32, U64, Type, Value, mixes_lanes
from warpglass.native.structs import members_of
from warpglass.records.execution import Decoded, Event, Outcome

# The same all through a warp's life.
_STEADY_STATE = {"thread_x", "thread_y", "thread_z", "x", "y", "z", "rank", *members_of(Launch)}
_PLAIN_EVENTS = (
    *(Event.EXIT, Event.BARRIER, Event.CONVERGE, Event.BREAK, Event.YIELD, Event.SLEEP, Event.TRAP),
    Event.SYNC_LANES,
)


class Operand(NamedTuple):
    """The `part`th register, or warp-wide word, from the place in one of the instruction's words."""

    word: int
    part: int
    is_vector: bool


class Kind(Enum):
    PURE = auto()  # Each lane's results follow from its own operands, and it does nothing else.
    OTHER = auto()
    ACCESS = auto()
    EXIT = auto()
    CONTROL = auto()  # Other lanes of the warp may run before the next instruction does.


@dataclass
class Effects:
    kind: Kind = Kind.PURE
    words: set[int] = field(default_factory=set)
    reads: list[Operand] = field(default_factory=list)
    writes: list[Operand] = field(default_factory=list)
    may_keep: bool = False  # Some of what it writes can survive in enabled lanes.
    reads_mask: bool = False
    mixes_lanes: bool = False
    is_light: bool = True  # It only copies, or computes one value for the whole warp.


class _ObscureError(Exception):
    """The form does something that `Effects` cannot describe."""


_known: dict[Hashable, Effects | None] = {}


def effects_of(decoded: Decoded, width: int) -> Effects | None:
    """None unless they are known for certain."""
    if decoded.refusal or decoded.prelude:
        return None
    key = decoded.form, width
    if key not in _known:
        try:
            _known[key] = _Recorder(width).record(decoded.declare)
        except (_ObscureError, Unsupported):
            _known[key] = None
    return _known[key]


class _Recorder:
    """Stands in for a `Machine`."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "form")
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self._effects = Effects()
        self._words: dict[int, Value] = {}
        self._copies: list[Any] = []
        self._sink = self._any(U32)

    def record(self, declare: Callable[[Any], None]) -> Effects:
        declare(self)
        effects = self._effects
        steps = [step for block in self._function.blocks for step in block.instructions]
        effects.words = set(self._words)
        effects.mixes_lanes |= any(map(mixes_lanes, steps))
        if effects.mixes_lanes or any(step.opname == "fence" for step in steps):
            self._is_at_least(Kind.OTHER)
        return effects

    def __getattr__(self, name: str) -> Any:
        raise _ObscureError

    @property
    def active(self) -> Value:
        self._effects.reads_mask = True
        return self._any(Type("unsigned", self.width))

    enabled = active

    def word(self, index: int) -> Value:
        return self._words.setdefault(index, self._any(U32))

    def sink(self) -> Value:
        return self._sink

    def read_register(self, place: Value, index: Value | int = 0) -> Value:
        self._effects.reads.append(self._operand(place, index, True))
        return self._any(U32, self.width)

    def read_scalar(self, place: Value, index: int = 0) -> Value:
        self._effects.reads.append(self._operand(place, index, False))
        return self._any(U32)

    def read_constant(self, bank: int, offset: Value) -> Value:
        return self._any(U32)

    def read_state(self, name: str) -> Value:
        if name not in _STEADY_STATE:
            self._is_at_least(Kind.OTHER)
        if name in ("live", "lane_mask"):
            return self.active
        member = (members_of(Launch) | members_of(Block) | members_of(Warp)).get(name)
        if member and member.is_array:
            return self._any(U32, self.width)
        return self._any(type_of(member) if member else U64)

    def write_register(self, place: Value, index: Value | int, value: Value) -> None:
        self._effects.is_light &= value.lanes is None or any(value.ir is each for each in self._copies)
        self._write(place, [index], True)

    def write_scalar(self, place: Value, index: int, value: Value) -> None:
        self._effects.is_light &= not any(operand.is_vector for operand in self._effects.reads)
        self._write(place, [index], False)

    write_predicate = write_scalar

    def load(
        self,
        address: Address,
        size: int,
        signed: bool,
        place: Value,
        policy: int,
        uniform: bool,
        upper: Value | None = None,
        half: int | None = None,
    ) -> None:
        if upper is not None:
            raise _ObscureError
        self._is_at_least(Kind.ACCESS)
        self._effects.may_keep |= half is not None
        self._write(place, range(max(size // 4, 1)), not uniform)

    def load_scalars(self, address: Value, count: int, place: Value) -> None:
        self._is_at_least(Kind.ACCESS)
        self._write(place, range(count), False)

    def exclude(self, lanes: Value, place: Value, count: int) -> None:
        self._write(place, range(count), True)

    def store(self, address: Address, size: int, data: Sequence[Value], policy: int) -> None:
        self._is_at_least(Kind.ACCESS)

    def atomic(
        self, address: Address, size: int, operands: Sequence[Value], combine: Any, outcome: int, place: Value
    ) -> None:
        self._is_at_least(Kind.OTHER)
        self._effects.may_keep = True
        self._write(place, range(0 if outcome == Outcome.NOTHING else max(size // 4, 1)), True)

    def jump(self, lanes: Value, distance: Value) -> None:
        self._is_at_least(Kind.CONTROL)

    def leave(self, event: int, *arguments: Value | int, **_: Value | None) -> None:
        if event not in _PLAIN_EVENTS or (event == Event.SYNC_LANES and arguments[1:]):  # A collective.
            raise _ObscureError
        self._is_at_least(Kind.EXIT if event == Event.EXIT else Kind.CONTROL)
        if event in (Event.CONVERGE, Event.BREAK):  # The driver reads every lane of the barrier.
            self._effects.reads.append(self._operand(arguments[0], 0, True))
            self._effects.mixes_lanes = True

    def _is_at_least(self, kind: Kind) -> None:
        self._effects.kind = max(self._effects.kind, kind, key=lambda each: each.value)

    def _write(self, place: Value, parts: Sequence[Value | int], is_vector: bool) -> None:
        if place is not self._sink:
            self._effects.writes += [self._operand(place, part, is_vector) for part in parts]

    def _operand(self, place: Value | int, part: Value | int, is_vector: bool) -> Operand:
        word = next((index for index, each in self._words.items() if each is place), None)
        if word is None or not isinstance(part, int):  # It is computed as the kernel runs.
            raise _ObscureError
        return Operand(word, part, is_vector)

    def _any(self, type: Type, lanes: int | None = None) -> Value:
        value = Value(self.builder, ir.Constant(type.llvm(lanes), ir.Undefined), type)
        self._copies.append(value.ir)
        return value
