// Workloads in OpenCL C, with the same arguments and the same order of operations as in CUDA.
// Sums of products are left for the compiler to fuse, which gives the same bits as fmaf does.

__kernel void vector_add(__global const float *a, __global const float *b, __global float *sum, int n) {
    const int i = get_global_id(0);
    if (i < n) sum[i] = a[i] + b[i];
}

#define TILE 16

__kernel void sgemm_tiled(__global const float *a, __global const float *b, __global float *c, int n) {
    __local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    const int row = get_global_id(1), column = get_global_id(0);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

__kernel void mandelbrot(__global int *escapes, float spacing, int limit, int side) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= side || row >= side) return;
    const float real = column * spacing - 2.0f, imaginary = row * spacing - 1.5f;
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && x * x + y * y <= 4.0f; ++steps) {
        const float next_x = x * x + (real - y * y);
        y = (x + x) * y + imaginary;
        x = next_x;
    }
    escapes[row * side + column] = steps;
}

#define BLOCK 256

__kernel void saxpy(float a, __global const float *restrict x, __global float *restrict y, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] = a * x[i] + y[i];
}

__kernel void stencil_1d(__global const float *in, __global float *out, int n) {
    enum { RADIUS = 4 };
    __local float window[BLOCK + 2 * RADIUS];
    const int t = get_local_id(0), i = get_global_id(0);
    for (int k = t; k < BLOCK + 2 * RADIUS; k += BLOCK) {
        const int source = get_group_id(0) * BLOCK + k - RADIUS;
        window[k] = source >= 0 && source < n ? in[source] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k <= 2 * RADIUS; ++k) sum += window[t + k];
    if (i < n) out[i] = sum;
}

__kernel void jacobi_2d(__global const float *in, __global float *out, int width, int height) {
    const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x >= width || y >= height) return;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        out[i] = in[i];
    } else {
        out[i] = 0.25f * ((in[i - 1] + in[i + 1]) + (in[i - width] + in[i + width]));
    }
}

