// The integer intrinsics, and min and max.
#pragma once
#include "../vector_types.h"
#include "math.h"

static WG_FN int __clz(int x) { return __wg::leading_zeros(x); }
static WG_FN int __clzll(long long x) { return __wg::leading_zeros(x); }
static WG_FN int __ffs(int x) { return __builtin_ffs(x); }
static WG_FN int __ffsll(long long x) { return __builtin_ffsll(x); }
static WG_FN int __popc(unsigned x) { return __wg::set_bits(x); }
static WG_FN int __popcll(unsigned long long x) { return __wg::set_bits(x); }
static WG_FN unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
static WG_FN unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

#define WG_INTEGERS(u, Word, Long) \
    static WG_FN Word __##u##mulhi(Word a, Word b) { return __wg::high_product(a, b); } \
    static WG_FN Long __##u##mul64hi(Long a, Long b) { return __wg::high_product(a, b); } \
    static WG_FN Word __##u##mul24(Word a, Word b) { return __wg::product24(a, b); } \
    static WG_FN Word __##u##hadd(Word a, Word b) { return __wg::mean(a, b, 0); } \
    static WG_FN Word __##u##rhadd(Word a, Word b) { return __wg::mean(a, b, 1); } \
    static WG_FN unsigned __##u##sad(Word a, Word b, unsigned c) { return unsigned(__wg::larger(a, b)) - __wg::smaller(a, b) + c; } \
    static WG_BOTH Word u##min(Word a, Word b) { return b < a ? b : a; } \
    static WG_BOTH Word u##max(Word a, Word b) { return a < b ? b : a; } \
    static WG_BOTH Long u##llmin(Long a, Long b) { return b < a ? b : a; } \
    static WG_BOTH Long u##llmax(Long a, Long b) { return a < b ? b : a; }
WG_INTEGERS(, int, long long)
WG_INTEGERS(u, unsigned, unsigned long long)

// Mixed arguments are compared as C's usual conversions would have them.
#define WG_EXTREMES(Result, A, B) \
    static WG_BOTH Result min(A a, B b) { return (Result)b < (Result)a ? b : a; } \
    static WG_BOTH Result max(A a, B b) { return (Result)a < (Result)b ? b : a; }
#define WG_MIXED_EXTREMES(type) \
    WG_EXTREMES(unsigned type, unsigned type, unsigned type) \
    WG_EXTREMES(unsigned type, type, unsigned type) WG_EXTREMES(unsigned type, unsigned type, type)
WG_MIXED_EXTREMES(int) WG_MIXED_EXTREMES(long) WG_MIXED_EXTREMES(long long)
WG_EXTREMES(long, long, long) WG_EXTREMES(long long, long long, long long)
#define WG_REAL_EXTREMES(Result, A, B) \
    static WG_BOTH Result min(A a, B b) { return __builtin_elementwise_minnum(Result(a), Result(b)); } \
    static WG_BOTH Result max(A a, B b) { return __builtin_elementwise_maxnum(Result(a), Result(b)); }
WG_REAL_EXTREMES(float, float, float) WG_REAL_EXTREMES(double, double, double)
WG_REAL_EXTREMES(double, float, double) WG_REAL_EXTREMES(double, double, float)

static WG_FN unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __builtin_elementwise_fshl(high, low, n); }
static WG_FN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __builtin_elementwise_fshr(high, low, n); }
static WG_FN unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return n < 32 ? __funnelshift_l(low, high, n) : low; }
static WG_FN unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return n < 32 ? __funnelshift_r(low, high, n) : high; }

static WG_FN unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 200
    return __nvvm_prmt(low, high, choice & 0x7777);
#else
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= unsigned((__wg::u64(high) << 32 | low) >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
#endif
}

