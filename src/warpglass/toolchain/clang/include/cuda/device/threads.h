// The built-in variables, barriers, fences, clocks and warp functions.
//
// CUDA source counts on warps of 32. On a wavefront of 64, each half acts as one warp. HIP sees the whole wavefront.
#pragma once
#include "../../common/grid.h"
#include "integers.h"

#define WG_COORDINATES(variable, source) \
    struct __wg_##variable { \
        __declspec(property(get = get_x)) unsigned x; \
        __declspec(property(get = get_y)) unsigned y; \
        __declspec(property(get = get_z)) unsigned z; \
        static WG_FN unsigned get_x() { return __wg::source##_x(); } \
        static WG_FN unsigned get_y() { return __wg::source##_y(); } \
        static WG_FN unsigned get_z() { return __wg::source##_z(); } \
        WG_FN operator uint3() const { return {x, y, z}; } \
        WG_FN operator dim3() const { return {x, y, z}; } \
    }; \
    extern const __device__ __wg_##variable variable;
WG_COORDINATES(threadIdx, thread)
WG_COORDINATES(blockIdx, block)
WG_COORDINATES(blockDim, threads)
WG_COORDINATES(gridDim, blocks)

constexpr int warpSize = WG_WARP_SIZE;

static WG_FN void __threadfence_block() { __wg::block_fence(); }
static WG_FN void __threadfence() { __wg::device_fence(); }
static WG_FN void __threadfence_system() { __wg::system_fence(); }

namespace __wg {
typedef Sized<WG_WARP_SIZE / 8>::Unsigned Lanes;
enum class Shuffle { from_lane, up, down, butterfly };
}  // namespace __wg

#ifdef __AMDGCN__

namespace __wg {

WG_FN u32 wave_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
WG_FN u32 lane() { return wave_lane() % warpSize; }
WG_FN Lanes ballot(Lanes members, bool holds) { return __builtin_amdgcn_ballot_w64(holds) >> (wave_lane() - lane()) & members; }

WG_FN u32 word_of_lane(u32 word, u32 source) {
#if defined(__GFX6__) || defined(__GFX7__)  // These cannot permute.
    u32 result = word;
#pragma nounroll
    for (u32 other = 0; other < 64; ++other) {
        u32 theirs = __builtin_amdgcn_readlane(word, other);
        result = other == source ? theirs : result;
    }
    return result;
#else
    return __builtin_amdgcn_ds_bpermute(4 * source, word);
#endif
}

template <Shuffle Kind> WG_FN u32 shuffle_word(Lanes, u32 word, u32 operand, int width) {
    u32 own = wave_lane(), first = own & -width, step = operand % warpSize;
    u32 source = Kind == Shuffle::from_lane ? first + step % width
        : Kind == Shuffle::up ? own - step : Kind == Shuffle::down ? own + step : own ^ step;
    bool is_within = Kind == Shuffle::up ? int(source) >= int(first) : source < first + width;
    return word_of_lane(word, is_within ? source : own);
}

// The sum of a flag over the block.
WG_FN u32 block_count(bool holds) {
    __shared__ u32 count;
    if (thread_rank() == 0) count = 0;
    block_barrier();
    if (holds) atomic_add(&count, 1u);
    block_barrier();
    u32 result = count;
    block_barrier();
    return result;
}

}  // namespace __wg

static WG_FN void __syncthreads() { __wg::block_barrier(); }
static WG_FN int __syncthreads_count(int holds) { return __wg::block_count(holds); }
static WG_FN int __syncthreads_and(int holds) { return !__wg::block_count(!holds); }
static WG_FN int __syncthreads_or(int holds) { return !!__wg::block_count(holds); }
static WG_FN void __syncwarp(__wg::Lanes = -1) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
static WG_FN __wg::Lanes __activemask() { return __wg::ballot(-1, true); }
static WG_FN int __any_sync(__wg::Lanes members, int holds) { return __wg::ballot(members, holds) != 0; }
static WG_FN int __all_sync(__wg::Lanes members, int holds) { return !__any_sync(members, !holds); }
static WG_FN long long clock64() { return __builtin_readcyclecounter(); }
static WG_FN long clock() { return unsigned(clock64()); }
static WG_FN void __nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }
static WG_FN void __trap() { __builtin_trap(); }

#else

// Before Kepler there is no form with a member mask, and a warp never needs one.
#if __CUDA_ARCH__ >= 300
#define WG_VOTE(mode, result) "vote.sync." mode " " result ", p, %2;"
#else
#define WG_VOTE(mode, result) "vote." mode " " result ", p;"
#endif
#define WG_POLL(instructions) \
    unsigned result; \
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; " instructions " }" : "=r"(result) : "r"(int(holds)), "r"(members)); \
    return result

