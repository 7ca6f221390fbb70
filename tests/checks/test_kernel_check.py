"""`Kernel.check`: what a finding says, its options, and the routes other than PTX."""

import re

import numpy as np
import pytest

import warpglass as wg
from warpglass.workloads import WORKLOADS

SOURCE = """#define KERNEL extern "C" __global__ void
KERNEL add(const float *x, float *z, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) z[i] = x[i % n];
}
KERNEL far(const int *x, int *y, long long at) { y[0] = x[at]; }
KERNEL mirror(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = tile[63 - threadIdx.x];
}
KERNEL raise_flag(int *flag) { *flag = 1; }
KERNEL raise_meant(int *flag) { *flag = 1; }  // warpglass: ignore race
KERNEL raise_meant_otherwise(int *flag) { *flag = 1; }  // warpglass: ignore uninitialized
KERNEL number_flag(int *flag) { *flag = threadIdx.x; }
KERNEL tickets(int *count, int *order) { order[atomicAdd(count, 1)] = blockIdx.x * 2 + threadIdx.x / 32; }
KERNEL two_locks(int *locks) {
    int *first = locks + blockIdx.x, *second = locks + 1 - blockIdx.x;
    while (atomicCAS(first, 0, 1)) {}
    while (atomicCAS(second, 0, 1)) {}
    atomicExch(second, 0);
    atomicExch(first, 0);
}
KERNEL crossed_barriers() { threadIdx.x < 32 ? __barrier_sync(1) : __barrier_sync(2); }
KERNEL absent_members(int *out) {
    if (threadIdx.x < 16) out[threadIdx.x] = __shfl_sync(~0u, threadIdx.x, 0);
    __syncthreads();
}
KERNEL one_reader_forgets(int *data, int *arrived) {
    if (blockIdx.x < 4) {
        data[1 + blockIdx.x] = data[0];
        if (blockIdx.x != 1) __threadfence();
        atomicAdd(arrived, 1);
    } else {
        while (atomicAdd(arrived, 0) < 4) {}
        __threadfence();
        data[0] = 1;
    }
}
KERNEL locked_sum(int *lock, int *total, int careless) {
    for (int round = 0; round < 40; round++) {
        while (atomicCAS(lock, 0, 1)) {}
        __threadfence();
        total[(blockIdx.x + round) % 64] += 1;
        if (blockIdx.x != careless) __threadfence();
        atomicExch(lock, 0);
    }
}
KERNEL scatter(unsigned char *bytes, const int *places) {
    bytes[places[blockIdx.x * blockDim.x + threadIdx.x]] = 1;
}
KERNEL word_then_byte(int *words, int *out, int at) {
    if (blockIdx.x < 2) out[blockIdx.x * 32 + threadIdx.x] = words[threadIdx.x ^ blockIdx.x];
    else if (threadIdx.x == 0) ((char *)words)[at] = 1;
}
KERNEL reuse_the_heap() {
    char *most = (char *)malloc(6 << 20);
    most[1] = most[33] = 1;
    ((int *)most)[64] = 1;
    free(most);
}
"""
OPENCL = """
kernel void mirror(global int *out, local int *tile, int waits) {
    const int i = get_local_id(0);
    tile[i] = i;
    if (waits) barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[7 - i];
}
kernel void overruns_a_member(global int *out) {
    struct { int first[2], second[2]; } both = {{1, 2}, {3, 4}};
    out[get_local_id(0)] = both.first[get_local_id(0)];
}
kernel void wrong_flag(global int *out) {
    out[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[8 + get_local_id(0)] = out[7 - get_local_id(0)];
}
kernel void copies(global int *out, local int *tile, int waits) {
    event_t event = async_work_group_copy(tile, out, 8, 0);
    if (waits) wait_group_events(1, &event);
    out[8 + get_local_id(0)] = tile[get_local_id(0)];
}
kernel void returns_early(global int *out) {
    if (get_local_id(0) == 3) return;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_local_id(0)] = 1;
}
"""
HIP = """
extern "C" __global__ void mirror(int *out, int waits) {
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x;
    if (waits) __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];
}
extern "C" __global__ void float_sums(float *sums, int n) {
    __shared__ float own[128];
    own[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&own[threadIdx.x / n], 1.0f);
    __syncthreads();
    atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
}
"""


def ints(count):
    return np.zeros(count, np.int32)


def kinds(findings):
    return [each.kind for each in findings]


@pytest.fixture(scope="module")
def kernel(h100, compiled):
    return compiled(h100, SOURCE).kernel


def test_an_overrun_names_the_argument_its_index_and_the_thread(kernel):
    x, z = np.arange(2000, dtype=np.float32), np.zeros(2000, np.float32)
    (finding,) = kernel("add").check(4, 512, (x, z, 2000))
    assert (finding.kind, finding.line, finding.block, finding.thread) == (
        "out-of-bounds",
        4,
        (3, 0, 0),
        (464, 0, 0),
    )
    assert "wrote z[2000]; z has 2000 elements" in finding.message
    assert "4 | if (i <= n) z[i] = x[i % n];" in finding.message
    assert np.array_equal(z, x)


