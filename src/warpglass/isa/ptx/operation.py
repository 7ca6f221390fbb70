"""How PTX opcodes are declared. Operands are numbered as written, but a second result comes last.

Where PTX means just what a machine instruction does, its declaration borrows that of the SASS front end.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warpglass.errors import Unsupported
from warpglass.isa.ptx.types import is_integer, types_in
from warpglass.isa.sass import opcodes as sass_opcodes
from warpglass.isa.sass import operation as sass
from warpglass.isa.sass.matrix_shapes import Numerics
from warpglass.isa.sass.operation import Shape
from warpglass.lanes.machine import Machine
from warpglass.lanes.values import BOOL, F32, F64, U32, Type, Value, split
from warpglass.lanes.warp import ballot, first_lane, lanes_of
from warpglass.records.execution import Role

# Operands for a borrowed instruction.
RESULT, FLAG = Shape("R", -1), Shape("P", -1)
NOTHING, TRUE, FALSE = Shape("R", None), Shape("P", None), Shape("P", None, inverted=True)


class Held(NamedTuple):
    """Values for a borrowed instruction, as an operand of a particular kind."""

    words: Sequence[Value]
    kind: str
    suffixes: tuple[str, ...] = ()


Argument = Shape | Held | Value | Sequence[Value]


class Form(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    shapes: tuple[Shape, ...]  # A register's detail is its length in words.
    has_second_result: bool
    numerics: Numerics  # Set only where the meaning depends on it.
    isa: str = "ptx"  # Keeps its handler apart from that of a SASS form.


@dataclass(frozen=True)
class Declaration:
    emit: Callable[["Operation"], None]
    role: Role
    static: tuple[int, ...]
    static_values: Container[int] | None
    by_generation: bool


DECLARATIONS: dict[str, Declaration] = {}


def opcode(
    *names: str,
    role: Role = Role.PLAIN,
    static: tuple[int, ...] = (),
    static_values: Container[int] | None = None,
    by_generation: bool = False,
) -> Callable[[Callable[["Operation"], None]], Callable[["Operation"], None]]:
    """As for SASS. With `by_generation` each target gets handlers of its own."""

    def register(emit: Callable[["Operation"], None]) -> Callable[["Operation"], None]:
        DECLARATIONS.update(
            dict.fromkeys(names, Declaration(emit, role, static, static_values, by_generation))
        )
        return emit

    return register


def declare(form: Form, machine: Machine) -> None:
    if form.opcode not in DECLARATIONS:
        raise Unsupported(f"the PTX instruction {form.opcode}")
    operation = Operation(form, machine)
    try:
        DECLARATIONS[form.opcode].emit(operation)
    except (IndexError, ValueError):
        raise operation.refuse("these operands") from None
    operation.check_complete()


class Operation(sass.Operation):
    def __init__(self, form: Form, machine: Machine) -> None:
        super().__init__(sass.Form(form.opcode, form.modifiers, form.shapes, form.numerics), machine)
        self.has_second_result = form.has_second_result
        self.count = len(form.shapes) - form.has_second_result  # Of the other operands.

    def types(self) -> list[str]:
        names = types_in(self.modifiers)
        self.has(*names)
        return names

    def type(self, at: int = -1) -> Type:
        """A type of the instruction that the host has too."""
        name = self.types()[at]
        if name in ("f32", "f64"):
            return F32 if name == "f32" else F64
        if not is_integer(name) or int(name[1:]) > 64:
            raise self.refuse(f"the type .{name}")
        return Type("signed" if name[0] == "s" else "unsigned", int(name[1:]))

    def get(self, index: int, type: Type) -> Value:
        """A source of any width."""
        if type.bits > 32 * self.length(index):
            raise self.refuse("a register that is too narrow")
        return self.read(index, type) if type.bits >= 32 else self.read(index).to(type)

    def sources(self, type: Type, count: int) -> list[Value]:
        if self.count != 1 + count:
            raise self.refuse("these operands")
        return [self.get(1 + at, type) for at in range(count)]

    def length(self, index: int) -> int:
        """In words."""
        shape = self.shapes[index]
        return shape.detail if shape.kind in ("R", "B") and isinstance(shape.detail, int) else 2

    def words(self, index: int, count: int | None = None) -> list[Value]:
        """All of a register's, or so many."""
        if count is not None and count > self.length(index) and self.static(index) != 0:
            raise self.refuse("a register that is too narrow")
        return self.read_words(index, self.length(index) if count is None else count)

    def put(self, value: Value | Sequence[Value], index: int = 0) -> None:
        """A result, or its words. An integer is extended to its register."""
        if isinstance(value, Value) and value.type == BOOL:
            self.write(index, value)
            return
        if isinstance(value, Value):
            bits = max(32 * min(self.length(index), 2), value.type.bits)
            value = value if value.type.is_float else value.to(Type(value.type.kind, bits))
            value = split(value) if value.type.bits == 64 else [value]
        if len(value) > self.length(index):
            raise self.refuse("a register that is too narrow")
        self.write_words(index, [word.view(U32) for word in value])

    def in_first_lane(self, value: Value) -> Value:
        return value.lane(first_lane(self.machine.enabled))

    def mask(self, index: int) -> Value:
        if self.shapes[index].kind == "integer":
            return ballot(self.read(index) != 0, self.width)
        return super().mask(index)

    def predicate(self, index: int) -> Value:
        return self.read(index) != 0 if self.shapes[index].kind == "integer" else super().predicate(index)

    def borrow(self, mnemonic: str, *operands: Argument) -> list[Value]:
        """Emits a SASS instruction. Returns what it writes to each RESULT, as words, and to each FLAG."""
        sass_opcodes.register()
        borrowed = _Borrowed(mnemonic, operands, self)
        sass.DECLARATIONS[borrowed.opcode].emit(borrowed)
        borrowed.check_complete()
        return [value for _, values in sorted(borrowed.written.items()) for value in values]


