// Bytes touched one by one, all over an array whose length has no factor in common with STRIDE.
constexpr unsigned long long STRIDE = 1000003;

__device__ int place(int thread, int n) { return (blockIdx.x * blockDim.x + thread) * STRIDE % n; }

extern "C" __global__ void scatter_bytes(unsigned char *bytes, int n) { bytes[place(threadIdx.x, n)] += 1; }

// Each byte is written, and then read by two other warps of its block: all that a history holds without flags.
extern "C" __global__ void scatter_and_share(unsigned char *bytes, int n) {
    bytes[place(threadIdx.x, n)] = 1;
    __syncthreads();
    if (bytes[place(threadIdx.x ^ 32, n)] != bytes[place(threadIdx.x ^ 128, n)]) __trap();
}
