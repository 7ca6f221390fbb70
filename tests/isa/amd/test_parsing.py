"""The text of GCN assembly."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from warpglass.engine.handler import Lanes, generate
from warpglass.errors import Unsupported
from warpglass.isa.amd.gcn.decode import Decoder, Setting
from warpglass.isa.amd.gcn.operands import Operand, parse
from warpglass.isa.amd.gcn.operation import DECLARATIONS
from warpglass.isa.amd.gcn.rewrite import parts_in
from warpglass.isa.amd.gcn.targets import target_of
from warpglass.isa.amd.statements import Statement, statements

OPERANDS = ["v1", "v[2:5]", "a3", "v1.h", "-|v2|", "s4", "s[0:3]", "vcc", "exec", "m0", "null", "off", "-7"]
OPERANDS += ["0x80000000", "0.5", ".L1", "x@rel32@lo+4", "v[9:2]", "s999", "what(1, 2)"]
MODIFIERS = ["", "", "", "clamp", "offset:8", "offset0:x", "op_sel:[1,0]", "op_sel:1", "row_shr:99"]
MODIFIERS += ["quad_perm:[9]", "dst_sel:X", "glc", "div:0"]
OPCODES = sorted(name for name in DECLARATIONS if "mma" not in name and "mfma" not in name)


def test_operands_and_modifiers():
    name, operands, modifiers = parse(
        "v_fma_f32_e64_dpp v[4:5], -|v3|, neg(1.0), vcc_hi quad_perm:[1,0,3,2] clamp"
    )
    assert name == "v_fma_f32"
    assert operands == (
        Operand("v", 4, 2),
        Operand("v", 3, negated=True, absolute=True),
        Operand("float", 1.0, negated=True),
        Operand("s", 107),
    )
    assert modifiers == (("quad_perm", (1, 0, 3, 2)), ("clamp", 1))


def test_a_place_is_the_innermost_outside_the_projects_headers():
    text = """
        .loc 1 9 2 ; /x/toolchain/clang/include/grid.h:9:2 @[ /my dir/a.cl:4:13 @[ /my dir/a.cl:20:1 ] ]
        s_nop 0 ; a comment
        .loc 2 0 13 ; /my dir/a.cl:0:13
        s_endpgm
    """
    assert list(statements(text)) == [("s_nop 0", "/my dir/a.cl", 4), ("s_endpgm", "/my dir/a.cl", 4)]


def decoded(text):
    setting = Setting(target_of("gfx1100"), 32, 16, False)
    return Decoder(setting, "f", {".L1": 0}, lambda symbol: 0, 0).decode(Statement(text, None, None))


@given(st.sampled_from([*OPCODES, "ds_read2_b32", "v_dual_mov_b32"]), st.text(max_size=30))
def test_any_text_is_decoded_or_refused(opcode, rest):
    assert len(decoded(f"{opcode} {rest}")) == parts_in(f"{opcode} {rest}")


@settings(max_examples=300)
@given(
    st.sampled_from([*OPCODES, "ds_read2_b32", "ds_store_2addr_b64"]),
    st.lists(st.sampled_from(OPERANDS), max_size=5),
    st.sampled_from(MODIFIERS),
)
def test_inline_assembly_that_makes_no_sense_is_refused_and_not_a_crash(opcode, operands, modifier):
    for each in decoded(f"{opcode} {', '.join(operands)} {modifier}"):
        with contextlib.suppress(Unsupported):
            assert each.refusal or "ret i64" in generate(
                "h", each.declare, Lanes(32, is_masked=each.is_masked)
            )
