// Calls from every part of the device library. Each kernel leaves a row of results for each thread.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace cg = cooperative_groups;

#define KERNEL(name, Result) \
    extern "C" __global__ void name(Result *out, const unsigned *words, const float *reals)
#define START \
    const int t = threadIdx.x; \
    const unsigned a = words[t], b = words[t + 64], c = words[t + 128]; \
    const float x = reals[t], y = reals[t + 64]; \
    out += 128 * t
#define PUT(...) *out++ = (__VA_ARGS__)

#ifdef WITH_integers
KERNEL(integers, long long) {
    START;
    const long long wide = (long long)a << 32 | b;
    PUT(__clz(a >> t % 32)); PUT(__clzll(wide >> t)); PUT(__ffs(a << t % 32)); PUT(__ffsll(wide << t));
    PUT(__popc(a)); PUT(__popcll(wide)); PUT(__brev(a)); PUT(__brevll(wide)); PUT(__byte_perm(a, b, c));
    PUT(__mulhi(a, b)); PUT(__umulhi(a, b)); PUT(__mul64hi(wide, ~wide)); PUT(__umul64hi(wide, ~wide));
    PUT(__mul24(a, b)); PUT(__umul24(a, b)); PUT(__hadd(int(a), int(b))); PUT(__urhadd(a, b));
    PUT(__sad(a, b, c)); PUT(__usad(a, b, c)); PUT(min(int(a), b)); PUT(max(int(a), int(b))); PUT(abs(int(a)));
    PUT(__funnelshift_l(a, b, t)); PUT(__funnelshift_rc(a, b, t)); PUT(__funnelshift_lc(a, b, t));
    PUT(__dp4a(int(a), int(b), int(c))); PUT(__dp2a_hi(a, b, c)); PUT(std::min(a, b));
    PUT(__vaddss4(a, b)); PUT(__vsubus2(a, b)); PUT(__vabsdiffs4(a, b)); PUT(__vsadu4(a, b)); PUT(__vavgs2(a, b));
    PUT(__vcmpgts4(a, b)); PUT(__vmaxu2(a, b)); PUT(__vneg4(a)); PUT(__vabs2(a)); PUT(__vavgu4(a, b));
    PUT(__ldg(words + t)); PUT(__ldcg((const uint4 *)words + t % 8).z); PUT(__ldcs((const unsigned char *)words + t));
    PUT(__ldg((const uint4 *)words + t % 8).w); PUT(__ldg((const short *)words + t));
    __stcg(out++, wide);
    PUT(__float2int_rn(x)); PUT(__float2int_ru(x * 1e9f)); PUT(__float2uint_rd(x)); PUT(__double2ll_rz(x * 1e9));
    PUT(__float_as_int(__int2float_rz(a))); PUT(__float_as_int(__ull2float_ru(wide))); PUT(lroundf(x));
    PUT(__float_as_int(__double2float_rd(x * 0.1))); PUT(__double2hiint(x)); PUT(ilogbf(x)); PUT(std::signbit(x));
    PUT(__float_as_int(__fadd_rn(__fmul_rn(x, y), x))); PUT(__float_as_int(__fdiv_rn(x, y)));
}
#endif

#ifdef WITH_directed
KERNEL(directed, double) {
    START;
    PUT(__fmaf_ru(x, y, x)); PUT(__fsub_rz(x, y)); PUT(__ddiv_rd(x, y)); PUT(__fsqrt_ru(x * x + 1)); PUT(__drcp_rz(x));
}
#endif

#ifdef WITH_reals
KERNEL(reals, double) {
    START;
    const float unit = x / 10.5f;
    int exponent;
    float sine, cosine;
    sincospif(x, &sine, &cosine);
    PUT(sine); PUT(cosine); PUT(std::exp(x)); PUT(std::sqrt(1. * t)); PUT(pow(x, 3)); PUT(std::pow(fabsf(x), 0.3f));
    PUT(erfinvf(unit)); PUT(erfcinvf(expf(-x * x / 2))); PUT(erfcxf(x / 2)); PUT(normcdff(x)); PUT(lgammaf(x + 20));
    PUT(erfinv(double(unit))); PUT(normcdfinv(exp(-6. * x * x))); PUT(lgamma(double(x))); PUT(rcbrtf(x));
    PUT(norm3df(x, y, 2)); PUT(rhypotf(x, y)); PUT(rsqrtf(fabsf(x))); PUT(frexpf(x, &exponent)); PUT(exponent);
    PUT(remquof(x, y, &exponent)); PUT(exponent % 8); PUT(__saturatef(unit)); PUT(fdimf(x, y)); PUT(max(x, 0.5));
    PUT(__expf(unit)); PUT(__logf(x + 12)); PUT(__cosf(unit)); PUT(__powf(x + 12, unit)); PUT(__fdividef(x, y));
    PUT(std::isinf(std::numeric_limits<float>::infinity() * x));
}
#endif

