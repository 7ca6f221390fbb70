"""Listings as people type and paste them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpglass.errors import Error
from warpglass.isa.loops import innermost_loops
from warpglass.isa.sass.typed import functions

CUOBJDUMP = """
Fatbin elf code:
================
arch = sm_89
	code for sm_89
		Function : first
	.headerflags	@"EF_CUDA_SM89"
        /*0000*/                   MOV R1, c[0x0][0x28] ;     /* 0x00000a0000017a02 */
                                                              /* 0x000fe40000000f00 */
        /*0010*/                   FADD R0, R0, 1 ;           /* 0x3f80000000007421 */
                                                              /* 0x000fca0000000000 */
        /*0020*/               @P0 BRA 0x10 ;                 /* 0xffffffe000000947 */
                                                              /* 0x000fea000383ffff */
		..........
		Function : second
        /*0000*/                   EXIT ;                     /* 0x000000000000794d */
                                                              /* 0x000fea0003800000 */
"""
MAXWELL = """
                                                    /* 0x001fc400fe2007f6 */
        /*0008*/         {         MOV R1, R2;      /* 0x4c98078000870001 */
        /*0010*/                   LDS R0, [R3]  }  /* 0xf0c8000002170000 */
        /*0018*/                   FADD R4, R0, R1; /* 0x5c58000000170004 */
                                                    /* 0x001fc400fe2007f6 */
"""


def effects(text):
    schedule = functions(text)[""].decoded("", False)[0].schedule
    return sorted(schedule.writes), sorted(schedule.reads)


def test_cuobjdump():
    found = functions(CUOBJDUMP)
    assert list(found) == ["first", "second"]
    assert found["first"].has_control_bits
    instructions = found["first"].decoded("first", True)
    assert [each.schedule.stall for each in instructions] == [2, 5, 5]
    assert innermost_loops(instructions) == [range(1, 3)]


def test_maxwells_control_words_are_not_taken_for_voltas():
    (function,) = functions(MAXWELL).values()
    assert [line.text for line in function.lines] == ["MOV R1, R2", "LDS R0, [R3]", "FADD R4, R0, R1"]
    assert not function.has_control_bits


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffffma  r0,r1 , c[0][16],r3\r\n",
        "  FFMA R0, -|R1|.reuse, 1.5f, R3 ;  // comment\n\n# another",
        ".text\nloop:\tFFMA.FTZ R0, R1, 2E-3, R3 /* note */",
    ],
)
def test_spellings(text):
    assert effects(text) == ([0], [1, 3])


@pytest.mark.parametrize(
    ("text", "writes", "reads"),
    [
        ("IADD3 R0, P1, R2, R3, RZ", [0, 2001], [2, 3]),
        ("@!P3 ISETP.GE.AND P0, P1, R2, UR4, P2", [2000, 2001], [2, 1004, 2002, 2003]),
        ("LOP3.LUT P0, R0, R1, 0x1, RZ, 0xc0, !PT", [0, 2000], [1]),
        ("SHFL.DOWN PT, R0, R1, 0x1, 0x1f", [0], [1]),
        ("VOTE.ANY R0, PT, P1", [0], [2001]),
        ("FCHK P0, R1, R2", [2000], [1, 2]),
        ("STG.E.64 desc[UR4][R2.64+8], R4", [], [2, 3, 4, 5]),
        ("DFMA R0, R2, R4, R0", [0, 1], [0, 1, 2, 3, 4, 5]),
        ("F2F.F64.F32 R0, R2", [0, 1], [2]),
        ("FADD", [], []),
    ],
)
def test_registers_read_and_written(text, writes, reads):
    assert effects(text) == (writes, reads)


PIECES = [
    "FADD ",
    "BRA ",
    "TEX ",
    "HMMA.16816.F32 ",
    "HGMMA ",
    "DEPBAR ",
    "R1",
    "P0",
    "@",
    ", ",
    ";",
    "\n",
    "[",
    "]",
]
PIECES += [
    "c",
    "0x10",
    "7",
    ".",
    ":",
    "/*0010*/",
    "/* 0x000fe40000000f00 */",
    "{",
    "}",
    "`(",
    ")",
    "-",
    "\u0663",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_gives_instructions_or_an_error(text):
    try:
        for name, function in functions(text).items():
            assert len(function.decoded(name, function.has_control_bits)) == len(function.lines) > 0
    except Error:
        pass
