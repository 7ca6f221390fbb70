"""Folded programs: what may move into its users, and each thing that must stop it."""

from dataclasses import replace

import numpy as np
import pytest

import warpglass as wg
from warpglass.engine import warming
from warpglass.engine.folding import folded
from warpglass.records.execution import WordKind
from warpglass.records.launch import LaunchShape

LANE = np.arange(64)
HOST = "__kernel void host(__global int *out) { out[0] = 0; }"
# v0 is the lane's number, and a case leaves its result in v1.
FRAME = """
s_load_dwordx2 s[0:1], s[4:5], 0x0
v_lshlrev_b32_e32 v7, 2, v0
v_mov_b32_e32 v1, 100
v_mov_b32_e32 v2, 200
{}
global_store_dword v7, v1, s[0:1]
s_endpgm
"""
LOW_HALF = "s_mov_b32 exec_hi, 0"
ALL = "s_mov_b64 exec, -1"
CASES = {
    "a source changes on the way": (
        "v_add_u32_e32 v3, 1, v2; global_load_dword v2, v7, s[0:1]; v_add_u32_e32 v1, v3, v2",
        201 - LANE,
    ),
    "it overwrites its own source": ("v_add_u32_e32 v2, v2, v0; v_add_u32_e32 v1, v2, v2", 400 + 2 * LANE),
    "the mask widens before the use": (
        f"{LOW_HALF}; v_mov_b32_e32 v1, v0; {ALL}",
        np.where(LANE < 32, LANE, 100),
    ),
    "the mask narrows before it is overwritten": (
        f"v_mov_b32_e32 v1, v0; {LOW_HALF}; v_mov_b32_e32 v1, 7; {ALL}",
        np.where(LANE < 32, 7, LANE),
    ),
    "the same, after a label": (
        f"v_add_u32_e32 v1, 33, v0; s_branch .A; .A:; {LOW_HALF}; v_mov_b32_e32 v1, 7; {ALL}",
        np.where(LANE < 32, 7, 33 + LANE),
    ),
    "a comparison keeps its own mask": (
        f"{LOW_HALF}; v_cmp_lt_u32_e32 vcc, 9, v0; {ALL}; v_cndmask_b32_e32 v1, v1, v2, vcc",
        np.where((LANE > 9) & (LANE < 32), 200, 100),
    ),
    "a scalar takes a comparison's mask": (
        f"{LOW_HALF}; v_cmp_lt_u32_e32 vcc, 9, v0; s_bcnt1_i32_b64 s8, vcc; {ALL}; v_mov_b32_e32 v1, s8",
        22,
    ),
    "a branch skips what overwrites it": (
        "v_add_u32_e32 v1, 44, v0; s_cbranch_execnz .A; v_mov_b32_e32 v1, 7; .A:",
        44 + LANE,
    ),
    "a loop carries it": (
        "s_mov_b32 s8, 3; .A:; v_add_u32_e32 v1, v1, v2; v_add_u32_e32 v2, 1, v2;"
        "s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 .A",
        703,
    ),
    "a load fills only half of it": (
        "v_mov_b32_e32 v1, 0x50000; global_load_short_d16 v1, v7, s[0:1]",
        0x50000 | -LANE & 0xFFFF,
    ),
    "a lane reads another's": (
        f"v_mov_b32_e32 v1, 0; {LOW_HALF}; v_add_u32_e32 v3, 5, v0; v_xor_b32_e32 v4, 4, v7;"
        f"ds_bpermute_b32 v1, v4, v3; {ALL}",
        np.where(LANE < 32, 5 + (LANE ^ 1), 0),
    ),
}
CUDA = """
extern "C" __global__ void add(const float *a, const float *b, float *sum, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}
extern "C" __global__ void patch(int *data) {
    int x = data[threadIdx.x] * 3;
    asm("{ .reg .pred p; setp.lt.u32 p, %1, 20; @p ld.global.u32 %0, [%2]; }"
        : "+r"(x) : "r"(threadIdx.x), "l"(data + 64));
    asm("{ .reg .pred p; setp.gt.u32 p, %1, 50; @p mad.lo.u32 %0, %0, %1, 9; }" : "+r"(x) : "r"(threadIdx.x));
    data[threadIdx.x] = x;
}
extern "C" __global__ void queue(int *order) {
    int steps = 0;
    for (int x = threadIdx.x + 1; x != 1; x = x % 2 ? 3 * x + 1 : x / 2)
        if (++steps % 16 == 0) order[1 + atomicAdd(order, 1)] = threadIdx.x;
}
extern "C" __global__ void speak() { printf("once"); }
"""


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(warming, "_FOLDING_SECONDS", 0)


@pytest.fixture(scope="module", params=["h100", "gtx470"])
def fresh(request):
    """Gives a kernel that has never run."""
    gpu = wg.GPU(request.param, threads=1)
    binary = gpu.compile(CUDA).binary
    return lambda name: gpu.load(binary).kernel(name)


@pytest.fixture(scope="module")
def assembled(gpu_named):
    gpu = gpu_named("mi210")
    binary = gpu.compile(HOST, language="opencl").binary
    directives = [line for line in binary.listings["host"].splitlines() if ".amdhsa_" in line]

    def assemble(body):
        text = "\n".join([FRAME.format(body.replace(";", "\n")), *directives])
        return gpu.load(replace(binary, listings={"host": text})).kernel("host")

    return assemble


