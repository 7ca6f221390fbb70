// The maths functions under their C and C++ names, and the intrinsics for floating point.
// They come before the C library's, so that <cmath> takes them into std and keeps its own for the host.
#pragma once
#include "../../common/convert.h"
#include "../../common/special.h"

#if WG_CONTRACT
#pragma clang fp contract(fast)
#endif

namespace __wg {

template <bool, class T> struct When {};
template <class T> struct When<true, T> { typedef T Type; };
template <bool Holds, class T> using If = typename When<Holds, T>::Type;
// C++ computes in double, unless all the arguments are floats.
template <class T> using Widened = If<__is_arithmetic(T) || __is_enum(T), decltype(T() + 0.)>;

template <class T> WG_FN T nearbyint(T x) { return rint(x); }
template <class T> WG_FN T rcbrt(T x) { return 1 / cbrt(x); }
template <class T> WG_FN T rhypot(T x, T y) {
    T parts[] = {x, y};
    return length_of<true>(2, parts);
}

// What the float forms are: with --use_fast_math, some are the hardware's approximations.
namespace single {
#if WG_FAST_MATH
using native::cos, native::exp, native::exp10, native::exp2, native::log, native::log10, native::log2, native::sin, native::tan;
WG_FN float pow(float x, float y) { return native::powr(x, y); }
WG_FN float sincos(float x, float &cosine) { return cosine = cos(x), sin(x); }
#else
using __wg::cos, __wg::exp, __wg::exp10, __wg::exp2, __wg::log, __wg::log10, __wg::log2, __wg::sin, __wg::tan;
using __wg::pow, __wg::sincos;
#endif
}  // namespace single

}  // namespace __wg

#define WG_UNARY_OF(name, floats) \
    static WG_FN float name##f(float x) { return floats::name(x); } \
    static WG_FN float name(float x) { return floats::name(x); } \
    static WG_FN double name(double x) { return __wg::name(x); } \
    template <class T> static WG_FN __wg::If<__is_integral(T), double> name(T x) { return __wg::name(double(x)); }
#define WG_BINARY_OF(name, floats) \
    static WG_FN float name##f(float x, float y) { return floats::name(x, y); } \
    static WG_FN float name(float x, float y) { return floats::name(x, y); } \
    static WG_FN double name(double x, double y) { return __wg::name(x, y); } \
    template <class T, class U, class = __wg::Widened<T>, class = __wg::Widened<U>> \
    static WG_FN double name(T x, U y) { return __wg::name(double(x), double(y)); }
#define WG_IN_STD(name) namespace std { using ::name; using ::name##f; }
#define WG_UNARY(name) WG_UNARY_OF(name, __wg) WG_IN_STD(name)
#define WG_BINARY(name) WG_BINARY_OF(name, __wg) WG_IN_STD(name)
#define WG_QUICK(name) \
    WG_UNARY_OF(name, __wg::single) WG_IN_STD(name) static WG_FN float __##name##f(float x) { return __wg::native::name(x); }

WG_QUICK(cos) WG_QUICK(exp) WG_QUICK(exp10) WG_QUICK(exp2) WG_QUICK(log) WG_QUICK(log10) WG_QUICK(log2)
WG_QUICK(sin) WG_QUICK(tan)
WG_UNARY(acos) WG_UNARY(acosh) WG_UNARY(asin) WG_UNARY(asinh) WG_UNARY(atan) WG_UNARY(atanh) WG_UNARY(cbrt)
WG_UNARY(ceil) WG_UNARY(cosh) WG_UNARY(erf) WG_UNARY(erfc) WG_UNARY(expm1) WG_UNARY(fabs) WG_UNARY(floor)
WG_UNARY(lgamma) WG_UNARY(log1p) WG_UNARY(logb) WG_UNARY(nearbyint) WG_UNARY(rint) WG_UNARY(round) WG_UNARY(sinh)
WG_UNARY(sqrt) WG_UNARY(tanh) WG_UNARY(tgamma) WG_UNARY(trunc)
WG_BINARY(atan2) WG_BINARY(copysign) WG_BINARY(fdim) WG_BINARY(fmax) WG_BINARY(fmin) WG_BINARY(fmod)
WG_BINARY(hypot) WG_BINARY(nextafter) WG_BINARY(remainder)
WG_UNARY_OF(cospi, __wg) WG_UNARY_OF(erfcinv, __wg) WG_UNARY_OF(erfcx, __wg) WG_UNARY_OF(erfinv, __wg)
WG_UNARY_OF(normcdf, __wg) WG_UNARY_OF(normcdfinv, __wg) WG_UNARY_OF(rcbrt, __wg) WG_UNARY_OF(rsqrt, __wg)
WG_UNARY_OF(sinpi, __wg) WG_BINARY_OF(rhypot, __wg) WG_BINARY_OF(pow, __wg::single)

