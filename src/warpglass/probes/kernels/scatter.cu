// Accesses of all SMs to sectors that are drawn at random from a range of a power of two of them.
#include "harness.cuh"

__device__ __forceinline__ uint4 *drawn(uint4 *range, u32 sectors, u32 &state) {
    state = state * 0x2c9277b5 + 0x1f123bb5;
    u32 mixed = (state ^ state >> 15) * 0x846ca68b;
    return range + 2 * u64((mixed ^ mixed >> 13) & (sectors - 1));
}

#define RANGE uint4 *range, i64 sectors, i64 seed

KERNEL gather(TIMED, RANGE) {
    u32 state = (blockIdx.x * blockDim.x + threadIdx.x) * 0x9e3779b1 + u32(seed), sum = 0;
    time_loop<true>(stamps, trips, [&] { sum ^= __ldcg(&drawn(range, sectors, state)->x); }, [&] {
        keep(stamps, trips - (sum == 1) * trips * 2, sum);
    });
}

KERNEL scatter(TIMED, RANGE) {
    u32 state = (blockIdx.x * blockDim.x + threadIdx.x) * 0x9e3779b1 + u32(seed);
    time_loop<true>(stamps, trips, [&] { drawn(range, sectors, state)->x = 0; }, [] { __threadfence(); });
}
