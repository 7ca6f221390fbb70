"""What is recorded: the instructions, the buggy kernels, the metrics and the split."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import warpglass as wg
from warpglass.analysis.metrics import METRICS
from warpglass.probes.model import ModelBench
from warpglass.recording import code, measure, metrics, results, split
from warpglass.recording.bugs import SPECIMENS
from warpglass.recording.instructions import FAMILIES, FORMS
from warpglass.recording.instructions.values import type_named
from warpglass.recording.replay.kernels import agreement
from warpglass.workloads import WORKLOADS


@pytest.fixture(scope="module")
def bench():
    with ModelBench(wg.GPU("h100"), clocked=False) as bench:
        yield bench


def test_the_split_has_every_workload_once_and_is_balanced_by_kind():
    for kind, sets in split.members().items():
        assert sorted(sets["fit"] + sets["test"]) == sorted(
            name for name, workload in WORKLOADS.items() if workload.kind is kind
        )
        assert abs(len(sets["fit"]) - len(sets["test"])) <= 1


def test_every_metric_that_profiles_report_is_recorded_or_follows_from_those_that_are():
    recorded = {name for names in metrics.by_stage().values() for name in names}
    assert {name.partition("__")[0] for name in METRICS.keys() - recorded} == {"derived"}
    assert {METRICS[name].kind for name in metrics.COUNTS + metrics.WAVEFRONTS} == {"counted"}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_compiler_keeps_every_instruction(family):
    forms = FAMILIES[family]
    assert [form.name for form in forms if not code.is_kept(form, code.of_form("sm_90", form))] == []
    assert all(FORMS[form.name] is form for form in forms)


@pytest.mark.parametrize("sass", ["FADD.RM", "FMUL", "LDG"])
def test_another_instruction_or_the_kernels_own_loads_do_not_pass(sass):
    form = FORMS["add.rz.f32"]
    assert not code.is_kept(replace(form, sass=sass), code.of_form("sm_90", form))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("f16", np.float16), ("bf16", ml_dtypes.bfloat16), ("f32", np.float32), ("f64", np.float64)],
)
def test_the_edges_of_a_float_include_its_limits(name, dtype):
    element, limits = type_named(name).element, ml_dtypes.finfo(dtype)
    patterns = np.array(element.edges, np.uint64)
    with np.errstate(invalid="ignore"):
        numbers = patterns.astype(f"u{element.bits // 8}").view(dtype).astype(np.float64)
    np.testing.assert_array_equal(element.numbers(patterns), numbers)
    wanted = [0, 1, 2.5, 448, np.inf, -np.inf, limits.max, limits.tiny, limits.smallest_subnormal]
    assert set(map(float, wanted)) <= set(numbers)
    assert np.isnan(numbers).any()
    assert element.ulp(np.array([1.0, 0.0])).tolist() == [float(limits.eps), float(limits.smallest_subnormal)]


def test_operands_meet_in_every_combination():
    a, b, c = FORMS["fma.rn.f32"].inputs().astype(np.uint32).view(np.float32)
    assert np.any(np.isinf(a) & (b == 0) & np.isnan(c))
    assert len({FORMS["add.s32"].inputs()[:, lane].tobytes() for lane in range(1024)}) > 900


@pytest.mark.parametrize(
    ("name", "dtype", "expected"),
    [
        ("mul.rn.f64", np.float64, lambda a, b: [a * b]),
        ("add.rn.f16x2", np.float16, lambda a, b: [a + b]),
        ("setp.lt.s32", np.int32, lambda a, b: [a < b]),
        ("atom.shared.max.s32", np.int32, lambda a, b: [a, np.maximum(a, b)]),
    ],
)
def test_a_kernel_applies_its_instruction_to_the_operands(bench, name, dtype, expected):
    form = FORMS[name]
    rows = measure.apply(bench, bench.load(code.of_form("sm_90", form).binary.image), form)
    width = f"u{type_named(form.operands.split()[0]).bits // 8}"
    with np.errstate(all="ignore"):
        wanted = expected(*form.inputs().astype(width).view(dtype))
    for row, values in zip(rows, wanted, strict=True):
        np.testing.assert_array_equal(row if values.dtype == bool else row.view(dtype), values)


@pytest.mark.parametrize(
    ("name", "operand", "model", "card", "agrees"),
    [
        ("sin.approx.f32", 3.14159, 2.5e-6, 2.9e-6, True),
        ("sin.approx.f32", 3.14159, 2.5e-6, 3.5e-6, False),
        ("sin.approx.f32", 1e9, 0.5, -0.5, True),
        ("sin.approx.f32", 1e9, 0.5, np.nan, False),
        ("lg2.approx.f32", 1024, 10, 10.000002, True),
        ("lg2.approx.f32", 1024, 10, 10.000005, False),
        ("rcp.approx.f32", np.inf, 0.0, -0.0, False),
    ],
)
def test_documented_errors(name, operand, model, card, agrees):
    bits = np.array([[operand], [model], [card]], np.float32).view(np.uint32)
    assert agreement(FORMS[name], *bits).tolist() == [agrees]


@pytest.mark.parametrize(
    "name",
    [name for name, each in SPECIMENS.items() if each.source.stem == "bugs" and each.tool == "memcheck"],
)
def test_bad_addresses_fault_and_mended_twins_do_not(bench, name):
    specimen = SPECIMENS[name]
    program = bench.load(code.of_specimen("sm_90", specimen).binary.image)
    assert measure.provoke(bench, program, specimen) == specimen.bug


def test_every_twin_differs_in_its_code_or_in_what_is_set():
    for name in (
        name.removesuffix("_buggy")
        for name, each in SPECIMENS.items()
        if each.bug and each.source.stem == "bugs"
    ):
        buggy, mended = (
            code.of_specimen("sm_90", SPECIMENS[f"{name}_{twin}"]) for twin in ("buggy", "mended")
        )
        assert (buggy.sass, buggy.recipe) != (mended.sass, mended.recipe), name


def test_the_hash_of_inputs_covers_the_launch_and_its_symbols():
    case = WORKLOADS["fir_filter"].prepare(1003)
    others = [replace(case, grid=1), replace(case, symbols={}), replace(case, args=case.args[:-1])]
    assert len({results.inputs_digest(each) for each in [case, *others]}) == 4
