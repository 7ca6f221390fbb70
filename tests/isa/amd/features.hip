#define KERNEL extern "C" __global__ void

KERNEL divide(float *a, const float *b, double *c, const double *d) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] /= b[i];
    c[i] /= d[i];
}

__device__ __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __attribute__((noinline)) int twice(int n) { return 2 * n; }
__device__ int (*functions[2])(int) = {fibonacci, twice};

KERNEL call(int *values) { values[threadIdx.x] = functions[threadIdx.x & 1](values[threadIdx.x]); }

struct __attribute__((packed)) Record {
    signed char tag;
    int three[3];
    short half;
};

// Its accesses are unaligned in global memory, in LDS and in scratch.
KERNEL shuffle_records(Record *records, int pick) {
    __shared__ Record staged[64];
    Record own[5];
    staged[threadIdx.x] = records[threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 5; k++) own[k] = staged[(threadIdx.x + k) % 64];
    Record &chosen = own[(threadIdx.x + pick) % 5];
    chosen.three[pick] += chosen.half + chosen.tag;
    records[threadIdx.x] = chosen;
}

KERNEL fill_scratch(int *out, int at) {
    volatile int own[300];
    own[at] = 1;
    *out = own[0];
}

struct alignas(4) Aligned {
    unsigned char first;
};

KERNEL read_uniform_byte(const unsigned char *__restrict__ bytes, int *__restrict__ out) {
    *out = ((const __attribute__((address_space(4))) Aligned *)bytes)->first;
}

KERNEL coordinates(int *out) {
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    atomicAdd(out + block * blockDim.x * blockDim.y * blockDim.z + thread, 1 + block);
}

KERNEL unknown() { asm volatile("v_cubeid_f32 v0, v0, v0, v0" ::: "v0"); }

#if defined(__gfx90a__)
KERNEL copy_buffers(int *from, int *to, int bytes) {
    auto source = __builtin_amdgcn_make_buffer_rsrc(from, 0, bytes, 0x20000);
    auto target = __builtin_amdgcn_make_buffer_rsrc(to, 0, 2 * bytes, 0x20000);
    int value = __builtin_amdgcn_raw_buffer_load_b32(source, 4 * threadIdx.x, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b32(value, target, 4 * threadIdx.x, 0, 0);
}
#endif

// D = A * B + D, all by rows. The lanes' places are those of AMD's lab notes on matrix cores and on WMMA.
template <typename T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

#if defined(__gfx90a__) || defined(__gfx942__)
KERNEL product_32x32x8(const _Float16 *a, const _Float16 *b, float *d) {
    int x = threadIdx.x % 32, y = threadIdx.x / 32;
    Vector<_Float16, 4> left, right;
    Vector<float, 16> sums;
    for (int k = 0; k < 4; k++) left[k] = a[x * 8 + 4 * y + k], right[k] = b[(4 * y + k) * 32 + x];
    for (int i = 0; i < 16; i++) sums[i] = d[(i / 4 * 8 + 4 * y + i % 4) * 32 + x];
    sums = __builtin_amdgcn_mfma_f32_32x32x8f16(left, right, sums, 0, 0, 0);
    for (int i = 0; i < 16; i++) d[(i / 4 * 8 + 4 * y + i % 4) * 32 + x] = sums[i];
}

KERNEL product_16x16x4(const double *a, const double *b, double *d) {
    int x = threadIdx.x % 16, y = threadIdx.x / 16;
    Vector<double, 4> sums = {};
    sums = __builtin_amdgcn_mfma_f64_16x16x4f64(a[x * 4 + y], b[y * 16 + x], sums, 0, 0, 0);
    for (int i = 0; i < 4; i++) d[(4 * i + y) * 16 + x] += sums[i];
}
#elif defined(__gfx1100__)
KERNEL product_16x16x16(const _Float16 *a, const _Float16 *b, float *d) {
    int x = threadIdx.x % 16, y = threadIdx.x / 16;
    Vector<_Float16, 16> left, right;
    Vector<float, 8> sums;
    for (int k = 0; k < 16; k++) left[k] = a[x * 16 + k], right[k] = b[k * 16 + x];
    for (int i = 0; i < 8; i++) sums[i] = d[(2 * i + y) * 16 + x];
#if __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32)
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(left, right, sums);
#endif
    for (int i = 0; i < 8; i++) d[(2 * i + y) * 16 + x] = sums[i];
}
#endif