__kernel void transpose_padded(__global const float *in, __global float *out, int width, int height) {
    enum { SQUARE = 32, BLOCK_ROWS = 8 };
    __local float tile[SQUARE][SQUARE + 1];
    const int left = get_group_id(0) * SQUARE, top = get_group_id(1) * SQUARE;
    const int across = get_local_id(0), down = get_local_id(1);
    for (int row = 0; row < SQUARE; row += BLOCK_ROWS) {
        const int x = left + across, y = top + down + row;
        if (x < width && y < height) tile[down + row][across] = in[y * width + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < SQUARE; row += BLOCK_ROWS) {
        const int x = left + down + row, y = top + across;
        if (x < width && y < height) out[x * height + y] = tile[across][down + row];
    }
}

__kernel void reduce_shared(__global const float *in, __global float *block_sums, int n, __local float *sums) {
    const uint t = get_local_id(0), threads = get_local_size(0);
    const int i = 2 * get_group_id(0) * threads + t;
    sums[t] = (i < n ? in[i] : 0.0f) + (i + threads < n ? in[i + threads] : 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint span = threads / 2; span > 0; span /= 2) {
        if (t < span) sums[t] += sums[t + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) block_sums[get_group_id(0)] = sums[0];
}

__kernel void scan_doubling(__global const float *in, __global float *out, int n) {
    __local float buffers[2][BLOCK];
    const int t = get_local_id(0), i = get_global_id(0);
    int from = 0;
    buffers[from][t] = i < n ? in[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = 1; offset < BLOCK; offset *= 2, from ^= 1) {
        buffers[from ^ 1][t] = t >= offset ? buffers[from][t] + buffers[from][t - offset] : buffers[from][t];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) out[i] = buffers[from][t];
}

__kernel void collatz(ulong first, __global int *steps, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    int count = 0;
    for (ulong x = first + i; x != 1; ++count) x = x % 2 ? 3 * x + 1 : x / 2;
    steps[i] = count;
}

__kernel void spmv_threads(__global const int *starts, __global const int *columns, __global const float *values,
                           __global const float *x, __global float *y, int n) {
    const int row = get_global_id(0);
    if (row >= n) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum = values[k] * x[columns[k]] + sum;
    y[row] = sum;
}

__kernel void histogram_shared(__global const uchar *in, __global uint *bins, int n) {
    __local uint counts[BLOCK];
    const int t = get_local_id(0);
    counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[in[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (counts[t] != 0) atomic_add(&bins[t], counts[t]);
}

__kernel void hash32(__global const uint *in, __global uint *out, int rounds, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    uint x = in[i];
    for (int round = 0; round < rounds; ++round) {
        x = (x ^ x >> 16) * 0x85ebca6b;
        x = (x ^ x >> 13) * 0xc2b2ae35;
        x = (x << 7 | x >> 25) + round;
    }
    out[i] = x;
}

float normal_below(float x) { return 0.5f * erfc(-M_SQRT1_2_F * x); }

__kernel void black_scholes(__global const float *prices, __global const float *strikes,
                            __global const float *years, __global float2 *calls_and_puts, float rate,
                            float volatility, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    const float price = prices[i], strike = strikes[i], time = years[i];
    const float spread = volatility * sqrt(time), discounted = strike * exp(-rate * time);
    const float d = (log(price / strike) + rate * time) / spread + 0.5f * spread;
    const float call = price * normal_below(d) - discounted * normal_below(d - spread);
    calls_and_puts[i] = (float2)(call, call - price + discounted);
}

__kernel void nbody(__global const float4 *bodies, __global float *accelerations, float softening, int n) {
    __local float4 others[BLOCK];
    const int t = get_local_id(0), i = get_global_id(0);
    const float4 self = bodies[min(i, n - 1)];
    float3 sum = 0;
    for (int start = 0; start < n; start += BLOCK) {
        others[t] = start + t < n ? bodies[start + t] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
        for (int k = 0; k < BLOCK; ++k) {
            const float4 other = others[k];
            const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            const float inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
            sum += (float3)(dx, dy, dz) * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) vstore3(sum, i, accelerations);
}

__kernel void sobel(__global const uchar *in, __global uchar *out, int width, int height) {
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    int p[9];
    for (int k = 0; k < 9; ++k) {
        p[k] = in[max(0, min(y + k / 3 - 1, height - 1)) * width + max(0, min(x + k % 3 - 1, width - 1))];
    }
    const int across = p[2] + 2 * p[5] + p[8] - p[0] - 2 * p[3] - p[6];
    const int down = p[6] + 2 * p[7] + p[8] - p[0] - 2 * p[1] - p[2];
    out[y * width + x] = min(255u, (abs(across) + abs(down)) / 2);
}

__kernel void bitonic_sort(__global const uint *in, __global uint *out, int n) {
    enum { ITEMS = 2 * BLOCK };
    __local uint keys[ITEMS];
    const int t = get_local_id(0), base = get_group_id(0) * ITEMS;
    for (int k = t; k < ITEMS; k += BLOCK) keys[k] = base + k < n ? in[base + k] : 0xffffffff;
    for (int run = 2; run <= ITEMS; run *= 2) {
        for (int stride = run / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            const int low = 2 * t - (t & (stride - 1)), high = low + stride;
            const uint first = keys[low], second = keys[high];
            if ((first > second) == ((low & run) == 0)) {
                keys[low] = second;
                keys[high] = first;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = t; k < ITEMS; k += BLOCK) {
        if (base + k < n) out[base + k] = keys[k];
    }
}

__kernel void euclid(__global const uint *a, __global const uint *b, __global uint *divisors, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    uint x = a[i], y = b[i];
    while (y != 0) {
        const uint rest = x % y;
        x = y;
        y = rest;
    }
    divisors[i] = x;
}

__kernel void histogram_global(__global const uchar *in, __global uint *bins, int n) {
    const int i = get_global_id(0);
    if (i < n) atomic_add(&bins[in[i]], 1);
}

__kernel void binary_search(__global const int *sorted, __global const int *keys, __global int *places, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    const int key = keys[i];
    int low = 0, high = n;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (sorted[middle] < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    places[i] = low;
}
