"""Calls OpenCL's built-in functions and operators at random types and widths, and compares with PoCL.

    python benchmarks/opencl_builtins.py [--count N] [--seed N] [GPU ...]

It needs pyopencl (the `benchmark` extra) and PoCL. Each call is a program of its own on the model, so that
one which a back end cannot build is counted alone.
"""

import argparse

import numpy as np
import pyopencl as cl
from opencl_agreement import pocl_queue, run_on_pocl

import warpglass as wg
from warpglass.workloads import Case

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
DTYPES = dict(zip([*INTEGERS, "float"], ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4"], strict=True))
# In these, T is the type of a, b and c, R is another of that width, and U is unsigned, of T's size.
ANY_TYPE = """a + b * c; a < b ? b : c; min(a, b); clamp(a, min(b, c), max(b, c)); bitselect(a, b, c)
    select(a, b, as_U(c)); convert_R(a); convert_R_rtn(a); (T)(a); ({ T v[3] = {a, b, c}; v[i % 3]; })
    ({ T v = a; for (int j = 0; j < i % 4; ++j) v = max(v, b) - c; v; })"""
INTEGER = """abs_diff(a, b); add_sat(a, b); sub_sat(a, b); hadd(a, b); rhadd(a, b); clz(a); popcount(a)
    mad_hi(a, b, c); mad_sat(a, b, c); rotate(a, b); a >> b; a << b; a / (b & (T)63 | (T)1); a % (b | (T)65)
    !a || b > c; any(as_S(a)) + 2 * all(as_S(b))"""
FLOAT = """fma(a, b, c); mix(a, b, c); step(a, b); smoothstep(-9.f, 9.f, a); sign(a); degrees(a); rint(a)
    round(a); lgamma(fabs(a) + 3)
    fdim(a, b); maxmag(a, b); copysign(a, b); fmod(a, b); nextafter(a, b); logb(a); ilogb(a); signbit(a)
    isless(a, b); isnormal(a); exp(a / 9); half_log(fabs(a)); native_divide(a, b); tanpi(a / 300); sin(a)
    ({ T w; fract(a, &w) + w; }); ({ T w; sincos(a, &w) + w; }); ({ S e; frexp(a, &e); e; })
    ({ S q; remquo(a, b, &q); q % 8; }); ldexp(a, 3); pown(a, convert_S(b) % 4)"""
VECTOR = """shuffle(a, as_U(b)); shuffle2(a, b, as_U(c)); (T)(a.hi, b.lo); (T)(a.odd, b.even); (T)(a.s1)
    ({ T v = a; v.lo = b.odd; v.s0 = c.s1; v; })"""


def kernel(rng, name):
    """The source, what it calls, and the dtype of its arguments."""
    type = rng.choice(list(DTYPES), p=[0.08] * 8 + [0.36])
    width = rng.choice(["", "2", "3", "4", "8", "16"])
    texts = [ANY_TYPE, FLOAT if type == "float" else INTEGER, *[VECTOR] * (width not in ("", "3"))]
    calls = [call.strip() for line in "\n".join(texts).splitlines() for call in split(line)]
    unsigned = "uint" if type == "float" else "u" + type.removeprefix("u")
    other = rng.choice(["int", "long"] if type == "float" else INTEGERS if "long" in type else list(DTYPES))
    call = rng.choice(calls)
    for letter, meant in (("T", type), ("R", other), ("U", unsigned), ("S", unsigned[1:])):
        call = call.replace(letter, meant + width)
    result = "float" if type == "float" else "long"
    loads = ", ".join(
        f"{each} = " + (f"vload{width}(3 * i + {at}, in)" if width else f"in[3 * i + {at}]")
        for at, each in enumerate("abc")
    )
    value = f"convert_{result}{'' if call.startswith('any') else width}({call})"
    store = f"vstore{width}(({result}{width})({value}), i, out)" if width else f"out[i] = {value}"
    source = f"kernel void {name}(global {result} *out, global {type} *in) {{\n"
    source += f"    int i = get_global_id(0); {type}{width} {loads}; {store}; }}\n"
    return source, f"{call} on {type}{width}", np.dtype(DTYPES[type])


def split(line):
    """At the semicolons outside braces."""
    pieces = [""]
    for piece in line.split(";"):
        pieces[-1] += piece
        if pieces[-1].count("{") > pieces[-1].count("}"):
            pieces[-1] += ";"
        else:
            pieces.append("")
    return pieces[:-1]


def case(dtype):
    rng = np.random.default_rng(0)
    is_real = dtype.kind == "f"
    given = rng.uniform(-99, 99, 3072) if is_real else np.frombuffer(rng.bytes(3072 * dtype.itemsize), dtype)
    return Case(1, 64, (np.zeros(1024, "f4" if is_real else "i8"), given.astype(dtype)), list)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("gpus", nargs="*", default=["hd5650m", "hd7970", "rx7900xtx", "h100"])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, queue = np.random.default_rng(options.seed), pocl_queue()
    kernels = [kernel(rng, f"k{index}") for index in range(options.count)]
    program = cl.Program(queue.context, "".join(source for source, _, _ in kernels)).build("-w")
    peers = [case(dtype) for _, _, dtype in kernels]
    for index, peer in enumerate(peers):
        run_on_pocl(queue, cl.Kernel(program, f"k{index}"), peer)
    failures = 0
    for name in options.gpus:
        gpu, before = wg.GPU(name), failures
        for index, (source, call, dtype) in enumerate(kernels):
            ours, expected = case(dtype), peers[index].args[0]
            try:
                gpu.compile(source, language="opencl").kernel(f"k{index}").run(1, 64, ours.args, timeout=20)
                agrees = (
                    np.isclose(ours.args[0], expected, 1e-5, 1e-3, True)
                    if dtype.kind == "f"
                    else ours.args[0] == expected
                )
                fault = None if agrees.all() else f"{np.count_nonzero(~agrees)} results differ"
            except wg.Error as error:
                fault = str(error).partition("\n")[0]
            if fault:
                failures += 1
                print(f"  {call}: {fault}")
        print(f"{name}: {len(kernels) - failures + before} of {len(kernels)} calls agree with PoCL")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
