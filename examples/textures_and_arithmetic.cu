// Three kernels that tell GPUs apart: one bound by texture fetches, and two by arithmetic.
//
//     warpglass compare examples/textures_and_arithmetic.cu --gpu gtx460 --gpu gtx470

#include <cstdio>
#include <vector>

#include <cuda_runtime.h>

constexpr int BLOCKS = 336, THREADS = 256;  // Whole waves on 7 SMs and on 14.
constexpr int SIDE = 32, TAPS = 64, STEPS = 512;

// Filtered samples of an image that fits in the texture cache.
__global__ void resample(cudaTextureObject_t image, float *out) {
    const float x = threadIdx.x % 16, y = threadIdx.x / 16;
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < TAPS; ++tap) {
        sum += tex2D<float>(image, x + tap % 8 * 0.75f, y + tap / 8 * 0.75f);
    }
    out[blockIdx.x * THREADS + threadIdx.x] = sum;
}

// The same number of multiply-adds, as CHAINS sequences that do not depend on each other.
template <int CHAINS> __global__ void iterate(float *out, float factor) {
    float values[CHAINS], sum = 0;
    for (int chain = 0; chain < CHAINS; ++chain) {
        values[chain] = threadIdx.x + chain;
    }
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
        values[step % CHAINS] = values[step % CHAINS] * factor + factor;
    }
    for (float value : values) {
        sum += value;
    }
    out[blockIdx.x * THREADS + threadIdx.x] = sum;
}

int main() {
    const std::vector<float> pixels(SIDE * SIDE, 1.0f);
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    cudaMallocArray(&resource.res.array.array, &format, SIDE, SIDE);
    const size_t row = SIDE * sizeof(float);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, pixels.data(), row, row, SIDE, cudaMemcpyHostToDevice);
    cudaTextureDesc settings = {};
    settings.filterMode = cudaFilterModeLinear;
    cudaTextureObject_t image;
    cudaCreateTextureObject(&image, &resource, &settings, nullptr);

    float *out;
    cudaMalloc(&out, BLOCKS * THREADS * sizeof(float));
    resample<<<BLOCKS, THREADS>>>(image, out);
    iterate<1><<<BLOCKS, THREADS>>>(out, 0.5f);
    iterate<4><<<BLOCKS, THREADS>>>(out, 0.5f);

    const cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    }
    return status != cudaSuccess;
}
