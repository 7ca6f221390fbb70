"""Single instructions, through inline assembly, against NumPy written from AMD's ISA manuals."""

# ruff: noqa: E501

import numpy as np
import pytest

LANES = 64
LANE = np.arange(LANES)
RNG = np.random.default_rng(7)
EDGES = [0, 1, 2, 31, 32, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
WORDS = np.array(
    [RNG.permutation([*EDGES, *RNG.integers(1 << 32, size=LANES - len(EDGES))]) for _ in range(3)]
)
FLOATS = (RNG.normal(size=(3, LANES)) * 4).astype(np.float32)
HALVES = (RNG.normal(size=(3, 2 * LANES)) * 4).astype(np.float16)


def signed(a, bits=32):
    return (a % (1 << bits) ^ 1 << bits - 1) - (1 << bits - 1)


def parts(a, bits):
    return [a >> at & (1 << bits) - 1 for at in range(0, 32, bits)]


def packed(values, bits):
    return sum(value % (1 << bits) << bits * at for at, value in enumerate(values))


def pairwise(function, *words):
    return packed(map(function, *(parts(word, 16) for word in words)), 16)


def bit_length(a):
    return np.frexp(a)[1]


def permuted_bytes(a, b, c):
    eight = np.array(parts(b, 8) + parts(a, 8))
    table = np.vstack([eight, (eight[1::2] >> 7) * 255, np.zeros((1, LANES), int), np.full((3, LANES), 255)])
    return packed([table[selector & 15, LANE] for selector in parts(c, 8)], 8)


def pushed(a, b):
    result = np.zeros(LANES, int)
    for lane in LANE:
        result[a[lane] >> 2 & 63] = b[lane]
    return result


def fma(a, b, c):
    return a.astype(np.float64) * b + c


def interleaved(low, high):
    return np.stack([low, high], axis=1).astype(np.float16).ravel()


# The result starts as the third source. %0 is the result, and %1 to %3 are the sources.
OF_WORDS = {
    "mi210": {
        "v_sub_u32 %0, %1, %2 clamp": lambda a, b, c: np.maximum(a - b, 0),
        "v_add_i32 %0, %1, %2 clamp": lambda a, b, c: np.clip(signed(a) + signed(b), -(2**31), 2**31 - 1),
        "v_mul_hi_i32_i24 %0, %1, %2": lambda a, b, c: signed(a, 24) * signed(b, 24) >> 32,
        "v_mad_i32_i24 %0, %1, %2, %3": lambda a, b, c: signed(a, 24) * signed(b, 24) + c,
        "v_mad_i32_i16 %0, %1, %2, %3 op_sel:[1,0,0,0]": lambda a, b, c: (
            (signed(a) >> 16) * signed(b, 16) + c
        ),
        "v_med3_i32 %0, %1, %2, %3": lambda *each: np.median(signed(np.array(each)), axis=0).astype(int),
        "v_bfe_i32 %0, %1, 5, 9": lambda a, b, c: signed(a >> 5, 9),
        "v_bfe_u32 %0, %1, %2, %3": lambda a, b, c: a >> (b & 31) & (1 << (c & 31)) - 1,
        "v_bfm_b32 %0, %1, %2": lambda a, b, c: (1 << (a & 31)) - 1 << (b & 31),
        "v_ffbh_i32 %0, %1": lambda a, b, c: np.where(
            (rest := a ^ (a >> 31) * 0xFFFFFFFF), 32 - bit_length(rest), -1
        ),
        "v_ffbl_b32 %0, %1": lambda a, b, c: bit_length(a & -a) - 1,
        "v_alignbyte_b32 %0, %1, %2, %3": lambda a, b, c: (a << 32 | b) >> 8 * (c & 3),
        "v_and_b32 %0, 0x0f0f0f0f, %3\n v_perm_b32 %0, %1, %2, %0": permuted_bytes,
        "v_lerp_u8 %0, %1, %2, %3": lambda *each: packed(
            [a + b + c % 2 >> 1 for a, b, c in zip(*(parts(x, 8) for x in each), strict=True)], 8
        ),
        "v_msad_u8 %0, %1, %2, %3": lambda a, b, c: (
            c + (abs(np.array(parts(a, 8)) - parts(b, 8)) * (np.array(parts(b, 8)) > 0)).sum(0)
        ),
        "v_dot4_i32_i8 %0, %1, %2, %3": lambda a, b, c: (
            c + (signed(np.array(parts(a, 8)), 8) * signed(np.array(parts(b, 8)), 8)).sum(0)
        ),
        "v_cmp_lt_u32 vcc, %1, %3\n v_subb_co_u32 %0, vcc, %1, %2, vcc\n v_addc_co_u32 %0, vcc, %0, %0, vcc": lambda a, b, c: (
            2 * (a - b - (a < c)) + (a < b + (a < c))
        ),
        "v_add_u32_sdwa %0, sext(%1), %2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_0": lambda a, b, c: (
            packed([c, signed(a >> 16, 8) + b], 16)
        ),
        "v_mov_b32_sdwa %0, %1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3": lambda a, b, c: (
            signed(a) >> 24 << 8
        ),
        "v_pk_sub_i16 %0, %1, %2 clamp": lambda a, b, c: pairwise(
            lambda x, y: np.clip(signed(x, 16) - signed(y, 16), -32768, 32767), a, b
        ),
        "v_pk_mad_u16 %0, %1, %2, 3 op_sel:[1,0,0] op_sel_hi:[0,1,0]": lambda a, b, c: packed(
            [(a >> 16) * b + 3, a * (b >> 16) + 3], 16
        ),
        "v_pk_ashrrev_i16 %0, %1, %2": lambda a, b, c: pairwise(lambda n, x: signed(x, 16) >> (n & 15), a, b),
        "v_mbcnt_lo_u32_b32 %0, -1, 0\n v_mbcnt_hi_u32_b32 %0, -1, %0": lambda a, b, c: LANE,
        "v_mov_b32_dpp %0, %1 quad_perm:[1,0,3,3] row_mask:0xf bank_mask:0xf": lambda a, b, c: a.reshape(
            -1, 4
        )[:, [1, 0, 3, 3]].ravel(),
        "v_add_u32_dpp %0, %1, %2 row_shr:3 row_mask:0xf bank_mask:0xf": lambda a, b, c: np.where(
            LANE % 16 >= 3, np.roll(a, 3) + b, c
        ),
        "v_add_u32_dpp %0, %1, %2 row_shl:1 row_mask:0xf bank_mask:0xe bound_ctrl:1": lambda a, b, c: (
            np.where(LANE % 16 < 4, c, np.roll(a, -1) * (LANE % 16 < 15) + b)
        ),
        "v_mov_b32_dpp %0, %1 row_bcast:15 row_mask:0xa bank_mask:0xf": lambda a, b, c: np.where(
            LANE & 16, a[(LANE & 32) + 15], c
        ),
        "v_mov_b32_dpp %0, %1 wave_ror:1 row_mask:0xf bank_mask:0xf": lambda a, b, c: np.roll(a, 1),
        "ds_bpermute_b32 %0, %1, %2 offset:4": lambda a, b, c: b[a + 4 >> 2 & 63],
        "ds_permute_b32 %0, %1, %2": lambda a, b, c: pushed(a, b),
        "ds_swizzle_b32 %0, %1 offset:swizzle(SWAP,4)": lambda a, b, c: a[LANE ^ 4],
        'ds_swizzle_b32 %0, %1 offset:swizzle(BITMASK_PERM,\\"01pip\\")': lambda a, b, c: a[
            LANE & 0b100111 ^ 0b1010
        ],
        "v_readlane_b32 vcc_lo, %1, 40\n s_bfe_i32 vcc_lo, vcc_lo, 0x80004\n v_writelane_b32 %0, vcc_lo, 9": lambda a, b, c: (
            np.where(LANE == 9, signed(a[40] >> 4, 8), c)
        ),
    },
    "rx7900xtx": {
        "v_add_nc_u16 %0.h, %1.l, %2.h": lambda a, b, c: packed([c, a + (b >> 16)], 16),
        "v_swap_b16 %0.l, %0.h": lambda a, b, c: packed([c >> 16, c], 16),
        "v_maxmin_u32 %0, %1, %2, %3": lambda a, b, c: np.minimum(np.maximum(a, b), c),
        "v_dot4_i32_iu8 %0, %1, %2, %3 neg_lo:[0,1,0]": lambda a, b, c: (
            c + (parts(a, 8) * signed(np.array(parts(b, 8)), 8)).sum(0)
        ),
        "v_mov_b32_dpp %0, %1 dpp8:[7,6,5,4,3,2,1,0]": lambda a, b, c: a[LANE ^ 7],
        "v_mov_b32_dpp %0, %1 row_xmask:5 row_mask:0xf bank_mask:0xf": lambda a, b, c: a[LANE ^ 5],
        "v_permlanex16_b32 %0, %1, 0x76543210, 0": lambda a, b, c: a[
            (LANE ^ 16) & 48 | LANE % 16 * (LANE % 16 < 8)
        ],
    },
}
OF_FLOATS = {
    "mi210": {
        "v_fma_f32 %0, -|%1|, %2, 0.5 mul:2": lambda a, b, c: 2 * fma(-abs(a), b, 0.5),
        "v_mul_f32 %0, 0.15915494, %1 clamp": lambda a, b, c: np.clip(a * np.float32(1 / (2 * np.pi)), 0, 1),
        "v_mad_f32 %0, %1, %2, %3": lambda a, b, c: a * b + c,
        "v_med3_f32 %0, %1, %2, %3": lambda *each: np.median(each, axis=0),
        "v_fract_f32 %0, %1": lambda a, b, c: a - np.floor(a),
        "v_ldexp_f32 %0, %1, 0xffffff74": lambda a, b, c: np.ldexp(a, -140),
        "v_ldexp_f32 %0, %1, 0xffffff74\n v_frexp_mant_f32 %0, %0": lambda a, b, c: np.frexp(
            np.ldexp(a, -140)
        )[0],
        "v_cvt_flr_i32_f32 %0, %1\n v_cvt_f32_i32 %0, %0": lambda a, b, c: np.floor(a),
    },
    "hd7970": {
        "v_ldexp_f32 %0, |%1|, 0xffffff80": lambda a, b, c: np.where(abs(a) >= 4, np.ldexp(abs(a), -128), 0),
    },
    "mi300x": {  # Three bits of fraction, and steps of 2^-10 at the bottom.
        "v_cvt_pk_fp8_f32 %0, %1, %2 op_sel:[0,0,1]\n v_cvt_f32_fp8_sdwa %0, %0 src0_sel:BYTE_3": lambda a, b, c: (
            np.rint(b / (step := np.maximum(2.0 ** (np.frexp(b)[1] - 4), 2**-10))) * step
        ),
    },
}
OF_HALVES = {
    "mi210": {
        "v_pk_fma_f16 %0, %1, %2, %3 neg_lo:[1,0,0] neg_hi:[1,0,0]": lambda a, b, c: fma(-a, b, c),
        "v_pk_add_f16 %0, %1, 1.0 op_sel_hi:[1,0]": lambda a, b, c: a + 1,
        "v_fma_f16 %0, %1, %2, %3 op_sel:[1,0,0,1]": lambda a, b, c: interleaved(
            c[::2], fma(a[1::2], b[::2], c[::2])
        ),
        "v_fma_mixhi_f16 %0, %1, %2, 2.0 op_sel:[0,1,0] op_sel_hi:[1,1,0]": lambda a, b, c: interleaved(
            c[::2], fma(a[::2], b[1::2], 2)
        ),
        "v_max_f16 %0, %1, %2": lambda a, b, c: interleaved(np.maximum(a, b)[::2], np.zeros(LANES)),
    },
}
CASES = [
    (board, text, sources, reference)
    for table, sources in ((OF_WORDS, WORDS), (OF_FLOATS, FLOATS), (OF_HALVES, HALVES))
    for board, cases in table.items()
    for text, reference in cases.items()
]
KERNEL = """__kernel void k{number}(__global uint *v) {{
    int i = get_local_id(0);
    uint result = v[128 + i];
    __asm__ volatile("{text}" : "+&v"(result) : "v"(v[i]), "v"(v[64 + i]), "v"(v[128 + i]) : "vcc", "scc");
    v[i] = result;
}}
"""


@pytest.fixture(scope="module")
def modules(gpu_named):
    sources = {}
    for number, (board, text, _, _) in enumerate(CASES):
        sources.setdefault(board, []).append(KERNEL.format(number=number, text=text.replace("\n", "\\n")))
    return {
        board: gpu_named(board).compile("".join(each), language="opencl") for board, each in sources.items()
    }


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[1].split()[0] for case in CASES])
def test_an_instruction_does_what_the_manual_says(modules, number):
    board, _, sources, reference = CASES[number]
    type = np.uint32 if sources is WORDS else sources.dtype
    data = sources.astype(type)
    modules[board].kernel(f"k{number}").run(1, LANES, (data.view(np.uint32),))
    np.testing.assert_array_equal(data[0], np.asarray(reference(*sources)).astype(type))
