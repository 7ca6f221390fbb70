// Each lane of a warp reads from a cache line of its own. With SKEW 0 they all use the same bank, and with 1
// each uses another.
//
//     warpglass profile examples/column.cu --kernel column --grid 28 --block 256 --arg 'f32[1024]' --arg 'f32[7168]'

#ifndef SKEW
#define SKEW 0
#endif

__global__ void column(const float *table, float *out) {
    const int lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = 0; k < 32; ++k) {
        sum += table[lane * 32 + (k + lane * SKEW) % 32];
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