// The other signatures, for the type `real` and with a suffix on each name.
#define WG_OTHERS(real, f, sines) \
    static WG_FN real fma##f(real a, real b, real c) { return __wg::fma(a, b, c); } \
    static WG_FN real frexp##f(real x, int *exponent) { return __wg::frexp(x, *exponent); } \
    static WG_FN real ldexp##f(real x, int n) { return __wg::ldexp(x, n); } \
    static WG_FN real scalbn##f(real x, int n) { return __wg::ldexp(x, n); } \
    static WG_FN real modf##f(real x, real *whole) { return __wg::modf(x, *whole); } \
    static WG_FN real remquo##f(real x, real y, int *quotient) { return __wg::remquo(x, y, *quotient); } \
    static WG_FN int ilogb##f(real x) { return __wg::isnan(x) ? __wg::Limits<int>::least : __wg::ilogb(x); } \
    static WG_FN long lrint##f(real x) { return __wg::rint(x); } \
    static WG_FN long lround##f(real x) { return __wg::round(x); } \
    static WG_FN long long llrint##f(real x) { return __wg::rint(x); } \
    static WG_FN long long llround##f(real x) { return __wg::round(x); } \
    static WG_FN void sincos##f(real x, real *sine, real *cosine) { *sine = sines::sincos(x, *cosine); } \
    static WG_FN void sincospi##f(real x, real *sine, real *cosine) { *sine = __wg::sinpi(x), *cosine = __wg::cospi(x); } \
    static WG_FN real norm##f(int count, const real *parts) { return __wg::length_of<false>(count, parts); } \
    static WG_FN real rnorm##f(int count, const real *parts) { return __wg::length_of<true>(count, parts); } \
    static WG_FN real norm3d##f(real x, real y, real z) { real v[] = {x, y, z}; return norm##f(3, v); } \
    static WG_FN real rnorm3d##f(real x, real y, real z) { real v[] = {x, y, z}; return rnorm##f(3, v); } \
    static WG_FN real norm4d##f(real x, real y, real z, real w) { real v[] = {x, y, z, w}; return norm##f(4, v); } \
    static WG_FN real rnorm4d##f(real x, real y, real z, real w) { real v[] = {x, y, z, w}; return rnorm##f(4, v); }
WG_OTHERS(float, f, __wg::single)
WG_OTHERS(float, , __wg::single)
WG_OTHERS(double, , __wg)

#define WG_TEST(name) \
    static WG_FN bool name(float x) { return __wg::name(x); } \
    static WG_FN bool name(double x) { return __wg::name(x); } \
    namespace std { using ::name; }
WG_TEST(isfinite) WG_TEST(isinf) WG_TEST(isnan) WG_TEST(isnormal) WG_TEST(signbit)

static WG_FN float pow(float x, int n) { return __wg::pown(x, n); }
static WG_FN double pow(double x, int n) { return __wg::pown(x, n); }
static WG_FN float nanf(const char *) { return __wg::Format<float>::nan; }
static WG_FN double nan(const char *) { return __wg::Format<double>::nan; }
static WG_FN float abs(float x) { return __wg::fabs(x); }
static WG_FN double abs(double x) { return __wg::fabs(x); }
static WG_FN int abs(int x) { return __builtin_elementwise_abs(x); }
static WG_FN long abs(long x) { return __builtin_elementwise_abs(x); }
static WG_FN long long abs(long long x) { return __builtin_elementwise_abs(x); }
static WG_FN long labs(long x) { return abs(x); }
static WG_FN long long llabs(long long x) { return abs(x); }
WG_IN_STD(pow) WG_IN_STD(fma) WG_IN_STD(frexp) WG_IN_STD(ldexp) WG_IN_STD(scalbn) WG_IN_STD(modf) WG_IN_STD(remquo)
WG_IN_STD(ilogb) WG_IN_STD(lrint) WG_IN_STD(lround) WG_IN_STD(llrint) WG_IN_STD(llround) WG_IN_STD(nan)
namespace std { using ::abs; using ::labs; using ::llabs; }

static WG_FN float __powf(float x, float y) { return __wg::native::powr(x, y); }
static WG_FN float __fdividef(float x, float y) { return __wg::native::divide(x, y); }
static WG_FN float fdividef(float x, float y) { return x / y; }
static WG_FN void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
static WG_FN float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
static WG_FN float __tanhf(float x) { return tanhf(x); }

#define WG_ROUNDINGS(declare, ...) declare(rn, rn, nearest, __VA_ARGS__) declare(rz, rz, zero, __VA_ARGS__) \
    declare(ru, rp, up, __VA_ARGS__) declare(rd, rm, down, __VA_ARGS__)

