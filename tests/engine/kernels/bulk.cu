struct alignas(64) CUtensorMap { unsigned long long opaque[16]; };
#define MAP const __grid_constant__ CUtensorMap
// For sm_100 and later, NVRTC 13.5 makes `&parameter` generic twice in some runs, which gives a wild address.
#define MAP_OF(kernel) \
    const CUtensorMap* map; \
    asm("mov.u64 %0, " #kernel "_param_0; cvta.param.u64 %0, %0;" : "=l"(map))
#define COMPLETING ".mbarrier::complete_tx::bytes"

extern __shared__ __align__(1024) unsigned char tile[];

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// A barrier just past the tile, whose first phase ends when the tile's bytes have come.
__device__ unsigned expect(int bytes) {
    unsigned barrier = shared_address(tile + bytes);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;"
                     "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    __syncthreads();
    return barrier;
}

__device__ void await(unsigned barrier) {
    asm volatile("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], 0; @!over bra again; }"
                 ::"r"(barrier) : "memory");
}

__device__ void copy(unsigned char* to, const unsigned char* from, int bytes) {
    for (int i = threadIdx.x; i < bytes; i += blockDim.x) to[i] = from[i];
    asm volatile("fence.proxy.async.shared::cta;");
    __syncthreads();
}

__device__ void finish_stores() { asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory"); }

#define TENSOR(instruction) \
    asm volatile(instruction ::"r"(shared_address(tile)), "l"(size_t(map)), "r"(barrier), \
                 "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]) : "memory")
#define LOAD(rank, coordinates) \
    TENSOR("cp.async.bulk.tensor." #rank "d.shared::cta.global" COMPLETING " [%0], [%1, {" coordinates "}], [%2];")

__device__ void fetch_box(const CUtensorMap* map, const int* at, int rank, unsigned char* out, int bytes) {
    unsigned barrier = expect(bytes);
    if (threadIdx.x == 0) {
        asm volatile("prefetch.tensormap [%0];" ::"l"(size_t(map)));
        if (rank == 1) LOAD(1, "%3");
        if (rank == 2) TENSOR("cp.async.bulk.prefetch.tensor.2d.L2.global [%1, {%3, %4}];");
        if (rank == 2) LOAD(2, "%3, %4");
        if (rank == 3) LOAD(3, "%3, %4, %5");
        if (rank == 4) LOAD(4, "%3, %4, %5, %6");
        if (rank == 5) LOAD(5, "%3, %4, %5, %6, %7");
    }
    await(barrier);
    copy(out, tile, bytes);
}

extern "C" __global__ void load_box(MAP source, const int* at, int rank, unsigned char* out, int bytes) {
    MAP_OF(load_box);
    fetch_box(map, at, rank, out, bytes);
}

// Makes a map of 16-bit elements from nothing, as Triton does: boxes of 4 rows of 32 with the 64-byte swizzle.
extern "C" __global__ void load_through_own_map(unsigned char* room, const unsigned short* in, int rows, int columns,
                                                const int* at, unsigned char* out) {
    for (int i = threadIdx.x; i < 128; i += blockDim.x) tile[i] = 0;
    __syncthreads();
#define SET(field) "tensormap.replace.tile." field ".shared::cta.b1024"
    if (threadIdx.x == 0)
        asm volatile(SET("global_address") ".b64 [%0], %1;" SET("rank") ".b32 [%0], 1;"
                     SET("box_dim") ".b32 [%0], 0, 32;" SET("box_dim") ".b32 [%0], 1, 4;"
                     SET("global_dim") ".b32 [%0], 0, %3;" SET("global_dim") ".b32 [%0], 1, %2;"
                     SET("global_stride") ".b64 [%0], 0, %4;" SET("element_stride") ".b32 [%0], 0, 1;"
                     SET("element_stride") ".b32 [%0], 1, 1;" SET("elemtype") ".b32 [%0], 1;"
                     SET("swizzle_mode") ".b32 [%0], 2;"
                     ::"r"(shared_address(tile)), "l"(in), "r"(rows), "r"(columns), "l"(2ll * columns) : "memory");
    __syncthreads();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
                 "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(room), "r"(shared_address(tile)) : "memory");
    fetch_box(reinterpret_cast<const CUtensorMap*>(room), at, 2, out, 256);
}

extern "C" __global__ void store_box(MAP target, const int* at, int operation, const unsigned char* in, int bytes) {
    MAP_OF(store_box);
    unsigned barrier = 0;
    copy(tile, in, bytes);
    if (threadIdx.x) return;
    if (operation == 0) TENSOR("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {%3, %4}], [%0];");
    if (operation == 1) TENSOR("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%1, {%3, %4}], [%0];");
    if (operation == 2) TENSOR("cp.reduce.async.bulk.tensor.2d.global.shared::cta.min.bulk_group [%1, {%3, %4}], [%0];");
    finish_stores();
}

// Each block takes its part of `in` through shared memory to `out`, and adds it to `sums`.
extern "C" __global__ void relay(const float* in, float* out, float* sums, int bytes) {
    unsigned barrier = expect(bytes);
    if (threadIdx.x) return;
    size_t start = blockIdx.x * (bytes / 4);
    asm volatile("cp.async.bulk.prefetch.L2.global [%1], %2;"
                 "cp.async.bulk.shared::cta.global" COMPLETING " [%0], [%1], %2, [%3];"
                 ::"r"(shared_address(tile)), "l"(in + start), "r"(bytes), "r"(barrier) : "memory");
    await(barrier);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%2], %3; cp.async.bulk.commit_group;"
                 "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%1], [%2], %3; cp.async.bulk.commit_group;"
                 "cp.async.bulk.wait_group.read 1;"
                 ::"l"(out + start), "l"(sums), "r"(shared_address(tile)), "r"(bytes) : "memory");
    finish_stores();
}

extern "C" __global__ void wait_for_nothing() { await(expect(16)); }

// The first warpgroup gives up registers for the other two.
template <int KEPT>
__global__ void __launch_bounds__(384, 1) specialised(int* out) {
    if (threadIdx.x < 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(KEPT));
    else asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    __syncthreads();
    out[threadIdx.x] = 1;
}
template __global__ void specialised<40>(int*);
template __global__ void specialised<48>(int*);
