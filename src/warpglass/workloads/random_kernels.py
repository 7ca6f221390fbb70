"""Seeded random kernels in PTX, whose results PTX defines fully, so that both routes must agree on every bit.

They mix arithmetic with guards, divergent branches and loops, early exits, calls, every address space,
barriers and warp collectives.
"""

import random
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from warpglass.workloads.arrays import Array

if TYPE_CHECKING:
    from warpglass.api.module import Module

THREADS = 64
_WORDS = 8  # For each thread, in and out.
# The type and the number of the variables that each letter stands for.
_VARIABLES = {"r": ("b32", 4), "w": ("b64", 2), "f": ("f32", 2), "d": ("f64", 2), "p": ("pred", 2)}
_LITERALS = {
    "r": ("0", "1", "-1", "4", "7", "0x80000000", "0x12345"),
    "w": ("0", "-8", "16", "0x123456789"),
    "f": ("0f3F800000", "0fC0490FDB", "0f00000001"),
    "d": ("0d4000000000000000", "0dBFB999999999999A"),
}
# R is any variable r0, r1, ... and #r any of those or a literal. (a|b) is a choice. t, u, x, y and h are new.
_STATEMENTS = """
    (add|sub|mul.lo|mul.hi|min|max).(s|u)32 R, R, #r
    (and|or|xor).b32 R, R, #r
    mad.(lo|hi).(s|u)32 R, R, #r, #r
    (neg.s|abs.s|not.b|popc.b|clz.b|brev.b|bfind.s|mov.b)32 R, R
    (shl.b|shr.u|shr.s)32 R, R, (R|1|4|31)
    shl.b32 t, R, (1|4); add.s32 R, t, R
    mul.lo.s32 t, R, R; add.s32 R, #r, t
    or.b32 t, R, 1; (div|rem).u32 R, R, t
    shf.(l|r).(wrap|clamp).b32 R, R, R, R
    bfe.(s|u)32 R, R, (4|24), (8|12)
    prmt.b32 R, R, R, (0x5410|0x8123)
    add.cc.u32 R, R, R; addc.u32 R, R, #r
    cvt.u16.u32 h, R; (add.s16 h, h, 99|shr.s16 h, h, 3|mul.lo.s16 h, h, h); cvt.(s32.s|u32.u)16 R, h
    (add.s|sub.s|mul.lo.s|mul.hi.u|min.s|and.b|xor.b)64 W, W, #w
    (shl.b|shr.u|shr.s)64 W, W, (R|3|40)
    mul.wide.(s|u)32 x, R, (R|4); add.s64 W, W, x
    cvt.(s64.s|u64.u)32 x, R; shl.b64 y, x, 3; add.s64 W, y, W
    add.s64 x, W, #w; cvt.u32.u64 R, x
    mov.b64 W, {R, R}
    mov.b64 {t, u}, W; xor.b32 R, t, u
    (add|sub|mul).(rn|rz).f32 F, F, #f
    (neg|abs).f32 t, F; fma.rn.f32 F, t, #f, F
    (min|max|div.rn).f32 F, F, F
    cvt.rn.f32.(s|u)32 F, R
    cvt.(rzi|rni).(s|u)32.f32 R, F
    (add|sub|mul).rn.f64 D, D, #d
    fma.rn.f64 D, D, #d, D
    cvt.f64.f32 D, F
    cvt.rn.f32.f64 F, D
    setp.(lt|ge|eq|ne).(s|u)32 P, R, #r
    setp.(lt|gt).(s|u)64 P, W, W
    setp.(lt|geu|neu).f32 P, F, F
    setp.lt.u32 q, R, R; (and|or|xor).pred P, P, q
    not.pred P, P
    selp.b32 R, #r, R, P
    selp.b64 W, W, #w, P
    and.b32 t, R, 255; mul.wide.u32 x, t, 4; add.s64 y, source, x; ld.global.(u32|s8|u16) R, [y + (0|8)]
    and.b32 t, R, 12; mov.u32 u, table; add.s32 u, u, t; ld.const.u32 R, [u]
    and.b32 t, R, 12; mov.u32 u, own; add.s32 u, u, t; (ld.local.u32 R, [u]|st.local.(u32|u8) [u], R)
    cvta.local.u64 x, own; selp.b64 y, x, inputs, P; ld.u32 R, [y + 4]
    red.global.(add.u32 [sums]|xor.b32 [sums + 4]|max.s32 [sums + 8]), R
    call (R), mix, (R, R)
""".strip().splitlines()
# For where all threads of the block are together.
_COLLECTIVES = """
    shfl.sync.(bfly|down|idx).b32 R, R, (1|R), 31, -1
    vote.sync.(ballot.b32 R|any.pred P|all.pred P), P, -1
    st.shared.u32 [cell], R; bar.sync 0; xor.b32 t, cell, 164; ld.shared.u32 R, [t]; bar.sync 0
    st.shared.u32 [cell], R; bar.sync 0; and.b32 t, cell, -8; \
        ld.shared.u32 R, [t]; ld.shared.u32 R, [t + 4]; bar.sync 0
    bar.red.popc.u32 R, 0, P
""".strip().splitlines()
_HEADER = """.version 8.0
.target sm_75
.address_size 64
.const .align 4 .b32 table[4] = {3, -77, 0x40490FDB, 1000};
.shared .align 256 .b8 cells[256];
.func (.reg .b32 result) mix(.reg .b32 a, .reg .b32 b) {
    .reg .pred less;
    setp.lt.s32 less, a, b; mov.b32 result, a; @less ret;
    mad.lo.s32 result, a, 5, b; ret;
}
"""
_PROLOGUE = """
    .reg .b64 source, sums, inputs, outputs, offset; .reg .b32 id, cell; .local .align 16 .b8 own[16];
    ld.param.u64 source, [given]; ld.param.u64 sums, [results];
    mov.u32 id, %tid.x; mul.wide.u32 offset, id, 32;
    add.s64 inputs, source, offset; add.s64 outputs, sums, offset;
    ld.global.v4.b32 {r0, r1, r2, r3}, [inputs]; ld.global.v2.b64 {w0, w1}, [inputs + 16];
    mov.b32 f0, r2; cvt.rn.f32.s32 f1, r1; mov.b64 d0, w1; cvt.f64.f32 d1, f1;
    setp.lt.s32 p0, r0, 0; setp.lt.u32 p1, r1, r3;
"""
# Which NaN an operation passes on depends on the order in which the assembler puts its operands.
_EPILOGUE = """
    add.rn.f32 f0, f0, f1; add.rn.f64 d0, d0, d1; max.f64 d0, d0, 0dFFF0000000000000;
    @p0 not.b32 r0, r0; @p1 not.b32 r1, r1; mov.b32 id, f0; xor.b32 r2, r2, id; xor.b64 w0, w0, w1;
    st.global.v4.b32 [outputs + 32], {r0, r1, r2, r3}; st.global.v2.b64 [outputs + 48], {w0, d0};
    ret;
"""


