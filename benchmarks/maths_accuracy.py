"""The error of OpenCL's maths functions in units in the last place, beside the specification's bounds.

    python benchmarks/maths_accuracy.py [--count N] [GPU ...]

CUDA and HIP use the same code under clang. The reference is NumPy's long double, or Python's `math`.
"""

import argparse
import math

import numpy as np

import warpglass as wg

LONG = np.longdouble
PI = 4 * np.arctan(LONG(1))


def from_math(function):
    def one(x):
        try:
            return function(x)
        except OverflowError:
            return math.copysign(math.inf, x)
        except ValueError:  # At a pole.
            return math.inf if function is math.lgamma else math.copysign(math.inf, x) if x == 0 else math.nan

    return lambda x: np.array([one(float(each)) for each in x], LONG)


def sinpi(x):
    whole = np.rint(x)
    return np.sin(PI * (x - whole)) * (1 - 2 * np.abs(np.fmod(whole, 2)))


def cospi(x):
    return sinpi(0.5 - np.abs(np.fmod(x, 2)))


def rootn(x, n):
    size = np.abs(x) ** (1 / n.astype(LONG))
    return np.where((n == 0) | ((x < 0) & (n % 2 == 0)), np.nan, np.where(n % 2, np.copysign(size, x), size))


def remainder(x, y):
    rest = np.fmod(x, y)
    beyond = 2 * np.abs(rest) - np.abs(y)
    is_odd = np.abs(np.fmod(x, 2 * y)) >= np.abs(y)
    return np.where((beyond > 0) | ((beyond == 0) & is_odd), rest - np.copysign(y, x), rest)


# Each call, with its bound from section 7.4 of the OpenCL 1.2 specification, and its reference.
FUNCTIONS = {
    "acos(x)": (4, np.arccos),
    "acosh(x)": (4, np.arccosh),
    "acospi(x)": (5, lambda x: np.arccos(x) / PI),
    "asin(x)": (4, np.arcsin),
    "asinh(x)": (4, np.arcsinh),
    "asinpi(x)": (5, lambda x: np.arcsin(x) / PI),
    "atan(x)": (5, np.arctan),
    "atan2(x, y)": (6, np.arctan2),
    "atan2pi(x, y)": (6, lambda x, y: np.arctan2(x, y) / PI),
    "atanh(x)": (5, np.arctanh),
    "atanpi(x)": (5, lambda x: np.arctan(x) / PI),
    "cbrt(x)": (2, np.cbrt),
    "cos(x)": (4, np.cos),
    "cosh(x)": (4, np.cosh),
    "cospi(x)": (4, cospi),
    "erf(x)": (16, from_math(math.erf)),
    "erfc(x)": (16, from_math(math.erfc)),
    "exp(x)": (3, np.exp),
    "exp10(x)": (3, lambda x: LONG(10) ** x),
    "exp2(x)": (3, np.exp2),
    "expm1(x)": (3, np.expm1),
    "fmod(x, y)": (0, np.fmod),
    "hypot(x, y)": (4, np.hypot),
    "ldexp(x, n)": (0.5, np.ldexp),
    "log(x)": (3, np.log),
    "log10(x)": (3, np.log10),
    "log1p(x)": (2, np.log1p),
    "log2(x)": (3, np.log2),
    "pow(x, y)": (16, np.power),
    "pown(x, n)": (16, lambda x, n: x ** n.astype(LONG)),
    "remainder(x, y)": (0, remainder),
    "rootn(x, n)": (16, rootn),
    "round(x)": (0, lambda x: np.copysign(np.trunc(np.abs(x) + 0.5), x)),
    "rsqrt(x)": (2, lambda x: 1 / np.sqrt(x)),
    "sin(x)": (4, np.sin),
    "sinh(x)": (4, np.sinh),
    "sinpi(x)": (4, sinpi),
    "sqrt(x)": (3, np.sqrt),
    "tan(x)": (5, np.tan),
    "tanh(x)": (5, np.tanh),
    "tgamma(x)": (16, from_math(math.gamma)),
}


