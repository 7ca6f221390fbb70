// What CUDA, HIP and OpenCL share: types, bit patterns, and the operations that each target has in hardware.
// WG_FMA says that the target has a fused multiply-add for floats, and WG_DOUBLES that it has doubles.
#pragma once

#if defined(__CUDA__) || defined(__HIP__)
#define WG_DEVICE __attribute__((device))
#else
#define WG_DEVICE
#endif
// Without debug information, the instructions are charged to the line that made the call.
#define WG_INLINE inline __attribute__((always_inline, nodebug))
#define WG_FN WG_DEVICE WG_INLINE
#define WG_SPACE(number) __attribute__((address_space(number)))

namespace __wg {

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

template <int Bytes> struct Sized;
template <> struct Sized<1> { typedef signed char Signed; typedef u8 Unsigned; };
template <> struct Sized<2> { typedef short Signed; typedef u16 Unsigned; };
template <> struct Sized<4> { typedef int Signed; typedef u32 Unsigned; };
template <> struct Sized<8> { typedef i64 Signed; typedef u64 Unsigned; };
template <class T> using Signed = typename Sized<sizeof(T)>::Signed;
template <class T> using Unsigned = typename Sized<sizeof(T)>::Unsigned;

template <class T> struct Limits {
    static constexpr int width = 8 * sizeof(T);
    static constexpr T greatest = T(Unsigned<T>(-1) >> __is_signed(T));
    static constexpr T least = T(~greatest);
};

// The layout of an IEEE format.
template <class T> struct Format {
    static constexpr bool single = sizeof(T) == 4;
    static constexpr int fraction_bits = single ? 23 : 52;
    static constexpr int bias = single ? 127 : 1023;
    static constexpr T infinity = __builtin_inff();
    static constexpr T nan = __builtin_nanf("");
    static constexpr T least_normal = single ? __FLT_MIN__ : __DBL_MIN__;
};

enum class Rounding { nearest, zero, up, down };

template <class To, class From> WG_FN To as(From value) { return __builtin_bit_cast(To, value); }
template <class T> WG_FN Unsigned<T> bits(T value) { return as<Unsigned<T>>(value); }
template <class T> WG_FN T smaller(T a, T b) { return b < a ? b : a; }
template <class T> WG_FN T larger(T a, T b) { return a < b ? b : a; }
template <class T> WG_FN T within(T x, T low, T high) { return smaller(larger(x, low), high); }

template <class T> WG_FN T leading_zeros(T x) { return __builtin_clzg(Unsigned<T>(x), Limits<T>::width); }
template <class T> WG_FN T set_bits(T x) { return __builtin_popcountg(Unsigned<T>(x)); }

// The upper half of a product.
template <class T> WG_FN T high_product(T a, T b) {
    if constexpr (sizeof(T) < 4) return (i64(a) * b) >> Limits<T>::width;
    else if constexpr (sizeof(T) == 4) return (u64(a) * u64(b)) >> 32;
    else {
#ifdef __R600__
        u64 a0 = u32(a), a1 = u64(a) >> 32, b0 = u32(b), b1 = u64(b) >> 32;
        u64 inner = a1 * b0 + (a0 * b0 >> 32), outer = a0 * b1 + u32(inner);
        return a1 * b1 + (inner >> 32) + (outer >> 32) - (a < 0 ? u64(b) : 0) - (b < 0 ? u64(a) : 0);
#else
        return (static_cast<unsigned __int128>(a) * static_cast<unsigned __int128>(b)) >> 64;
#endif
    }
}

WG_FN int product24(int a, int b) { return u32(int(u32(a) << 8) >> 8) * u32(int(u32(b) << 8) >> 8); }
WG_FN u32 product24(u32 a, u32 b) { return (a & 0xffffff) * (b & 0xffffff); }

// The mean of two integers, with no overflow. `carry` is 1 to round up.
template <class T> WG_FN T mean(T a, T b, int carry) { return (a >> 1) + (b >> 1) + ((carry ? a | b : a & b) & 1); }

// The hardware's approximations.
namespace native {
#if defined(__AMDGCN__)
WG_FN float exp2(float x) { return __builtin_amdgcn_exp2f(x); }
WG_FN float log2(float x) { return __builtin_amdgcn_logf(x); }
WG_FN float sin(float x) { return __builtin_amdgcn_sinf(__builtin_amdgcn_fractf(x * 0.15915494f)); }
WG_FN float cos(float x) { return __builtin_amdgcn_cosf(__builtin_amdgcn_fractf(x * 0.15915494f)); }
WG_FN float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
WG_FN float rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }
WG_FN float sqrt(float x) { return __builtin_amdgcn_sqrtf(x); }
#elif defined(__R600__)
WG_FN float exp2(float x) { return __builtin_exp2f(x); }
WG_FN float log2(float x) { return __builtin_log2f(x); }
WG_FN float sin(float x) { return __builtin_sinf(x); }
WG_FN float cos(float x) { return __builtin_cosf(x); }
WG_FN float reciprocal(float x) { return 1 / x; }
WG_FN float rsqrt(float x) { return __builtin_r600_recipsqrt_ieeef(x); }
WG_FN float sqrt(float x) { return __builtin_sqrtf(x); }
#else
WG_FN float exp2(float x) { return __nvvm_ex2_approx_ftz_f(x); }
WG_FN float log2(float x) { return __nvvm_lg2_approx_ftz_f(x); }
WG_FN float sin(float x) { return __nvvm_sin_approx_ftz_f(x); }
WG_FN float cos(float x) { return __nvvm_cos_approx_ftz_f(x); }
WG_FN float reciprocal(float x) { return __nvvm_rcp_approx_ftz_f(x); }
WG_FN float rsqrt(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }
WG_FN float sqrt(float x) { return __nvvm_sqrt_approx_ftz_f(x); }
#endif
WG_FN float divide(float a, float b) { return a * reciprocal(b); }
WG_FN float exp(float x) { return exp2(x * 1.44269504f); }
WG_FN float exp10(float x) { return exp2(x * 3.32192809f); }
WG_FN float log(float x) { return log2(x) * 0.693147181f; }
WG_FN float log10(float x) { return log2(x) * 0.301029996f; }
WG_FN float powr(float x, float y) { return exp2(y * log2(x)); }
WG_FN float tan(float x) { return divide(sin(x), cos(x)); }
}  // namespace native

// A value that the launch supplies. After inlining, the marker becomes one more parameter of the kernel.
#define WG_HIDDEN(type, name) ({ type value; __asm__("hidden " #name : "=r"(value)); value; })

}  // namespace __wg
