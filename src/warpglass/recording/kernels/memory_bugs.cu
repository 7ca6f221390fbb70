// More bad addresses and reads of what nothing has written, laid out as in bugs.cu.

#include "pair.cuh"

__device__ int table[64];
__constant__ int weights[4] = {1, 2, 3, 4}, offsets[4] = {5, 6, 7, 8};

PAIR(one_byte_past_end) {
    char *bytes = reinterpret_cast<char *>(out);
    if (t == 0) bytes[4 * n - MENDED] = 1;  // Here.
}

PAIR(vector_past_end) {
    if (MENDED ? 4 * t + 3 < n : 4 * t < n) {
        const int4 four = reinterpret_cast<int4 *>(in)[t];  // Here.
        out[t] = four.x + four.y + four.z + four.w;
    }
}

PAIR(grid_without_guard) {
    const int i = blockIdx.x * blockDim.x + t;
    if (!MENDED || i < n) out[i] = i;  // Here.
}

PAIR(rows_for_columns) {
    const int rows = 4, columns = n / rows, row = t / columns, column = t % columns;
    out[t] = MENDED ? in[row * columns + column] : in[column * columns + row];  // Here.
}

PAIR(variable_past_end) {
    table[MENDED ? in[t] : in[t] + 1] = t;  // Here.
}

PAIR(shared_before_start) {
    __shared__ int tile[64];
    tile[t] = in[t];
    __syncthreads();
    out[t] = tile[MENDED ? max(in[t] - 1, 0) : in[t] - 1];  // Here.
}

PAIR(shared_into_neighbour) {
    __shared__ int first[64], second[64];
    first[t] = in[t];
    second[t] = -in[t];
    __syncthreads();
    out[t] = first[MENDED ? (in[t] + 1) % 64 : in[t] + 1] + second[63 - t];  // Here.
}

PAIR(local_past_end) {
    int own[8];
    for (int i = 0; i < 8; i++) own[in[i]] = t + i;
    out[t] = own[MENDED ? in[t] % 8 : in[t] % 9];  // Here.
}

PAIR(constant_into_neighbour) {
    out[t] = weights[MENDED ? in[t] % 4 : in[t] % 5] + offsets[in[t] % 4];  // Here.
}

PAIR(misaligned_vector_store) {
    if (t < 8) reinterpret_cast<int4 *>(out + in[MENDED ? 4 : 2])[t] = make_int4(t, t, t, t);  // Here.
}

PAIR(misaligned_atomic) {
    atomicAdd(reinterpret_cast<unsigned long long *>(out + in[MENDED ? 2 : 1]), 1);  // Here.
}

// The device heap.

PAIR(heap_past_end) {
    volatile int *own = static_cast<int *>(malloc(3 * sizeof(int)));
    for (int i = 0; i < in[MENDED ? 3 : 4]; i++) own[i] = i;  // Here.
    out[t] = own[0];
    free(const_cast<int *>(own));
}

PAIR(heap_after_free) {
    volatile int *own = static_cast<int *>(malloc(sizeof(int)));
    *own = t;
    if (!MENDED) free(const_cast<int *>(own));
    out[t] = *own;  // Here.
    if (MENDED) free(const_cast<int *>(own));
}

PAIR(heap_double_free) {
    void *volatile own = malloc(sizeof(int));
    free(own);
    if (!MENDED && in[1]) free(own);  // Here.
}

PAIR(heap_unset) {
    volatile int *own = static_cast<int *>(malloc(2 * sizeof(int)));
    own[0] = t;
    out[t] = own[in[MENDED ? 0 : 1]];  // Here.
    free(const_cast<int *>(own));
}

// Shared memory starts with leftovers.

PAIR(uncleared_bins) {
    __shared__ int bins[4];
    if (MENDED && t < 4) bins[t] = 0;
    __syncthreads();
    atomicAdd(&bins[in[t] % 4], 1);  // Here.
    __syncthreads();
    out[t] = bins[t % 4];
}

PAIR(unfilled_tile) {
    __shared__ int tile[64];
    if (MENDED || t < n) tile[t] = t < n ? in[t] : 0;
    __syncthreads();
    if (t < n) out[t] = tile[t] + tile[63 - t];  // Here.
}

PAIR(more_lanes_than_warps) {
    __shared__ int sums[32];
    if (t % 32 == 0) sums[t / 32] = in[t];
    __syncthreads();
    if (t < (MENDED ? 2 : 32)) out[t] = sums[t];  // Here.
}

PAIR(half_set_word) {
    __shared__ int words[64];
    reinterpret_cast<short *>(words)[2 * in[t]] = t;
    if (MENDED) reinterpret_cast<short *>(words)[2 * in[t] + 1] = 0;
    __syncthreads();
    out[t] = words[63 - t];  // Here.
}
