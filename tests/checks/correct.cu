// Correct kernels that synchronise in unusual ways. A checker must find nothing in them.
// `in` starts as 0, 1, 2, ... and `out` as zeros.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int *in, int *out, int n)

KERNEL(returns_before_barrier) {
    __shared__ int tile[128];
    const int t = threadIdx.x;
    if (t >= n - 30) return;
    tile[t] = in[t];
    __syncthreads();
    out[t] = tile[n - 31 - t];
}

// The compiler gives both ways out one store.
KERNEL(stores_and_returns_before_barrier) {
    __shared__ int tile[128];
    const int t = threadIdx.x;
    if (t >= n - 30) {
        out[t] = -1;
        return;
    }
    tile[t] = in[t];
    __syncthreads();
    out[t] = tile[n - 31 - t];
}

KERNEL(returns_from_a_loop_of_barriers) {
    __shared__ int sums[128];
    const int t = threadIdx.x;
    sums[t] = in[t];
    for (int half = n / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t >= half) return;
        sums[t] += sums[t + half];
    }
    out[0] = sums[0];
}

// As in NVIDIA's sample: no fence after the counter, and a plain store to reset it.
KERNEL(last_block_sums) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) out[2 + blockIdx.x] = in[blockIdx.x];
    __threadfence();
    if (threadIdx.x == 0) is_last = atomicAdd(out, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x) atomicAdd(out + 1, out[2 + threadIdx.x]);
    if (is_last && threadIdx.x == 0) out[0] = 0;
}

KERNEL(all_fence_and_one_signals) {
    const int t = threadIdx.x;
    if (blockIdx.x == 1) {
        out[1 + t] = in[t];
        __threadfence();
        __syncthreads();
        if (t == 0) atomicExch(out, 1);
    } else {
        while (t == 0 && *(volatile int *)out == 0) {}
        __syncthreads();
        in[64 + t] = out[32 - t];
    }
}

KERNEL(chain_of_acquires) {
    cuda::atomic_ref<int, cuda::thread_scope_device> turn(out[0]);
    while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
    out[1] += in[blockIdx.x];
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

KERNEL(lock_for_every_thread) {
    while (atomicCAS(out, 0, 1) != 0) {}
    __threadfence();
    out[1] += in[threadIdx.x];
    __threadfence();
    atomicExch(out, 0);
}

KERNEL(swap_loop) {
    int seen = *out, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(out, assumed, assumed + in[threadIdx.x]);
    } while (seen != assumed);
}

KERNEL(grid_sync) {
    const int i = cg::this_grid().thread_rank();
    for (int round = 0; round < 3; round++) {
        out[i] = in[n - 1 - i];
        cg::this_grid().sync();
        in[i] = out[(i + 40) % n] + 1;
        cg::this_grid().sync();
    }
}

KERNEL(tiles_of_eight) {
    __shared__ int slots[128];
    const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    for (int round = 0; round <= threadIdx.x / 8 % 3; round++) {
        slots[threadIdx.x] = in[threadIdx.x] + round;
        tile.sync();
        out[threadIdx.x] += tile.shfl_xor(slots[threadIdx.x ^ 7], 1);
        tile.sync();
    }
}

KERNEL(syncwarp_on_both_sides) {
    __shared__ int slots[128];
    const int t = threadIdx.x;
    if (in[t] % 2) {
        slots[t] = 1;
        __syncwarp();
        atomicAdd(out, slots[t - 1]);
    } else {
        slots[t] = in[t];
        __syncwarp();
        out[1 + t / 2] = slots[t + 1];
    }
}

KERNEL(producer_and_consumer_warps) {
    __shared__ int tile[32];
    const int lane = threadIdx.x % 32;
    for (int round = 0; round < 4; round++) {
        if (threadIdx.x < 32) {
            if (round) asm volatile("bar.sync 2, 64;" ::: "memory");
            tile[lane] = in[32 * round + lane];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            out[32 * round + lane] = tile[31 - lane];
            if (round < 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

KERNEL(library_barrier_and_copies) {
    __shared__ __align__(16) int tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    const auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, tile, in, sizeof tile, barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] = tile[63 - threadIdx.x];
    barrier.arrive_and_wait();
    cg::memcpy_async(block, tile, in + 64, sizeof tile);
    cg::wait(block);
    out[64 + threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL(bytes_side_by_side) {
    reinterpret_cast<char *>(out)[in[threadIdx.x] * 7 % n] = threadIdx.x;
}

extern "C" __global__ void __cluster_dims__(2) cluster_exchange(int *in, int *out, int n) {
    __shared__ int tile[64];
    const auto cluster = cg::this_cluster();
    tile[threadIdx.x] = in[threadIdx.x];
    cluster.sync();
    out[blockIdx.x * 64 + threadIdx.x] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}
