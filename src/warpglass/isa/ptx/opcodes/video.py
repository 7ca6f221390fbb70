"""The video instructions, which work on parts of words. Their selectors come as modifiers such as `1:b0`."""

import operator
from collections.abc import Callable
from functools import reduce

from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.lanes.integers import elements, saturate
from warpglass.lanes.minifloats import pack
from warpglass.lanes.values import S32, S64, U32, U64, Type, Value, maximum, minimum

_OPERATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "vadd": operator.add,
    "vsub": operator.sub,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": minimum,
    "vmax": maximum,
    "vavrg": lambda a, b: a + b + (a + b >= 0).to(a.type) >> 1,
    "vshl": operator.lshift,
    "vshr": operator.rshift,
}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SECOND_STEPS: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "min": minimum,
    "max": maximum,
}


def _selector(op: Operation, index: int) -> str:
    found = [each for each in op.modifiers if each.startswith(f"{index}:") and not each.endswith("-")]
    op.has(*found)
    return found[0][2:] if found else ""


def _width(selector: str) -> int:
    return {"b": 8, "h": 16, "": 32}[selector[:1]]


def _operand(op: Operation, index: int) -> Value:
    selector = _selector(op, index)
    type = Type(op.type(index - 3).kind, _width(selector))
    return (op.read(index) >> type.bits * int(selector[1:] or 0)).to(type).to(S64)


def _first_step(op: Operation, name: str, a: Value, b: Value) -> Value:
    return op.choose(_RELATIONS)(a, b).to(a.type) if name == "vset" else _OPERATIONS[name](a, b)


@opcode("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset")
def scalar(op: Operation) -> None:
    a, b, selector = _operand(op, 1), _operand(op, 2), _selector(op, 0)
    if op.opcode in ("vshl", "vshr"):
        b = op.choose({"clamp": minimum(b, 32), "wrap": b & 31})
    kind = "unsigned" if op.opcode == "vset" else op.type(0).kind
    result = _first_step(op, op.opcode, a, b) << 30 >> 30  # It has 34 bits.
    result = saturate(result, Type(kind, _width(selector))) if op.has("sat") else result
    if op.has(*_SECOND_STEPS):
        result = op.choose(_SECOND_STEPS)(result, op.read(3, Type(kind, 32)).to(S64))
    word = result.to(U32)
    if selector:
        shift, mask = _width(selector) * int(selector[1:]), (1 << _width(selector)) - 1
        word = (word & mask) << shift | op.read(3) & ~(mask << shift)
    op.put(word)


@opcode("vmad")
def multiply_add(op: Operation) -> None:
    negates_product, negates_addend = op.has("1:-") != op.has("2:-"), op.has("3:-")
    is_signed = op.type(1).is_signed or op.type(2).is_signed or negates_product or negates_addend
    product, addend = _operand(op, 1) * _operand(op, 2), op.read(3, S32 if is_signed else U32).to(S64)
    total = (
        (-product if negates_product else product) + (-addend if negates_addend else addend) + op.has("po")
    )
    total = total.view(S64 if is_signed else U64) >> op.choose({"shr7": 7, "shr15": 15}, 0)
    if op.has("sat"):
        total = saturate(total, S32) if is_signed else minimum(total, 0xFFFFFFFF)
    op.put(total.to(U32))


@opcode(
    *(
        f"{name}{ways}"
        for name in ("vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset")
        for ways in "24"
    )
)
def side_by_side(op: Operation) -> None:
    """A source's selector picks from the elements of both. The result's names those to keep or add up."""
    name, ways = op.opcode[:-1], int(op.opcode[-1])
    bits = 32 // ways

    def picked(index: int) -> list[Value]:
        both = [each for at in (1, 2) for each in elements(op.read(at), Type(op.type(index - 3).kind, bits))]
        digits = _selector(op, index)[:0:-1]
        return [both[int(digit)] for digit in digits] or both[(index - 1) * ways :][:ways]

    results = [_first_step(op, name, a, b) for a, b in zip(picked(1), picked(2), strict=True)]
    if op.has("sat"):
        results = [saturate(each, Type(op.type(0).kind, bits)) for each in results]
    kept = [int(digit) for digit in _selector(op, 0)[1:]] or list(range(ways))
    if op.has("add"):
        op.put(reduce(operator.add, (results[at] for at in kept), op.read(3, S32)))
    else:
        mask = sum((1 << bits) - 1 << bits * at for at in kept)
        merged = pack([each.view(U32) & (1 << bits) - 1 for each in results], bits)
        op.put(merged & mask | op.read(3) & ~mask)
