"""Warps that run an instruction together, and each way in which one of them leaves the others."""

import numpy as np
import pytest

import warpglass as wg

PORTABLE = """
__kernel void wander(__global const int *trips, __global int *out, int leavers) {
    __local int sums[512];
    const int t = get_local_id(0), threads = get_local_size(0), i = get_global_id(0);
    int sum = t;
    for (int round = 0; round < 3; ++round) {
        for (int k = 0; k < trips[i]; ++k) sum = sum * 3 + k;
        sums[t] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum ^= sums[threads - 1 - t];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (leavers >> t / 32 & 1) return;
    out[i] = sum;
}
"""
CUDA = r"""
extern "C" __global__ void relay(int *order) {
    __shared__ volatile int turn, count;
    const int warp = threadIdx.x / 32;
    if (threadIdx.x == 0) turn = blockDim.x / 32 - 1, count = 0;
    __syncthreads();
    while (turn != warp) {}
    __syncwarp();
    if (threadIdx.x % 32 == 0) order[count] = warp, count = count + 1, turn = warp - 1;
}
extern "C" __global__ void thin_out(const int *stays, int *out) {
    __shared__ int cells[256];
    const int t = threadIdx.x;
    cells[t] = 1000 + t;
    if (!stays[t]) return;
    __syncthreads();
    out[t] = cells[255 - t];
}
extern "C" __global__ void poll(int *out) {
    const int all = __syncthreads_count(1), none = __syncthreads_count(0);
    out[threadIdx.x] = 1000 * all + 100 * none + 10 * __syncthreads_and(1) + __syncthreads_or(0);
}
extern "C" __global__ void fetch(const int *a, const int *b, const long long *places, int *out) {
    const long long place = places[threadIdx.x];
    if (place) out[threadIdx.x] = *(place > 0 ? a + place : b - place);
}
extern "C" __global__ void churn(unsigned *out, unsigned never) {
    unsigned x = threadIdx.x;
    if (threadIdx.x / 32 % 2) {
        while (x != never) x = (x & ~1) * 5 + 2;
    } else {
        while (x != never) x += 2 + x % 2;
    }
    *out = x;
}
extern "C" __global__ void speak(int *out) {
    if (threadIdx.x % 32 == 0) printf("%d ", threadIdx.x / 32);
    out[threadIdx.x] += threadIdx.x;
}
"""
THREAD = np.arange(256)
TRIPS = {
    "alike": lambda t: t * 0 + 5,
    "by warp": lambda t: t // 64 % 3 * 4,
    "all but the leader": lambda t: (t >= 64) * 7,
    "by lane": lambda t: t * 7 % 11,
    "past a turn": lambda t: 9000 + t // 64,
}


@pytest.fixture(scope="module")
def cuda():
    return wg.GPU("h100", threads=1).compile(CUDA)


@pytest.fixture(scope="module", params=["gtx470", "mi210", "hd5870"])
def wander(request, gpu_named):
    return gpu_named(request.param).compile(PORTABLE, language="opencl").kernel("wander")


@pytest.mark.parametrize("pattern", TRIPS)
def test_loops_and_barriers(wander, pattern):
    for threads, leavers in ((256, 0), (200, 0b0101001)):
        t = np.arange(threads, dtype=np.int32)
        trips, sums = TRIPS[pattern](t).astype(np.int32), t.copy()
        for _ in range(3):
            for k in range(trips.max()):
                sums = np.where(k < trips, sums * 3 + k, sums)
            sums = sums ^ sums[::-1]
        out = np.zeros(2 * threads, np.int32)
        wander.run(2, threads, (np.tile(trips, 2), out, np.int32(leavers)))
        np.testing.assert_array_equal(out, np.tile(np.where(leavers >> t // 32 & 1, 0, sums), 2))


def test_each_warp_spins_until_the_next_has_had_its_turn(cuda):
    order = np.zeros(12, np.int32)
    cuda.kernel("relay").run(1, 12 * 32, (order,), timeout=60)
    assert order.tolist() == list(range(11, -1, -1))


@pytest.mark.parametrize("stays", [THREAD >= 32, THREAD // 32 != 3, THREAD < 200, THREAD % 64 < 40])
def test_a_barrier_after_some_have_ended(cuda, stays):
    out = np.zeros(256, np.int32)
    cuda.kernel("thin_out").run(1, 256, (stays.astype(np.int32), out))
    np.testing.assert_array_equal(out, np.where(stays, 1255 - THREAD, 0))


@pytest.mark.parametrize("threads", [32, 70, 256, 1000])
def test_votes_that_are_the_same_in_every_thread(cuda, threads):
    out = np.zeros(threads, np.int32)
    cuda.kernel("poll").run(1, threads, (out,))
    assert (out == 1000 * threads + 10).all()


@pytest.mark.parametrize("every", [1, 5, 16])
def test_lanes_that_read_different_arrays(cuda, every):
    a, b = np.arange(300, dtype=np.int32), -np.arange(300, dtype=np.int32)
    places = np.where(THREAD % every, 0, (THREAD + 1) * np.where(THREAD % 3 == 1, -1, 1))
    out = np.zeros(256, np.int32)
    cuda.kernel("fetch").run(1, 256, (a, b, places, out))
    np.testing.assert_array_equal(out, places)


@pytest.mark.parametrize("every", [1, 10])
def test_a_fault_in_the_middle_names_its_thread_and_leaves_nothing_behind(cuda, every):
    a, out = np.arange(300, dtype=np.int32), np.zeros(256, np.int32)
    places = np.where(THREAD % every, 0, THREAD + 1)
    with pytest.raises(wg.KernelFault, match=r"thread \(110, 0, 0\)"):
        cuda.kernel("fetch").run(1, 256, (a, a, np.where(THREAD == 110, 300, places), out))
    out[:] = 0
    cuda.kernel("fetch").run(1, 256, (a, a, places, out))
    np.testing.assert_array_equal(out, places)


def test_scattered_reads_of_an_array_longer_than_32_bits_can_count(cuda):
    a, out = np.zeros(9 << 28, np.int32), np.zeros(256, np.int32)
    starts = np.array([1, 1 << 29, (1 << 30) - 500, 1 << 30, 3 << 29, 1 << 31, len(a) - 962, 1])
    places = starts[THREAD // 32] + THREAD % 32 * 31
    places[-1] = len(a) - 2
    a[places] = places % 1009
    cuda.kernel("fetch").run(1, 256, (a, a, places, out))
    np.testing.assert_array_equal(out, places % 1009)
    places[222] = len(a)
    with pytest.raises(wg.KernelFault, match=r"thread \(222, 0, 0\)"):
        cuda.kernel("fetch").run(1, 256, (a, a, places, out))


def test_gangs_that_never_end_stop_at_the_timeout(cuda):
    """Both loops make only even numbers, and no number twice for a long time."""
    with pytest.raises(wg.KernelFault, match="timeout"):
        cuda.kernel("churn").run(2, 256, (np.zeros(1, np.uint32), np.uint32(1001)), timeout=0.1)


def test_each_warp_prints_once_and_goes_on(cuda, capfd):
    out = np.zeros(256, np.int32)
    cuda.kernel("speak").run(1, 256, (out,))
    assert sorted(capfd.readouterr().out.split()) == list("01234567")
    np.testing.assert_array_equal(out, THREAD)
