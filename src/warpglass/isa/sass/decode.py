"""From a line of a listing to a form, its words and its control bits."""

from collections.abc import Callable
from functools import partial

from warpglass.errors import Unsupported
from warpglass.isa.sass import opcodes
from warpglass.isa.sass.listing import Line
from warpglass.isa.sass.matrix_shapes import Numerics, matrix_work
from warpglass.isa.sass.operands import Operand, parse_operands
from warpglass.isa.sass.operation import DECLARATIONS, Form, Shape, declare
from warpglass.isa.sass.semantics import semantics_of
from warpglass.isa.sass.texture_operands import plain_operands
from warpglass.records.counters import Listed
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_BANKS, Decoded, Role, Schedule, WordKind

opcodes.register()

_FILES = {
    "R": (WordKind.REGISTER, 255),
    "UR": (WordKind.UNIFORM_REGISTER, 255),
    "P": (WordKind.PREDICATE, 7),
    "UP": (WordKind.UNIFORM_PREDICATE, 7),
    "B": (WordKind.CONVERGENCE_BARRIER, 16),
}
_PREDICATE_FILES = {"PR": WordKind.PREDICATE, "UPR": WordKind.UNIFORM_PREDICATE}
_COUNTERS = {f"SB{number}": number for number in range(6)}
_NO_COUNTER = 7
PLAIN_CONTROL = 0x7F1 << 105  # One stall cycle and no counters.


class _Words:
    """Collects an instruction's words while its operands become shapes."""

    def __init__(self, line: Line, index_of: Callable[[str], int], address_of: Callable[[str], int]) -> None:
        self.words: list[tuple[WordKind, int]] = []
        self._line = line
        self._index_of = index_of
        self._address_of = address_of

    def shape(self, operand: Operand, static: bool = False) -> Shape:
        kind, number = operand.kind, operand.number or 0
        first = len(self.words)
        detail: int | str | None = None
        if kind in ("low", "high"):
            kind, number = "integer", (self._address_of(operand.name) + number) >> 32 * (kind == "high")
        if operand.name == "Rpc":  # Like a convergence barrier, it holds a word for each lane.
            self.words.append((WordKind.CONVERGENCE_BARRIER, _FILES["B"][1] + ("HI" in operand.suffixes)))
            return Shape("B", first)
        if kind in _FILES and operand.number is not None:
            self.words.append(_register(operand))
        elif kind == "integer" and static:
            detail = number
        elif kind == "integer":
            self.words += [(WordKind.LITERAL, number), (WordKind.LITERAL, number >> 32)]
        elif kind == "float":
            self.words.append((WordKind.LITERAL, self._line.bits(32, 32)))
        elif kind == "label":
            self.words.append((WordKind.TARGET, self._index_of(operand.name)))
        elif kind == "constant":
            detail = number
            if number >= CONSTANT_BANKS:
                raise Unsupported(f"constant bank {number}")
        elif kind == "name":
            detail = operand.name
            if operand.name in _PREDICATE_FILES:
                self.words.append((_PREDICATE_FILES[operand.name], 0))
        word = first if len(self.words) > first else None
        parts = tuple(self.shape(part) for part in _address_parts(operand))
        return Shape(
            kind, word, detail, operand.negated, operand.inverted, operand.absolute, operand.suffixes, parts
        )


def _register(operand: Operand) -> tuple[WordKind, int]:
    kind, count = _FILES[operand.kind]
    if operand.number is None or operand.number >= count:
        raise Unsupported(f"the register {operand.kind}{operand.number}")
    return kind, operand.number


def _guard(text: str) -> tuple[WordKind, int]:
    operands = parse_operands(text)
    if [operand.kind for operand in operands] not in (["P"], ["UP"]):
        raise Unsupported(f"the guard @{text}")
    return _register(operands[0])


def _address_parts(operand: Operand) -> tuple[Operand, ...]:
    parts = tuple(part for part in operand.parts if part.number is not None or part.kind not in ("R", "UR"))
    if operand.kind == "constant" and len(parts) == 1:
        # Offsets in the upper half of a bank are printed as negative.
        return (Operand("integer", (parts[0].number or 0) % CONSTANT_BANK_BYTES),)
    return parts


