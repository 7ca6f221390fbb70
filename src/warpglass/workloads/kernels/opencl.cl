// OpenCL C 1.2 kernels that every modelled GPU can run: no doubles, and at most 256 work-items in a group.

__kernel void cl_saxpy(__global float *y, __global const float *x, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}

__kernel void cl_vector_blend(__global float4 *out, __global const float4 *a, __global const float4 *b, float4 weights) {
    size_t i = get_global_id(0);
    float4 blend = mix(a[i], b[i].wzyx, weights);
    out[i] = select(blend, -blend, isless(a[i], b[i]));
}

__kernel void cl_transpose(__global float *out, __global const float *in, int n) {
    __local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}

__kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void cl_sgemm(__global float *c, __global const float *a, __global const float *b, int n) {
    __local float a_tile[16][16], b_tile[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

__kernel void cl_reduce(__global int *totals, __global const int *in, __local int *partial, int n) {
    int id = get_local_id(0), sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
    partial[id] = sum;
    for (int active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active) partial[id] += partial[id + active];
    }
    if (id == 0) totals[get_group_id(0)] = partial[0];
}

__kernel void cl_scan(__global uint *data, __local uint *from, __local uint *to) {
    uint id = get_local_id(0);
    from[id] = data[get_global_id(0)];
    for (uint step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[id] = from[id] + (id >= step ? from[id - step] : 0);
        __local uint *spare = from;
        from = to;
        to = spare;
    }
    data[get_global_id(0)] = from[id];
}

__kernel void cl_bitonic_sort(__global int *data) {
    __local int keys[128];
    uint id = get_local_id(0);
    keys[id] = data[get_global_id(0)];
    for (uint run = 2; run <= 128; run *= 2)
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint other = id ^ gap;
            if (other > id && (keys[id] > keys[other]) == ((id & run) == 0)) {
                int kept = keys[id];
                keys[id] = keys[other];
                keys[other] = kept;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = keys[id];
}

__kernel void cl_histogram(__global uint *counts, __global const uchar *bytes, int n) {
    __local uint bins[256];
    bins[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[bytes[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[get_local_id(0)], bins[get_local_id(0)]);
}

__kernel void cl_compact(__global int *out, __global int *summary, __global const int *in) {
    int value = in[get_global_id(0)];
    if (value % 3 == 0) out[atomic_inc(&summary[0])] = value;
    atomic_max(&summary[1], value);
    atomic_min(&summary[2], value);
    atomic_xor(&summary[3], value);
}

// Floats have no atomic addition, so it is made of compare-and-swap.
__kernel void cl_float_bins(volatile __global int *sums, __global const float *in, int bins) {
    int i = get_global_id(0), seen = sums[i % bins], expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(&sums[i % bins], expected, as_int(as_float(expected) + in[i]));
    } while (seen != expected);
}

__kernel void cl_convolve(__global float *out, __global const float *in, __constant float *weights, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -2; dy <= 2; ++dy)
        for (int dx = -2; dx <= 2; ++dx)
            sum += weights[(dy + 2) * 5 + dx + 2] * in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
    out[y * n + x] = sum;
}

__kernel void cl_heat_3d(__global float *out, __global const float *in) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), n = get_global_size(0);
    int i = (z * n + y) * n + x;
    bool is_inside = min(min(x, y), z) > 0 && max(max(x, y), z) < n - 1;
    out[i] = is_inside ? (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]) / 6 : in[i];
}

__kernel void cl_spmv(__global float *y, __global const int *starts, __global const ushort *columns,
                      __global const float *values, __global const float *x) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
    y[row] = sum;
}

__kernel void cl_binary_search(__global int *found, __global const int *sorted, __global const int *keys, int n) {
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = hadd(low, high);
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    found[get_global_id(0)] = low;
}

__kernel void cl_collatz(__global short *steps) {
    ulong value = get_global_id(0) + 1;
    short count = 0;
    for (; value != 1; ++count) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[get_global_id(0)] = count;
}