namespace __wg {

template <class Part> WG_FN int part_of(u32 word, int index) { return Part(word >> 8 * sizeof(Part) * index); }

// The sum of the products of the parts of `a` with the bytes of `b`, from byte `first` on.
template <class A, class B> WG_FN u32 packed_dot(u32 a, u32 b, int first, u32 sum) {
    for (int i = 0; i < 4 / int(sizeof(A)); ++i) sum += part_of<A>(a, i) * part_of<B>(b, first + i);
    return sum;
}

template <class Part, class F> WG_FN u32 each_part(u32 a, u32 b, F operation) {
    u32 result = 0;
    for (int i = 0; i < 4 / int(sizeof(Part)); ++i)
        result |= u32(Unsigned<Part>(operation(part_of<Part>(a, i), part_of<Part>(b, i)))) << 8 * sizeof(Part) * i;
    return result;
}

}  // namespace __wg

#ifdef __AMDGCN__
#define WG_DOT(instruction, ptx, A, B, first) return __wg::packed_dot<A, B>(a, b, first, c)
#else
#define WG_DOT(instruction, ptx, A, B, first) \
    __asm__(instruction "." #ptx "." #ptx " %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b)); \
    return c
#endif
#define WG_DOTS(Word, ptx, Short, Byte, Bytes) \
    static WG_FN Word __dp4a(Word a, Word b, Word c) { WG_DOT("dp4a", ptx, Byte, Byte, 0); } \
    static WG_FN Word __dp4a(Bytes a, Bytes b, Word c) { return __dp4a(__wg::as<Word>(a), __wg::as<Word>(b), c); } \
    static WG_FN Word __dp2a_lo(Word a, Word b, Word c) { WG_DOT("dp2a.lo", ptx, Short, Byte, 0); } \
    static WG_FN Word __dp2a_hi(Word a, Word b, Word c) { WG_DOT("dp2a.hi", ptx, Short, Byte, 2); }
WG_DOTS(int, s32, short, signed char, char4)
WG_DOTS(unsigned, u32, unsigned short, unsigned char, uchar4)

// Four bytes or two halves at once.
#define WG_PACKED(name, Part, result) \
    static WG_FN unsigned __v##name(unsigned x, unsigned y) { \
        typedef Part T; \
        return __wg::each_part<T>(x, y, [](int a, int b) __attribute__((nodebug)) { return result; }); \
    }
#define WG_PACKED_OF_SIGN(sign, count, Part) \
    WG_PACKED(add##sign##s##count, Part, __wg::saturated<T>(a + b)) WG_PACKED(sub##sign##s##count, Part, __wg::saturated<T>(a - b)) \
    WG_PACKED(min##sign##count, Part, min(a, b)) WG_PACKED(max##sign##count, Part, max(a, b)) \
    WG_PACKED(absdiff##sign##count, Part, abs(a - b)) WG_PACKED(avg##sign##count, Part, (a + b + (a + b >= 0)) >> 1) \
    WG_PACKED(cmplt##sign##count, Part, -(a < b)) WG_PACKED(cmple##sign##count, Part, -(a <= b)) \
    WG_PACKED(cmpgt##sign##count, Part, -(a > b)) WG_PACKED(cmpge##sign##count, Part, -(a >= b)) \
    static WG_FN unsigned __vsad##sign##count(unsigned x, unsigned y) { \
        return __wg::packed_dot<__wg::Unsigned<Part>, __wg::u8>(__vabsdiff##sign##count(x, y), 0x01010101, 0, 0); \
    }
#define WG_PACKED_OF_SIZE(count, Part) \
    WG_PACKED(add##count, Part, a + b) WG_PACKED(sub##count, Part, a - b) \
    WG_PACKED(cmpeq##count, Part, -(a == b)) WG_PACKED(cmpne##count, Part, -(a != b)) \
    WG_PACKED_OF_SIGN(s, count, signed Part) WG_PACKED_OF_SIGN(u, count, unsigned Part) \
    static WG_FN unsigned __vneg##count(unsigned x) { return __vsub##count(0, x); } \
    static WG_FN unsigned __vabs##count(unsigned x) { return __vabsdiffs##count(x, 0); }
WG_PACKED_OF_SIZE(2, short)
WG_PACKED_OF_SIZE(4, char)