namespace __wg {

WG_FN u32 lane() { return __nvvm_read_ptx_sreg_laneid(); }
WG_FN Lanes ballot(Lanes members, bool holds) { WG_POLL(WG_VOTE("ballot.b32", "%0")); }

template <Shuffle Kind> WG_FN u32 shuffle_word(Lanes members, u32 word, u32 operand, int width) {
    u32 bounds = (32 - width) << 8 | (Kind == Shuffle::up ? 0 : 31), result;
#define WG_SHUFFLE(kind, mode) \
    if (Kind == Shuffle::kind) \
        __asm__ volatile("shfl.sync." mode ".b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(word), "r"(operand), "r"(bounds), "r"(members));
    WG_SHUFFLE(from_lane, "idx") WG_SHUFFLE(up, "up") WG_SHUFFLE(down, "down") WG_SHUFFLE(butterfly, "bfly")
#undef WG_SHUFFLE
    return result;
}

}  // namespace __wg

// clang has __syncthreads built in.
static WG_FN int __syncthreads_count(int holds) { return __nvvm_bar0_popc(holds); }
static WG_FN int __syncthreads_and(int holds) { return __nvvm_bar0_and(holds); }
static WG_FN int __syncthreads_or(int holds) { return __nvvm_bar0_or(holds); }
static WG_FN int __any_sync(unsigned members, int holds) { WG_POLL(WG_VOTE("any.pred", "p") " selp.u32 %0, 1, 0, p;"); }
static WG_FN int __all_sync(unsigned members, int holds) { WG_POLL(WG_VOTE("all.pred", "p") " selp.u32 %0, 1, 0, p;"); }
#if __CUDA_ARCH__ >= 300
static WG_FN void __syncwarp(unsigned members = -1) { __nvvm_bar_warp_sync(members); }
static WG_FN unsigned __activemask() { return __nvvm_activemask(); }
#else
static WG_FN void __syncwarp(unsigned = -1) { __asm__ volatile("" ::: "memory"); }
#if __CUDA_ARCH__ >= 200
static WG_FN unsigned __activemask() { return __wg::ballot(-1, true); }
#else
static WG_FN unsigned __activemask() { return -1; }  // For __any and __all: Tesla has no ballot.
#endif
#endif
static WG_FN long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
static WG_FN long clock() { return unsigned(__nvvm_read_ptx_sreg_clock()); }
static WG_FN void __nanosleep(unsigned nanoseconds) { __asm__ volatile("nanosleep.u32 %0;" : : "r"(nanoseconds)); }
static WG_FN void __trap() { __asm__ volatile("trap;"); }

#endif

namespace __wg {

template <Shuffle Kind, class T> WG_FN T shuffle(Lanes members, T value, u32 operand, int width) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
    for (u32 &word : words) word = shuffle_word<Kind>(members, word, operand, width);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

WG_FN int lowest(Lanes lanes) { return __builtin_ctzg(lanes, 0); }

// Combines the values of all members, one lane at a time.
template <class T, class F> WG_FN T fold(Lanes members, T value, F combine) {
    T result = shuffle<Shuffle::from_lane>(members, value, lowest(members), warpSize);
    for (Lanes rest = members & (members - 1); rest; rest &= rest - 1)
        result = combine(result, shuffle<Shuffle::from_lane>(members, value, lowest(rest), warpSize));
    return result;
}

}  // namespace __wg

static WG_FN __wg::Lanes __ballot_sync(__wg::Lanes members, int holds) { return __wg::ballot(members, holds); }
static WG_FN int __uni_sync(__wg::Lanes members, int holds) { return __all_sync(members, holds) | !__any_sync(members, holds); }
static WG_FN __wg::Lanes __ballot(int holds) { return __ballot_sync(__activemask(), holds); }
static WG_FN int __any(int holds) { return __any_sync(__activemask(), holds); }
static WG_FN int __all(int holds) { return __all_sync(__activemask(), holds); }

#define WG_SHUFFLE(name, kind) \
    template <class T> WG_FN T name##_sync(__wg::Lanes members, T value, int operand, int width = warpSize) { \
        return __wg::shuffle<__wg::Shuffle::kind>(members, value, operand, width); \
    } \
    template <class T> WG_FN T name(T value, int operand, int width = warpSize) { \
        return name##_sync(__activemask(), value, operand, width); \
    }
WG_SHUFFLE(__shfl, from_lane) WG_SHUFFLE(__shfl_up, up) WG_SHUFFLE(__shfl_down, down) WG_SHUFFLE(__shfl_xor, butterfly)

template <class T> WG_FN __wg::Lanes __match_any_sync(__wg::Lanes members, T value) {
    __wg::Lanes same = 0;
    __wg::u64 pattern = __wg::bits(value);
#ifdef __AMDGCN__
    for (__wg::Lanes rest = members; rest; rest &= rest - 1)
        if (__shfl_sync(members, __wg::bits(value), __wg::lowest(rest)) == pattern) same |= rest & -rest;
    same &= __activemask();
#else
    if (sizeof(T) == 8) __asm__ volatile("match.any.sync.b64 %0, %1, %2;" : "=r"(same) : "l"(pattern), "r"(members));
    else __asm__ volatile("match.any.sync.b32 %0, %1, %2;" : "=r"(same) : "r"(unsigned(pattern)), "r"(members));
#endif
    return same;
}

template <class T> WG_FN __wg::Lanes __match_all_sync(__wg::Lanes members, T value, int *all_same) {
    __wg::Lanes same = __match_any_sync(members, value);
    *all_same = same == __ballot_sync(members, true);
    return *all_same ? members : 0;
}

#ifdef __AMDGCN__
#define WG_REDUCE(name, T, ptx, combined) \
    static WG_FN T __reduce_##name##_sync(__wg::Lanes members, T value) { \
        return __wg::fold(members & __activemask(), value, [](T a, T b) __attribute__((nodebug)) { return combined; }); \
    }
#else
#define WG_REDUCE(name, T, ptx, combined) \
    static WG_FN T __reduce_##name##_sync(unsigned members, T value) { \
        __asm__ volatile("redux.sync." #name "." #ptx " %0, %0, %1;" : "+r"(value) : "r"(members)); \
        return value; \
    }
#endif
WG_REDUCE(add, int, s32, a + b) WG_REDUCE(min, int, s32, min(a, b)) WG_REDUCE(max, int, s32, max(a, b))
WG_REDUCE(add, unsigned, u32, a + b) WG_REDUCE(min, unsigned, u32, min(a, b)) WG_REDUCE(max, unsigned, u32, max(a, b))
WG_REDUCE(and, unsigned, b32, a & b) WG_REDUCE(or, unsigned, b32, a | b) WG_REDUCE(xor, unsigned, b32, a ^ b)