def samples(dtype, count, rng):
    """Special values, every exponent, and the ranges in which the functions change most."""
    limits = np.finfo(dtype)
    special = [0, 0.5, 1, 2, 3, np.pi / 2, np.pi, 40 * np.pi, limits.tiny, limits.max, np.inf, np.nan]
    special = np.array(special + [-each for each in special], dtype)
    share = count // 6
    parts = [
        rng.choice(special, share),
        np.frombuffer(rng.bytes(share * limits.bits // 8), dtype),
        rng.uniform(-1, 1, share),
        rng.uniform(-12, 12, share),
        rng.uniform(-1, 1, share) * np.log(limits.max),
        rng.choice([-1, 1], count - 5 * share) * 2 ** rng.uniform(-30, 30, count - 5 * share),
    ]
    with np.errstate(invalid="ignore"):
        return rng.permutation(np.concatenate([part.astype(dtype) for part in parts]))


def errors(gpu, dtype, count, calls=tuple(FUNCTIONS)):
    """The largest error of each call, and the arguments that gave it."""
    real = "float" if dtype == np.float32 else "double"
    source = "".join(
        f"kernel void f{index}(global {real} *out, global {real} *xs, global {real} *ys, global int *ns) {{\n"
        f"    int i = get_global_id(0), n = ns[i]; {real} x = xs[i], y = ys[i]; out[i] = {call}; }}\n"
        for index, call in enumerate(calls)
    )
    module = gpu.compile(source, language="opencl")
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    x, y = samples(dtype, count, rng), samples(dtype, count, rng)
    n = (rng.integers(-200, 200, count) >> rng.integers(0, 7, count)).astype(np.int32)
    found = {}
    with np.errstate(all="ignore"):
        # OpenCL lets a device flush subnormal floats, in arguments and in results.
        flushed = limits.tiny * (dtype == np.float32)
        x, y = (np.where(np.abs(each) < flushed, 0, each) for each in (x, y))
        for index, call in enumerate(calls):
            out = np.zeros(count, dtype)
            module.kernel(f"f{index}").run(count // 64, 64, (out, x, y, n))
            arguments = [
                x.astype(LONG),
                *([y.astype(LONG)] if ", y" in call else [n] if ", n" in call else []),
            ]
            exact = FUNCTIONS[call][1](*arguments)
            unit = np.ldexp(
                LONG(limits.eps), np.frexp(np.clip(np.abs(exact), limits.tiny, limits.max))[1] - 1
            )
            error = np.nan_to_num(np.abs(out - exact) / unit, nan=np.inf)
            is_right = (out == exact.astype(dtype)) | (np.isnan(out) & np.isnan(exact))
            error[(is_right & ~np.isfinite(out)) | ((np.abs(exact) < flushed) & (np.abs(out) <= flushed))] = 0
            worst = error.argmax()
            found[call] = float(error[worst]), [float(each[worst]) for each in arguments]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("gpus", nargs="*", default=["h100", "gtx280", "hd5650m", "hd7970", "rx7900xtx"])
    parser.add_argument(
        "--count", type=int, default=64_000, help="arguments for each function; a multiple of 64"
    )
    options = parser.parse_args()
    failures = 0
    for name in options.gpus:
        gpu = wg.GPU(name)
        for dtype in [np.float32] if gpu.device.isa == "r600" else [np.float32, np.float64]:
            found = errors(gpu, dtype, options.count)
            print(
                f"{name}, {dtype.__name__}:",
                ", ".join(f"{call.partition('(')[0]} {found[call][0]:.1f}" for call in found),
            )
            for call, (error, arguments) in found.items():
                if error > FUNCTIONS[call][0]:
                    failures += 1
                    print(f"  {call} exceeds its bound of {FUNCTIONS[call][0]} at {arguments}")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
