// Asynchronous copies that are used too early, laid out as in bugs.cu. They need sm_80, and bulk copies sm_90.

#include "pair.cuh"

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__device__ __forceinline__ unsigned shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ __forceinline__ void start_copy(int *target, const int *source) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(shared(target)), "l"(__cvta_generic_to_global(source)));
}

PAIR(copy_without_wait) {
    __shared__ int tile[64];
    start_copy(&tile[t], &in[t]);
    if (MENDED) PTX("cp.async.wait_all;");
    __syncthreads();
    out[t] = tile[t];  // Here.
}

PAIR(copy_without_commit) {
    __shared__ int tile[64];
    start_copy(&tile[t], &in[t]);
    if (MENDED) PTX("cp.async.commit_group;");
    PTX("cp.async.wait_group 0;");
    out[t] = tile[t];  // Here.
}

PAIR(copy_of_the_later_group) {
    __shared__ int tiles[2][64];
    for (int stage = 0; stage < 2; stage++) {
        start_copy(&tiles[stage][t], &in[t]);
        PTX("cp.async.commit_group;");
    }
    PTX("cp.async.wait_group 1;");
    out[t] = tiles[in[MENDED ? 0 : 1]][t];  // Here.
    PTX("cp.async.wait_group 0;");
}

PAIR(barrier_before_wait) {
    __shared__ int tile[64];
    start_copy(&tile[t], &in[t]);
    if (!MENDED) __syncthreads();
    PTX("cp.async.wait_all;");
    if (MENDED) __syncthreads();
    out[t] = tile[63 - t];  // Here.
}

#if __CUDA_ARCH__ >= 900

__device__ __forceinline__ void set_up(unsigned long long *barrier, int arrivals) {
    if (threadIdx.x == 0) {
        PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared(barrier)), "r"(arrivals));
        PTX("fence.proxy.async;");
    }
    __syncthreads();
}

__device__ __forceinline__ void wait_at(unsigned long long *barrier) {
    for (int is_over = 0; !is_over;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p; }"
                     : "=r"(is_over) : "r"(shared(barrier)) : "memory");
    }
}

PAIR(mbarrier_arrive_before_write) {
    __shared__ int tile[64];
    __shared__ unsigned long long barrier;
    set_up(&barrier, 64);
    if (MENDED) tile[t] = in[t];
    PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(&barrier)));
    if (!MENDED) tile[t] = in[t];
    wait_at(&barrier);
    out[t] = tile[63 - t];  // Here.
}

PAIR(bulk_load_without_wait) {
    __shared__ __align__(16) int tile[64];
    __shared__ unsigned long long barrier;
    set_up(&barrier, 1);
    if (t == 0) {
        PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;", "r"(shared(&barrier)));
        PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
            "r"(shared(tile)), "l"(__cvta_generic_to_global(in)), "r"(shared(&barrier)));
    }
    MENDED ? wait_at(&barrier) : __syncthreads();
    out[t] = tile[t];  // Here.
    wait_at(&barrier);
}

PAIR(bulk_store_source_reused) {
    __shared__ __align__(16) int tile[64];
    tile[t] = in[t];
    PTX("fence.proxy.async;");
    __syncthreads();
    if (t == 0) {
        PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;", "l"(__cvta_generic_to_global(out)),
            "r"(shared(tile)));
        PTX("cp.async.bulk.commit_group;");
        if (MENDED) PTX("cp.async.bulk.wait_group.read 0;");
    }
    __syncthreads();
    tile[t] = -1;  // Here.
    if (t == 0) PTX("cp.async.bulk.wait_group 0;");
}

#endif
