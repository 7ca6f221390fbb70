"""CUDA's maths library, within the errors that the CUDA C++ Programming Guide lists for it."""

import math
import random

import numpy as np
import pytest
from isa.float_kernels import GPUS

_COUNT = 2048


def by_math(function):
    return lambda a: np.array([function(float(x)) for x in a])


# An expression, its reference, and the bounds in ulps for float and double.
FUNCTIONS = {
    "a / b": (np.divide, 0, 0),
    "sqrt(a)": (np.sqrt, 0, 0),
    "rsqrt(a)": (lambda a: 1 / np.sqrt(a), 2, 1),
    "cbrt(a)": (np.cbrt, 1, 1),
    "hypot(a, b)": (np.hypot, 3, 2),
    "exp(a)": (np.exp, 2, 1),
    "exp2(a)": (np.exp2, 2, 1),
    "exp10(a)": (lambda a: 10**a, 2, 1),
    "expm1(a)": (np.expm1, 1, 1),
    "log(a)": (np.log, 1, 1),
    "log2(a)": (np.log2, 1, 1),
    "log10(a)": (np.log10, 2, 1),
    "log1p(a)": (np.log1p, 1, 1),
    "pow(a, b)": (np.power, 4, 2),
    "sin(a)": (np.sin, 2, 2),
    "cos(a)": (np.cos, 2, 2),
    "tan(a)": (np.tan, 4, 2),
    "asin(a)": (np.arcsin, 2, 2),
    "acos(a)": (np.arccos, 2, 2),
    "atan(a)": (np.arctan, 2, 2),
    "atan2(a, b)": (np.arctan2, 3, 2),
    "sinh(a)": (np.sinh, 3, 2),
    "cosh(a)": (np.cosh, 2, 1),
    "tanh(a)": (np.tanh, 2, 1),
    "asinh(a)": (np.arcsinh, 3, 3),
    "acosh(a)": (np.arccosh, 4, 3),
    "atanh(a)": (np.arctanh, 3, 2),
    "erf(a)": (by_math(math.erf), 2, 2 + 1),  # These references are doubles, with errors of their own.
    "erfc(a)": (by_math(math.erfc), 4, 5 + 2),
    "fmod(a, b)": (np.fmod, 0, 0),
    "round(a)": (lambda a: np.trunc(a) + np.copysign(abs(np.modf(a)[0]) >= 0.5, a), 0, 0),
    "nextafter(a, b)": (np.nextafter, 0, 0),
    "ldexp(a, -140)": (lambda a: np.ldexp(a, -140), 0, 0),
}
# For --use_fast_math: the range of a, the reference, and the relative and the absolute bound.
FAST = {
    "a / b": (-1e6, 1e6, np.divide, 2**-22, 0),
    "sqrt(a)": (0, 1e6, np.sqrt, 2**-23, 0),
    "exp(a)": (-10, 10, np.exp, (2 + 11) * 2**-23, 0),
    "exp10(a)": (-4, 4, lambda a: 10**a, (2 + 11) * 2**-23, 0),
    "log(a)": (0.5, 2, np.log, 0, 2**-21.41),
    "log2(a)": (2, 1e6, np.log2, 2**-22, 0),
    "sin(a)": (-math.pi, math.pi, np.sin, 0, 2**-21.41),
    "cos(a)": (-math.pi, math.pi, np.cos, 0, 2**-21.19),
    "tanh(a)": (-10, 10, np.tanh, 2**-11, 0),
}


def source(expressions, *types):
    body = "".join(
        f"i += {_COUNT}; a = A[i], b = B[i]; out[i] = {expression};\n" for expression in expressions
    )
    return "".join(
        f"__global__ void of_{T}({T} *out, const {T} *A, const {T} *B) {{\n"
        f"int i = blockIdx.x * 128 + threadIdx.x - {_COUNT}; {T} a, b;\n{body}}}\n"
        for T in types
    )


