"""Floating-point instructions against exact arithmetic, on every target and with every kind of operand."""

import re
from dataclasses import replace

import numpy as np
import pytest
from isa.float_cases import CASES, arithmetic, computed
from isa.float_kernels import GPUS, IMMEDIATE, LANES, MIXED, UNIFORM, Case, compile_cases, mismatches
from isa.float_reference import flushed
from launching import cell

import warpglass as wg


def cases_for(version):
    return [case for case in CASES if case.since <= version]


def opcodes_in(module):
    return set(re.findall(r"\*/\s+(?:@\S+ )?(\w+)", "".join(module.binary.listings.values())))


def rewritten(gpu, case, old, new):
    """The case's kernel with an instruction that the assembler does not emit."""
    binary = compile_cases(gpu, [case], LANES).binary
    assert old in binary.listings["compute"]
    return gpu.load(replace(binary, listings={"compute": binary.listings["compute"].replace(old, new)}))


@pytest.mark.parametrize("version", [cell(each, always=each in (75, 90, 100, 120)) for each in GPUS])
def test_operands_in_registers(gpu_named, version):
    cases = cases_for(version)
    assert mismatches(compile_cases(gpu_named(GPUS[version]), cases, LANES), cases, LANES) == []


@pytest.mark.parametrize(("version", "style"), [(75, MIXED), (90, MIXED), (80, IMMEDIATE), (100, IMMEDIATE)])
def test_constant_and_immediate_operands(gpu_named, version, style):
    cases = [case for case in cases_for(version) if len(case.sources) > 1][version % 3 :: 3]
    assert mismatches(compile_cases(gpu_named(GPUS[version]), cases, style), cases, style) == []


def test_uniform_datapath(gpu_named):
    cases = [case for case in cases_for(120) if case.result != "f64"]
    module = compile_cases(gpu_named(GPUS[120]), cases, UNIFORM)
    assert opcodes_in(module) >= {
        "UFADD",
        "UFMUL",
        "UFFMA",
        "UFSETP",
        "UFRND",
        "UF2I",
        "UF2F",
        "UF2FP",
        "UI2FP",
    }
    assert mismatches(module, cases, UNIFORM) == []


def test_a_wrong_rounding_mode_is_noticed(h100):
    case = arithmetic("fma", "f64", "rz")
    assert len(mismatches(rewritten(h100, case, "DFMA.RZ", "DFMA.RM"), [case], LANES)) == 1


def test_zero_times_anything_is_zero_with_fmz(h100):
    def reference(*numbers):
        a, b, c = (flushed(number, "f32") for number in numbers)
        return computed("fma", "f32", "rn", ".ftz", *((0.0, 0.0) if 0 in (a, b) else (a, b)), c)

    case = arithmetic("fma", "f32", flags=".ftz")._replace(reference=reference)
    assert mismatches(rewritten(h100, case, "FFMA.FTZ", "FFMA.FMZ"), [case], LANES) == []


@pytest.mark.parametrize(
    ("type", "old", "new"),
    [
        ("f32", "FADD", "FADD.M2"),
        ("f32", "FADD", "FADD.FMZ"),
        ("f64", "DADD", "DADD.FTZ"),
        ("f64", "DADD", "DADD.SAT"),
    ],
)
def test_misplaced_modifiers_are_refused(h100, type, old, new):
    case = arithmetic("add", type)
    with pytest.raises(wg.Unsupported, match=re.escape(f"{old} with the modifier {new.removeprefix(old)}")):
        mismatches(rewritten(h100, case, old, new), [case], LANES)


@pytest.mark.parametrize(
    ("text", "sources", "named"),
    [
        ("fma.rn.oob.f16x2 d, a, b, c", ("f16x2",) * 3, "HFMA2.*OOB"),
        ("cvt.rs.f16x2.f32 d, a, b, c", ("f32", "f32", "u32"), "F2FP.*RS"),
        ("cvt.rn.bf16x2.s2f6x2 d, a", ("u16",), "F2FP.*S2_6"),
    ],
)
def test_what_is_not_established_is_refused(gpu_named, text, sources, named):
    cases = [Case(text, "u32", sources, None)]
    with pytest.raises(wg.Unsupported, match=named):
        mismatches(compile_cases(gpu_named("b200"), cases, LANES), cases, LANES)


def test_nans_of_doubles(h100):
    """A new NaN is the one of CUDART_NAN. One that passes through is made quiet and keeps its payload."""
    source = """__global__ void nans(double *out, double zero, double nan) {
        out[0] = zero * __longlong_as_double(0x7FFll << 52);
        out[1] = __dadd_ru(nan, zero);
        out[2] = zero * nan;
        out[3] = __fma_rd(zero, zero, nan);
        out[4] = trunc(nan);
        out[5] = float(nan);
    }"""
    signalling, quiet = 0xFFF0_1234_5678_9ABC, 0xFFF8_1234_5678_9ABC
    out = np.zeros(6)
    h100.compile(source).kernel("nans").run(1, 1, (out, 0.0, np.uint64(signalling).view(np.float64)))
    assert out.view(np.uint64).tolist() == [0xFFF8 << 48, quiet, quiet, quiet, quiet, quiet >> 29 << 29]
