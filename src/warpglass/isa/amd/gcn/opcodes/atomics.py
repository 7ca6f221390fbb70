"""Atomics, in memory and in LDS."""

import operator
from collections.abc import Callable
from functools import partial

from warpglass.isa.amd.gcn.opcodes.floating import greatest, least
from warpglass.isa.amd.gcn.opcodes.memory import access_buffer, address_of
from warpglass.isa.amd.gcn.operation import Operation, opcode
from warpglass.lanes.atomics import INTEGER_OPERATIONS
from warpglass.lanes.floats import bits_of
from warpglass.lanes.machine import Address
from warpglass.lanes.minifloats import BF16, F16, Format, narrow, pack, unpack
from warpglass.lanes.values import F32, F64, U32, U64, Type, Value, join
from warpglass.records.execution import Outcome, Role

_Combine = Callable[..., Value]
_SWAP = INTEGER_OPERATIONS["CAS"]
# By the names of any generation. Those that compare take the new value first, but for "cmpst".
_ON_BITS: dict[str, _Combine] = {
    **{
        name: INTEGER_OPERATIONS[name.upper()]
        for name in ("add", "and", "or", "xor", "inc", "dec", "min", "max")
    },
    **dict.fromkeys(("swap", "wrxchg", "storexchg"), INTEGER_OPERATIONS["EXCH"]),
    **dict.fromkeys(("cmpswap", "cmpstore", "cmpst"), _SWAP),
    "sub": operator.sub,
    "rsub": lambda old, value: value - old,
    "mskor": lambda old, mask, bits: old & ~mask | bits,
}
_ON_FLOATS: dict[str, _Combine] = {"add": operator.add, "min": least, "max": greatest}


def _add_pairs(format: Format, old: Value, new: Value) -> Value:
    return pack(
        [narrow(a + b, format) for a, b in zip(unpack(old, format), unpack(new, format), strict=True)]
    )


def _update(type: Type, function: _Combine, op: Operation) -> None:
    family, size = op.opcode.partition("_")[0], type.bits // 8
    count = 2 if "cmps" in op.opcode or "mskor" in op.opcode else 1
    if family == "ds":
        returns = "_rtn_" in op.opcode
        values = [op.read(returns + 1 + index, type.unsigned) for index in range(count)]
    else:
        returns = op.has("returns") if family == "buffer" else len(op) == (5 if family == "global" else 4)
        words = op.words(0 if family == "buffer" else returns + 1, count * size // 4)
        values = words if size == 4 else [join(*words[at : at + 2]) for at in range(0, len(words), 2)]
    if "cmpswap" in op.opcode or "cmpstore" in op.opcode:
        values.reverse()
    if returns and op.shapes[0].kind != "v":
        raise op.refuse("these operands")

    def combine(*bits: Value) -> Value:
        return bits_of(function(*(each.view(type) for each in bits)))

    def access(address: Address) -> None:
        outcome, place = (Outcome.OLD_VALUE, op.place(0)) if returns else (Outcome.NOTHING, op.machine.sink())
        op.machine.atomic(address, size, values, combine, outcome, place)

    if family == "buffer":
        access_buffer(op, size, None, returns * size // 4, access)
    else:
        access(address_of(op, returns, None))


def _declare(stem: str, suffix: str, type: Type, function: _Combine, older: str | None = None) -> None:
    """`older` is the name in memory before RDNA 3."""
    emit = partial(_update, type, function)
    opcode(f"ds_{stem}_{suffix} ds_{stem}_rtn_{suffix}", "LDS", Role.MEMORY)(emit)
    for name in (f"{stem}_{suffix}", *([older + "_x2" * (type.bits == 64)] if older else [])):
        opcode(f"buffer_atomic_{name} global_atomic_{name} flat_atomic_{name}", "VMEM", Role.MEMORY)(emit)


for _type in (U32, U64):
    for _stem, _function in _ON_BITS.items():
        _has_sign = _stem in ("min", "max")
        _declare(_stem, f"u{_type.bits}", _type, _function, f"u{_stem}" if _has_sign else _stem)
        if _has_sign:
            _declare(_stem, f"i{_type.bits}", _type.signed, _function, f"s{_stem}")
        else:
            _declare(_stem, f"b{_type.bits}", _type, _function)
for _type in (F32, F64):
    for _stem, _function in _ON_FLOATS.items():
        _declare(_stem, f"f{_type.bits}", _type, _function, f"f{_stem}")
_declare("pk_add", "f16", U32, partial(_add_pairs, F16))
_declare("pk_add", "bf16", U32, partial(_add_pairs, BF16))
