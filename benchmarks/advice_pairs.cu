// Naive kernels and their mends, for benchmarks/advice.py. Each pair has one template parameter: `mended`.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

// The pairs that the advice was developed on.

template <bool mended> __global__ void matrix_add(const float *a, const float *b, float *c, int n) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = mended ? y * n + x : x * n + y;
    c[i] = a[i] + b[i];
}

template <bool mended> __global__ void row_sums(const float *a, float *sums, int rows, int columns) {
    int row = INDEX;
    float sum = 0;
    for (int k = 0; k < columns; k++) sum += a[mended ? k * rows + row : row * columns + k];
    sums[row] = sum;
}

template <bool mended> __global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[32][32 + mended];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int j = threadIdx.y; j < 32; j += 8) tile[j][threadIdx.x] = in[(y + j) * n + x + threadIdx.x];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += 8) out[(x + j) * n + y + threadIdx.x] = tile[threadIdx.x][j];
}

template <bool mended> __global__ void two_paths(float *x, int steps) {
    float v = x[INDEX];
    if ((mended ? threadIdx.x / 32 : threadIdx.x) % 2)
        for (int k = 0; k < steps; k++) v = v * v * 0.5f + 0.1f;
    else
        for (int k = 0; k < steps; k++) v = v * (0.9f - v * 0.3f);
    x[INDEX] = v;
}

// The naive launch asks for far more shared memory than this needs.
template <bool mended> __global__ void staged(const float *in, float *out) {
    extern __shared__ float stage[];
    stage[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = stage[blockDim.x - 1 - threadIdx.x];
}

// The naive launch has a few blocks more than the GPU has SMs.
template <bool mended> __global__ void __launch_bounds__(1024) iterate(float *x, int n, int steps) {
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) {
        float v = x[i];
        for (int k = 0; k < steps; k++) v = v * v * 0.5f + 0.1f;
        x[i] = v;
    }
}

template <bool mended> __global__ void window(const float *in, float *out, int steps) {
    float w[16];
#pragma unroll
    for (int j = 0; j < 16; j++) w[j] = in[INDEX] + j;
    for (int k = 0; k < steps; k++) {
#pragma unroll(mended ? 15 : 1)
        for (int j = 0; j < 15; j++) w[j] = __sinf(w[j] + w[j + 1]);
    }
    out[INDEX] = w[0];
}

template <bool mended> __global__ void damp(float *x, int steps) {
    float v = x[INDEX];
    for (int k = 0; k < steps; k++) v = mended ? 0.3f * v * v + 0.1f : 0.3 * v * v + 0.1;
    x[INDEX] = v;
}

template <bool mended> __global__ void total(const float *x, float *sum) {
    float v = x[INDEX];
    if (!mended) return (void)atomicAdd(sum, v);
    __shared__ float parts[8];
    for (int step = 16; step; step /= 2) v += __shfl_down_sync(~0u, v, step);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < 8; warp++) v += parts[warp];
    atomicAdd(sum, v);
}

template <bool mended> __global__ void scale(const float *x, float *y, int n) {
    constexpr int AT_ONCE = mended ? 4 : 1;
    int stride = gridDim.x * blockDim.x;
#pragma unroll 1
    for (int i = INDEX; i < n; i += AT_ONCE * stride) {
        float v[AT_ONCE];
        for (int j = 0; j < AT_ONCE; j++) v[j] = x[i + j * stride];
        for (int j = 0; j < AT_ONCE; j++) y[i + j * stride] = 2 * v[j];
    }
}
