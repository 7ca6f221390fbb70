"""Replay passes what the model itself recorded, and fails what has been tampered with."""

import copy
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from commands import warpglass

import warpglass as wg
from warpglass.probes.interpret import interpret
from warpglass.probes.measure import Measurements
from warpglass.recording import code, files, metrics, results
from warpglass.recording.instructions import FORMS
from warpglass.recording.plan import Stage, Subject
from warpglass.recording.replay import launches, replay
from warpglass.recording.replay.verdicts import CYCLE_ERROR_GOAL, Status, mean_error
from warpglass.recording.split import set_of
from warpglass.workloads import WORKLOADS

COMMITTED = Path(__file__).parents[2] / "recordings"
CYCLES = "sm__cycles_elapsed.max"
TRANSPOSE = "transpose_tiled/75"
# Workloads with a counter that the model does not yet get exactly; docs/accuracy.md has the causes.
KNOWN_MISSES = """
bytecode divergent_exchange divide_double divide_float function_pointers generic_pointers group_summaries
histogram_global histogram_matched recursion sgemm_float4 sssp_relax triangle_count
"""


def test_the_model_agrees_with_every_committed_recording():
    recordings = files.read_all([COMMITTED])
    assert recordings
    for recording in recordings.values():
        assert recording.header.model is None, "a recording of a model validates nothing"
        judgement = replay(recording, quick=True)
        differing = {
            each.name.partition("/")[0] for each in judgement.verdicts if each.status is Status.DIFFERS
        }
        assert differing == set(KNOWN_MISSES.split())
        assert {each.check for each in judgement.verdicts if each.status is Status.DIFFERS} <= {
            "counts",
            "wavefronts",
        }
        assert mean_error(each for each in judgement.cycles if each.set == "test") <= CYCLE_ERROR_GOAL
        assert judgement.compared_anything, "all of it is stale"


@pytest.fixture
def recording(studio):
    return copy.deepcopy(*files.read_all([studio / "saved"]).values())


def result_of(recording, key):
    (entry,) = (entry for entry in recording.entries if entry.subject.key == key)
    return entry.result


def scale(recording, name, metric, factor):
    for entry in recording.entries:
        if entry.subject.name == name and metric in entry.result.get("metrics", {}):
            entry.result["metrics"][metric] *= factor


def edited(text, dtype, change):
    values = np.frombuffer(bytes.fromhex(text), dtype).copy()
    change(values)
    return values.tobytes().hex()


def statuses(judgement):
    return {(each.check, each.status) for each in judgement.verdicts}


def test_the_command_passes_an_honest_recording(studio, tmp_path):
    saved = tmp_path / "replay.json"
    result = warpglass("record", "replay", "--recordings", studio / "saved", "--json", saved)
    assert result.returncode == 0, result.stdout
    assert "validates nothing" in result.stdout
    (judgement,) = json.loads(saved.read_text())["judgements"]
    assert {each["status"] for each in judgement["verdicts"]} == {"agrees"}
    checks = [each["check"] for each in judgement["verdicts"]]
    # compact_ballot's counts depend on the order of its atomics.
    assert [checks.count(each) for each in ("outputs", "counts", "instructions", "sanitizer")] == [4, 3, 2, 2]
    assert len(judgement["cycles"]) == 4


def test_the_command_fails_a_tampered_file(recording, tmp_path):
    written = result_of(recording, f"workloads/{TRANSPOSE}")["outputs"][0]
    written["sample"] = edited(written["sample"], np.uint32, lambda bits: np.put(bits, 7, bits[7] ^ 1))
    with files.Writer(tmp_path, recording.header) as writer:
        for entry in recording.entries:
            writer.add(entry)
    result = warpglass("record", "replay", "--recordings", tmp_path, "--quick", "--only", "transpose*")
    assert result.returncode == 1
    assert (
        f"FAILED outputs of {TRANSPOSE}: 1 of 4200 saved elements of argument 1 differ: [7]" in result.stdout
    )


def test_a_large_output_is_judged_by_its_hash(recording):
    result_of(recording, "workloads/increment/1")["outputs"][0]["digest"] = "0" * 24
    (failure,) = replay(recording, only=["increment"]).failures()
    assert "hashes of argument 0 differ" in failure
    assert not replay(recording, only=["increment"], quick=True).compared_anything