#ifdef __AMDGCN__
// As in HIP, arithmetic rounds only to nearest.
#define WG_ROUNDED(prefix, real, fma) \
    static WG_FN real prefix##add_rn(real a, real b) { _Pragma("clang fp contract(off)") return a + b; } \
    static WG_FN real prefix##sub_rn(real a, real b) { _Pragma("clang fp contract(off)") return a - b; } \
    static WG_FN real prefix##mul_rn(real a, real b) { _Pragma("clang fp contract(off)") return a * b; } \
    static WG_FN real prefix##div_rn(real a, real b) { return a / b; } \
    static WG_FN real prefix##rcp_rn(real a) { return 1 / a; } \
    static WG_FN real prefix##sqrt_rn(real a) { return sqrt(a); } \
    static WG_FN real __##fma##_rn(real a, real b, real c) { return fma(a, b, c); }
WG_ROUNDED(__f, float, fmaf)
WG_ROUNDED(__d, double, fma)
#define WG_TO_INTEGER(mode, ptx, rounding, name, To, to, From, from) \
    static WG_FN To __##name##_##mode(From x) { return __wg::saturated<To>(__wg::to_whole<__wg::Rounding::rounding>(x)); }
#define WG_TO_REAL(mode, ptx, rounding, name, To, to, From, from) \
    static WG_FN To __##name##_##mode(From x) { return __wg::rounded<To, __wg::Rounding::rounding>(x); }
#else
#define WG_ROUNDED(mode, ptx, rounding, prefix, real, letter, fma) \
    static WG_FN real prefix##add_##mode(real a, real b) { return __nvvm_add_##ptx##_##letter(a, b); } \
    static WG_FN real prefix##sub_##mode(real a, real b) { return __nvvm_add_##ptx##_##letter(a, -b); } \
    static WG_FN real prefix##mul_##mode(real a, real b) { return __nvvm_mul_##ptx##_##letter(a, b); } \
    static WG_FN real prefix##div_##mode(real a, real b) { return __nvvm_div_##ptx##_##letter(a, b); } \
    static WG_FN real prefix##rcp_##mode(real a) { return __nvvm_rcp_##ptx##_##letter(a); } \
    static WG_FN real prefix##sqrt_##mode(real a) { return __nvvm_sqrt_##ptx##_##letter(a); } \
    static WG_FN real __##fma##_##mode(real a, real b, real c) { return __nvvm_fma_##ptx##_##letter(a, b, c); }
WG_ROUNDINGS(WG_ROUNDED, __f, float, f, fmaf)
WG_ROUNDINGS(WG_ROUNDED, __d, double, d, fma)
#define WG_REGISTER_f32 "f"
#define WG_REGISTER_f64 "d"
#define WG_REGISTER_s32 "r"
#define WG_REGISTER_u32 "r"
#define WG_REGISTER_s64 "l"
#define WG_REGISTER_u64 "l"
#define WG_TO_REAL(mode, ptx, rounding, name, To, to, From, from) \
    static WG_FN To __##name##_##mode(From x) { \
        To result; \
        __asm__("cvt." #ptx "." #to "." #from " %0, %1;" : "=" WG_REGISTER_##to(result) : WG_REGISTER_##from(x)); \
        return result; \
    }
#define WG_TO_INTEGER(mode, ptx, ...) WG_TO_REAL(mode, ptx##i, __VA_ARGS__)
#endif

#define WG_CONVERSIONS(real, ptx_real, name, Integer, ptx) \
    WG_ROUNDINGS(WG_TO_INTEGER, real##2##name, Integer, ptx, real, ptx_real) \
    WG_ROUNDINGS(WG_TO_REAL, name##2##real, real, ptx_real, Integer, ptx)
WG_CONVERSIONS(float, f32, int, int, s32)
WG_CONVERSIONS(float, f32, uint, unsigned, u32)
WG_CONVERSIONS(float, f32, ll, long long, s64)
WG_CONVERSIONS(float, f32, ull, unsigned long long, u64)
WG_CONVERSIONS(double, f64, int, int, s32)
WG_CONVERSIONS(double, f64, uint, unsigned, u32)
WG_CONVERSIONS(double, f64, ll, long long, s64)
WG_CONVERSIONS(double, f64, ull, unsigned long long, u64)
WG_ROUNDINGS(WG_TO_REAL, double2float, float, f32, double, f64)

static WG_FN int __float_as_int(float x) { return __wg::as<int>(x); }
static WG_FN unsigned __float_as_uint(float x) { return __wg::as<unsigned>(x); }
static WG_FN float __int_as_float(int x) { return __wg::as<float>(x); }
static WG_FN float __uint_as_float(unsigned x) { return __wg::as<float>(x); }
static WG_FN long long __double_as_longlong(double x) { return __wg::as<long long>(x); }
static WG_FN double __longlong_as_double(long long x) { return __wg::as<double>(x); }
static WG_FN int __double2loint(double x) { return __wg::bits(x); }
static WG_FN int __double2hiint(double x) { return __wg::bits(x) >> 32; }
static WG_FN double __hiloint2double(int high, int low) { return __wg::as<double>(__wg::u64(high) << 32 | unsigned(low)); }
