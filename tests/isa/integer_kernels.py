"""Turns cases into kernels, feeds them edge and random values, and compares with the references."""

import random
from functools import cache
from itertools import product

import numpy as np
from isa.integer_notation import Case

_PRELUDE = """
typedef unsigned u32; typedef int s32; typedef unsigned long long u64; typedef long long s64;
typedef unsigned __int128 u128;
__constant__ u64 table[%d][3];
"""
_EDGES = (
    *(0, 1, 2, 7, 31, 32, 33, 63, 64, 65, 0x7F, 0x80, 0x100, 0x7FFF, 0x8000, 0x80007FFF, 0x7F80FF01),
    *(2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1, 2**32, 2**63 - 1, 2**63, -(2**32), -(2**31), -129, -1),
)
ROWS = 1280
_LAUNCHES = 10  # Each has its own parameters.

# Where a, b and c come from, which decides the operand forms and the datapath that the compiler uses.
LANE, BLOCK, PARAMETER = "lane", "block", "parameter"


@cache
def rows():
    """Every pair of edge values, then random values of all lengths; shuffled to give each launch a mix."""
    rng = random.Random(1)

    def number():
        length = rng.choice((3, 6, 6, 16, 32, 64, 64, 64))
        return rng.getrandbits(length) ^ -(rng.random() < 0.2)

    found = [(a, b, rng.choice((*_EDGES, a, b))) for a, b in product(_EDGES, repeat=2)]
    found += [(number(), number(), number()) for _ in range(ROWS - len(found))]
    rng.shuffle(found)
    return np.array([[x % 2**64 for x in row] for row in found], np.uint64)


def _argument(origin, index):
    text = {LANE: f"in[3 * row + {index}]", BLOCK: f"table[blockIdx.x][{index}]", PARAMETER: f"p{index}"}
    return text.get(origin, f"{origin}ull")


def source(families, styles):
    """A kernel for each family and style. blockIdx.y picks the case, so that cases share no code."""
    lines = [_PRELUDE % ROWS]
    for family, cases in families.items():
        bits = cases[0].bits
        lines.append(f"namespace {family} {{ typedef u{bits} U; typedef s{bits} S;")
        lines += [
            f"__device__ __forceinline__ U f{index}(U a, U b, U c) {{ {case.body} }}"
            for index, case in enumerate(cases)
        ]
        for style, origins in styles.items():
            a, b, c = (_argument(origin, index) for index, origin in enumerate(origins))
            lines += [
                f"__global__ void {style}(u64 *out, const u64 *in, u64 p0, u64 p1, u64 p2) {{",
                f"u32 row = blockIdx.x * blockDim.x + threadIdx.x; U a = {a}, b = {b}, c = {c}, d = 0;",
                "switch (blockIdx.y) {",
                *(f"case {index}: d = f{index}(a, b, c); break;" for index in range(len(cases))),
                f"}} out[row * {len(cases)} + blockIdx.y] = d; }}",
            ]
        lines.append("}")
    return "\n".join(lines)


@cache
def _launches(origins):
    """Threads to a block, and for each launch the arguments that each of its threads sees."""
    threads = 32 if LANE in origins else 1
    launches = []
    for chunk in np.split(rows(), _LAUNCHES if PARAMETER in origins else 1):
        seen = chunk.copy()
        for index, origin in enumerate(origins):
            if origin == BLOCK:
                seen[:, index] = np.repeat(chunk[::threads, index], threads)
            elif origin != LANE:
                seen[:, index] = chunk[0, index] if origin == PARAMETER else origin
        launches.append(seen)
    return threads, launches


@cache
def _expected(case, origins):
    mask = 2**case.bits - 1
    arguments = (np.concatenate(_launches(origins)[1]) & np.uint64(mask)).tolist()
    return np.array([int(case.reference(*row)) & mask for row in arguments], np.uint64)


def mismatches(module, family, cases, style, origins):
    """The first wrong result of each case that has one."""
    kernel = module.kernel(f"{family}::{style}")
    threads, launches = _launches(origins)
    results = []
    for seen in launches:
        module.symbol("table").view(np.uint64).reshape(-1, 3)[: len(seen) // threads] = seen[::threads]
        results.append(np.zeros((len(seen), len(cases)), np.uint64))
        kernel.run((len(seen) // threads, len(cases)), threads, (results[-1], seen, *seen[0]))
    arguments = np.concatenate(launches)
    found = []
    for case, actual in zip(cases, np.concatenate(results).T, strict=True):
        expected = _expected(case, origins)
        for row in np.flatnonzero(actual != expected)[:1]:
            inputs = ", ".join(f"{x:#x}" for x in arguments[row])
            found.append(f"{case.name} of {inputs}: {actual[row]:#x}, not {expected[row]:#x}")
    return found


def compositions(cases, count, seed):
    """Random trees of cases and constants, which ptxas fuses into forms that no single case gives."""
    rng = random.Random(seed)
    bits = cases[0].bits
    mask = 2**bits - 1

    def tree(depth):
        if depth == 0 or (depth == 1 and rng.random() < 0.5):
            if rng.random() < 0.2:
                number = rng.choice(_EDGES) & mask
                return hex(number), f"U({number}ull)", lambda *row: number
            index = rng.randrange(3)
            return "abc"[index], "abc"[index], lambda *row: row[index]
        case = rng.choice(cases)
        names, texts, functions = zip(*(tree(depth - 1) for _ in range(3)), strict=True)
        return (
            f"[{case.name}]({', '.join(names)})",
            f"[](U a, U b, U c) -> U {{ {case.body} }}({', '.join(texts)})",
            lambda *row: int(case.reference(*(function(*row) for function in functions))) & mask,
        )

    trees = (tree(2) for _ in range(count))
    return [Case(bits, name, f"return {text};", reference) for name, text, reference in trees]
