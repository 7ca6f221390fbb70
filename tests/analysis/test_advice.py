"""Advice is checked against the mended kernel, which the model times with no supposition at all."""

from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.analysis.advice import trials

PAIRS = Path(__file__).parents[2] / "benchmarks" / "advice_pairs.cu"
SMALL = {"sm_count": 8, "memory_bandwidth_gbs": 800, "launch_overhead_ns": 500}
N = 1 << 16
SOURCE = """
__global__ void use_up(int *counts, float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = x[i];
    for (int k = counts[i]; k; k--) v = __cosf(v);
    x[i] = v;
    counts[i] = 0;
    if (i == 0) printf("once\\n");
}
__global__ void busy_anyway(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = x[2 * i];
    for (int k = 0; k < 128; k++) v = __cosf(v);
    y[i] = v;
}
"""


def floats(count):
    return np.random.default_rng(0).random(count, np.float32)


LAUNCHES = {
    "matrix_add": ("uncoalesced", "c[i] =", lambda m: ((8, 32), (32, 8), (*map(floats, [N] * 3), 256))),
    "blur": ("bank-conflicts", "at(x, y) +", lambda m: ((8, 8), (32, 8), (floats(N), floats(N), 256))),
    "two_paths": ("divergence", "% 2", lambda m: (64, 256, (floats(N), 128))),
    "staged": ("occupancy", None, lambda m: (512, 128, (floats(N), floats(N)), 512 if m else 47000)),
    "squares": ("tail", None, lambda m: (64 if m else 8, 256, (floats(4 * N), floats(4 * N), 4 * N))),
    "lattice": ("spills", "for (int", lambda m: (64, 256, (floats(N), 8))),
    "damp": ("fp64", "0.3 * v", lambda m: (64, 256, (floats(N), 64))),
    "total": ("atomics", "atomicAdd", lambda m: (256, 256, (floats(N), floats(1)))),
    "series": ("independent-work", "sums[j]", lambda m: (8, 128, (floats(N), 2048))),
}


@pytest.fixture(scope="module")
def gpu(gpu_named):
    return gpu_named("h100", **SMALL)


@pytest.mark.parametrize("name", LAUNCHES)
def test_the_top_advice_is_the_mend_and_states_its_gain(gpu, compiled, name):
    kind, text, launch = LAUNCHES[name]
    naive, mended = (
        compiled(gpu, PAIRS).kernel(f"{name}<{str(is_mended).lower()}>").profile(*launch(is_mended))
        for is_mended in (False, True)
    )
    top = naive.advice[0]
    assert top.kind == kind
    assert top.speedup == pytest.approx(naive.seconds / mended.seconds, rel=0.25)
    assert top.line is None if text is None else text in PAIRS.read_text().split("\n")[top.line - 1]
    assert kind not in [each.kind for each in mended.advice]


CHAINS = """
__kernel void series(__global float *x) {
    float v = x[get_global_id(0)], sums[CHAINS];
    for (int j = 0; j < CHAINS; j++) sums[j] = j;
    #pragma unroll
    for (int k = 0; k < 512; k++) sums[k % CHAINS] = sums[k % CHAINS] * v + v;
    for (int j = 1; j < CHAINS; j++) sums[0] += sums[j];
    x[get_global_id(0)] = sums[0];
}
"""


@pytest.mark.parametrize(("board", "text"), [("hd5650m", "of their 5 slots"), ("gtx460", "32 of an SM")])
def test_one_chain_cannot_fill_a_gpu_that_issues_several_operations_at_once(gpu_named, board, text):
    naive, mended = (
        gpu_named(board)
        .compile(CHAINS, language="opencl", options=[f"-DCHAINS={chains}"])
        .kernel("series")
        .profile(140, 256, (floats(N),))
        for chains in (1, 4)
    )
    (advice,) = naive.advice
    assert advice.kind == "independent-work" and text in advice.finding
    assert advice.speedup == pytest.approx(naive.seconds / mended.seconds, rel=0.25)


def uneven_counts():
    return np.tile(np.array([128, 0, 0, 0], np.int32), N // 16), floats(N // 4)


def test_trials_see_the_original_inputs_and_leave_no_trace(gpu, compiled, capfd):
    kernel = compiled(gpu, SOURCE).kernel("use_up")
    plain, advised = uneven_counts(), uneven_counts()
    without = kernel.profile(64, 256, plain, advise=False)
    profile = kernel.profile(64, 256, advised)
    assert without.advice is None
    assert profile.cycles == without.cycles
    assert all(map(np.array_equal, plain, advised))
    assert capfd.readouterr().out == "once\n" * 2
    # A quarter of the lanes work. On the counts that the launch left behind, there would be no work at all.
    assert profile.advice[0].kind == "divergence"
    assert 2 < profile.advice[0].speedup < 4


def test_predict_advises_when_asked_and_any_number_of_threads_agree(gpu, gpu_named, compiled):
    arguments = uneven_counts()
    one, three = (
        compiled(each, SOURCE).kernel("use_up").predict(64, 256, arguments, advise=True).advice
        for each in (gpu, gpu_named("h100", threads=3, **SMALL))
    )
    assert one == three and one[0].is_worthwhile
    assert all(map(np.array_equal, arguments, uneven_counts()))


def test_waste_that_costs_nothing_is_not_worth_the_bother(gpu, compiled, tmp_path):
    profile = compiled(gpu, SOURCE).kernel("busy_anyway").profile(64, 256, (floats(N), floats(N)))
    (advice,) = profile.advice
    assert (advice.kind, advice.is_worthwhile) == ("uncoalesced", False)
    report = " ".join(str(profile).split())
    assert "1. Uncoalesced access: no gain, so do not bother." in report and advice.change not in report
    profile.save(tmp_path / "p.json")
    assert wg.load(tmp_path / "p.json").advice == profile.advice


def test_a_clean_kernel_is_not_simulated_again(gpu, compiled, monkeypatch):
    monkeypatch.delattr(trials.Trials, "speedup")
    profile = compiled(gpu, PAIRS).kernel("matrix_add<true>").profile(*LAUNCHES["matrix_add"][2](True))
    assert profile.advice == ()
    assert "no waste stands out" in str(profile)


def test_inputs_too_large_to_copy_give_advice_without_a_gain(gpu, compiled, monkeypatch):
    monkeypatch.setattr(trials, "_MOST_COPIED_BYTES", 4 * N - 1)
    profile = compiled(gpu, PAIRS).kernel("matrix_add<false>").profile(*LAUNCHES["matrix_add"][2](False))
    assert [(each.kind, each.speedup) for each in profile.advice] == [("uncoalesced", None)]
    assert "gain not simulated" in str(profile)