#ifdef WITH_halves
KERNEL(halves, float) {
    START;
    const half h = x, g = __float2half(y);
    const half2 pair = __floats2half2_rn(x, y), swapped = __lowhigh2highlow(pair);
    const __nv_bfloat16 brain = __float2bfloat16(x);
    PUT(h + g); PUT(__hmul(h, g)); PUT(__hfma(h, g, h)); PUT(-h); PUT(h < g); PUT(__hmax(h, g)); PUT(hfloor(h));
    PUT(__low2float(pair * swapped)); PUT(__half22float2(__hfma2(pair, swapped, pair)).y); PUT(__half2int_rd(h));
    PUT(__float2half_rz(x)); PUT(__half_as_ushort(__int2half_rn(t * 99))); PUT(__high2half(__hgt2(pair, swapped)));
    PUT(brain); PUT(brain * __nv_bfloat16(y)); PUT(__high2float(__hadd2(__floats2bfloat162_rn(x, y), {brain, brain})));
    PUT(__shfl_xor_sync(~0u, h, 1));
}
#endif

#ifdef WITH_warps
KERNEL(warps, long long) {
    START;
    const unsigned all = ~0u;
    PUT(warpSize); PUT(__shfl_sync(all, a, b)); PUT(__shfl_sync(all, a, 11, 8)); PUT(__shfl_up_sync(all, a, 3, 16));
    PUT(__shfl_down_sync(all, (long long)a << 9, 5)); PUT(__shfl_xor_sync(all, a, 12, 8));
    PUT(__ballot_sync(all, a & 1)); PUT(__any_sync(all, t == 40)); PUT(__all_sync(all, t != 40));
    PUT(__match_any_sync(all, a % 5)); PUT(__reduce_add_sync(all, a)); PUT(__reduce_min_sync(all, int(a)));
    PUT(__syncthreads_count(a & 1)); PUT(__syncthreads_and(t < 63)); PUT(__syncthreads_or(t == 63));

    const auto block = cg::this_thread_block();
    const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    const cg::thread_group quarter = cg::tiled_partition(block, 16);
    PUT(block.thread_rank()); PUT(tile.meta_group_rank()); PUT(tile.shfl_down(a, 1)); PUT(tile.ballot(a & 1) & 255);
    PUT(cg::reduce(tile, a, cg::greater<unsigned>())); PUT(cg::exclusive_scan(tile, a));
    PUT(quarter.thread_rank() + 100 * quarter.size()); PUT(cg::this_grid().thread_rank());
    const auto part = cg::binary_partition(cg::tiled_partition<32>(block), b & 1);
    PUT(part.size()); PUT(part.thread_rank()); PUT(part.shfl(a, 1)); PUT(part.ballot(a & 1));
    PUT(cg::reduce(part, 1ull * a, cg::plus<unsigned long long>())); PUT(cg::inclusive_scan(part, a));
}
#endif

#ifdef WITH_atomics
KERNEL(atomics, long long) {
    START;
    __shared__ unsigned words_of[64];
    __shared__ float sum;
    unsigned *own = words_of + t;
    *own = a, sum = 0;
    __syncthreads();
    PUT(atomicSub(own, b)); PUT(atomicMin((int *)own, int(c))); PUT(atomicInc(own, b)); PUT(atomicDec(own, c));
    PUT(atomicXor_block(own, a)); PUT(atomicCAS(own, t % 2 ? *own : 0, 7)); PUT(atomicExch(own, 1)); PUT(*own);
    atomicAdd(&sum, float(t));
    atomicMax(out++, -(long long)a);
    atomicAdd((unsigned long long *)out++, a);
    atomicAdd((double *)out++, double(x));
    __syncthreads();
    PUT(sum);
}
#endif
