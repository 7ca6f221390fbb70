// PAIR(name) { ... } makes name_buggy and name_mended from one body, in which MENDED tells them apart.

#define PAIR(name)                                                                                       \
    template <bool MENDED> __device__ __forceinline__ void name(int *in, int *out, int n, int t);        \
    extern "C" __global__ void name##_buggy(int *in, int *out, int n) { name<false>(in, out, n, threadIdx.x); } \
    extern "C" __global__ void name##_mended(int *in, int *out, int n) { name<true>(in, out, n, threadIdx.x); } \
    template <bool MENDED> __device__ __forceinline__ void name(int *in, int *out, int n, int t)

constexpr unsigned ALL = 0xffffffff;
