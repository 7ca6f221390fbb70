"""How opcodes are declared: the registry, and what a declaration sees of its instruction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from warpglass.errors import Unsupported
from warpglass.isa.amd.gcn import selection
from warpglass.isa.amd.gcn.operands import Setting
from warpglass.lanes.floats import flush, saturate
from warpglass.lanes.integers import with_half
from warpglass.lanes.machine import Machine
from warpglass.lanes.matrices import narrow_half, widen_half
from warpglass.lanes.minifloats import F16, Format, narrow
from warpglass.lanes.values import F32, F64, S32, U32, U64, Type, Value, constant, join, select, split
from warpglass.lanes.warp import ballot, lanes_of
from warpglass.records.execution import Role

T = TypeVar("T")
Kind = Type | Format  # An F16 is computed with as an F32.
Emit = Callable[["Operation"], None]

# Every instruction's last words are the places of these two.
SCC_WORD, EXEC_WORD = 10, 11
# Modifiers that follow from the target or the float mode, and which only some declarations ask about.
_IMPLIED = frozenset({"flush", "unaligned", "by_halves", "coherent"})


class Shape(NamedTuple):
    """What is known of an operand when its handler is generated. The rest is in the instruction's word."""

    # "v" or "s"; "integer", which extends by its sign; "literal", which does not, and is the upper half of a
    # double; "wide", of two words; "float", as an F32; "inverse_tau", "label", "null", "off" or "name".
    kind: str
    word: int = 0
    name: str = ""
    half: int | None = None
    negated: bool = False
    absolute: bool = False
    extended: bool = False


class Form(NamedTuple):
    opcode: str
    shapes: tuple[Shape, ...] = ()
    modifiers: tuple[tuple[str, Setting], ...] = ()


@dataclass(frozen=True)
class Declaration:
    emit: Emit
    route: str  # In the device's data.
    role: Role
    is_masked: bool
    implicit: tuple[str, ...]  # Operands that the assembly leaves out, and that come last.


DECLARATIONS: dict[str, Declaration] = {}


def opcode(
    names: str,
    route: str = "VALU",
    role: Role = Role.PLAIN,
    is_masked: bool | None = None,
    implicit: tuple[str, ...] = (),
) -> Callable[[Emit], Emit]:
    """Declares opcodes, named with spaces between. All but the scalar unit's obey EXEC, unless they say."""

    def register(emit: Emit) -> Emit:
        for name in names.split():
            masked = not name.startswith("s_") if is_masked is None else is_masked
            DECLARATIONS[name] = Declaration(emit, route, role, masked, implicit)
        return emit

    return register


def lanewise(
    names: str, result: Kind, sources: tuple[Kind, ...], function: Callable[..., Value], route: str = "VALU"
) -> None:
    """Declares opcodes whose result is a function of their sources."""
    opcode(names, route)(lambda op: op.write(function(*op.sources(*sources)), result))


def declare(forms: tuple[Form, ...], machine: Machine) -> None:
    """Emits an instruction, or both halves of a dual one. A modifier that nothing asked about is refused."""
    for form in forms:
        operation = Operation(form, machine)
        try:
            DECLARATIONS[form.opcode].emit(operation)
        except IndexError:
            raise operation.refuse("these operands") from None
        if operation.unread:
            raise operation.refuse("the modifier " + " and ".join(sorted(operation.unread)))


