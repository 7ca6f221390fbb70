// A program with the bug that its argument names, or with none.

#include <cstring>

__constant__ int factor;

__global__ void scale(int *values, int count) {
    if (threadIdx.x < count) values[threadIdx.x] *= factor;
}

int main(int, char **words) {
    const auto has = [&](const char *bug) { return strcmp(words[1], bug) == 0; };
    int host[65] = {}, two = 2, *first, *second;
    cudaMemcpyToSymbol(factor, &two, sizeof two);
    cudaMalloc(&first, 64 * sizeof(int));
    cudaMalloc(&second, 64 * sizeof(int));
    cudaMemset(first, 1, has("all") ? 64 : 64 * sizeof(int));
    cudaMemcpy(second, first, 64 * sizeof(int), cudaMemcpyDeviceToDevice);
    if (!has("nothing")) scale<<<1, 96>>>(second, has("all") ? 65 : 64);
    cudaMemcpy(host, second, has("all") ? sizeof host : 64 * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(second);
    if (has("all")) {
        cudaMemcpy(host, first, 64 * sizeof(int), cudaMemcpyDeviceToHost);
        cudaFree(second);
        int *third;
        cudaMalloc(&third, 64 * sizeof(int));
        scale<<<1, 1>>>(second, 1);
    }
    cudaFree(first);
    return has("none") && host[63] != 0x02020202;
}
