"""The scalar unit's arithmetic. Most of it sets SCC."""

import operator
from collections.abc import Callable
from functools import partial

from warpglass.isa.amd.gcn import bits
from warpglass.isa.amd.gcn.operation import Operation, lanewise, opcode, words_of
from warpglass.lanes.integers import count_ones, extend_field, multiply_wide, reverse_bits
from warpglass.lanes.values import S8, S16, S32, S64, U32, U64, Type, Value, minimum, select

_BITS = {"b32": U32, "b64": U64}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")} | {"lg": operator.ne}


def _plain(names: str, sources: tuple[Type, ...], function: Callable[..., Value]) -> None:
    opcode(names, "SALU")(lambda op: op.write(function(*op.sources(*sources))))


def _with_scc(names: str, sources: tuple[Type, ...], function: Callable[..., tuple[Value, Value]]) -> None:
    @opcode(names, "SALU")
    def emit(op: Operation) -> None:
        result, flag = function(op, *op.sources(*sources))
        op.write(result)
        op.set_scc(flag)


def _testing(names: str, sources: tuple[Type, ...], function: Callable[..., Value]) -> None:
    """SCC says whether the result is not zero."""
    _with_scc(names, sources, lambda op, *values: (result := function(*values), result != 0))


def _unsigned(total: Value) -> tuple[Value, Value]:
    """A U64's lower word, and whether it has more: a carry or a borrow."""
    return total.to(U32), total >> 32 != 0


def _signed(total: Value) -> tuple[Value, Value]:
    return total.to(S32), total.to(S32).to(S64) != total


def _field(value: Value, control: Value) -> Value:
    return extend_field(bits.right(value, control), control >> 16 & 0x7F)


def _shifted_sum(shift: int, op: Operation, a: Value, b: Value) -> tuple[Value, Value]:
    return _unsigned((a.to(U64) << shift) + b.to(U64))


def _extreme(relation: Callable[..., Value], op: Operation, a: Value, b: Value) -> tuple[Value, Value]:
    return select(relation(a, b), a, b), relation(a, b)


def _change_exec(type: Type, function: Callable[[Value, Value], Value], op: Operation) -> None:
    old = op.read(2, type)
    new = function(op.read(1, type), old)
    op.write(old if "saveexec" in op.opcode else new)
    op.set_exec(new)
    op.set_scc(new != 0)


def _immediate(op: Operation, type: Type) -> Value:
    """The 16 bits of the opcodes that end in k."""
    return op.read(1).to(Type(type.kind, 16)).to(type)


def _compare(relation: Callable[..., Value], type: Type, op: Operation) -> None:
    op.set_scc(relation(op.read(0, type), _immediate(op, type) if "cmpk" in op.opcode else op.read(1, type)))


_with_scc("s_add_u32", (U32, U32), lambda op, a, b: _unsigned(a.to(U64) + b.to(U64)))
_with_scc("s_sub_u32", (U32, U32), lambda op, a, b: _unsigned(a.to(U64) - b.to(U64)))
_with_scc("s_addc_u32", (U32, U32), lambda op, a, b: _unsigned(a.to(U64) + b.to(U64) + op.scc.to(U64)))
_with_scc("s_subb_u32", (U32, U32), lambda op, a, b: _unsigned(a.to(U64) - b.to(U64) - op.scc.to(U64)))
_with_scc("s_add_i32", (S32, S32), lambda op, a, b: _signed(a.to(S64) + b.to(S64)))
_with_scc("s_sub_i32", (S32, S32), lambda op, a, b: _signed(a.to(S64) - b.to(S64)))
_testing("s_abs_i32", (S32,), abs)
_testing("s_absdiff_i32", (S32, S32), lambda a, b: abs(a - b))
_plain("s_mul_i32", (S32, S32), operator.mul)
_plain("s_sext_i32_i8", (U32,), lambda a: a.to(S8).to(S32))
_plain("s_sext_i32_i16", (U32,), lambda a: a.to(S16).to(S32))
_plain("s_pack_ll_b32_b16", (U32, U32), lambda a, b: a & 0xFFFF | b << 16)
_plain("s_pack_lh_b32_b16", (U32, U32), lambda a, b: a & 0xFFFF | b & ~0xFFFF)
_plain("s_pack_hl_b32_b16", (U32, U32), lambda a, b: a >> 16 | b << 16)
_plain("s_pack_hh_b32_b16", (U32, U32), lambda a, b: a >> 16 | b & ~0xFFFF)
_plain("s_flbit_i32 s_cls_i32", (S32,), bits.first_unlike_sign)
_plain("s_flbit_i32_i64 s_cls_i32_i64", (S64,), bits.first_unlike_sign)
for _shift in range(1, 5):
    _with_scc(f"s_lshl{_shift}_add_u32", (U32, U32), partial(_shifted_sum, _shift))
