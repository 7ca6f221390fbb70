"""OpenCL's built-in functions against NumPy and exact arithmetic, from the specification's definitions."""

import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg

MATHS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "maths_accuracy.py"))
COUNT = 256
DTYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
DTYPES |= {"long": "i8", "ulong": "u8", "float": "f4", "double": "f8"}


def inputs(type, seed):
    """Edge values, and random ones of every size."""
    rng, dtype = np.random.default_rng(seed), np.dtype(DTYPES[type])
    if dtype.kind == "f":
        edges = [0, -0.0, 0.5, -1.5, 2.5, 127.5, 255.5, 65519, 65520, 2**31, -(2**31), 2**63, np.inf, np.nan]
        values = rng.uniform(-1, 1, COUNT) * 2.0 ** rng.integers(-26, 36, COUNT)
    else:
        limits = np.iinfo(dtype)
        edges = [0, 1, limits.min, limits.max, limits.max - 1, limits.min + 1]
        values = np.frombuffer(rng.bytes(COUNT * dtype.itemsize), dtype)
        values = values >> rng.integers(0, limits.bits, COUNT).astype(dtype) // 2
    return np.where(rng.random(COUNT) < 0.3, rng.choice(np.array(edges, dtype), COUNT), values.astype(dtype))


def disagreements(gpu, cases):
    """Each case is an expression of a, b and c, their type, the result's, a vector width and a reference."""
    source = ""
    for index, (expression, type, result, width, _) in enumerate(cases):
        load = (lambda name, n=width: f"vload{n}(i, {name})") if width else (lambda name: f"{name}[i]")
        store = f"vstore{width}({expression}, i, out)" if width else f"out[i] = {expression}"
        source += f"""kernel void k{index}(global {result} *out,
            global {type} *x, global {type} *y, global {type} *z) {{
            size_t i = get_global_id(0);
            {type}{width} a = {load("x")}, b = {load("y")}, c = {load("z")}; {store}; }}"""
    module, found = gpu.compile(source, language="opencl"), []
    for index, (expression, type, result, width, reference) in enumerate(cases):
        arguments, out = [inputs(type, seed) for seed in range(3)], np.zeros(COUNT, DTYPES[result])
        module.kernel(f"k{index}").run(1, COUNT // (width or 1), (out, *arguments))
        for actual, *values in zip(out.tolist(), *(each.tolist() for each in arguments), strict=True):
            expected = reference(*values[: reference.__code__.co_argcount])
            if expected is not None and out.dtype.kind != "f":
                expected = wrapped(expected, result)
            if expected is not None and actual != expected and (actual == actual or expected == expected):
                found.append(f"{expression} on {type}{width} {values}: {actual}, not {expected}")
                break
    return found


def wrapped(value, type):
    limits = np.iinfo(DTYPES[type])
    return (value - limits.min) % 2**limits.bits + limits.min


def saturated(value, type):
    limits = np.iinfo(DTYPES[type])
    return 0 if value != value else min(max(value, limits.min), limits.max)


def integer_cases(type, width):
    bits = np.iinfo(DTYPES[type]).bits
    unsigned = "u" + type.removeprefix("u")
    references = {
        "abs_diff(a, b)": lambda a, b: abs(a - b),
        "abs(a)": lambda a: abs(a),
        "add_sat(a, b) ^ sub_sat(a, c)": lambda a, b, c: saturated(a + b, type) ^ saturated(a - c, type),
        "hadd(a, b) ^ rhadd(a, c)": lambda a, b, c: (a + b) // 2 ^ (a + c + 1) // 2,
        "clamp(a, min(b, c), max(b, c))": lambda a, b, c: sorted([a, b, c])[1],
        "clz(a) + popcount(b)": lambda a, b: bits - (a % 2**bits).bit_length() + (b % 2**bits).bit_count(),
        "mad_hi(a, b, c)": lambda a, b, c: (a * b >> bits) + c,
        "mad_sat(a, b, c)": lambda a, b, c: saturated(a * b + c, type),
        "rotate(a, b)": lambda a, b: a % 2**bits * (2**bits + 1) << b % bits >> bits,
        "select(a, bitselect(a, b, c), c)": lambda a, b, c: (
            a & ~c | b & c if (c >> bits - 1 if width else c) else a
        ),
    }
    return [
        (expression, type, unsigned if expression.startswith("abs") else type, width, reference)
        for expression, reference in references.items()
    ]


def rounded(value, dtype, mode):
    """An exact value as a float, with rounding `mode`."""
    with np.errstate(over="ignore"):
        near = dtype(np.longdouble(value) if isinstance(value, int) else float(value))
        if not math.isfinite(value):
            return float(near)
        around = [
            float(each)
            for each in (np.nextafter(near, dtype("-inf")), near, np.nextafter(near, dtype("inf")))
        ]
    below, above = max(x for x in around if x <= value), min(x for x in around if x >= value)
    return {"rte": float(near), "rtn": below, "rtp": above, "rtz": below if value > 0 else above}[mode]


def conversion_cases(mode, real):
    whole = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}[mode]

    def to_integer(type):
        return lambda a: saturated(whole(a) if math.isfinite(a) else a, type)

    def to_float(a):
        return rounded(a, np.float32, mode)

    through_half = f"({{ ushort h; vstore_half_{mode}(a, 0, (half *)&h); vload_half(0, (half *)&h); }})"
    return [
        (f"convert_uchar4_sat_{mode}(a)", "float", "uchar", 4, to_integer("uchar")),
        (f"convert_int_sat_{mode}(a)", "float", "int", "", to_integer("int")),
        (f"convert_long_sat_{mode}(a)", real, "long", "", to_integer("long")),
        *(
            (f"convert_float_{mode}(a)", type, "float", "", to_float)
            for type in ("int", "long", "ulong", real)
        ),
        (through_half, real, "float", "", lambda a: rounded(a, np.float16, mode)),
    ]