def evaluate(module, a, b):
    out = np.zeros_like(a)
    module.kernel("of_float" if a.dtype == np.float32 else "of_double").run(_COUNT // 128, 128, (out, a, b))
    return out


def arguments(dtype, seed):
    """Special values, then numbers near one, moderate ones, and any bits at all."""
    rng, info, quarter = np.random.default_rng(seed), np.finfo(dtype), _COUNT // 4
    special = [0, np.inf, np.nan, 1, 2, 0.5, 3, info.max, info.tiny, info.smallest_subnormal]
    parts = (
        rng.choice(special, quarter) * rng.choice((1, -1), quarter),
        rng.uniform(-1.5, 1.5, quarter),
        rng.standard_normal(quarter) * 2.0 ** rng.integers(-8, 10, quarter),
        np.frombuffer(rng.bytes(quarter * info.bits // 8), dtype),
    )
    values = np.concatenate(parts, dtype=dtype)
    return np.where(np.isnan(values), np.nan, values)


def called(reference, expression, a, b):
    return reference(a, b) if "b" in expression.split("(")[-1] else reference(a)


def ulps_apart(actual, expected):
    signed = f"i{actual.itemsize}"
    x, y = (np.where(each < 0, -1, 1) * abs(each).view(signed).astype(object) for each in (actual, expected))
    return np.where(np.isnan(actual) & np.isnan(expected), 0, abs(x - y))


@pytest.mark.parametrize("version", [75, 90, 120])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_functions(gpu_named, compiled, version, dtype):
    module = compiled(gpu_named(GPUS[version]), source(FUNCTIONS, "float", "double"), typed=False)
    a, b = arguments(dtype, 1), arguments(dtype, 2)
    results = evaluate(module, np.tile(a, (len(FUNCTIONS), 1)), np.tile(b, (len(FUNCTIONS), 1)))
    beyond = {}
    for (expression, (reference, *bounds)), actual in zip(FUNCTIONS.items(), results, strict=True):
        bound = bounds[dtype == np.float64]
        precise = np.longdouble if bound else dtype  # The exact ones are exact in NumPy too.
        errors = ulps_apart(
            actual, called(reference, expression, a.astype(precise), b.astype(precise)).astype(dtype)
        )
        if errors.max() > bound:
            beyond[expression] = errors.max(), a[errors.argmax()], b[errors.argmax()]
    assert beyond == {}


@pytest.mark.parametrize("version", [86, 100])
def test_fast_math(gpu_named, version):
    module = gpu_named(GPUS[version]).compile(source(FAST, "float"), options=["--use_fast_math"])
    rng = np.random.default_rng(3)
    a, b = (np.array([rng.uniform(*entry[:2], _COUNT) for entry in FAST.values()], np.float32) for _ in "ab")
    for (expression, entry), actual, x, y in zip(FAST.items(), evaluate(module, a, b), a, b, strict=True):
        expected = called(entry[2], expression, x.astype(np.float64), y.astype(np.float64))
        np.testing.assert_allclose(actual, expected, *entry[3:], err_msg=expression)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_and_roots_nearest_to_a_tie(h100, compiled, dtype):
    """These need every bit that Newton's steps can get from the special-function unit's first guess."""
    rng, end = random.Random(4), 2 ** (np.finfo(dtype).nmant + 1)
    divisors = [
        *range(end - 1, end - 129, -2),
        *(rng.randrange(end // 2, end) | 1 for _ in range(_COUNT - 64)),
    ]
    # q * divisor is one away from a multiple of 2 * end, and q has one bit too many.
    misses = [rng.choice((1, -1)) for _ in divisors]
    dividends = [
        (miss * pow(b, -1, 2 * end) % (2 * end) * b - miss) // (2 * end)
        for miss, b in zip(misses, divisors, strict=True)
    ]
    beside_one = 1 + np.arange(-_COUNT // 2, _COUNT // 2) * np.finfo(dtype).eps.astype(np.float64)
    a, b = np.array([dividends, divisors, beside_one], dtype), np.array([divisors] * 3, dtype)
    results = evaluate(compiled(h100, source(["a / b", "1 / a", "sqrt(a)"], "float", "double")), a, b)
    np.testing.assert_array_equal(results, [a[0] / b[0], 1 / a[1], np.sqrt(a[2])])
