// What HIP has beyond CUDA: its older spellings, and arithmetic on vectors.
#pragma once
#include "hip_runtime_api.h"

#ifdef __CUDACC__

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

static WG_FN unsigned __lane_id() { return __wg::lane(); }
template <class T> WG_FN T unsafeAtomicAdd(T *place, T value) { return atomicAdd(place, value); }

namespace __wg {
template <class V> struct Members {};
#define WG_MEMBER(vector, type, count) template <> struct Members<vector> { typedef type Type; enum { number = count }; };
#define WG_MEMBERS(name, type) WG_MEMBER(name##1, type, 1) WG_MEMBER(name##2, type, 2) WG_MEMBER(name##3, type, 3) WG_MEMBER(name##4, type, 4)
WG_EACH_VECTOR_TYPE(WG_MEMBERS)
}  // namespace __wg

#define WG_VECTOR_OPERATOR(sign) \
    template <class V, class T = typename __wg::Members<V>::Type> WG_BOTH V operator sign(V a, V b) { \
        for (int i = 0; i < __wg::Members<V>::number; ++i) ((T *)&a)[i] sign##= ((T *)&b)[i]; \
        return a; \
    } \
    template <class V> WG_BOTH V operator sign(V a, typename __wg::Members<V>::Type b) { \
        for (int i = 0; i < __wg::Members<V>::number; ++i) ((decltype(b) *)&a)[i] sign##= b; \
        return a; \
    } \
    template <class V> WG_BOTH V operator sign(typename __wg::Members<V>::Type a, V b) { return (V() + a) sign b; } \
    template <class V, class B, class = typename __wg::Members<V>::Type> WG_BOTH V &operator sign##=(V &a, B b) { return a = a sign b; }
WG_VECTOR_OPERATOR(+) WG_VECTOR_OPERATOR(-) WG_VECTOR_OPERATOR(*) WG_VECTOR_OPERATOR(/)

#endif
