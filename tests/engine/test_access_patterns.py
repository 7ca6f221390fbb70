"""Each path that a handler can take through a load, a store and an atomic, against NumPy."""

import numpy as np
import pytest

import warpglass as wg

SOURCE = """
template <typename T>
__device__ void move(const T *in, T *loaded, T *stored, const int *places, unsigned lanes) {
    const int lane = threadIdx.x, place = places[lane];
    if (lanes >> lane & 1) {
        loaded[lane] = in[place];
        stored[place] = place + 1;
    }
}
#define MOVE(name, T) \\
    extern "C" __global__ void name(const T *in, T *loaded, T *stored, const int *places, unsigned lanes) { \\
        move(in, loaded, stored, places, lanes); \\
    }
MOVE(int8, signed char) MOVE(int16, short) MOVE(int32, int) MOVE(int64, long long)

extern "C" __global__ void count(unsigned long long *totals, unsigned long long *olds, int *shared_olds,
                                 const int *places, unsigned lanes) {
    __shared__ int counts[128];
    const int lane = threadIdx.x, place = places[lane];
    counts[place] = 0;
    __syncwarp();
    if (lanes >> lane & 1) {
        olds[lane] = atomicAdd(&totals[place], (1ull << 32) + lane);
        shared_olds[lane] = atomicAdd(&counts[place], lane);
    }
}
"""
LANE = np.arange(32, dtype=np.int32)
PLACES = {
    "run": LANE + 3,
    "one place": LANE * 0 + 5,
    "rows": LANE // 8 * 20 + LANE % 8,
    "one for each group": LANE // 8 * 7,
    "scattered": LANE * 37 % 101,
}
MASKS = (0xFFFFFFFF, 0xFFFF0FF6, 0x80010002)


@pytest.fixture(scope="module")
def module():
    return wg.GPU("h100", threads=1).compile(SOURCE)


def launches():
    """Each twice: the first finds the arrays, and the second takes the handler's own paths."""
    for places in PLACES.values():
        for mask in MASKS * 2:
            yield places, np.uint32(mask), np.flatnonzero(mask >> np.arange(32) & 1)


@pytest.mark.parametrize("type", ["int8", "int16", "int32", "int64"])
def test_loads_and_stores(module, type):
    kernel, given = module.kernel(type), -np.arange(1, 129).astype(type)
    for places, mask, lanes in launches():
        loaded, stored = np.zeros(32, type), np.zeros(128, type)
        expected_loaded, expected_stored = loaded.copy(), stored.copy()
        expected_loaded[lanes], expected_stored[places[lanes]] = given[places[lanes]], places[lanes] + 1
        kernel.run(1, 32, (given, loaded, stored, places, mask))
        np.testing.assert_array_equal(loaded, expected_loaded)
        np.testing.assert_array_equal(stored, expected_stored)


def test_a_last_row_that_overruns_is_a_fault(module):
    given, places = np.zeros(128, np.int32), PLACES["rows"]
    module.kernel("int32").run(1, 32, (given, given.copy(), given.copy(), places, np.uint32(MASKS[0])))
    with pytest.raises(wg.KernelFault, match="stored"):
        module.kernel("int32").run(
            1, 32, (given, given.copy(), given[:67].copy(), places, np.uint32(MASKS[0]))
        )


def test_atomics_return_what_earlier_lanes_left(module):
    for places, mask, lanes in launches():
        totals, olds, shared_olds = np.zeros(128, np.uint64), np.zeros(32, np.uint64), np.zeros(32, np.int32)
        module.kernel("count").run(1, 32, (totals, olds, shared_olds, places, mask))
        sums = [0] * 128
        for lane in lanes.tolist():
            assert (olds[lane], shared_olds[lane]) == (sums[places[lane]], sums[places[lane]] % 2**32)
            sums[places[lane]] += 2**32 + lane
        assert totals.tolist() == sums
