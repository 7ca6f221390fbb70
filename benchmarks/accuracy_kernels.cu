// Kernels with the access patterns of the gpu-benches measurements in accuracy_data/fit.csv.

// Streams: one element a thread, so that the cost of starting a block is part of the rate.
#define STREAM(name, statement)                                                             \
  extern "C" __global__ void name(double* __restrict__ out, const double* __restrict__ x,   \
                                  const double* __restrict__ y, const double* __restrict__ z, \
                                  size_t count) {                                           \
    int i = blockIdx.x * blockDim.x + threadIdx.x;                                          \
    if (i < count) { statement; }                                                           \
  }

STREAM(fill, out[i] = 1.5)
STREAM(read, if (x[i] == -1.0) out[i] = 1.5)
STREAM(scale, out[i] = 3.0 * x[i])
STREAM(two_reads, out[i] = 3.0 * x[i] + y[i])
STREAM(three_reads, out[i] = x[i] * y[i] + z[i])
STREAM(five_point, if (i >= 2) out[i] = 0.1 * x[i - 2] + 0.2 * x[i - 1] - x[i] + 0.3 * x[i + 1] + 0.4 * x[i + 2])

// Follows a ring of pointers: once to warm the caches, then for `timed` steps against the clock.
extern "C" __global__ void chase(void** ring, int warming, int timed, long long* result) {
  long long start = 0;
#pragma unroll 1
  for (int pass = 0; pass < 2; pass++) {
    start = clock64();
#pragma unroll 1
    for (int left = pass ? timed : warming; left > 0; left -= 32) {
#pragma unroll
      for (int step = 0; step < 32; step++) {
#ifdef __AMDGCN__
        ring = (void**)*ring;
        asm volatile("" : "+v"(ring));
#else
        asm volatile("ld.global.u64 %0, [%0];" : "+l"(ring));
#endif
      }
    }
  }
  result[0] = clock64() - start;
  result[1] = (long long)ring;
}

// Every block of 512 threads reads the same two rows of Length floats, `rounds` times.
// `nothing` is 0: it keeps the compiler from hoisting the loads.
template <int Length>
__global__ void reread(const float* __restrict__ rows, int rounds, int nothing, float* out) {
  constexpr int steps = Length / 512;
  const float* mine = rows + threadIdx.x;
  float total = 0;
#pragma unroll(steps < 32 ? 32 / steps : 1)
  for (int round = 0; round < rounds; round++, mine += nothing) {
#pragma unroll(steps < 64 ? steps : 32)
    for (int step = 0; step < steps; step++) total += mine[512 * step] * mine[Length + 512 * step];
    total *= 1.3f;
  }
  if (total == -1) *out = total;
}

// A block of 1024 threads reads one of `shares` interleaved shares of the data, 512 KiB in all.
// The first `wave` blocks start part of the way through, as far out of step as blocks are late in a long launch.
extern "C" __global__ void sweep(const double* __restrict__ data, int shares, int wave, double* out) {
  const double* mine = data + blockIdx.x % shares * 2048 + threadIdx.x;
  double total = 0;
#pragma unroll 4
  for (int piece = max(wave - 1 - (int)blockIdx.x, 0) * 32 / max(wave, 1); piece < 32; piece++) {
    total += mine[piece * shares * 2048] * mine[piece * shares * 2048 + 1024];
  }
  if (total == -1) *out = total;
}

// Loads that hit in L1, with `stride` elements between neighbouring lanes.
template <typename T>
__global__ void strided(const T* data, int stride, int rounds, int nothing, T* out) {
  const T* mine = data + threadIdx.x % 64 * stride;
  T total = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; round++, mine += nothing) {
#pragma unroll
    for (int offset = 0; offset < 32; offset += 8) total += mine[offset] * mine[offset + 4];
  }
  if (total == -1) *out = total;
}
