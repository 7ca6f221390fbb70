"""Whole kernels on the boards before Turing."""

import numpy as np
import pytest

BOARDS = ["gtx280", "gtx460", "gtx470", "k80", "gtx980", "v100"]
SOURCE = """
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
template <int kChains> __global__ void chains(float* out, int trips) {
  float x[kChains];
  for (int chain = 0; chain < kChains; chain++) x[chain] = INDEX + chain;
#pragma unroll 1
  for (int trip = 0; trip < trips; trip++)
#pragma unroll
    for (int step = 0; step < 256; step++) x[step % kChains] = x[step % kChains] * x[step % kChains] + 0.1f;
  for (int chain = 1; chain < kChains; chain++) x[0] += x[chain];
  out[INDEX] = x[0];
}
__global__ void copy(float* out, const float* in, int offset) { out[INDEX + offset] = in[INDEX + offset]; }
__global__ void mixed(int* bins, const int* __restrict__ in, double* out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = in[INDEX * 3 % 4096];
  __syncthreads();
  int value = tile[threadIdx.x * 2 % 256];
  if (value % 3) atomicAdd(bins + value % 16, 1);
  out[INDEX] = value * 0.5;
}
"""
FLOATS = 1 << 18


@pytest.mark.parametrize(
    ("board", "chains", "rate"), [("gtx280", 4, 8), ("gtx470", 1, 32), ("gtx460", 1, 32), ("gtx460", 4, 48)]
)
def test_compiled_chains_fill_the_cores_as_typed_ones_do(gpu_named, compiled, board, chains, rate):
    kernel = compiled(gpu_named(board, sm_count=1), SOURCE).kernel(f"chains<{chains}>")
    few, many = (
        kernel.profile(2, 512, (np.zeros(1024, np.float32), n), advise=False).cycles for n in (2, 10)
    )
    assert 1024 * 8 * 256 / (many - few) == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize(("board", "factor"), [("8800gtx", 8), ("gtx280", 1.75), ("gtx470", 1)])
def test_what_a_misaligned_copy_costs(gpu_named, compiled, board, factor):
    """For 128 bytes G80 moves 32 x 32, and GT200 128 + 64 + 32. Fermi caches the rest."""
    kernel = compiled(gpu_named(board, launch_overhead_ns=0, memory_bandwidth_gbs=20), SOURCE).kernel("copy")
    arrays = np.zeros((2, FLOATS + 64), np.float32)
    aligned, shifted = (
        kernel.profile(FLOATS // 256, 256, (*arrays, at), advise=False).cycles for at in (0, 1)
    )
    assert shifted / aligned == pytest.approx(factor, rel=0.05)


@pytest.mark.parametrize("board", BOARDS)
def test_results_and_time_hold_at_any_number_of_threads(gpu_named, compiled, board):
    values = np.random.default_rng(0).integers(0, 1000, 4096, np.int32)
    seen = values[np.arange(16384) * 3 % 4096].reshape(-1, 256)[:, np.arange(256) * 2 % 256].ravel()
    profiles = []
    for threads in (1, 3):
        bins, out = np.zeros(16, np.int32), np.zeros(16384)
        kernel = compiled(gpu_named(board, threads=threads, sm_count=12), SOURCE).kernel("mixed")
        profiles.append(kernel.profile(64, 256, (bins, values, out), advise=False))
        assert np.array_equal(bins, np.bincount(seen[seen % 3 != 0] % 16))
        assert np.array_equal(out, seen / 2)
    assert profiles[0].metrics == profiles[1].metrics
    # Every clock of every warp has one reason, in a pair or on a hot clock too.
    metrics = profiles[0].metrics
    resident = metrics["sm__warps_active.avg.per_cycle_active"] * 12 * metrics["sm__cycles_active.avg"]
    assert sum(profiles[0].stalls.values()) == pytest.approx(resident, abs=0.5)