def decode(
    line: Line,
    function: str,
    index_of: Callable[[str], int],
    address_of: Callable[[str], int],
    numerics: Numerics,
) -> Decoded:
    """`index_of` gives a label's place in the program, and `address_of` a symbol's address."""
    guard_text, name, modifiers, operand_text = line.parts()
    if guard_text and name == "BRA" and {"DIV", "CONV"} & {*modifiers}:
        # Its guard is one of the things that it tests, and does not hold any lane back.
        guard_text, operand_text = "", f"{guard_text}, {operand_text}"
    declaration = DECLARATIONS.get(name)
    role = declaration.role if declaration else Role.PLAIN
    collected = _Words(line, index_of, address_of)
    operands: tuple[Operand, ...] = ()
    shapes: tuple[Shape, ...] = ()
    guard = refusal = None
    negated = bool(guard_text and guard_text.startswith("!"))
    try:
        if guard_text and guard_text.lstrip("!") not in ("PT", "UPT"):
            guard = _guard(guard_text)
        operands = plain_operands(name, parse_operands(operand_text))
        static = {index % max(len(operands), 1) for index in (declaration.static if declaration else ())}
        if declaration and declaration.static_values is not None and operands:
            static = {index for index in static if operands[index].number in declaration.static_values}
        shapes = tuple(collected.shape(operand, index in static) for index, operand in enumerate(operands))
    except Unsupported as error:
        refusal = str(error)
    listed = Listed(function, line.address, line.text, name, role == Role.BRANCH, line.file, line.line)
    schedule = _schedule(line, name, modifiers, operands)
    form = Form(name, modifiers, shapes, numerics if schedule.matrix else Numerics())
    words = tuple(collected.words)
    parts = form, partial(declare, form), words, guard, negated, modifiers, role, schedule, listed, refusal
    return Decoded(*parts, semantics=semantics_of(name, modifiers, operands))


def _schedule(line: Line, name: str, modifiers: tuple[str, ...], operands: tuple[Operand, ...]) -> Schedule:
    write_counter, read_counter, wait_mask = line.bits(110, 3), line.bits(113, 3), line.bits(116, 6)
    if name == "DEPBAR":
        wait_mask |= _counters_drained(operands)
    constants = (
        (operand.number or 0, parts[0].number or 0)
        for operand in operands
        if operand.kind == "constant" and len(parts := _address_parts(operand)) == 1
    )
    return Schedule(
        stall=line.bits(105, 4),
        yields=not line.bits(109, 1),  # The bit is set to stay on the warp.
        write_counter=None if write_counter == _NO_COUNTER else write_counter,
        read_counter=None if read_counter == _NO_COUNTER else read_counter,
        wait_mask=wait_mask,
        sources=_register_sources(name, operands),
        constant=next(constants, None),
        matrix=matrix_work(name, modifiers, operands),
        route="BRX" if name == "CALL" and any(each.kind == "R" for each in operands) else None,
    )


def _counters_drained(operands: tuple[Operand, ...]) -> int:
    """DEPBAR.LE SBn, count, {others}. A count above zero is left to Event.WAIT_GROUPS."""
    mask = 0
    for operand in operands:
        if operand.name.startswith("{"):
            mask |= sum(1 << int(digit) for digit in operand.name if digit in "012345")
        elif operand.name in _COUNTERS and not any(other.number for other in operands):
            mask |= 1 << _COUNTERS[operand.name]
    return mask


def _register_sources(name: str, operands: tuple[Operand, ...]) -> tuple[tuple[int, int, bool] | None, ...]:
    """The data sources by position. The result comes first, or second after a predicate, as in LOP3."""
    data = [operand for operand in operands if operand.kind not in ("P", "UP")]
    if any(operand.kind in ("R", "UR") for operand in operands[:2]):
        data = data[1:]
    count = 2 if name in ("DADD", "DMUL", "DFMA", "DSETP") else 1
    return tuple(
        (operand.number, count, operand.reused)
        if operand.kind == "R" and operand.number is not None
        else None
        for operand in data[:3]
    )