class Operation:
    """One form of an opcode. Operands are numbered as printed; negative indexes count from the end."""

    def __init__(self, form: Form, machine: Machine) -> None:
        self.opcode, self.shapes, self._modifiers = form.opcode, form.shapes, dict(form.modifiers)
        self.machine = machine
        self.width = machine.width
        self.unread = self._modifiers.keys() - _IMPLIED
        self.results = 1  # The operands before the sources.
        self._writable: Value | None = None  # The lanes that DPP leaves enabled.

    def __len__(self) -> int:
        return len(self.shapes)

    def refuse(self, what: str) -> Unsupported:
        return Unsupported(f"{self.opcode} with {what}")

    def has(self, name: str) -> bool:
        """Asking marks a modifier as understood."""
        self.unread.discard(name)
        return name in self._modifiers

    def setting(self, name: str, default: T) -> T:
        value = self._modifiers[name] if self.has(name) else default
        if not isinstance(value, type(default)):
            raise self.refuse(f"{name}:{value}")
        return value

    def flag(self, name: str, index: int, default: int = 0) -> int:
        """One item of a list such as op_sel."""
        flags: tuple[int, ...] = self.setting(name, ())
        return flags[index] if index < len(flags) else default

    def constant(self, number: float, type: Type = U32) -> Value:
        return constant(self.machine.builder, number, type)

    def place(self, index: int) -> Value:
        """Where a register lives."""
        shape = self.shapes[index]
        if shape.kind not in ("v", "s", "null"):
            raise self.refuse("these operands")
        return self.machine.sink() if shape.kind == "null" else self.machine.word(shape.word)

    def word(self, index: int, part: int = 0) -> Value:
        """One U32 of an operand, as it stands."""
        shape, machine = self.shapes[index], self.machine
        if shape.kind == "v" and self.opcode.startswith("s_"):
            raise self.refuse("a vector register")
        if shape.kind in ("v", "s"):
            read = machine.read_register if shape.kind == "v" else machine.read_scalar
            return read(self.place(index), part)
        if shape.kind in ("null", "off"):
            return self.constant(0)
        if shape.kind == "inverse_tau":
            return self.constant(1 / math.tau, F32).view(U32)
        if shape.kind in ("name", "label"):
            raise self.refuse(f"the operand {shape.name}")
        if not part or shape.kind == "wide":
            return machine.word(shape.word + part)
        return (
            (machine.word(shape.word).view(S32) >> 31).view(U32)
            if shape.kind == "integer"
            else self.constant(0)
        )

    def words(self, index: int, count: int) -> list[Value]:
        return [self.word(index, part) for part in range(count)]

    def sources(self, *kinds: Kind) -> list[Value]:
        if self.results < 0 or len(self) != self.results + len(kinds):
            raise self.refuse("these operands")
        return [self.read(index, kind) for index, kind in enumerate(kinds, self.results)]

    def read(self, index: int, kind: Kind = U32) -> Value:
        """An operand with its selections, |x| and -x applied."""
        index = range(len(self))[index]
        if kind.bits == 64:
            bits = self._pair(index, kind)
        else:
            bits = self._selected(
                index, self.narrow_word(index) if kind.bits == 16 else self.word(index), kind
            )
        shape, sign = self.shapes[index], 1 << kind.bits - 1
        bits = bits & ~sign if shape.absolute else bits
        bits = bits ^ sign if shape.negated else bits
        if isinstance(kind, Format):
            return widen_half(bits.spread(self.width))
        return self.flushed(bits.to(kind.unsigned).view(kind))

    def uniform(self, index: int, type: Type = U32) -> Value:
        """As `read`, for an operand that cannot be a vector register."""
        value = self.read(index, type)
        if value.lanes:
            raise self.refuse("a vector register there")
        return value

    def narrow_word(self, index: int) -> Value:
        """As `word`, where a float constant stands for an F16."""
        word = self.word(index)
        return narrow(word.view(F32), F16) if self.shapes[index].kind in ("float", "inverse_tau") else word

    def flushed(self, value: Value) -> Value:
        return flush(value) if value.type == F32 and self.has("flush") else value

    def flags(self, index: int) -> Value:
        """A mask in scalar registers, as a BOOL for each lane."""
        return lanes_of(self.uniform(index, self.machine.enabled.type))

    def write(self, value: Value, kind: Kind | None = None) -> None:
        """The result, with its scaling, clamping and selection applied. `kind` is needed for an F16."""
        kind = kind or value.type
        if value.type.is_float:
            if self.has("mul") or self.has("div"):
                value *= self.setting("mul", 1) / max(self.setting("div", 1), 1)
            value = saturate(value) if self.has("clamp") else value
            value = narrow_half(value.spread(self.width)) if isinstance(kind, Format) else self.flushed(value)
        if kind.bits == 64:
            self.write_words(list(split(value)))
            return
        bits = value.view(value.type.unsigned).to(U32)
        half = self.shapes[0].half
        if kind.bits == 16 and (self.flag("op_sel", len(self) - 1) or half is not None):
            bits = with_half(self.word(0), 1 if half is None else half, bits)
        elif self.has("dst_sel"):
            bits = selection.placed(self, bits)
        self.write_words([bits])

    def write_words(self, words: list[Value], index: int = 0) -> None:
        is_vector = self.shapes[index].kind == "v"
        if not is_vector and any(word.lanes for word in words):
            raise self.refuse("these operands")
        for part, word in enumerate(words):
            if self._writable is not None:
                word = select(self._writable, word, self.word(index, part)) if is_vector else word
            (self.machine.write_register if is_vector else self.machine.write_scalar)(
                self.place(index), part, word
            )

    def mask_of(self, flags: Value) -> Value:
        """Lanes that are not enabled give zeros."""
        return (
            ballot(flags if self._writable is None else flags & self._writable, self.width)
            & self.machine.enabled
        )

    def write_mask(self, index: int, mask: Value) -> None:
        if self.shapes[index].kind != "null":
            self.write_words(words_of(mask), index)

    @property
    def scc(self) -> Value:
        return self.machine.read_scalar(self.machine.word(SCC_WORD)) != 0

    def set_scc(self, flag: Value) -> None:
        self.machine.write_scalar(self.machine.word(SCC_WORD), 0, flag.to(U32))

    def set_exec(self, mask: Value) -> None:
        for part, word in enumerate(words_of(mask)):
            self.machine.write_scalar(self.machine.word(EXEC_WORD), part, word)

    def _pair(self, index: int, kind: Kind) -> Value:
        shape = self.shapes[index]
        if shape.kind == "inverse_tau":
            return self.constant(1 / math.tau, F64).view(U64)
        if shape.kind == "float":
            return self.word(index).view(F32).to(F64).view(U64)
        if shape.kind == "literal" and kind == F64:
            return join(self.constant(0), self.word(index))
        low, high = self.words(index, 2)
        return join(self._exchanged(index, low), self._exchanged(index, high))

    def _exchanged(self, index: int, word: Value) -> Value:
        if index == self.results and (moved := selection.exchanged(self, word)):
            word, self._writable = moved
        return word

    def _selected(self, index: int, word: Value, kind: Kind) -> Value:
        shape, source = self.shapes[index], index - self.results
        word = self._exchanged(index, word)
        if self.has(f"src{source}_sel"):
            return selection.extracted(self, word, f"src{source}_sel", shape.extended)
        is_upper = shape.half or (kind.bits == 16 and self.flag("op_sel", source % len(self)))
        return word >> 16 if is_upper else word


def words_of(value: Value) -> list[Value]:
    return list(split(value)) if value.type.bits == 64 else [value.view(U32)]
