// The functions of the CUDA runtime that warpglass serves, with CUDA 13's signatures.
#pragma once
#include "driver_types.h"

#define CUDART_VERSION 13000
#define __CUDA_RUNTIME_API_H__

#ifdef __cplusplus
#define WG_OR(value) = value
extern "C" {
#else
#define WG_OR(value)
#endif

// Declares a function, and its form that takes a stream.
#define WG_AND_ASYNC(name, ...) \
    cudaError_t name(__VA_ARGS__); \
    cudaError_t name##Async(__VA_ARGS__, cudaStream_t WG_OR(0))

cudaError_t cudaGetLastError(void), cudaPeekAtLastError(void);
const char *cudaGetErrorName(cudaError_t), *cudaGetErrorString(cudaError_t);
cudaError_t cudaRuntimeGetVersion(int *), cudaDriverGetVersion(int *);
cudaError_t cudaProfilerStart(void), cudaProfilerStop(void);

cudaError_t cudaGetDeviceCount(int *), cudaGetDevice(int *), cudaSetDevice(int);
cudaError_t cudaChooseDevice(int *, const cudaDeviceProp *);
cudaError_t cudaSetDeviceFlags(unsigned), cudaGetDeviceFlags(unsigned *);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *, int device);
cudaError_t cudaDeviceGetAttribute(int *, cudaDeviceAttr, int device);
cudaError_t cudaDeviceGetPCIBusId(char *, int length, int device);
cudaError_t cudaDeviceCanAccessPeer(int *, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags), cudaDeviceDisablePeerAccess(int peer);
cudaError_t cudaDeviceSynchronize(void), cudaDeviceReset(void);
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t), cudaDeviceGetLimit(size_t *, cudaLimit);
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache), cudaDeviceGetCacheConfig(cudaFuncCache *);
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig), cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *);

cudaError_t cudaMalloc(void **, size_t), cudaMallocHost(void **, size_t), cudaFree(void *), cudaFreeHost(void *);
cudaError_t cudaMallocPitch(void **, size_t *pitch, size_t width, size_t height);
cudaError_t cudaMalloc3D(cudaPitchedPtr *, cudaExtent);
cudaError_t cudaMallocManaged(void **, size_t, unsigned flags WG_OR(cudaMemAttachGlobal));
cudaError_t cudaMallocAsync(void **, size_t, cudaStream_t), cudaFreeAsync(void *, cudaStream_t);
cudaError_t cudaHostAlloc(void **, size_t, unsigned flags);
cudaError_t cudaHostRegister(void *, size_t, unsigned flags), cudaHostUnregister(void *);
cudaError_t cudaHostGetDevicePointer(void **, void *, unsigned flags), cudaHostGetFlags(unsigned *, void *);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *, const void *);
cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation, unsigned flags, cudaStream_t WG_OR(0));
cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, cudaMemLocation);
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void *, size_t WG_OR(0), unsigned flags WG_OR(cudaMemAttachSingle));
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *, int device), cudaMemPoolTrimTo(cudaMemPool_t, size_t);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *);

