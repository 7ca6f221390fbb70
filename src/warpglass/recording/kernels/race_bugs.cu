// More races, laid out as in bugs.cu.

#include "pair.cuh"

// In shared memory.

PAIR(tree_sum) {
    __shared__ int sums[128];
    sums[t] = in[t];
    __syncthreads();
    for (int half = 64; half > 0; half /= 2) {
        if (t < half) sums[t] += sums[t + half];  // Here.
        if (MENDED) __syncthreads();
    }
    if (t == 0) out[0] = sums[0];
}

PAIR(volatile_warp_sum) {
    __shared__ volatile int sums[64];
    sums[t] = in[t];
    sums[t + 32] = 0;
    __syncwarp();
#pragma unroll
    for (int half = 16; half > 0; half /= 2) {
        const int sum = sums[t] + sums[t + half];
        if (MENDED) __syncwarp();
        sums[t] = sum;  // Here.
        if (MENDED) __syncwarp();
    }
    out[t] = sums[0];
}

PAIR(scan_in_place) {
    __shared__ int sums[64];
    sums[t] = in[t];
    for (int offset = 1; offset < 64; offset *= 2) {
        __syncthreads();
        const int below = t >= offset ? sums[t - offset] : 0;
        if (MENDED) __syncthreads();
        sums[t] += below;  // Here.
    }
    out[t] = sums[t];
}

PAIR(syncwarp_for_syncthreads) {
    __shared__ int tile[64];
    tile[t] = in[t];
    MENDED ? __syncthreads() : __syncwarp();
    out[t] = tile[t ^ 32];  // Here.
}

PAIR(half_warp_sync) {
    __shared__ int slots[32];
    slots[t] = in[t];
    __syncwarp(t < 16 ? 0xffff : 0xffff0000);
    out[t] = slots[t ^ (MENDED ? 8 : 16)];  // Here.
}

PAIR(fence_for_barrier) {
    __shared__ int tile[64];
    tile[t] = in[t];
    MENDED ? __syncthreads() : __threadfence_block();
    out[t] = tile[63 - t];  // Here.
}

PAIR(cleared_while_counted) {
    __shared__ int count;
    if (t == 0) count = 0;  // Here.
    if (MENDED) __syncthreads();
    atomicAdd(&count, in[t]);
    __syncthreads();
    out[t] = count;
}

PAIR(read_while_counted) {
    __shared__ int count;
    if (t == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, in[t]);
    if (MENDED) __syncthreads();
    out[t] = count;  // Here.
}

PAIR(bytes_and_words) {
    __shared__ int words[16];
    reinterpret_cast<char *>(words)[in[t]] = t;
    if (MENDED) __syncthreads();
    out[t] = words[t / 4];  // Here.
}

PAIR(barrier_of_two_warps) {
    __shared__ int tile[96];
    tile[t] = in[t];
    if (MENDED) asm volatile("bar.sync 1, 96;" ::: "memory");
    if (!MENDED && t < 64) asm volatile("bar.sync 1, 64;" ::: "memory");
    out[t] = tile[(t + 32) % 96];  // Here.
}

PAIR(arrive_before_write) {
    __shared__ int tile[32];
    if (t < 32) {
        if (!MENDED) asm volatile("bar.arrive 1, 64;" ::: "memory");
        tile[t] = in[t];
        if (MENDED) asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[t] = tile[t - 32];  // Here.
    }
}

// In global memory, where Compute Sanitizer does not look. Most have several blocks.

PAIR(shift_in_place) {
    const int next = in[(t + 1) % n];
    if (MENDED) __syncthreads();
    in[t] = next;  // Here.
}

PAIR(plain_counter) {
    if (t == 0 && MENDED) atomicAdd(out, 1);
    if (t == 0 && !MENDED) *out += 1;  // Here.
}

PAIR(block_index_forgotten) {
    out[MENDED ? blockIdx.x * blockDim.x + t : t] = in[t];  // Here.
}

PAIR(overlapping_tiles) {
    if (t < (MENDED ? 16 : 17)) out[blockIdx.x * 16 + t] = blockIdx.x;  // Here.
}

PAIR(syncthreads_across_blocks) {
    const int i = blockIdx.x * blockDim.x + t;
    out[i] = i;
    __syncthreads();
    in[i] = out[MENDED ? i ^ 1 : n - 1 - i];  // Here.
}

PAIR(block_scope_atomic) {
    MENDED ? atomicAdd(out, 1) : atomicAdd_block(out, 1);  // Here.
}

PAIR(bits_of_one_byte) {
    if (MENDED) atomicOr(out, 1 << t);
    if (!MENDED) reinterpret_cast<char *>(out)[t / 8] |= 1 << t % 8;  // Here.
}

// Block 0 hands out[1] to block 1, with out[0] as the flag.
template <typename Before, typename After>
__device__ __forceinline__ void hand_over(int *in, int *out, Before before_flag, After after_flag) {
    if (blockIdx.x == 0) {
        out[1] = in[1];  // Here.
        before_flag();
        atomicExch(out, 1);
    } else {
        while (atomicAdd(out, 0) == 0) {}
        after_flag();
        out[2] = out[1];
    }
}

PAIR(flag_without_release) {
    hand_over(in, out, [] { if (MENDED) __threadfence(); }, [] { __threadfence(); });
}

PAIR(flag_without_acquire) {
    hand_over(in, out, [] { __threadfence(); }, [] { if (MENDED) __threadfence(); });
}

PAIR(flag_with_block_fence) {
    hand_over(in, out, [] { MENDED ? __threadfence() : __threadfence_block(); }, [] { __threadfence(); });
}

PAIR(written_after_release) {
    int flag = 0;
    if (blockIdx.x == 0) {
        if (MENDED) out[1] = in[1];
        asm volatile("st.release.gpu.s32 [%0], 1;" ::"l"(out) : "memory");
        if (!MENDED) out[1] = in[1];  // Here.
    } else {
        while (!flag) asm volatile("ld.acquire.gpu.s32 %0, [%1];" : "=r"(flag) : "l"(out) : "memory");
        out[2] = out[1];
    }
}

PAIR(flag_for_other_threads) {
    if (blockIdx.x == 0) {
        out[1 + t] = in[t];  // Here.
        if (MENDED) __syncthreads();
        if (t == 0) {
            __threadfence();
            atomicExch(out, 1);
        }
    } else {
        while (atomicAdd(out, 0) == 0) {}
        __threadfence();
        in[64 + t] = out[1 + t];
    }
}

PAIR(last_block_without_fence) {
    __shared__ bool is_last;
    if (t == 0) {
        out[1 + blockIdx.x] = in[blockIdx.x];  // Here.
        if (MENDED) __threadfence();
        is_last = atomicAdd(out, 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (is_last && t < gridDim.x) in[32 + t] = out[1 + t];
}

__device__ __forceinline__ void add_under_lock(int *lock, int *total, bool fences_release) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += 1;  // Here.
    if (fences_release) __threadfence();
    atomicExch(lock, 0);
}

PAIR(unlock_without_fence) { add_under_lock(out, out + 8, MENDED); }

PAIR(two_locks_one_total) { add_under_lock(out + (MENDED ? 0 : blockIdx.x % 2), out + 8, true); }
