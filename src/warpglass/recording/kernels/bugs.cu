// Small kernels with one bug each. MENDED gives the twin that differs only in not having it.
// `in` and `out` hold n ints each.
// `in` starts as 0, 1, 2, ... and `out` as zeros, and t is threadIdx.x. bugs.py has each launch.
//
// "Here" marks the line that a checker should name; for a race, one of its two.
//
// Recordings name these lines by number, so new kernels go at the end, or into the other files
// of this folder.

#include "pair.cuh"

// Bad addresses.

PAIR(read_past_end) {
    if (t < n) out[t] = in[t] + (!MENDED || t + 1 < n ? in[t + 1] : 0);  // Here.
}

PAIR(read_before_start) {
    if (t < n) out[t] = in[t] - (!MENDED || t > 0 ? in[t - 1] : 0);  // Here.
}

PAIR(write_past_end) {
    if (MENDED ? t < n : t <= n) out[t] = t;  // Here.
}

PAIR(atomic_past_end) {
    if (t < n) atomicAdd(&out[MENDED ? (in[t] + 1) % n : in[t] + 1], 1);  // Here.
}

PAIR(null_pointer) {
    int *optional = in[0] ? in : nullptr;
    if (t < n) out[t] = !MENDED || optional ? optional[t] : 0;  // Here.
}

PAIR(shared_past_end) {
    __shared__ int tile[64];
    tile[MENDED ? in[t] : 2 * in[t]] = t;  // Here.
    __syncthreads();
    out[t] = tile[t];
}

PAIR(misaligned_global) {
    const int2 *pairs = reinterpret_cast<const int2 *>(in + in[MENDED ? 2 : 1]);
    if (t < 16) out[t] = pairs[t].x + reinterpret_cast<const volatile long long *>(pairs)[t] / 3;  // Here.
}

PAIR(misaligned_shared) {
    __shared__ int tile[64];
    tile[t] = in[t];
    __syncthreads();
    out[t] = *reinterpret_cast<volatile int *>(reinterpret_cast<char *>(tile) + in[MENDED ? 4 : 2]);  // Here.
}

// Races in shared memory.

PAIR(read_after_write) {
    __shared__ int tile[64];
    tile[t] = in[t];
    if (MENDED) __syncthreads();
    out[t] = tile[63 - t];  // Here.
}

PAIR(write_after_read) {
    __shared__ volatile int tile[64];
    int sum = 0;
    for (int round = 0; round < 2; round++) {
        tile[t] = in[t] + round;
        __syncthreads();
        sum += tile[63 - t];  // Here.
        if (MENDED) __syncthreads();
    }
    out[t] = sum;
}

PAIR(write_after_write) {
    __shared__ int chosen;
    if (MENDED ? t == 0 : t % 32 == 0) chosen = in[t];  // Here.
    __syncthreads();
    out[t] = chosen;
}

PAIR(plain_histogram) {
    __shared__ int bins[4];
    if (t < 4) bins[t] = 0;
    __syncthreads();
    if (MENDED) {
        atomicAdd(&bins[in[t] % 4], 1);
    } else {
        bins[in[t] % 4] += 1;  // Here.
    }
    __syncthreads();
    out[t] = bins[t % 4];
}

// Lockstep hides the next three.
PAIR(warp_sum) {
    __shared__ int slots[64];
    slots[t] = in[t];
    if (MENDED) __syncwarp();
    if (t % 32 == 0) {
        int sum = 0;
        for (int lane = 0; lane < 32; lane++) sum += slots[t + lane];  // Here.
        out[t] = sum;
    }
}

PAIR(shuffle_as_fence) {
    __shared__ int slots[64];
    slots[t] = in[t];
    const int partner = __shfl_xor_sync(ALL, t, 1);
    if (MENDED) __syncwarp();
    out[t] = slots[partner];  // Here.
}

PAIR(vote_as_fence) {
    __shared__ int slots[64];
    slots[t] = in[t];
    const unsigned odd = __ballot_sync(ALL, in[t] % 2);
    if (MENDED) __syncwarp();
    out[t] = slots[t / 32 * 32 + __ffs(odd) - 1];  // Here.
}

// Barriers and masks.

PAIR(barrier_in_bounds_check) {
    __shared__ int tile[64];
    if (t < n) {
        tile[t] = in[t];
        if (!MENDED) __syncthreads();  // Here.
    }
    if (MENDED) __syncthreads();
    const int mirrored = t < n ? tile[n - 1 - t] : 0;
    // The threads that failed the check are still running.
    const int count = __syncthreads_count(mirrored > 0);
    if (t < n) out[t] = mirrored + count;
}

PAIR(syncwarp_mask) {
    __shared__ int slots[32];
    const unsigned lower_half = __ballot_sync(ALL, t < 16);
    if (MENDED ? t < 16 : t <= 16) {
        slots[t] = in[t];
        __syncwarp(lower_half);  // Here.
        out[t] = slots[0];
    }
}

PAIR(shuffle_mask) {
    const unsigned lower_half = __ballot_sync(ALL, t < 16);
    out[t] = __shfl_sync(MENDED ? ALL : lower_half, in[t], 0);  // Here.
}

// Memory that nothing has written. The buggy kernels are given an `in` that is set only in part.

PAIR(cleared_bytes_not_ints) { out[t] = in[t] + 1; }  // Here.

PAIR(unset_halo) {
    if (t + 1 < n) out[t] = in[t] + in[t + 1];  // Here.
}

PAIR(unset_accumulator) { atomicAdd(in, t); }  // Here.