WG_AND_ASYNC(cudaMemcpy, void *to, const void *from, size_t, cudaMemcpyKind);
WG_AND_ASYNC(cudaMemcpyPeer, void *to, int, const void *from, int, size_t);
WG_AND_ASYNC(cudaMemcpy2D, void *to, size_t, const void *from, size_t, size_t width, size_t height, cudaMemcpyKind);
WG_AND_ASYNC(cudaMemcpy3D, const cudaMemcpy3DParms *);
WG_AND_ASYNC(cudaMemset, void *, int value, size_t);
WG_AND_ASYNC(cudaMemset2D, void *, size_t pitch, int value, size_t width, size_t height);
WG_AND_ASYNC(cudaMemset3D, cudaPitchedPtr, int value, cudaExtent);
cudaError_t cudaMemcpyToSymbol(const void *, const void *from, size_t, size_t offset WG_OR(0), cudaMemcpyKind WG_OR(cudaMemcpyHostToDevice));
cudaError_t cudaMemcpyFromSymbol(void *to, const void *, size_t, size_t offset WG_OR(0), cudaMemcpyKind WG_OR(cudaMemcpyDeviceToHost));
cudaError_t cudaMemcpyToSymbolAsync(const void *, const void *from, size_t, size_t offset, cudaMemcpyKind, cudaStream_t WG_OR(0));
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *, size_t, size_t offset, cudaMemcpyKind, cudaStream_t WG_OR(0));
cudaError_t cudaGetSymbolAddress(void **, const void *), cudaGetSymbolSize(size_t *, const void *);

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind);
cudaError_t cudaMallocArray(cudaArray_t *, const cudaChannelFormatDesc *, size_t width, size_t height WG_OR(0), unsigned flags WG_OR(0));
cudaError_t cudaMalloc3DArray(cudaArray_t *, const cudaChannelFormatDesc *, cudaExtent, unsigned flags WG_OR(0));
cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *, const cudaChannelFormatDesc *, cudaExtent, unsigned levels, unsigned flags WG_OR(0));
cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *, cudaMipmappedArray_const_t, unsigned level);
cudaError_t cudaFreeArray(cudaArray_t), cudaFreeMipmappedArray(cudaMipmappedArray_t);
cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *, cudaArray_const_t);
cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *, cudaExtent *, unsigned *flags, cudaArray_t);
WG_AND_ASYNC(cudaMemcpyToArray, cudaArray_t, size_t x, size_t y, const void *from, size_t, cudaMemcpyKind);
WG_AND_ASYNC(cudaMemcpyFromArray, void *to, cudaArray_const_t, size_t x, size_t y, size_t, cudaMemcpyKind);
WG_AND_ASYNC(cudaMemcpy2DToArray, cudaArray_t, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height, cudaMemcpyKind);
WG_AND_ASYNC(cudaMemcpy2DFromArray, void *to, size_t pitch, cudaArray_const_t, size_t x, size_t y, size_t width, size_t height, cudaMemcpyKind);
cudaError_t cudaCreateTextureObject(cudaTextureObject_t *, const cudaResourceDesc *, const cudaTextureDesc *, const struct cudaResourceViewDesc *);
cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *, const cudaResourceDesc *);
cudaError_t cudaDestroyTextureObject(cudaTextureObject_t), cudaDestroySurfaceObject(cudaSurfaceObject_t);

cudaError_t cudaStreamCreate(cudaStream_t *), cudaStreamCreateWithFlags(cudaStream_t *, unsigned);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *, unsigned flags, int priority);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaStreamGetPriority(cudaStream_t, int *), cudaStreamGetFlags(cudaStream_t, unsigned *);
cudaError_t cudaStreamDestroy(cudaStream_t), cudaStreamSynchronize(cudaStream_t), cudaStreamQuery(cudaStream_t);
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned flags WG_OR(0));
cudaError_t cudaStreamAddCallback(cudaStream_t, cudaStreamCallback_t, void *, unsigned flags);
cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t, void *);
cudaError_t cudaEventCreate(cudaEvent_t *), cudaEventCreateWithFlags(cudaEvent_t *, unsigned);
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t WG_OR(0));
cudaError_t cudaEventDestroy(cudaEvent_t), cudaEventSynchronize(cudaEvent_t), cudaEventQuery(cudaEvent_t);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t, cudaEvent_t);

cudaError_t cudaLaunchKernel(const void *, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t);
cudaError_t cudaLaunchCooperativeKernel(const void *, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, const void *);
cudaError_t cudaFuncSetAttribute(const void *, cudaFuncAttribute, int);
cudaError_t cudaFuncSetCacheConfig(const void *, cudaFuncCache);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *, const void *, int threads, size_t shared);

// Graphs are made by capture.
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode), cudaStreamEndCapture(cudaStream_t, cudaGraph_t *);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *, cudaGraph_t, unsigned long long flags WG_OR(0));
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
cudaError_t cudaGraphDestroy(cudaGraph_t), cudaGraphExecDestroy(cudaGraphExec_t);

#ifdef __cplusplus
}
#endif
#undef WG_AND_ASYNC
#undef WG_OR