class _Writer:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._labels = 0
        self._has_collectives = self._random.random() < 0.5  # Otherwise threads may leave early.

    def statements(self, count: int, depth: int = 0, exits: Sequence[str] = ()) -> Iterator[str]:
        for _ in range(count):
            draw = self._random.random()
            if draw < 0.2 and depth < 3:
                yield from (self._choice if draw < 0.12 else self._loop)(depth + 1, exits)
            elif draw < 0.35 and exits:
                yield self._filled(f"@(|!)P bra {self._random.choice(exits)}")
            elif draw < 0.3 and not depth and self._has_collectives:
                yield self._filled(self._random.choice(_COLLECTIVES))
            elif draw > 0.97 and not self._has_collectives:
                yield self._filled("@P st.global.u32 [outputs + 32], R; setp.gt.s32 q, R, 0x30000000; @q ret")
            else:
                template = self._random.choice(_STATEMENTS).strip()
                yield self._filled("@(|!)P " * (";" not in template and draw > 0.85) + template)

    def _label(self) -> str:
        self._labels += 1
        return f"L{self._labels}"

    def _body(self, depth: int, exits: Sequence[str]) -> Iterator[str]:
        return self.statements(self._random.choice((1, 1, 2, 4)), depth, exits)

    def _choice(self, depth: int, exits: Sequence[str]) -> Iterator[str]:
        other, end = self._label(), self._label()
        yield self._filled(f"@(|!)P bra {other}")
        yield from self._body(depth, exits)
        yield f"bra {end}; {other}:"
        yield from self._body(depth, exits) if self._random.random() < 0.6 else ()
        yield f"{end}:"

    def _loop(self, depth: int, exits: Sequence[str]) -> Iterator[str]:
        start, step, end, count = self._label(), self._label(), self._label(), f"n{depth}"
        yield self._filled(f"and.b32 {count}, (R|3), 3") + f' {start}: .pragma "nounroll";'
        yield from self._body(depth, (*exits, step, end))
        yield f"{step}: " + self._filled(
            f"sub.s32 {count}, {count}, 1; setp.ge.s32 q, {count}, 0; @q bra {start}"
        )
        yield f"{end}:"

    def _filled(self, template: str) -> str:
        def variable(match: re.Match[str]) -> str:
            letter = match[0][-1].lower()
            if match[0][0] == "#" and self._random.random() < 0.4:
                return self._random.choice(_LITERALS[letter])
            return f"{letter}{self._random.randrange(_VARIABLES[letter][1])}"

        text, found = template.strip(), 1
        while found:
            text, found = re.subn(
                r"\(([^()]*\|[^()]*)\)", lambda match: self._random.choice(match[1].split("|")), text
            )
        text = re.sub(r"#[rwfd]|\b[RWFDP]\b", variable, text)
        new = {"t": "b32", "u": "b32", "x": "b64", "y": "b64", "h": "b16", "q": "pred"}
        used = set(re.findall(r"\b[tuxyhq]\b", text))
        return (
            "{ "
            + "".join(f".reg .{type} {name}; " for name, type in new.items() if name in used)
            + text
            + "; }"
        )


