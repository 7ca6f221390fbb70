// CUDA's keywords. In a file that the host compiler builds, they mean nothing.
#pragma once

#ifdef __CUDACC__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __grid_constant__ __attribute__((grid_constant))
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#ifdef WG_WHOLE_PROGRAM
#define __managed__ _Pragma("GCC error \"clang has no __managed__ variables; use cudaMallocManaged\"")
#else
#define __managed__ __device__
#endif
#ifdef __AMDGCN__
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#else
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#endif
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#endif

#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__ __align__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define CUDARTAPI
#define CUDART_CB

// For our own functions that serve both sides. Their instructions are charged to the line that made the call.
#ifdef __CUDACC__
#define WG_BOTH __host__ __device__ __inline__ __attribute__((always_inline, nodebug))
#else
#define WG_BOTH __inline__
#endif