def fused(a, b, c):
    if not all(map(math.isfinite, (a, b, c))):
        return a * b + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    sides = {rounded(exact, np.float32, mode) for mode in ("rtn", "rtp")}
    return min(sides, key=lambda x: (abs(Fraction(x) - exact), np.float32(x).view(np.uint32) % 2))


def test_integer_functions(terascale):
    shapes = [("char", 2), ("uint", ""), ("long", "")]
    cases = [case for shape in shapes for case in integer_cases(*shape)]
    cases += [
        ("upsample(a, (ushort)b)", "short", "int", "", lambda a, b: a << 16 | b % 65536),
        ("mad24(a >> 8, b >> 8, c)", "int", "int", "", lambda a, b, c: (a >> 8) * (b >> 8) + c),
        ("convert_ushort8_sat(a)", "int", "ushort", 8, lambda a: saturated(a, "ushort")),
        ("convert_int_sat(a)", "ulong", "int", "", lambda a: saturated(a, "int")),
        ("shuffle2(a, a + 1, (uint2)(0, 1) | a & 2)", "uint", "uint", 2, lambda a: a + (a >> 1 & 1)),
    ]
    assert disagreements(terascale, cases) == []


def test_conversions(terascale, gpu_named):
    cases = [case for mode in ("rte", "rtz", "rtn") for case in conversion_cases(mode, "float")]
    assert disagreements(terascale, cases) == []
    assert disagreements(gpu_named("gtx480"), conversion_cases("rtp", "double")) == []


def test_exact_and_relational_functions(terascale):
    def finite(reference):
        return lambda a: reference(a) if math.isfinite(a) and a else None

    def product_error(a, b):
        return fused(a, b, -float(np.float32(a * b)))

    cases = [
        ("fma(a, b, c)", "float", "float", "", fused),
        ("fma(a, b, -(a * b))", "float", "float", "", product_error),
        (
            "({ int e; frexp(a, &e) + e; })",
            "float",
            "float",
            "",
            finite(lambda a: float(np.float32(sum(math.frexp(a))))),
        ),
        ("({ float2 w; modf(a, &w); })", "float", "float", 2, finite(lambda a: math.modf(a)[0])),
        ("ilogb(a)", "float", "int", "", finite(lambda a: math.frexp(a)[1] - 1)),
        (
            "nextafter(a, 0)",
            "float",
            "float",
            "",
            finite(lambda a: float(np.nextafter(np.float32(a), np.float32(0)))),
        ),
        ("fmax(a, 2.f)", "float", "float", 4, lambda a: float(np.fmax(a, 2))),
        ("step(1.f, a) + sign(b)", "float", "float", 2, lambda a, b: (not a < 1) + (b > 0) - (b < 0)),
        ("isless(a, b) + 2 * isnan(c)", "float", "int", "", lambda a, b, c: (a < b) + 2 * (c != c)),
        (
            "islessgreater(a, b) + 2 * isinf(c)",
            "float",
            "int",
            4,
            lambda a, b, c: -(a < b or a > b) - 2 * math.isinf(c),
        ),
    ]
    assert disagreements(terascale, cases) == []


@pytest.mark.parametrize(("name", "dtype"), [("hd5650m", np.float32), ("h100", np.float64)])
def test_maths_is_within_the_specified_error(gpu_named, name, dtype):
    errors = MATHS["errors"](gpu_named(name), dtype, 640)
    assert {call: found for call, found in errors.items() if found[0] > MATHS["FUNCTIONS"][call][0]} == {}


