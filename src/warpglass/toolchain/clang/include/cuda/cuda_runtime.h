// The CUDA runtime, with its overloads for C++.
#pragma once
#include "cuda_runtime_api.h"

#define __CUDA_RUNTIME_H__

static inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { cudaExtent e = {width, height, depth}; return e; }
static inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) { cudaPos p = {x, y, z}; return p; }
static inline cudaPitchedPtr make_cudaPitchedPtr(void *memory, size_t pitch, size_t width, size_t height) {
    cudaPitchedPtr p = {memory, pitch, width, height};
    return p;
}

#ifdef __cplusplus

template <class T> cudaError_t cudaMalloc(T **out, size_t bytes) { return cudaMalloc((void **)out, bytes); }
template <class T> cudaError_t cudaMallocAsync(T **out, size_t bytes, cudaStream_t stream) { return cudaMallocAsync((void **)out, bytes, stream); }
template <class T> cudaError_t cudaMallocManaged(T **out, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void **)out, bytes, flags);
}
template <class T> cudaError_t cudaMallocPitch(T **out, size_t *pitch, size_t width, size_t height) {
    return cudaMallocPitch((void **)out, pitch, width, height);
}
template <class T> cudaError_t cudaHostAlloc(T **out, size_t bytes, unsigned flags) { return cudaHostAlloc((void **)out, bytes, flags); }
template <class T> cudaError_t cudaMallocHost(T **out, size_t bytes, unsigned flags = 0) { return cudaHostAlloc(out, bytes, flags); }
template <class T> cudaError_t cudaHostGetDevicePointer(T **out, void *host, unsigned flags) {
    return cudaHostGetDevicePointer((void **)out, host, flags);
}
inline cudaError_t cudaEventCreate(cudaEvent_t *out, unsigned flags) { return cudaEventCreateWithFlags(out, flags); }
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t *out, cudaGraph_t graph, cudaGraphNode_t *, char *, size_t) {
    return cudaGraphInstantiate(out, graph, 0);
}

// A variable is named by its address.
template <class T>
cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbol((const void *)&symbol, from, bytes, offset, kind);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbol(to, (const void *)&symbol, bytes, offset, kind);
}
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
    return cudaMemcpyToSymbolAsync((const void *)&symbol, from, bytes, offset, kind, stream);
}
template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0) {
    return cudaMemcpyFromSymbolAsync(to, (const void *)&symbol, bytes, offset, kind, stream);
}
template <class T> cudaError_t cudaGetSymbolAddress(void **out, const T &symbol) { return cudaGetSymbolAddress(out, (const void *)&symbol); }
template <class T> cudaError_t cudaGetSymbolSize(size_t *out, const T &symbol) { return cudaGetSymbolSize(out, (const void *)&symbol); }

template <class K> cudaError_t cudaLaunchKernel(K *kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0, cudaStream_t stream = 0) {
    return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
template <class K>
cudaError_t cudaLaunchCooperativeKernel(K *kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0, cudaStream_t stream = 0) {
    return cudaLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
template <class K> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *out, K *kernel) { return cudaFuncGetAttributes(out, (const void *)kernel); }
template <class K> cudaError_t cudaFuncSetCacheConfig(K *kernel, cudaFuncCache config) { return cudaFuncSetCacheConfig((const void *)kernel, config); }
template <class K> cudaError_t cudaFuncSetAttribute(K *kernel, cudaFuncAttribute attribute, int value) {
    return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}
template <class K> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *out, K kernel, int threads, size_t shared) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, (const void *)kernel, threads, shared);
}

// The largest block that keeps the most threads on an SM, and the grid that then fills the GPU.
template <class K> cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, K kernel, size_t shared = 0, int limit = 0) {
    cudaFuncAttributes attributes;
    cudaDeviceProp device;
    if (cudaError_t status = cudaFuncGetAttributes(&attributes, (const void *)kernel)) return status;
    cudaGetDeviceProperties(&device, 0);
    int most = *grid = *block = 0, threads = limit && limit < attributes.maxThreadsPerBlock ? limit : attributes.maxThreadsPerBlock;
    for (int blocks; threads > 0; threads = (threads - 1) / device.warpSize * device.warpSize) {
        if (cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared)) return status;
        if (blocks * threads > most) most = blocks * threads, *grid = blocks * device.multiProcessorCount, *block = threads;
    }
    return cudaSuccess;
}

template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() { return {0, 0, 0, 0, cudaChannelFormatKindNone}; }
#define WG_CHANNELS(T, type, count) \
    template <> inline cudaChannelFormatDesc cudaCreateChannelDesc<T>() { \
        const int bits = 8 * sizeof(type); \
        return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, \
                (type)0.5 > 0 ? cudaChannelFormatKindFloat : (type)-1 < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned}; \
    }
#define WG_FORMATS(name, type) WG_CHANNELS(type, type, 1) WG_CHANNELS(name##1, type, 1) WG_CHANNELS(name##2, type, 2) WG_CHANNELS(name##4, type, 4)
WG_EACH_VECTOR_TYPE(WG_FORMATS)
WG_CHANNELS(char, char, 1)
#undef WG_CHANNELS
#undef WG_FORMATS

#endif