def test_an_index_that_lands_in_another_argument_is_out_of_bounds(kernel):
    apart = 1 << 20  # Elements from one small argument to the next.
    y = np.arange(4, dtype=np.int32)
    kernel("far").run(1, 1, (ints(4), y, apart + 1))
    assert y[0] == 1
    (finding,) = kernel("far").check(1, 1, (ints(4), y, apart + 1))
    assert finding.summary == f"read x[{apart + 1}]; x has 4 elements"


def test_a_race_has_both_lines_and_its_repeats_are_one_finding(kernel):
    (finding,) = kernel("mirror").check(1, 64, (ints(64),))
    writer, reader = finding.places
    assert (finding.kind, finding.lines, finding.count) == ("race", (9, 10), 2)
    assert writer.thread[0] + reader.thread[0] == 63
    assert f"tile[{writer.thread[0]}]" in finding.summary


def test_tools_and_suppressions(kernel):
    check = kernel("mirror").check
    assert kinds(check(1, 64, (ints(64),), tools="initcheck")) == ["uninitialized"]
    assert check(1, 64, (ints(64),), tools=["memcheck", "synccheck"]) == []
    for place, left in ((9, 0), ("source.cu:10", 0), ("other.cu:10", 1), (8, 1)):
        found = check(1, 64, (ints(64),), suppress=place)
        assert (len(found), found.suppressed) == (left, 1 - left)
    assert kernel("raise_meant").check(2, 64, (ints(1),)) == []
    assert kinds(kernel("raise_meant_otherwise").check(2, 64, (ints(1),))) == ["race"]


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("other.cu:10", "no kernel that ran has code in such a file"),
        ("source.cu:4", "no kernel that ran has code at that line"),
        ("9", "nothing was found at that line"),
    ],
)
def test_a_suppression_with_no_effect_is_said(kernel, caplog, place, reason):
    kernel("mirror").check(1, 64, (ints(64),), tools="initcheck", suppress=[10, place, "source.cu:10"])
    assert caplog.messages == [f"suppressing {place} had no effect: {reason}."]


def test_scattered_bytes_remember_their_threads(kernel):
    places = np.random.default_rng(0).permutation(50 * 96).astype(np.int32)
    array = np.zeros(len(places), np.uint8)
    assert kernel("scatter").check(50, 96, (array, places)) == []
    places[49 * 96 + 3] = places[37 * 96 + 71]
    (finding,) = kernel("scatter").check(50, 96, (array, places))
    assert [(each.block[0], each.thread[0]) for each in finding.places] == [(37, 71), (49, 3)]
    assert f"bytes[{places[37 * 96 + 71]}]" in finding.summary


def test_a_byte_inherits_the_readers_of_its_word(kernel):
    (finding,) = kernel("word_then_byte").check(3, 32, (ints(32), ints(64), 4 * 21 + 2))
    assert (finding.places[1].block[0], finding.places[1].thread[0]) in [(0, 21), (1, 20)]


def test_an_input_races_if_it_is_also_the_output(kernel):
    both = np.zeros(64, np.float32)
    found = kernel("add").check(1, 64, (both[1:], both, 62))
    assert kinds(found) == ["race"]


def test_freed_memory_has_no_history(kernel):
    assert kernel("reuse_the_heap").check(3, 1) == []


def test_writes_of_one_value_race_unless_that_is_allowed(kernel):
    assert kinds(kernel("raise_flag").check(2, 64, (ints(1),))) == ["race"]
    assert kernel("raise_flag").check(2, 64, (ints(1),), allow_same_value=True) == []
    assert kinds(kernel("number_flag").check(1, 2, (ints(1),), allow_same_value=True)) == ["race"]


@pytest.mark.parametrize(
    "option",
    [{"tools": "leakcheck"}, {"seed": -1}, {"seed": 0.5}, {"suppress": "a.cu"}, {"uninitialized": [ints(1)]}],
)
def test_a_bad_option_is_an_error(kernel, option):
    with pytest.raises(wg.Error):
        kernel("raise_flag").check(1, 1, (ints(1),), **option)


def test_a_seed_gives_another_order_and_always_the_same(kernel):
    def order(seed):
        taken = ints(8 * 64)
        assert kernel("tickets").check(8, 64, (ints(1), taken), seed=seed) == []
        return taken[::32].tolist()

    assert order(None) == list(range(16))
    assert order(1) == order(1) != order(2)
    assert sorted(order(1)) == order(None) != order(1)


def test_a_seed_finds_a_deadlock_that_the_plain_order_hides(kernel):
    assert kernel("two_locks").check(2, 1, (ints(2),)) == []
    found = next(filter(None, (kernel("two_locks").check(2, 1, (ints(2),), seed=seed) for seed in range(99))))
    assert (kinds(found), found[0].line) == (["deadlock"], 20)
    assert "2 threads spinning" in found[0].message


