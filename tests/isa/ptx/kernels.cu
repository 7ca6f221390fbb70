// The order in which the two sides of a branch run. The branch skips the first side.
extern "C" __global__ void order(int* last, int few) {
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, %2; @p bra taken;"
                 "  st.volatile.u32 [%0], 1; membar.cta; bra end;"
                 "  taken: st.volatile.u32 [%0], 2; membar.cta; end: }" ::"l"(last), "r"(threadIdx.x), "r"(few));
}

extern "C" __global__ void lock(int* mutex, volatile int* count) {
    while (atomicCAS(mutex, 0, 1)) {}
    *count = *count + 1;
    __threadfence();
    atomicExch(mutex, 0);
}

// Who is together after an `if` that holds a `break`, and after the loop.
extern "C" __global__ void meet(unsigned* inside, unsigned* after, volatile int* stop, int rounds) {
    const int lane = threadIdx.x;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (lane & 1) {
            __threadfence_block();
            if (lane < 8 * round) break;
            *stop = round;
        }
        inside[32 * round + lane] = __activemask();
    }
    after[lane] = __activemask();
}

// The even and the odd lanes come to different shuffles.
extern "C" __global__ void crossed(int* values) {
    const int lane = threadIdx.x;
    if (lane & 1) asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(values[lane]) : "r"(lane * 100));
    else asm volatile("shfl.sync.bfly.b32 %0, %1, 3, 31, -1; membar.cta;" : "=r"(values[lane]) : "r"(lane + 7));
}

extern "C" __global__ void architecture(int* out) { *out = __CUDA_ARCH__; }
extern "C" __global__ void shuffle(int* out) { *out = __shfl_xor_sync(~0u, *out, 1); }
extern "C" __global__ void halve(double* out) { *out /= 2; }
extern "C" __global__ void count(int* out) { atomicAdd(out, 1); }
extern "C" __global__ void greet(int number) { printf("%d and %.1f\n", number, 0.5); }

extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

extern "C" __global__ void divide(unsigned* values, unsigned by) { values[threadIdx.x] /= by; }

extern "C" __global__ void rows(float* values) {
    __shared__ float tile[32][4];
    tile[threadIdx.x / 4][threadIdx.x % 4] = values[threadIdx.x];
    __syncthreads();
    const float* row = tile[threadIdx.x % 32];
    values[threadIdx.x] = row[0] * row[1] + row[2] * row[3];
}

extern "C" __global__ void fetch(cudaTextureObject_t image, float* out) {
    out[threadIdx.x] = tex2D<float>(image, threadIdx.x + 0.5f, 1.5f);
}