@pytest.mark.parametrize(
    ("metric", "factor", "fails"),
    [
        ("smsp__inst_executed.sum", 1.001, True),
        ("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 1.01, True),
        ("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 0.999, True),
        ("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 1.015, False),
        ("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 1.03, True),
    ],
)
def test_counts_are_exact_and_wavefronts_nearly(recording, metric, factor, fails):
    scale(recording, TRANSPOSE, metric, factor)
    assert [metric in failure for failure in replay(recording, only=[TRANSPOSE]).failures()] == [True] * fails


@pytest.mark.parametrize("chosen", ["fit", "test"])
@pytest.mark.parametrize("factor", [1.08, 1.25])
def test_only_the_test_set_is_held_to_ten_percent(recording, chosen, factor):
    names = {entry.subject.name for entry in recording.entries if entry.subject.stage is Stage.COUNTERS}
    name = min(name for name in names if set_of(name.partition("/")[0]) == chosen)
    scale(recording, name, CYCLES, factor)
    judgement = replay(recording, only=[name], only_set=chosen)
    assert [each.error for each in judgement.cycles] == [pytest.approx(1 / factor - 1, abs=0.01)]
    assert len(judgement.failures()) == (chosen == "test" and factor > 1.2)


def test_cycles_are_modelled_at_the_recorded_clock(recording):
    scale(recording, TRANSPOSE, metrics.SM_CLOCK, 0.5)
    (launch,) = replay(recording, only=[TRANSPOSE]).cycles
    assert launch.sm_clock_mhz == 990
    assert launch.modelled < launch.recorded  # The launch overhead is a time, so now it is fewer cycles.


def test_without_counters_a_large_launch_is_predicted_and_shown_against_events(recording, monkeypatch):
    predicted = []
    predict = wg.Kernel.predict
    monkeypatch.setattr(
        wg.Kernel, "predict", lambda *args: predicted.append(args[0].info.name) or predict(*args)
    )
    judgement = replay(recording, only=["workloads/increment"])
    assert predicted == ["increment"]
    assert [each.group for each in judgement.cycles] == ["events"]
    assert statuses(judgement) == {("outputs", Status.AGREES)}


def test_a_long_launch_is_predicted(recording, monkeypatch):
    monkeypatch.setattr(launches, "_MOST_IN_DETAIL", 1)
    monkeypatch.setattr(wg.Kernel, "profile", None)
    assert [each.group for each in replay(recording, only=["increment"]).cycles] == ["realistic"]


@pytest.mark.parametrize(
    ("name", "argument", "dtype", "change", "fails"),
    [
        ("compact_ballot/3001", 1, np.int32, lambda out: np.put(out, [0, 1], out[[1, 0]]), False),
        ("compact_ballot/3001", 1, np.int32, lambda out: np.put(out, 0, out[1]), True),
        ("fast_intrinsics/1003", 1, np.uint32, lambda out: np.put(out, 0, out[0] + 1), False),
        ("fast_intrinsics/1003", 1, np.uint32, lambda out: np.put(out, 0, out[0] + 1000), True),
    ],
)
def test_where_bits_may_differ_the_reference_decides(recording, name, argument, dtype, change, fails):
    (written,) = (
        each for each in result_of(recording, f"workloads/{name}")["outputs"] if each["argument"] == argument
    )
    written["sample"] = edited(written["sample"], dtype, change)
    assert ["on the card" in each for each in replay(recording, only=[name]).failures()] == [True] * fails


@pytest.mark.parametrize(
    ("name", "operand", "ulps", "fails"),
    [
        ("add.rz.f32", 3.0, 1, True),
        ("ex2.approx.f32", 1.5, 2, False),
        ("ex2.approx.f32", 1.5, 3, True),
        ("ex2.approx.f32", 0.0, 1, True),
    ],
)
def test_instructions_are_exact_or_within_their_documented_error(recording, name, operand, ulps, fails):
    lane = list(FORMS[name].inputs()[0]).index(np.float32(operand).view(np.uint32))
    rows = result_of(recording, f"instructions/{name}")["rows"]
    rows[0] = edited(rows[0], np.uint32, lambda bits: np.put(bits, lane, bits[lane] + ulps))
    assert ["in 1 of" in each for each in replay(recording, only=[name]).failures()] == [True] * fails


def test_a_verdict_of_memcheck_is_compared_with_check(recording):
    result_of(recording, "sanitizer/write_past_end_buggy")["findings"] = 0
    result_of(recording, "sanitizer/write_past_end_mended").update(findings=1, reports=["Invalid access"])
    judgement = replay(recording, only=["sanitizer"])
    assert judgement.failures() == [
        "sanitizer of write_past_end_mended: memcheck found Invalid access, and warpglass found nothing"
    ]
    assert "only warpglass finds the bug" in judgement.verdicts[0].reason


@pytest.mark.parametrize(
    ("field", "reason"), [("sass", "SASS has changed"), ("recipe", "inputs have changed")]
)
def test_what_has_changed_is_stale_and_is_not_compared(recording, field, reason):
    scale(recording, TRANSPOSE, "smsp__inst_executed.sum", 2)
    entries = [replace(entry, subject=replace(entry.subject, **{field: "0"})) for entry in recording.entries]
    judgement = replay(replace(recording, entries=entries))
    assert {(each.status, reason in each.reason) for each in judgement.verdicts} == {(Status.STALE, True)}
    assert not judgement.compared_anything
    # A fresh recording of the same job takes the stale one's place.
    assert replay(replace(recording, entries=recording.entries + entries), only=[TRANSPOSE]).failures()


def test_inputs_that_came_out_otherwise_on_the_gpus_machine_are_stale(recording):
    result_of(recording, f"workloads/{TRANSPOSE}")["inputs"] = "0"
    assert statuses(replay(recording, only=[f"workloads/{TRANSPOSE}"])) == {("outputs", Status.STALE)}


def test_the_sass_hash_follows_the_code_and_not_its_lines(tmp_path):
    def sass(name, text):
        (tmp_path / name).write_text(text)
        return code.Code("", code.compiled(tmp_path / name, "sm_90"), "k", "").sass

    text = 'extern "C" __global__ void k(int *x) { *x += 1; }'
    moved = f"__global__ void other() {{}}\n\n{text}"
    assert sass("a.cu", text) == sass("b.cu", moved) != sass("c.cu", text.replace("1", "2"))


def test_a_tensor_kernel_is_judged_against_a_recording_that_numpy_made(recording):
    workload = WORKLOADS["wmma_int8"]
    compiled, case = code.of_workload("sm_90", workload), workload.prepare(192)
    inputs = results.inputs_digest(case)
    product = next(iter(case.outputs())).expected.astype(np.int32)
    run = results.Run(inputs, [results.written(2, product, is_whole=True)], [], 1980, None)
    entry = files.Entry(
        Subject(Stage.WORKLOADS, "wmma_int8/192", compiled.sass, compiled.recipe), asdict(run)
    )
    (verdict,) = replay(replace(recording, entries=[entry])).verdicts
    assert verdict.status is Status.AGREES


def test_recorded_probes_can_be_interpreted(tmp_path, without_tools):
    options = ["--recordings", "saved", "--only", "probes/shared.latency"]
    assert warpglass("record", "--gpu", "h100", *options, cwd=tmp_path, env=without_tools).returncode == 0
    assert warpglass("record", "replay", *options, "--probes", "probes.json", cwd=tmp_path).returncode == 0
    findings = interpret(Measurements.from_json((tmp_path / "probes.json").read_bytes()))
    assert findings["shared_latency"].value == pytest.approx(wg.GPU("h100").device.shared_latency, rel=0.05)

    (recording,) = files.read_all([tmp_path / "saved"]).values()
    entries = [replace(entry, subject=replace(entry.subject, sass="0")) for entry in recording.entries]
    judgement = replay(replace(recording, entries=entries))
    assert (statuses(judgement), judgement.probes.outcomes) == ({("probes", Status.STALE)}, {})


def test_a_result_of_the_wrong_form_is_named(recording):
    result_of(recording, "instructions/add.rz.f32")["rows"][0] = "00"
    del result_of(recording, f"workloads/{TRANSPOSE}")["outputs"]
    for name in ("add.rz.f32", TRANSPOSE):
        with pytest.raises(wg.Error, match=f"{name} is damaged"):
            replay(recording, only=[name])
