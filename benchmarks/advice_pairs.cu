// Naive kernels and their mends, for benchmarks/advice.py. Each pair has one template parameter: `mended`.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

// The first set, which the advice was developed on.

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

// A second set, whose first run led to three corrections.

template <bool mended> __global__ void particles(float *fields, int n, float dt) {
    auto field = [=](int which) { return fields + (mended ? which * n + INDEX : INDEX * 8 + which); };
    for (int axis = 0; axis < 3; axis++) *field(axis) += dt * *field(4 + axis);
}

template <bool mended> __global__ void product(const float *a, const float *b, float *c, int n) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    int row = mended ? y : x, column = mended ? x : y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

template <bool mended> __global__ void flip(const float *in, float *out, int n) {
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int j = threadIdx.y; j < 32; j += 8) {
        float v = in[(y + j) * n + x + threadIdx.x];
        if (mended) tile[j][threadIdx.x] = v;
        else out[(x + threadIdx.x) * n + y + j] = v;
    }
    if (!mended) return;
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += 8) out[(x + j) * n + y + threadIdx.x] = tile[threadIdx.x][j];
}

template <bool mended> __global__ void tree_sum(const float *x, float *sums) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[INDEX];
    __syncthreads();
    for (int step = 1; step < 256; step *= 2) {
        int i = mended ? t : 2 * step * t, j = i + (mended ? 128 / step : step);
        if (t < 128 / step) part[i] += part[j];
        __syncthreads();
    }
    if (!t) sums[blockIdx.x] = part[0];
}

template <bool mended> __global__ void histogram(const int *keys, int n, int *bins) {
    __shared__ int own[256];
    if (mended) own[threadIdx.x] = 0, __syncthreads();
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) atomicAdd((mended ? own : bins) + keys[i], 1);
    if (mended) __syncthreads(), atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

// The mend is to sort the counts.
template <bool mended> __global__ void varied(const int *counts, float *x) {
    float v = x[INDEX];
    for (int k = counts[INDEX]; k; k--) v = __cosf(v) * v + 0.3f;
    x[INDEX] = v;
}

template <bool mended> __global__ void soften(float *x) {
    float v = x[INDEX];
    for (int k = 0; k < 8; k++) v = mended ? 1.1f / sqrtf(v * v + 0.01f) : 1.1 / sqrt(v * v + 0.01);
    x[INDEX] = v;
}

// The mend is a larger block.
template <bool mended> __global__ void axpy(const float *x, float *y) { y[INDEX] += 2 * x[INDEX]; }

// The mend is a larger grid.
template <bool mended> __global__ void squares(const float *x, float *y, int n) {
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = x[i] * x[i];
}

template <bool mended> __global__ void series(float *x, int terms) {
    constexpr int CHAINS = mended ? 4 : 1;
    float v = x[INDEX], sums[CHAINS];
    for (int j = 0; j < CHAINS; j++) sums[j] = j;
#pragma unroll(32 / CHAINS)
    for (int k = 0; k < terms; k += CHAINS)
        for (int j = 0; j < CHAINS; j++) sums[j] = sums[j] * v + 0.5f;
    for (int j = 1; j < CHAINS; j++) sums[0] += sums[j];
    x[INDEX] = sums[0];
}

// Held out: nothing was changed after these were first run.

template <bool mended> __global__ void matrix_vector(const float *a, const float *x, float *y, int n) {
    int row = mended ? INDEX / 32 : INDEX;
    float sum = 0;
    for (int k = mended ? INDEX % 32 : 0; k < n; k += mended ? 32 : 1) sum += a[row * n + k] * x[k];
    for (int step = 16; mended && step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (!mended || INDEX % 32 == 0) y[row] = sum;
}

template <bool mended> __global__ void blur(const float *in, float *out, int n) {
    __shared__ float tile[32][32];
    auto at = [&](int x, int y) -> float & { return mended ? tile[y & 31][x & 31] : tile[x & 31][y & 31]; };
    int x = threadIdx.x, first = blockIdx.y * 32 * n + INDEX;
    for (int y = threadIdx.y; y < 32; y += 8) at(x, y) = in[first + y * n];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[first + y * n] = at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
}

template <bool mended> __global__ void class_counts(const int *classes, int *counts) {
    __shared__ int own[10];
    if (mended && threadIdx.x < 10) own[threadIdx.x] = 0;
    if (mended) __syncthreads();
    atomicAdd((mended ? own : counts) + classes[INDEX], 1);
    if (mended) __syncthreads();
    if (mended && threadIdx.x < 10) atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

template <bool mended> __global__ void shade(float *x) {
    float v = x[INDEX];
    switch ((mended ? INDEX / 32 : INDEX) % 4) {
    case 0: for (int k = 0; k < 8; k++) v = expf(-v); break;
    case 1: for (int k = 0; k < 8; k++) v = logf(v + 2); break;
    case 2: for (int k = 0; k < 8; k++) v = tanhf(v); break;
    default: for (int k = 0; k < 8; k++) v = rsqrtf(v + 1);
    }
    x[INDEX] = v;
}

template <bool mended> __global__ void __launch_bounds__(256, mended ? 1 : 8) lattice(float *x, int steps) {
    float w[44];
#pragma unroll
    for (int j = 0; j < 44; j++) w[j] = x[INDEX] * j;
#pragma unroll 1
    for (int k = 0; k < steps; k++)
#pragma unroll
        for (int j = 0; j < 44; j++) w[j] = w[j] * 0.5f + w[(j + 7) % 44];
    float sum = 0;
#pragma unroll
    for (int j = 0; j < 44; j++) sum += w[j];
    x[INDEX] = sum;
}

template <bool mended> __global__ void to_gray(const float4 *pixels, float *gray) {
    float4 p = pixels[INDEX];
    float v = 0;
    for (int k = 0; k < 16; k++)
        v = mended ? 0.299f * p.x + 0.587f * v + 0.114f * v * p.z : 0.299 * p.x + 0.587 * v + 0.114 * v * p.z;
    gray[INDEX] = v;
}
