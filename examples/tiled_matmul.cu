// c = a b for n x n matrices, where n is a multiple of every tile size. docs/tuning.md sweeps its five macros.
#ifndef BX
#define BX 16  // Threads of a block, across and down.
#define BY 16
#define TX 4  // Results of a thread, across and down.
#define TY 4
#define DEPTH 8  // Of the tiles in shared memory.
#endif

__global__ void matmul(const float *a, const float *b, float *c, int n) {
    constexpr int kRows = BY * TY, kColumns = BX * TX;
    __shared__ float left[kRows][DEPTH], right[DEPTH][kColumns];
    int thread = threadIdx.y * BX + threadIdx.x;
    a += blockIdx.y * kRows * n;
    b += blockIdx.x * kColumns;
    c += blockIdx.y * kRows * n + blockIdx.x * kColumns;

    float sums[TY][TX] = {};
    for (int start = 0; start < n; start += DEPTH) {
        for (int at = thread; at < kRows * DEPTH; at += BX * BY)
            left[at / DEPTH][at % DEPTH] = a[at / DEPTH * n + start + at % DEPTH];
        for (int at = thread; at < DEPTH * kColumns; at += BX * BY)
            right[at / kColumns][at % kColumns] = b[(start + at / kColumns) * n + at % kColumns];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            for (int y = 0; y < TY; y++)
                for (int x = 0; x < TX; x++)
                    sums[y][x] += left[y * BY + threadIdx.y][k] * right[k][x * BX + threadIdx.x];
        __syncthreads();
    }
    for (int y = 0; y < TY; y++)
        for (int x = 0; x < TX; x++) c[(y * BY + threadIdx.y) * n + x * BX + threadIdx.x] = sums[y][x];
}
