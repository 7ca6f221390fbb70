// CUDA 13 compiles for compute capability 7.5 and later. This follows its built-in headers, and lets the
// program's own code see the older GPU that warpglass will run its PTX on.
#pragma once

#ifdef __CUDA_ARCH__
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ WARPGLASS_OLDER_GPU

#if WARPGLASS_OLDER_GPU < 600
// Programs define their own for doubles here. That one must not clash with the built-in one, and must win.
template <class Location, class Addend>
__device__ inline auto warpglass_atomicAdd(Location *location, Addend addend)
    -> decltype(atomicAdd(location, addend)) {
    return atomicAdd(location, addend);
}
#define atomicAdd warpglass_atomicAdd
#endif
#endif

#if WARPGLASS_OLDER_GPU < 700
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) __ballot_sync(__activemask(), __VA_ARGS__)
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#endif