def kernel_text(seed: int, length: int = 10) -> str:
    body = "\n    ".join(_Writer(seed).statements(length))
    setup = "".join(f".reg .{type} {letter}<{count}>; " for letter, (type, count) in _VARIABLES.items())
    setup += ".reg .b32 n<4>;" + _PROLOGUE
    setup += "    st.local.v4.b32 [own], {r0, r1, r2, r3};\n" * ("own" in body)
    setup += "    mov.u32 cell, cells; mad.lo.s32 cell, id, 4, cell;\n" * ("cell" in body)
    head = f".visible .entry random_{seed}(.param .u64 given, .param .u64 results)"
    return f"{head} {{\n    {setup}    {body}{_EPILOGUE}}}\n"


def module_text(seeds: Sequence[int], length: int = 10) -> str:
    return _HEADER + "".join(kernel_text(seed, length) for seed in seeds)


def results(module: "Module", seed: int, mode: str = "run") -> Array:
    """A row of sums, then one for each thread."""
    rng = np.random.default_rng(seed)
    given = rng.integers(0, 1 << 32, (THREADS, _WORDS), np.uint32)
    given >>= rng.choice(np.array([0, 0, 0, 1, 27], np.uint32), given.shape)
    out = np.zeros((1 + THREADS, _WORDS), np.uint32)
    getattr(module.kernel(f"random_{seed}"), mode)(1, THREADS, (given, out), timeout=60)
    return out
