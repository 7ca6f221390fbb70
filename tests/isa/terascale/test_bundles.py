"""Hand-written r600 assembly, for what the compiler seldom emits. Expected values are hand arithmetic."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warpglass as wg
from warpglass.isa.amd.terascale import bundles, listing
from warpglass.records.launch import LaunchShape

GPU = wg.GPU("hd5650m")


@cache
def template():
    return GPU.compile("kernel void k(global int *out) { *out = 0; }", language="opencl").binary


def run(clause, before="", after=""):
    """T2 of two work-items, after a clause that starts with T2 = (1, 2, 3, the work-item's id)."""
    text = f"""
        ALU 0, @100, KC0[CB0:0-32], KC1[]
        {before or "ALU 0, @200, KC0[], KC1[]"}
        MEM_RAT_CACHELESS STORE_RAW T2.XYZW, T3.X, 1
        CF_END
        ALU clause starting at 100:
          MOV   T2.X, 1,
          MOV   T2.Y, literal.x,
          MOV   T2.Z, literal.y,
          MOV * T2.W, T0.X,
        2(2.8e-45), 3(4.2e-45)
          LSHR * T3.X, KC0[2].Y, literal.x,
        2(2.8e-45), 0(0.0)
          MULADD_UINT24 * T3.X, T0.X, literal.x, PV.X,
        4(5.6e-45), 0(0.0)
        ALU clause starting at 200:
        {clause}
        {after}
    """
    info = replace(template().kernels["k"], registers=4)
    out = np.zeros((2, 4), np.int32)
    binary = replace(template(), kernels={"k": info}, listings={"k": text})
    with GPU.memory.lent([out], ["out"]) as addresses:
        shape = LaunchShape((1, 1, 1), (2, 1, 1))
        GPU.load(binary).kernel("k").launch(shape, addresses[id(out)].to_bytes(4, "little"))
    return out.tolist()


def test_a_bundle_reads_before_it_writes():
    rotate = "MOV T2.X, T2.Y,\nMOV T2.Y, T2.Z,\nMOV * T2.Z, T2.X,"
    assert run(rotate)[0] == [2, 3, 1, 0]


def test_pv_and_ps_hold_results_that_no_register_gets():
    clause = """
        ADD_INT   T2.X (MASKED), T2.Y, T2.Z,
        MULLO_INT * T2.X (MASKED), T2.Y, T2.Z,
        MOV   T2.Y, PV.X,
        MOV * T2.Z, PS,
    """
    assert run(clause)[0] == [1, 5, 6, 0]


def test_modifiers_of_sources_and_results():
    clause = """
        ADD   T2.X * 4.0, -|literal.x|, 0.5,
        MUL_IEEE_SAT * T2.Y, literal.x, -1.0,
        -1073741824(-2.0), 0(0.0)
    """
    assert np.array(run(clause)[0][:2], np.int32).view("f").tolist() == [-6, 1]


def test_else_takes_the_other_lanes():
    flow = """
        ALU_PUSH_BEFORE 0, @200, KC0[], KC1[]
        JUMP @4 POP:0
        ALU 0, @300, KC0[], KC1[]
        ELSE @6 POP:1
        ALU_POP_AFTER 0, @400, KC0[], KC1[]
    """
    clauses = "ALU clause starting at 300:\nMOV * T2.X, 0.0,\nALU clause starting at 400:\nMOV * T2.Y, 0.0,"
    test = "PRED_SETE_INT * ExecMask,PredicateBit (MASKED), T2.W, 0.0,"
    assert run(test, flow, clauses) == [[0, 2, 3, 0], [1, 0, 3, 1]]


def test_an_unknown_opcode_is_named():
    with pytest.raises(wg.Unsupported, match="CUBE"):
        run("CUBE * T2.X, T2.X, T2.Y,")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from("XYZW"), min_size=1, max_size=4, unique=True).map(
        lambda x: sorted(x, key="XYZW".index)
    ),
    st.booleans(),
    st.sampled_from(["T1.X", "-|KC0[2].Y|", "literal.x", "PV.W", "0.5"]),
    st.sampled_from(["", "Pred_sel_zero", " BS:VEC_120/SCL_212", "Pred_sel_one BS:VEC_201"]),
    st.integers(-(1 << 31), (1 << 31) - 1),
)
def test_bundles_parse_back_to_their_slots(channels, has_fifth, source, tail, number):
    targets = [*channels, *channels[:1] * has_fifth]
    lines = [
        f"ADD {'*' if at == len(targets) else ' '} T5.{channel}, {source}, 1, {tail}"
        for at, channel in enumerate(targets, 1)
    ]
    text = "\n".join(["CF_END", "ALU clause starting at 2:", *lines, f"{number}(nan), @table+4"])
    (bundle,) = listing.parse(text).bundles[2]
    assert bundle.literals == [number, "table+4"]
    assert bundles.slots(bundle, True) == [*map(str.lower, channels), *"t" * has_fifth]
    assert {each.operands[1:] for each in bundle.operations} == {(source, "1")}
    assert {each.predicate for each in bundle.operations} == {"one" in tail if "Pred" in tail else None}
