"""OpenCL kernels for every vendor's boards. Each has a size for tests and one for benchmarks."""

import math
import zlib
from collections.abc import Iterator

import numpy as np
from numpy import float32, int32, uint8, uint32
from numpy.random import Generator

from warpglass.api.arguments import Local
from warpglass.workloads.arrays import Array
from warpglass.workloads.workload import Case, Family, Kind, Output

family = Family("opencl", suffix=".cl")
_LINE = (768, 1 << 20)  # Multiples of every work-group size below.
_SQUARE = (32, 512)
_MARKET = np.dtype([("rate", "f4"), ("sign", "i1"), ("volatility", "f4")], align=True)


def _floats(rng: Generator, *shape: int, low: float = -1, high: float = 1) -> Array:
    return rng.uniform(low, high, shape).astype(float32)


def _integers(rng: Generator, *shape: int) -> Array:
    return rng.integers(-(10**6), 10**6, shape, int32)


def _vector(values: Array) -> np.generic:
    """The elements as one argument."""
    scalar: np.generic = values.view([(f"f{index}", values.dtype) for index in range(len(values))])[0]
    return scalar


@family.workload(Kind.MEMORY, (2000, 1 << 22))
def cl_saxpy(n: int, rng: Generator) -> Case:
    x, y = _floats(rng, n), _floats(rng, n)
    before = y.copy()
    return Case(
        -(-n // 256), 256, (y, x, float32(1.5), int32(n)), lambda: [Output(y, 1.5 * x + before, 0, 1e-6)]
    )


@family.workload(Kind.MEMORY, _LINE)
def cl_vector_blend(n: int, rng: Generator) -> Case:
    a, b, out, weights = _floats(rng, n, 4), _floats(rng, n, 4), np.zeros((n, 4), float32), _floats(rng, 4)
    expected = (a + (b[:, ::-1] - a) * weights) * np.where(a < b, -1, 1)
    return Case(n // 64, 64, (out, a, b, _vector(weights)), lambda: [Output(out, expected, 0, 1e-6)])


@family.workload(Kind.SHARED, _SQUARE)
def cl_transpose(n: int, rng: Generator) -> Case:
    given, out = _floats(rng, n, n), np.zeros((n, n), float32)
    return Case((n // 16, n // 16), (16, 16), (out, given, int32(n)), lambda: [Output(out, given.T)])


@family.workload(Kind.SHARED, (48, 256))
def cl_sgemm(n: int, rng: Generator) -> Case:
    a, b, c = _floats(rng, n, n), _floats(rng, n, n), np.zeros((n, n), float32)
    return Case((n // 16, n // 16), (16, 16), (c, a, b, int32(n)), lambda: [Output(c, a @ b, 0, 1e-6 * n)])


@family.workload(Kind.SHARED, (3001, 1 << 22))
def cl_reduce(n: int, rng: Generator) -> Case:
    given, totals = _integers(rng, n), np.zeros(8, int32)
    expected = np.pad(given, (0, -n % 1024)).reshape(-1, 8, 128).sum((0, 2), int32)
    return Case(8, 128, (totals, given, Local(512), int32(n)), lambda: [Output(totals, expected)])


@family.workload(Kind.SHARED, _LINE)
def cl_scan(n: int, rng: Generator) -> Case:
    data = rng.integers(0, 1 << 32, (n // 256, 256), uint32)
    expected = data.cumsum(1, uint32)
    return Case(n // 256, 256, (data, Local(1024), Local(1024)), lambda: [Output(data, expected)])


@family.workload(Kind.DIVERGENT, (384, 1 << 17))
def cl_bitonic_sort(n: int, rng: Generator) -> Case:
    data = _integers(rng, n // 128, 128)
    expected = np.sort(data)
    return Case(n // 128, 128, (data,), lambda: [Output(data, expected)])


@family.workload(Kind.ATOMIC, (5000, 1 << 22))
def cl_histogram(n: int, rng: Generator) -> Case:
    given, counts = rng.integers(0, 256, n, uint8), np.zeros(256, uint32)
    return Case(4, 256, (counts, given, int32(n)), lambda: [Output(counts, np.bincount(given, None, 256))])


@family.workload(Kind.ATOMIC, _LINE, order_dependent=True)
def cl_compact(n: int, rng: Generator) -> Case:
    given, out, summary = _integers(rng, n), np.zeros(n, int32), np.zeros(4, int32)
    kept = np.sort(given[given % 3 == 0])

    def outputs() -> Iterator[Output]:
        yield Output(np.sort(out[: len(kept)]), kept)
        yield Output(summary, np.array([len(kept), given.max(), given.min(), np.bitwise_xor.reduce(given)]))

    return Case(n // 128, 128, (out, summary, given), outputs)


@family.workload(Kind.ATOMIC, (768, 1 << 17), spins=True)
def cl_float_bins(n: int, rng: Generator) -> Case:
    # Whole numbers add exactly, in any order.
    given, sums = rng.integers(-50, 50, n).astype(float32), np.zeros(16, int32)
    expected = given.reshape(-1, 16).sum(0)
    return Case(n // 64, 64, (sums, given, int32(16)), lambda: [Output(sums.view(float32), expected)])


@family.workload(Kind.MEMORY, _SQUARE)
def cl_convolve(n: int, rng: Generator) -> Case:
    given, weights, out = _floats(rng, n, n), _floats(rng, 5, 5), np.zeros((n, n), float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(given, 2, "edge"), (5, 5))
    return Case(
        (n // 32, n // 4),
        (32, 4),
        (out, given, weights, int32(n)),
        lambda: [Output(out, np.einsum("yxij,ij->yx", windows, weights), 0, 1e-5)],
    )


@family.workload(Kind.MEMORY, (16, 96))
def cl_heat_3d(n: int, rng: Generator) -> Case:
    given, out = _floats(rng, n, n, n), np.zeros((n, n, n), float32)
    expected, inside = given.copy(), (slice(1, -1),) * 3
    expected[inside] = np.mean([np.roll(given, by, axis)[inside] for by in (1, -1) for axis in range(3)], 0)
    return Case((n // 8, n // 4, n // 2), (8, 4, 2), (out, given), lambda: [Output(out, expected, 0, 1e-6)])


@family.workload(Kind.LATENCY, (768, 1 << 16))
def cl_spmv(n: int, rng: Generator) -> Case:
    lengths = rng.integers(0, 20, n)
    starts, count = np.r_[0, lengths.cumsum()].astype(int32), int(lengths.sum())
    columns, values = rng.integers(0, n, count, np.uint16), _floats(rng, count)
    x, y = _floats(rng, n), np.zeros(n, float32)
    expected = np.bincount(np.repeat(np.arange(n), lengths), values * x[columns], n)
    return Case(n // 64, 64, (y, starts, columns, values, x), lambda: [Output(y, expected, 0, 1e-5)])


@family.workload(Kind.LATENCY, (768, 1 << 18))
def cl_binary_search(n: int, rng: Generator) -> Case:
    table, keys, found = np.sort(_integers(rng, n)), _integers(rng, n), np.zeros(n, int32)
    return Case(
        n // 256, 256, (found, table, keys, int32(n)), lambda: [Output(found, table.searchsorted(keys))]
    )


@family.workload(Kind.DIVERGENT, (768, 1 << 16))
def cl_collatz(n: int, _: Generator) -> Case:
    steps = np.zeros(n, np.int16)

    def outputs() -> Iterator[Output]:
        values, counts = np.arange(1, n + 1), np.zeros(n, int)
        while (going := values != 1).any():
            values = np.where(going, np.where(values % 2, 3 * values + 1, values // 2), 1)
            counts += going
        yield Output(steps, counts)

    return Case(n // 64, 64, (steps,), outputs)


@family.workload(Kind.DIVERGENT, _SQUARE)
def cl_mandelbrot(n: int, _: Generator) -> Case:
    image = np.zeros((n, n), uint8)

    def outputs() -> Iterator[Output]:
        cx, cy = np.meshgrid(np.arange(n) * 12288 // n - 8192, np.arange(n) * 12288 // n - 6144)
        x, y, counts = np.zeros((3, n, n), int)
        for _ in range(100):
            xx, yy = x * x >> 12, y * y >> 12
            going = xx + yy <= 16384
            x, y = np.where(going, xx - yy + cx, x), np.where(going, (x * y >> 11) + cy, y)
            counts += going
        yield Output(image, counts)

    return Case((n // 16, n // 8), (16, 8), (image, int32(100)), outputs)


@family.workload(Kind.ARITHMETIC, (192, 2048))
def cl_nbody(n: int, rng: Generator) -> Case:
    bodies, out = _floats(rng, n, 4, low=0), np.zeros((n, 4), float32)

    def outputs() -> Iterator[Output]:
        gaps = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
        pulls = np.einsum("ijk,ij->ik", gaps, bodies[:, 3] * ((gaps**2).sum(2) + 0.01) ** -1.5)
        yield Output(out, np.c_[pulls, np.linalg.norm(pulls, axis=1)], 0, 2e-5 * n)

    return Case(n // 64, 64, (out, bodies, Local(1024)), outputs)


@family.workload(Kind.ARITHMETIC, (768, 1 << 18))
def cl_black_scholes(n: int, rng: Generator) -> Case:
    options, puts = _floats(rng, n, 3, low=0.5, high=4), np.zeros(n, float32)

    def outputs() -> Iterator[Output]:
        spot, strike, years = options.T.astype(float)
        above, spread = np.vectorize(lambda x: math.erfc(x / math.sqrt(2)) / 2), 0.25 * np.sqrt(years)
        d = (np.log(spot / strike) + years / 32) / spread + spread / 2
        yield Output(puts, strike * np.exp(-years / 32) * above(d - spread) - spot * above(d), 0, 5e-6)

    return Case(n // 128, 128, (puts, options, np.array((1 / 32, -1, 0.25), _MARKET)[()]), outputs)


@family.workload(Kind.ARITHMETIC, (768, 1 << 18))
def cl_polar(n: int, rng: Generator) -> Case:
    given, out = _floats(rng, n, 2, low=-3, high=3), np.zeros((n, 2), float32)
    expected = given.view(np.complex64).astype(complex) ** 2.5
    return Case(
        n // 64, 64, (out, given, float32(2.5)), lambda: [Output(out.view(np.complex64), expected, 5e-6)]
    )


@family.workload(Kind.MEMORY, _LINE)
def cl_brighten(n: int, rng: Generator) -> Case:
    pixels, lift = rng.integers(0, 256, (n, 4), uint8), np.array([0, 10, 100, 200], uint8)
    expected = np.minimum(np.rint(pixels * 1.25) + lift, 255)[:, [2, 1, 0, 3]]
    return Case(n // 256, 256, (pixels, float32(1.25), _vector(lift)), lambda: [Output(pixels, expected)])


@family.workload(Kind.MEMORY, _LINE)
def cl_halves(n: int, rng: Generator) -> Case:
    given, out = _floats(rng, 4 * n, low=-99, high=99).astype(np.float16), np.zeros(4 * n, np.float16)
    expected = (given.astype(float32) * float32(0.375)).astype(np.float16)
    return Case(n // 64, 64, (out, given, float32(0.375)), lambda: [Output(out, expected)])


@family.workload(Kind.ARITHMETIC, (768, 1 << 17))
def cl_mix_bits(n: int, rng: Generator) -> Case:
    values, modulus = rng.integers(0, 1 << 64, n, np.uint64), 0x1234_5678_9ABC_DEF1
    before = values.tolist()

    def mixed(x: int) -> int:
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = ((x << 27 | x >> 37) + (x * modulus >> 64)) % 2**64
        return x % modulus + x.bit_count() + 64 - x.bit_length()

    return Case(
        n // 64,
        64,
        (values, np.uint64(modulus)),
        lambda: [Output(values, np.array([*map(mixed, before)], "u8"))],
    )


@family.workload(Kind.LATENCY, (256, 1 << 16))
def cl_crc32(n: int, rng: Generator) -> Case:
    rows, sums = rng.integers(0, 256, (n, 23), uint8), np.zeros(n, uint32)
    return Case(
        n // 64, 64, (sums, rows, int32(23)), lambda: [Output(sums, np.array([*map(zlib.crc32, rows)]))]
    )


@family.workload(Kind.DIVERGENT, (256, 1 << 16))
def cl_ranked(n: int, rng: Generator) -> Case:
    given, out = _integers(rng, n, 9), np.zeros(n, int32)
    expected = np.sort(given)[np.arange(n), np.arange(n) % 9]
    return Case(n // 64, 64, (out, given, int32(9)), lambda: [Output(out, expected)])


@family.workload(Kind.DIVERGENT, (256, 1 << 16))
def cl_calculator(n: int, rng: Generator) -> Case:
    results, program = _integers(rng, n), rng.integers(0, 5, 29, np.int8)
    before = results.astype(int)

    def outputs() -> Iterator[Output]:
        values, going = before, np.ones(n, bool)
        for step in range(len(program)):
            code = program[(np.arange(n) + step) % len(program)]
            quotient, rest = (values - np.fmod(values, 7)) // 7, np.fmod(values, step + 1)
            chosen = np.choose(code, [values + 1000, quotient, -values, rest ^ step, values ^ step])
            values = np.where(going, chosen, values)
            going &= (values != 5) | (code == 2)
        yield Output(results, values)

    return Case(n // 64, 64, (results, program, int32(len(program))), outputs)
