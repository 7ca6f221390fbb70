"""Two operations in one instruction, and those that mix precisions."""

import operator
from collections.abc import Callable
from functools import partial

from warpglass.isa.amd.gcn import bits
from warpglass.isa.amd.gcn.opcodes.floating import fused_as, greatest, least
from warpglass.isa.amd.gcn.opcodes.integer import add_or_subtract, multiply_add
from warpglass.isa.amd.gcn.operation import Kind, Operation, opcode
from warpglass.lanes.floats import saturate
from warpglass.lanes.integers import with_half
from warpglass.lanes.matrices import narrow_half, widen_half
from warpglass.lanes.minifloats import BF16, F16, Format, narrow, pack, widen
from warpglass.lanes.rounding import Rounding, fused
from warpglass.lanes.values import F32, S16, U16, U32, Value, maximum, minimum


def _element(op: Operation, index: int, kind: Kind, side: int) -> Value:
    """What feeds the lower (0) or the upper (1) result."""
    source = index - 1 if index else 2
    choice = op.flag("op_sel_hi", source, 1) if side else op.flag("op_sel", source)
    if kind == F32:
        value = op.flushed(op.word(index, choice).view(F32))
    else:
        code = op.narrow_word(index).spread(op.width) >> 16 * choice
        if not isinstance(kind, Format):
            return code.to(kind)
        value = widen_half(code) if kind == F16 else widen(code, kind)
    return -value if op.flag("neg_hi" if side else "neg_lo", source) else value


def _clamped(op: Operation, value: Value) -> Value:
    return saturate(value) if value.type.is_float and op.has("clamp") else value


def _pairwise(kind: Kind, function: Callable[..., Value], op: Operation) -> None:
    if len(op) != (4 if "_fma_" in op.opcode or "_mad_" in op.opcode else 3):
        raise op.refuse("these operands")
    indexes = [*range(1, len(op)), *[0] * ("fmac" in op.opcode)]
    sides = [_clamped(op, function(op, *(_element(op, at, kind, side) for at in indexes))) for side in (0, 1)]
    if kind == F32:
        op.write_words([op.flushed(each).view(U32) for each in sides])
    else:
        op.write_words(
            [pack([narrow_half(each) if kind == F16 else each.view(U16).to(U32) for each in sides])]
        )


def _declare(names: str, kind: Kind, function: Callable[..., Value], takes_op: bool = False) -> None:
    opcode(names)(partial(_pairwise, kind, function if takes_op else lambda op, *values: function(*values)))


for _name, _kind in (("f16", F16), ("f32", F32)):
    _declare(f"v_pk_add_{_name}", _kind, operator.add)
    _declare(f"v_pk_mul_{_name}", _kind, operator.mul)
    _declare(f"v_pk_fma_{_name} v_pk_fmac_{_name}", _kind, partial(fused_as, _kind))
for _name, _kind in (("i16", S16), ("u16", U16)):
    _declare(f"v_pk_add_{_name} v_pk_sub_{_name}", _kind, add_or_subtract, takes_op=True)
    _declare(f"v_pk_mad_{_name}", _kind, multiply_add, takes_op=True)
    _declare(f"v_pk_min_{_name}", _kind, minimum)
    _declare(f"v_pk_max_{_name}", _kind, maximum)
_declare("v_pk_min_f16", F16, least)
_declare("v_pk_max_f16", F16, greatest)
_declare("v_pk_mul_lo_u16", U16, operator.mul)
_declare("v_pk_lshlrev_b16", U16, lambda count, a: bits.left(a, count))
_declare("v_pk_lshrrev_b16", U16, lambda count, a: bits.right(a, count))
_declare("v_pk_ashrrev_i16", S16, lambda count, a: bits.right(a, count))


@opcode("v_pk_mov_b32")
def move_pair(op: Operation) -> None:
    op.has("op_sel_hi")
    op.write_words([op.word(1 + side, op.flag("op_sel", side)) for side in (0, 1)])


@opcode("v_fma_mix_f32 v_fma_mixlo_f16 v_fma_mixhi_f16")
def mixed_multiply_add(op: Operation) -> None:
    """op_sel_hi says which sources are F16."""
    op.has("op_sel")
    a, b, c = (op.read(1 + at, F16 if op.flag("op_sel_hi", at) else F32).spread(op.width) for at in range(3))
    if op.opcode.endswith("f32"):
        op.write(fused(a, b, c))
    else:
        code = narrow_half(_clamped(op, fused(a, b, c, Rounding.ODD)))
        op.write_words([with_half(op.word(0), int("mixhi" in op.opcode), code)])


@opcode("v_dot2_f32_f16 v_dot2c_f32_f16 v_dot2acc_f32_f16 v_dot2_f32_bf16 v_dot2acc_f32_bf16")
def dot(op: Operation) -> None:
    format = BF16 if "bf16" in op.opcode else F16
    total = op.read(3 if len(op) == 4 else 0, F32)
    total = -total if op.flag("neg_lo", 2) else total
    for side in (0, 1):
        total = fused(_element(op, 1, format, side), _element(op, 2, format, side), total)
    op.write(total)


@opcode("v_dot2_f16_f16 v_dot2_bf16_bf16")
def narrow_dot(op: Operation) -> None:
    format = BF16 if "bf16" in op.opcode else F16
    total = widen(op.read(3, U16).to(U32), format)
    for shift in (0, 16):
        total = fused(widen(op.word(1) >> shift, format), widen(op.word(2) >> shift, format), total)
    op.write(narrow(total, format).to(U16))
