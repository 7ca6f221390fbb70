// Tests name these kernels' lines by number.
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

// Lanes 24 and up exit. Of the rest, lanes 8 to 23 loop, and only the even ones store.
__global__ void paths(int *out, int rounds) {
    int lane = threadIdx.x % 32, x = lane;
    if (lane >= 24) return;
    if (lane >= 8) {
#pragma unroll 1
        for (int round = 0; round < rounds; ++round)
            x = x * x + out[1024 + round];
    }
    __syncwarp(0xFFFFFF);
    if (lane % 2 == 0) out[threadIdx.x] = x;
    out[512 + threadIdx.x] = x;
}

// Reads every third float, and writes to every `stride`th word of shared memory.
__global__ void strided(const float *in, float *out, int stride) {
    __shared__ float tile[2048];
    tile[threadIdx.x * stride % 2048] = in[3 * threadIdx.x];
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x];
}

// Four independent chains, which a scheduler with two dispatchers can pair up.
__global__ void chains(float *x, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float a = x[i], b = a + 1, c = a + 2, d = a + 3;
    for (int round = 0; round < rounds; ++round) {
        a = a * a + 0.25f, b = b * b + 0.25f, c = c * c + 0.25f, d = d * d + 0.25f;
    }
    x[i] = a + b + c + d;
}

__global__ void nothing() {}