def length(program):
    return sum(not each.listed.text.startswith("NOP") for each in program.instructions)


@pytest.mark.parametrize("case", CASES)
def test_a_result_stays_right_when(at_once, assembled, case):
    body, expected = CASES[case]
    kernel, out = assembled(body), -LANE.astype(np.int32)
    assert folded(kernel.executable.program)
    kernel.run(1, 64, (out,))
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("shift", ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"])
def test_shifts_of_pairs_by_every_count(assembled, shift):
    number = 0x9ABCDEF0_12345678
    whole = number - (1 << 64) * (shift == "v_ashrrev_i64")
    expected = [whole << n if "lshl" in shift else whole >> n for n in range(64)]
    for half in (0, 1):
        out = np.zeros(64, np.uint32)
        assembled(
            f"v_mov_b32_e32 v2, {number & 0xFFFFFFFF:#x}; v_mov_b32_e32 v3, {number >> 32:#x};"
            f"v_add_u32_e32 v4, 64, v0; {shift} v[2:3], v4, v[2:3]; v_mov_b32_e32 v1, v{2 + half}"
        ).run(1, 64, (out,))
        assert out.tolist() == [each >> 32 * half & 0xFFFFFFFF for each in expected]


def test_the_two_ways_of_a_branch_stay_apart(assembled):
    """Or warps that part there would stay in one gang, and take their turns in another order."""
    program = folded(assembled("s_cbranch_execz .A; v_mov_b32_e32 v3, 1; .A:").executable.program)
    (at,) = (at for at, each in enumerate(program.instructions) if "s_cbranch" in each.listed.text)
    assert program.instructions[at + 1].form == "idle"
    assert (WordKind.TARGET, at + 2) in program.instructions[at].words


def test_what_is_read_across_lanes_is_always_written(assembled):
    kernel = assembled("v_mov_b32_e32 v3, 11; ds_bpermute_b32 v1, v7, v3; v_mov_b32_e32 v3, 12")
    texts = [each.listed.text for each in folded(kernel.executable.program).instructions]
    assert "v_mov_b32_e32 v3, 12" in texts
    assert "v_mov_b32_e32 v2, 200" not in texts


def test_addresses_and_constants_fold_into_accesses(at_once, fresh):
    kernel = fresh("add")
    assert length(folded(kernel.executable.program)) <= 0.6 * length(kernel.executable.program)
    a, b, total = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32), np.zeros(1024, np.float32)
    kernel.run(4, 256, (a, b, total, np.int32(1000)))
    np.testing.assert_array_equal(total, np.r_[a + b, np.zeros(24)])


def test_a_fault_names_the_access_and_its_thread(at_once, fresh):
    long, short = np.zeros(1024, np.float32), np.zeros(1000, np.float32)
    with pytest.raises(wg.KernelFault, match="wrote 4 bytes at offset 4,000") as caught:
        fresh("add").run(4, 256, (long, long, short, np.int32(1024)))
    assert (caught.value.line, caught.value.block, caught.value.thread) == (4, (3, 0, 0), (232, 0, 0))


def test_a_guarded_write_leaves_the_other_lanes(at_once, fresh):
    data = np.arange(65, dtype=np.int32)
    fresh("patch").run(1, 64, (data,))
    np.testing.assert_array_equal(
        data[:64], np.select([LANE < 20, LANE > 50], [64, 3 * LANE**2 + 9], 3 * LANE)
    )


def test_atomics_keep_their_order(monkeypatch, fresh):
    """A kernel is folded at a moment that depends on the host's clock, so that must not show."""
    orders = np.zeros((2, 2000), np.int32)
    for order, seconds in zip(orders, (np.inf, 0), strict=True):
        monkeypatch.setattr(warming, "_FOLDING_SECONDS", seconds)
        fresh("queue").run(1, 256, (order,))
    assert orders[0, 0] > 256
    np.testing.assert_array_equal(*orders)


def test_a_kernel_is_folded_between_two_launches_of_one_shape(monkeypatch, fresh):
    kernel, ones, total = fresh("add"), np.ones(64, np.float32), np.zeros(64, np.float32)
    for count, seconds in ((10, np.inf), (20, 0), (30, 0)):
        monkeypatch.setattr(warming, "_FOLDING_SECONDS", seconds)
        kernel.run(1, 64, (ones, total, total, np.int32(count)))
    np.testing.assert_array_equal(total, (LANE < 10) * 1 + (LANE < 20) + (LANE < 30))


def test_a_kernel_with_a_call_runs_as_it_is(at_once, fresh, capfd):
    kernel = fresh("speak")
    assert folded(kernel.executable.program) is None
    kernel.run(1, 1)
    assert capfd.readouterr().out == "once"


def test_only_a_long_or_a_large_launch_is_worth_folding(fresh):
    plain = fresh("add").executable
    small, large = (LaunchShape((blocks, 1, 1), (256, 1, 1)) for blocks in (1000, 1 << 20))
    assert warming.Warming(plain).executable_for(large) is not plain
    chooser = warming.Warming(plain)
    assert chooser.executable_for(small) is plain
    chooser.seconds = 1
    assert chooser.executable_for(small) is not plain