for _name, _type in {"i32": S32, "u32": U32, "u64": U64}.items():
    _with_scc(f"s_min_{_name}", (_type, _type), partial(_extreme, operator.lt))
    _with_scc(f"s_max_{_name}", (_type, _type), partial(_extreme, operator.ge))
    _plain(f"s_mul_hi_{_name}", (_type, _type), lambda a, b: multiply_wide(a, b)[1])
    for _test, _relation in _RELATIONS.items():
        opcode(f"s_cmp_{_test}_{_name} s_cmpk_{_test}_{_name}", "SALU")(partial(_compare, _relation, _type))
for _name, _type in _BITS.items():
    _n = _type.bits
    for _stem, _function in bits.LOGIC.items():
        _testing(f"s_{_stem}_{_name}", (_type, _type), _function)
        opcode(f"s_{_stem}_saveexec_{_name} s_{_stem}_wrexec_{_name}", "SALU", implicit=("exec",))(
            partial(_change_exec, _type, _function)
        )
    _testing(f"s_not_{_name}", (_type,), operator.invert)
    _testing(f"s_lshl_{_name}", (_type, U32), bits.left)
    _testing(f"s_lshr_{_name}", (_type, U32), bits.right)
    _testing(f"s_ashr_i{_n}", (_type.signed, U32), bits.right)
    _testing(f"s_bfe_u{_n}", (_type, U32), _field)
    _testing(f"s_bfe_i{_n}", (_type.signed, U32), _field)
    _testing(f"s_bcnt1_i32_{_name}", (_type,), lambda a: count_ones(a).to(U32))
    _testing(f"s_bcnt0_i32_{_name}", (_type,), lambda a: count_ones(~a).to(U32))
    lanewise(f"s_mov_{_name}", _type, (_type,), lambda a: a, "SALU")
    _plain(f"s_brev_{_name}", (_type,), reverse_bits)
    _plain(f"s_ff1_i32_{_name} s_ctz_i32_{_name}", (_type,), bits.first_one_from_bottom)
    _plain(f"s_ff0_i32_{_name}", (_type,), lambda a: bits.first_one_from_bottom(~a))
    _plain(f"s_flbit_i32_{_name} s_clz_i32_u{_n}", (_type,), bits.first_one_from_top)
_plain("s_bfm_b32", (U32, U32), bits.field_mask)
_plain("s_bfm_b64", (U32, U32), lambda length, start: bits.field_mask(length.to(U64), start))


def _type_of(op: Operation) -> Type:
    return _BITS[op.opcode[-3:]]


@opcode("s_cselect_b32 s_cselect_b64", "SALU")
def choose(op: Operation) -> None:
    op.write(select(op.scc, *op.sources(_type_of(op), _type_of(op))))


@opcode("s_cmov_b32 s_cmov_b64", "SALU")
def move_if(op: Operation) -> None:
    op.write(select(op.scc, op.read(1, _type_of(op)), op.read(0, _type_of(op))))


@opcode("s_movk_i32 s_cmovk_i32 s_mulk_i32 s_addk_i32", "SALU")
def with_immediate(op: Operation) -> None:
    old, number = op.read(0, S32), _immediate(op, S32)
    total, overflows = _signed(old.to(S64) + number.to(S64))
    results = {"movk": number, "cmovk": select(op.scc, number, old), "mulk": old * number, "addk": total}
    op.write(results[op.opcode.split("_")[1]])
    if "addk" in op.opcode:
        op.set_scc(overflows)


@opcode("s_bitset0_b32 s_bitset1_b32 s_bitset0_b64 s_bitset1_b64", "SALU")
def set_bit(op: Operation) -> None:
    old = op.read(0, _type_of(op))
    bit = bits.left(old.constant(1), op.read(1))
    op.write(old | bit if "set1" in op.opcode else old & ~bit)


@opcode("s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64 s_bitcmp1_b64", "SALU")
def test_bit(op: Operation) -> None:
    op.set_scc(bits.right(op.read(0, _type_of(op)), op.read(1)) & 1 == ("cmp1" in op.opcode))


@opcode("s_movrels_b32 s_movrels_b64 s_movreld_b32 s_movreld_b64", "SALU", implicit=("m0",))
def move_indexed(op: Operation) -> None:
    machine, type, distance = op.machine, _type_of(op), 4 * minimum(op.read(2), op.read(-1))
    if "movrels" in op.opcode:
        op.write_words([machine.read_scalar(op.place(1) + distance, part) for part in range(type.bits // 32)])
        return
    for part, word in enumerate(words_of(op.read(1, type))):
        machine.write_scalar(op.place(0) + distance, part, word)


@opcode("s_set_gpr_idx_on s_set_gpr_idx_idx", "SALU", implicit=("m0",))
def set_index(op: Operation) -> None:
    op.write_words([op.read(0) & 0xFF], 1)