// In fixed point with 12 fraction bits, so that every device must agree exactly.
__kernel void cl_mandelbrot(__global uchar *image, int limit) {
    int n = get_global_size(0), x = 0, y = 0, count = 0;
    int cx = (int)get_global_id(0) * 12288 / n - 8192, cy = (int)get_global_id(1) * 12288 / n - 6144;
    while (count < limit) {
        int xx = x * x >> 12, yy = y * y >> 12;
        if (xx + yy > 16384) break;
        y = (x * y >> 11) + cy;
        x = xx - yy + cx;
        ++count;
    }
    image[get_global_id(1) * n + get_global_id(0)] = count;
}

__kernel void cl_nbody(__global float4 *accelerations, __global const float4 *bodies, __local float4 *tile) {
    float3 here = bodies[get_global_id(0)].xyz, sum = 0;
    for (int start = 0; start < get_global_size(0); start += get_local_size(0)) {
        event_t copied = async_work_group_copy(tile, bodies + start, get_local_size(0), 0);
        wait_group_events(1, &copied);
        for (int j = 0; j < get_local_size(0); ++j) {
            float3 gap = tile[j].xyz - here;
            float closeness = rsqrt(dot(gap, gap) + 0.01f);
            sum += gap * (tile[j].w * closeness * closeness * closeness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)] = (float4)(sum, length(sum));
}

typedef struct { float rate; char sign; float volatility; } Market;

float normal_below(float x) { return erfc(-x * M_SQRT1_2_F) / 2; }

__kernel void cl_black_scholes(__global float *prices, __global const float *options, Market market) {
    float3 option = vload3(get_global_id(0), options);  // Spot, strike and years.
    float spread = market.volatility * sqrt(option.z), sign = market.sign;
    float d = (log(option.x / option.y) + market.rate * option.z) / spread + spread / 2;
    float strike = option.y * exp(-market.rate * option.z);
    prices[get_global_id(0)] = sign * (option.x * normal_below(sign * d) - strike * normal_below(sign * (d - spread)));
}

__kernel void cl_polar(__global float2 *out, __global const float2 *in, float power) {
    float2 z = in[get_global_id(0)];
    float cosine, sine = sincos(power * atan2(z.y, z.x), &cosine);
    out[get_global_id(0)] = pow(hypot(z.x, z.y), power) * (float2)(cosine, sine);
}

__kernel void cl_brighten(__global uchar4 *pixels, float gain, uchar4 lift) {
    size_t i = get_global_id(0);
    pixels[i] = add_sat(convert_uchar4_sat_rte(convert_float4(pixels[i]) * gain), lift).zyxw;
}

__kernel void cl_halves(__global half *out, __global const half *in, float factor) {
    vstore_half4(vload_half4(get_global_id(0), in) * factor, get_global_id(0), out);
}

__kernel void cl_mix_bits(__global ulong *values, ulong modulus) {
    ulong x = values[get_global_id(0)];
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = rotate(x, 27UL) + mul_hi(x, modulus);
    values[get_global_id(0)] = x % modulus + popcount(x) + clz(x);
}

__constant uint crc_nibbles[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};

__kernel void cl_crc32(__global uint *sums, __global const uchar *rows, int length) {
    uint crc = ~0u;
    for (int i = 0; i < length; ++i) {
        crc ^= rows[get_global_id(0) * length + i];
        crc = crc >> 4 ^ crc_nibbles[crc & 15];
        crc = crc >> 4 ^ crc_nibbles[crc & 15];
    }
    sums[get_global_id(0)] = ~crc;
}

// An array in private memory, indexed by values that are known only as it runs.
__kernel void cl_ranked(__global int *out, __global const int *in, int count) {
    int sorted[9], i = get_global_id(0);
    for (int filled = 0; filled < count; ++filled) {
        int value = in[i * count + filled], at = filled;
        for (; at > 0 && sorted[at - 1] > value; --at) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    out[i] = sorted[i % count];
}

__kernel void cl_calculator(__global int *results, __global const char *program, int length) {
    int value = results[get_global_id(0)];
    for (int step = 0; step < length; ++step) {
        switch (program[(get_global_id(0) + step) % length]) {
        case 0: value += 1000; break;
        case 1: value /= 7; break;
        case 2: value = -value; continue;
        case 3: value %= step + 1;
        default: value ^= step;
        }
        if (value == 5) break;
    }
    results[get_global_id(0)] = value;
}
