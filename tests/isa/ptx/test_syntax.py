"""Reading PTX: its numbers, declarations and mistakes."""

import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warpglass as wg
from warpglass.isa.ptx.operands import Group, Name, Real, parse_terms
from warpglass.toolchain import ptx
from warpglass.workloads import random_kernels

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"
KERNEL = """.visible .entry set(.param .u64 out, .param .align 4 .b8 pair[8], .param .f32 by) .maxntid 64, 2
{
    .reg .b64 %rd<2>; .reg .b32 %r<2>;  // Two of each.
    .shared .align 8 .b8 tile[24];
    ld.param.u64 %rd1, [out]; ld.param.u32 %r1, [pair+4];
    st.shared.u32 [tile+20], %r1; /* and
    back */ ld.shared.u32 %r0, [tile+20];
    st.u32 [%rd1], %r0;
}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0x1F, 017, 0b101, 42U, -3", (31, 15, 5, 42, -3)),
        ("1 + 2 * 3, (1 + 2) << 3, -7 / 2, 1 < 2 ? 5 : 6, WARP_SZ - 1", (7, 24, -3, 5, 31)),
        ("0d4004000000000000, 1e3", (Real(2.5), Real(1000.0))),
        ("[%rd1+-8], !%p1", (Group("[", (Name("%rd1", -8),)), Name("%p1", is_negated=True))),
        ("%r1|%p, {a, _}", (Group("|", (Name("%r1"), Name("%p"))), Group("{", (Name("a"), Name("_"))))),
        ("generic(table)+4, row[3]", (Name("table", 4, is_generic=True), Name("row", index=3))),
    ],
)
def test_operands(text, expected):
    assert parse_terms(text) == expected


@given(st.integers(0, 2**32 - 1))
def test_a_single_literal_keeps_its_bits(bits):
    assert parse_terms(f"0f{bits:08X}")[0].bits(32) == bits


def test_kernels_are_described():
    info = ptx.read(HEADER + KERNEL, "sm_13").kernels["set"]
    assert [(field.offset, field.type.size) for field in info.parameters] == [(0, 8), (8, 8), (16, 4)]
    assert (info.parameter_bytes, info.shared_bytes, info.max_threads) == (20, 24, 128)
    assert [(each.name, each.offset, each.type.size) for each in info.shared_variables] == [("tile", 0, 24)]


def test_initial_values():
    text = """.global .s16 grid[2][3] = {{1, -2}, {3}};
    .const .u8 pad = 9; .const .f32 weights[] = {0.5, 0f40000000};
    .global .u64 links[2] = {generic(grid) + 2, weights};"""
    variables = ptx.read(HEADER + text, "sm_75").variables
    assert variables["grid"].contents.data.ljust(12, b"\0") == struct.pack("<6h", 1, -2, 0, 3, 0, 0)
    assert (variables["weights"].offset, variables["weights"].contents.data) == (
        4,
        struct.pack("<2f", 0.5, 2),
    )
    links = variables["links"].contents
    assert [(each.offset, each.symbol, each.addend) for each in links.relocations] == [(0, "grid", 2)]
    assert links.data[8:] == struct.pack("<Q", 4)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + HEADER + KERNEL, (HEADER + KERNEL).replace("\n", "\r\n") + "\0"]
)
def test_files_as_people_save_them(gpu_named, saved):
    out = np.zeros(1, np.uint32)
    kernel = gpu_named("gtx280").load(ptx.read(saved, "sm_13")).kernel("set")
    kernel.run(1, 1, (out, np.uint64(77 << 32), 1.0))
    assert out[0] == 77


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("%r0;", "%r2;", "line 11: %r2 is not declared"),
        ("st.u32 [%rd1], %r0;", "bra nowhere;", "line 11: nowhere is not a label"),
        ("st.u32 [%rd1], %r0;", "@%r0 ret;", "line 11: %r0 is not a predicate"),
        ("st.u32 [%rd1], %r0;", "add.s32 %r0, %r1;", "line 11: .*operands"),
        ("[pair+4]", "[pair+4", "line 8: expected"),
        ("%r0;\n}", "%r0;", "line 4: the body of set has no end"),
        (".target sm_75", "", "not PTX"),
    ],
)
def test_mistakes_are_named(old, new, message):
    with pytest.raises(wg.CompileError, match=message):
        ptx.read((HEADER + KERNEL).replace(old, new), "sm_75").kernels["set"]


@settings(max_examples=150)
@given(st.integers(0, 3), st.floats(0, 1), st.integers(0, 9), st.text(" ,;{}[]()@!|.:%r0-", max_size=2))
def test_damaged_text_gives_only_our_errors(seed, place, cut, inserted):
    text = random_kernels.module_text([seed], length=3)
    at = int(place * len(text))
    with contextlib.suppress(wg.Error):
        kernels = ptx.read(text[:at] + inserted + text[at + cut :], "sm_75").kernels
        assert all(info.registers > 0 for info in kernels.values())
