// Doubles as many floats as its argument says, and checks them.

#include <cstdlib>

__global__ void scale(float *values, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] *= 2;
}

int main(int, char **arguments) {
    const int n = std::atoi(arguments[1]);
    float *values;
    cudaMallocManaged(&values, n * sizeof(float));
    for (int i = 0; i < n; ++i) values[i] = i;
    scale<<<(n + 255) / 256, 256>>>(values, n);
    cudaDeviceSynchronize();
    for (int i = 0; i < n; ++i) {
        if (values[i] != 2.0f * i) return EXIT_FAILURE;
    }
    cudaFree(values);
}
