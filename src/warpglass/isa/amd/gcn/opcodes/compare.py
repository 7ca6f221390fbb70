"""Comparisons, into a mask. Those named v_cmpx also put it in EXEC."""

import operator
from collections.abc import Callable
from functools import partial

from warpglass.isa.amd.gcn.opcodes.floating import FLOATS
from warpglass.isa.amd.gcn.opcodes.integer import INTEGERS
from warpglass.isa.amd.gcn.operation import Kind, Operation, opcode
from warpglass.lanes.floats import RELATIONS, fraction_bits
from warpglass.lanes.minifloats import Format
from warpglass.lanes.values import BOOL, F64, S64, U16, U32, U64, Type, Value, select

_Test = Callable[[Value, Value], Value]
_CONSTANTS: dict[str, _Test] = {
    "f": lambda a, b: a.constant(0, BOOL),
    **dict.fromkeys(("t", "tru"), lambda a, b: a.constant(1, BOOL)),
}
_SHARED = ("lt", "le", "gt", "ge", "eq")
_NAMES = {"lg": "ne", "o": "num", "u": "nan", "nge": "ltu", "ngt": "leu", "nle": "gtu", "nlt": "geu"}
_NAMES |= {"nlg": "equ", "neq": "neu"}
_OF_FLOATS = {name: RELATIONS[_NAMES.get(name, name)] for name in (*_SHARED, *_NAMES)} | _CONSTANTS
_OF_INTEGERS = {name: getattr(operator, name) for name in (*_SHARED, "ne")} | _CONSTANTS


def _compare(test: _Test, kinds: tuple[Kind, Kind], op: Operation) -> None:
    op.results = len(op) - 2  # From RDNA on, v_cmpx writes only EXEC.
    mask = op.mask_of(test(*op.sources(*kinds)))
    if op.results:
        op.write_mask(0, mask)
    if "cmpx" in op.opcode:
        op.set_exec(mask)


def _is_in_classes(fraction: int, bits: Value, classes: Value) -> Value:
    """Two kinds of NaN come first, and then the eight classes from -infinity up."""
    sign = 1 << bits.type.bits - 1
    size, infinity = bits & sign - 1, sign - (1 << fraction)
    rank = (size > 0).to(U32) + (size >= 1 << fraction).to(U32) + (size >= infinity).to(U32)
    number = select(bits >= sign, 5 - rank, 6 + rank)
    number = select(size > infinity, (size >> fraction - 1 & 1).to(U32), number)
    return classes.to(U32) >> number & 1 != 0


def _declare(test_name: str, name: str, test: _Test, kinds: tuple[Kind, Kind], route: str) -> None:
    opcode(f"v_cmp_{test_name}_{name} v_cmpx_{test_name}_{name}", route)(partial(_compare, test, kinds))


for _name, _kind in FLOATS.items():
    _route = "VALU.ADD64" if _kind == F64 else "VALU"
    for _test_name, _test in _OF_FLOATS.items():
        _declare(_test_name, _name, _test, (_kind, _kind), _route)
    _fraction = _kind.fraction_bits if isinstance(_kind, Format) else fraction_bits(_kind)
    _sources = Type("unsigned", _kind.bits), U16 if _kind.bits == 16 else U32
    _declare("class", _name, partial(_is_in_classes, _fraction), _sources, _route)
for _name, _kind in (INTEGERS | {"i64": S64, "u64": U64}).items():
    for _test_name, _test in _OF_INTEGERS.items():
        _declare(_test_name, _name, _test, (_kind, _kind), "VALU.SHIFT64" if _kind.bits == 64 else "VALU")