def modifiers_if(op: Operation, *names: str) -> str:
    """Those that are present, as SASS spells them."""
    return "".join(f".{name.upper()}" for name in names if op.has(name))


class _Borrowed(sass.Operation):
    """A shape with a negative word stands for values in hand."""

    def __init__(self, mnemonic: str, operands: Sequence[Argument], op: Operation) -> None:
        self._values: list[Sequence[Value]] = [()]
        self.written: dict[int, list[Value]] = {}
        name, *modifiers = mnemonic.split(".")
        shapes = tuple(map(self._shape, operands))
        super().__init__(sass.Form(name, tuple(modifiers), shapes, op.numerics), op.machine)

    def _shape(self, operand: Argument) -> Shape:
        if isinstance(operand, Shape):
            return operand
        if isinstance(operand, Held):
            return self._shape(operand.words)._replace(kind=operand.kind, suffixes=operand.suffixes)
        if isinstance(operand, Value):
            operand = split(operand) if operand.type.bits == 64 else [operand]
        self._values.append(operand)
        return Shape("P" if operand[0].type == BOOL else "R", -len(self._values))

    def _held(self, shape: Shape) -> Sequence[Value] | None:
        return self._values[-shape.word - 1] if shape.word is not None and shape.word < 0 else None

    def _read_word(self, shape: Shape, part: int = 0) -> Value:
        held = self._held(shape)
        return super()._read_word(shape, part) if held is None else held[part].view(U32)

    def mask(self, index: int) -> Value:
        held = self._held(self.shapes[index])
        return super().mask(index) if held is None else ballot(held[0], self.width)

    def write_words(self, index: int, words: list[Value]) -> None:
        if self._held(self.shapes[index]) is None:
            super().write_words(index, words)
        else:
            self.written[index % len(self)] = words

    def write_mask(self, index: int, mask: Value) -> None:
        if self._held(self.shapes[index]) is None:
            super().write_mask(index, mask)
        else:
            self.written[index % len(self)] = [lanes_of(mask)]
