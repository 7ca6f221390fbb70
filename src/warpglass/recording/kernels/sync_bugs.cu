// More barriers and masks that are wrong, laid out as in bugs.cu.

#include "pair.cuh"

PAIR(barrier_on_both_sides) {
    __shared__ int tile[64];
    tile[t] = in[t];
    if (MENDED) __syncthreads();
    if (t % 2) {
        if (!MENDED) __syncthreads();  // Here.
        out[t] = in[t] + 1;
    } else {
        out[t] = in[t] - 1;
        if (!MENDED) __syncthreads();  // Here.
    }
}

PAIR(barrier_in_uneven_loop) {
    int sum = 0;
    for (int i = t; i < (MENDED ? 128 : n); i += 64) {
        sum += i < n ? in[i] : 0;
        __syncthreads();  // Here.
    }
    out[t] = sum;
}

PAIR(barrier_for_one_warp) {
    __shared__ int tile[64];
    tile[t] = in[t];
    if (MENDED || t < 32) __syncthreads();  // Here.
    out[t] = tile[t];
}

PAIR(barrier_in_halving_loop) {
    __shared__ int sums[64];
    sums[t] = in[t];
    __syncthreads();
    for (int half = n / 2; half > 0; half /= 2) {
        if (t < half) {
            sums[t] += sums[t + half];
            if (!MENDED) __syncthreads();  // Here.
        }
        if (MENDED) __syncthreads();
    }
    out[t] = sums[t];
}

PAIR(vote_mask) {
    const unsigned first_eight = __ballot_sync(ALL, t < 8);
    out[t] = __any_sync(MENDED ? ALL : first_eight, in[t] > 3);  // Here.
}

PAIR(mask_of_the_other_half) {
    const unsigned own_half = t < 16 ? 0xffff : 0xffff0000;
    out[t] = __shfl_xor_sync(MENDED ? own_half : ~own_half, in[t], 1);  // Here.
}

PAIR(full_mask_in_branch) {
    const unsigned inside = __ballot_sync(ALL, in[t] < 20);
    int value = in[t];
    if (value < 20) value += __shfl_xor_sync(MENDED ? inside : ALL, value, 1);  // Here.
    out[t] = value;
}