def test_deadlocks_say_who_waits(kernel):
    (finding,) = kernel("crossed_barriers").check(1, 64)
    assert finding.kind == "deadlock" and "64 threads waiting at a barrier" in finding.message
    assert kinds(kernel("absent_members").check(1, 32, (ints(32),))) == ["invalid-mask", "deadlock"]


def test_one_careless_reader_among_several_is_found(kernel):
    (finding,) = kernel("one_reader_forgets").check(5, 1, (ints(5), ints(1)))
    assert [place.block[0] for place in finding.places] == [4, 1]


def test_volatile_data_races_even_in_a_kernel_with_a_lock(gpu_named):
    workload, last_read = WORKLOADS["ticket_lock"], "if (threadIdx.x == 0) totals[blockIdx.x] = total;"
    text = workload.source.read_text().replace(f"__syncthreads();\n    {last_read}", last_read)
    case, module = workload.prepare(workload.test_size), gpu_named("h100", route="ptx").compile(text)
    (finding,) = workload.bind(module, case).check(case.grid, case.block, case.args)
    assert finding.kind == "race" and last_read in finding.message


def test_knowledge_survives_the_collector(kernel):
    total = ints(64)
    assert kernel("locked_sum").check(1000, 1, (ints(1), total, -1)) == []
    assert total.sum() == 40_000
    (finding, *_) = kernel("locked_sum").check(1000, 1, (ints(1), total, 990))
    assert 990 in [place.block[0] for place in finding.places]


def test_a_cubin_is_checked_as_far_as_it_can_be(h100, kernel, tmp_path, caplog):
    (tmp_path / "code.cubin").write_bytes(kernel("mirror").module.binary.image)
    found = h100.compile(tmp_path / "code.cubin").kernel("mirror").check(1, 64, (ints(64),))
    assert (kinds(found), found[0].lines) == (["race"], (9, 10))
    assert "races between the lanes of one warp" in found.unchecked
    assert "were not looked for" in caplog.text


@pytest.mark.parametrize("board", ["hd5870", "mi210"])
def test_opencl_is_judged_by_its_own_rules_on_any_board(gpu_named, board):
    pytest.importorskip("ziglang")
    kernel = gpu_named(board).compile(OPENCL, language="opencl").kernel
    out = ints(16)
    assert kernel("mirror").check(2, 8, (out, wg.local(32), 1)) == []
    assert out.tolist() == [7, 6, 5, 4, 3, 2, 1, 0] * 2
    (finding,) = kernel("mirror").check(2, 8, (out, wg.local(32), 0))
    assert finding.kind == "race" and " of tile[" in finding.summary
    assert "in local memory, from one work-group" in finding.summary
    assert "work-item (" in finding.message and not re.search("thread|block|warp|shared", finding.message)
    (finding,) = kernel("overruns_a_member").check(1, 3, (out,))
    assert (finding.kind, finding.line, finding.thread) == ("out-of-bounds", 10, (2, 0, 0))
    assert kinds(kernel("wrong_flag").check(1, 8, (out,))) == ["race"]
    assert kernel("copies").check(1, 8, (out, wg.local(32), 1)) == []
    assert kinds(kernel("copies").check(1, 8, (out, wg.local(32), 0))) == ["race"]
    assert kinds(kernel("returns_early").check(1, 8, (out,))) == ["divergent-barrier"]


def test_opencl_keeps_the_types_that_it_has_on_its_own_board(gpu_named):
    pytest.importorskip("ziglang")
    source = """#ifdef cl_khr_fp64
        #define real double
        #else
        #define real float
        #endif
        kernel void reals(global real *y) { y[get_global_id(0)] = 1; }
        kernel void sizes(global size_t *y) { y[get_global_id(0)] = 1; }"""
    kernel = gpu_named("hd5870").compile(source, language="opencl").kernel
    for name, out, is_whole in (("reals", np.zeros(4, np.float32), True), ("sizes", ints(4), False)):
        found = kernel(name).check(1, 4, (out,))
        assert (found, out.tolist(), not found.unchecked) == ([], [1] * 4, is_whole)


def test_hip_is_checked_in_wavefronts_of_64(gpu_named):
    pytest.importorskip("ziglang")
    module = gpu_named("mi210").compile(HIP, language="hip")
    kernel = module.kernel("mirror")
    assert kernel.check(1, 128, (ints(128), 1)) == []
    (finding,) = kernel.check(1, 128, (ints(128), 0))
    assert finding.kind == "race" and sum(place.thread[0] for place in finding.places) == 127
    assert "in LDS, from different wavefronts" in finding.summary and "of work-group (0" in finding.message
    # The compiler makes a loop of compare-and-swap, and reads LDS between its first load and the loop.
    assert module.kernel("float_sums").check(2, 128, (np.zeros(128, np.float32), 2)) == []