def test_functions_of_whole_vectors(terascale):
    source = """kernel void k(global float4 *out, global const float4 *in, global const uint4 *masks) {
        float4 a = in[0], b = in[1];
        out[0] = cross(a, b);
        out[1] = (float4)(dot(a, b), length(a.xy * 1e30f), distance(a.xyz, b.xyz), fast_length(a.xy));
        out[2] = (float4)(normalize(a.xy * 1e-30f), normalize((float2)(a.x * INFINITY, b.x)));
        out[3] = shuffle2(a, b, masks[0]);
        out[4] = shuffle((float8)(a, b), masks[0]);
        out[5] = (float4)(any(a < b), all(a < b), all(a.zw < b.zw), smoothstep(2.f, 6.f, a.x));
        vstore3(b.wzy, 1, (global float *)&out[6]);
    }"""
    out, given = np.zeros((8, 4), np.float32), np.float32([[3, 4, 0, 1], [1, 2, 1, 7]])
    terascale.compile(source, language="opencl").kernel("k").run(1, 1, (out, given, np.uint32([7, 0, 12, 1])))
    expected = [
        [4, -3, 2, 0],
        [18, 5e30, 3, 5],
        [0.6, 0.8, 1, 0],
        [7, 3, 1, 4],
        [7, 3, 1, 4],
        [1, 0, 1, 5 / 32],
    ]
    np.testing.assert_allclose(out, [*expected, [0, 0, 0, 7], [1, 2, 0, 0]], rtol=1e-6)


def test_work_item_functions(board):
    source = """kernel void k(global uint *out, uint axis) {
        size_t i = (get_global_id(1) * get_global_size(0) + get_global_id(0)) * 6;
        out[i] = get_work_dim(), out[i + 1] = get_local_id(axis), out[i + 2] = get_group_id(axis);
        out[i + 3] = get_local_size(axis) + 10 * get_num_groups(axis) + get_global_offset(axis);
        out[i + 4] = get_global_size(axis + 5), out[i + 5] = get_global_id(axis + 5);
    }"""
    out = np.zeros((6, 8, 6), np.uint32)
    board.compile(source, language="opencl").kernel("k").run((2, 3), (4, 2), (out, 1))
    assert out.tolist() == [[[2, y % 2, y // 2, 32, 1, 0]] * 8 for y in range(6)]


def test_atomic_functions_give_the_old_value(board):
    steps = "add(p, 5) sub(p, 2) inc(p) dec(p) max(p, 40) min(p, -3) and(p, 14) or(p, 1) xor(p, 6) xchg(p, 9)"
    calls = [*steps.replace(") ", ")|").split("|"), "cmpxchg(p, 8, 1)", "cmpxchg(p, 9, 2)", "add(p, 0)"]
    body = "*p = 10;" + "".join(f"*out++ = atomic_{call};" for call in calls)
    source = f"""kernel void k(global int *out, global int *word, local int *shared) {{
        {{ global int *p = word; {body} }} {{ local int *p = shared; {body} }} }}"""
    out = np.zeros((2, len(calls)), np.int32)
    board.compile(source, language="opencl").kernel("k").run(1, 1, (out, np.zeros(1, np.int32), wg.local(4)))
    assert out.tolist() == [[10, 15, 13, 14, 13, 40, -3, 12, 13, 11, 9, 9, 2]] * 2


def test_strided_copies(terascale):
    source = """kernel void k(global short *out, global const short *in) {
        local short kept[50];
        event_t event = async_work_group_strided_copy(kept, in, 50, 3, 0);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out, kept, 50, 2, 0);
        wait_group_events(1, &event);
    }"""
    out, given = np.zeros((50, 2), np.int16), np.arange(150, dtype=np.int16)
    terascale.compile(source, language="opencl").kernel("k").run(1, 16, (out, given))
    assert out.tolist() == [[3 * index, 0] for index in range(50)]


def test_printf(board, capsys):
    source = r"""kernel void k(float4 v, long big) {
        int i = get_global_id(0);
        printf("%d %-4s|%c %5.2f%% %ld %#hhx\n", -i, i ? "one" : "none", 'a' + i, v.x, big, (char)-1);
        if (i) printf("%.1v4hlf %v2hhu\n", v, (uchar2)(1, 255)), printf("end\n");
    }"""
    board.compile(source, language="opencl").kernel("k").run(2, 1, ((1.5, 2, 3, 4), -(2**40)))
    assert capsys.readouterr().out.splitlines() == [
        "0 none|a  1.50% -1099511627776 0xff",
        "-1 one |b  1.50% -1099511627776 0xff",
        "1.5,2.0,3.0,4.0 1,255",
        "end",
    ]
