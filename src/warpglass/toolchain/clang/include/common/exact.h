// The maths functions whose results are exact or correctly rounded, for float and double alike.
#pragma once
#include "base.h"

// The methods here count on each rounding. cuda/device/math.h lets the program contract again.
#pragma clang fp contract(off)

namespace __wg {

template <class T> WG_FN T fabs(T x) { return __builtin_elementwise_abs(x); }
template <class T> WG_FN T copysign(T x, T y) { return __builtin_elementwise_copysign(x, y); }
template <class T> WG_FN T floor(T x) { return __builtin_elementwise_floor(x); }
template <class T> WG_FN T ceil(T x) { return __builtin_elementwise_ceil(x); }
template <class T> WG_FN T trunc(T x) { return __builtin_elementwise_trunc(x); }
template <class T> WG_FN T rint(T x) { return __builtin_elementwise_rint(x); }
template <class T> WG_FN T sqrt(T x) { return __builtin_elementwise_sqrt(x); }
template <class T> WG_FN T fmin(T x, T y) { return __builtin_elementwise_minnum(x, y); }
template <class T> WG_FN T fmax(T x, T y) { return __builtin_elementwise_maxnum(x, y); }
template <class T> WG_FN bool isnan(T x) { return x != x; }
template <class T> WG_FN bool isinf(T x) { return fabs(x) == Format<T>::infinity; }
template <class T> WG_FN bool isfinite(T x) { return fabs(x) < Format<T>::infinity; }
template <class T> WG_FN bool isnormal(T x) { return isfinite(x) && fabs(x) >= Format<T>::least_normal; }
template <class T> WG_FN bool signbit(T x) { return as<Signed<T>>(x) < 0; }
template <class T> WG_FN T fdim(T x, T y) { return x <= y ? 0 : x - y; }

template <class T> WG_FN T round(T x) {
    T whole = trunc(x);
    return whole + copysign(T(fabs(x - whole) >= T(0.5)), x);
}

template <class T> WG_FN T modf(T x, T &whole) {
    whole = trunc(x);
    return copysign(isinf(x) ? 0 : x - whole, x);
}

// For n within the range of normal numbers.
template <class T> WG_FN T power_of_two(int n) { return as<T>(Unsigned<T>(n + Format<T>::bias) << Format<T>::fraction_bits); }

template <class T> WG_FN T ldexp(T x, int n) {
#ifdef __AMDGCN__
    return __builtin_elementwise_ldexp(x, n);
#else
    // Steps down stop short of the subnormal numbers, so that only the last one rounds.
    constexpr int up = Format<T>::bias, down = 2 + Format<T>::fraction_bits - up;
    for (int round = 0; round < 2; ++round) {
        int step = n > up ? up : n < 1 - up ? down : 0;
        x *= power_of_two<T>(step);
        n -= step;
    }
    return x * power_of_two<T>(within(n, 1 - up, up));
#endif
}

template <class T> WG_FN T frexp(T x, int &exponent) {
    constexpr int fraction_bits = Format<T>::fraction_bits, bias = Format<T>::bias;
    int lift = fabs(x) < Format<T>::least_normal ? fraction_bits : 0;
    Unsigned<T> pattern = bits(x * power_of_two<T>(lift));
    int found = int(pattern >> fraction_bits & (2 * bias + 1)) - (bias - 1);
    bool is_ordinary = x != 0 && isfinite(x);
    exponent = is_ordinary ? found - lift : 0;
    return is_ordinary ? as<T>(pattern - (Unsigned<T>(found) << fraction_bits)) : x;
}

template <class T> WG_FN int ilogb(T x) {
    int exponent;
    frexp(x, exponent);
    return x == 0 ? Limits<int>::least : isfinite(x) ? exponent - 1 : Limits<int>::greatest;
}

template <class T> WG_FN T logb(T x) { return x == 0 ? -Format<T>::infinity : isfinite(x) ? T(ilogb(x)) : x * x; }

template <class T> WG_FN T nextafter(T x, T y) {
    if (!(x < y || x > y)) return x == y ? y : x + y;
    return x == 0 ? copysign(as<T>(Unsigned<T>(1)), y) : as<T>(bits(x) + ((x < y) == (x > 0) ? 1 : -1));
}

// The remainder of |x| / |y|, by long division, and the low bits of the quotient. Both are finite, and y is not 0.
template <class T> WG_FN T divide_out(T x, T y, u32 &quotient) {
    constexpr int digits = Format<T>::fraction_bits + 1;
    quotient = 0;
    if (fabs(x) < fabs(y)) return fabs(x);
    int high, low;
    Unsigned<T> rest = frexp(fabs(x), high) * power_of_two<T>(digits);
    Unsigned<T> divisor = frexp(fabs(y), low) * power_of_two<T>(digits);
    for (; high >= low; --high) {
        quotient = 2 * quotient + (rest >= divisor);
        rest = 2 * (rest >= divisor ? rest - divisor : rest);
    }
    return ldexp(T(rest / 2), low - digits);
}

template <class T> WG_FN T fmod(T x, T y) {
    u32 quotient;
    return isfinite(x) && fabs(y) > 0 ? copysign(divide_out(x, y, quotient), x) : Format<T>::nan;
}

template <class T> WG_FN T remquo(T x, T y, int &quotient) {
    quotient = 0;
    if (!(isfinite(x) && fabs(y) > 0)) return Format<T>::nan;
    u32 count;
    T rest = divide_out(x, y, count), other = fabs(y) - rest;
    bool goes_up = other < rest || (other == rest && count % 2);
    quotient = (count + goes_up) % 128;
    quotient = signbit(x) == signbit(y) ? quotient : -quotient;
    rest = goes_up ? -other : rest;
    return signbit(x) ? -rest : rest;
}

template <class T> WG_FN T remainder(T x, T y) {
    int quotient;
    return remquo(x, y, quotient);
}

// A number to twice the precision: the sum of two.
template <class T> struct Pair { T high, low; };

template <class T> WG_FN Pair<T> exact_sum(T a, T b) {
    T sum = a + b, from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// `mad` is the target's quickest multiply-add, fused or not.
WG_FN double mad(double a, double b, double c) { return __builtin_fma(a, b, c); }
WG_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
WG_FN Pair<double> exact_product(double a, double b) { return {a * b, fma(a, b, -(a * b))}; }

#if WG_FMA
WG_FN float mad(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WG_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WG_FN Pair<float> exact_product(float a, float b) { return {a * b, fma(a, b, -(a * b))}; }
#else
WG_FN float mad(float a, float b, float c) { return a * b + c; }

// Dekker's method: halves of 12 bits multiply exactly.
WG_FN Pair<float> exact_product(float a, float b) {
    float a1 = as<float>((bits(a) + 0x800) & ~0xfffu), a0 = a - a1;
    float b1 = as<float>((bits(b) + 0x800) & ~0xfffu), b0 = b - b1;
    return {a * b, a1 * b1 - a * b + a1 * b0 + a0 * b1 + a0 * b0};
}

// Boldo and Melquiond's method: the small terms are added with rounding to odd. The product is scaled to near 1.
WG_FN float fma(float a, float b, float c) {
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) return a * b + c;
    int of_a, of_b, of_c;
    Pair<float> product = exact_product(frexp(a, of_a), frexp(b, of_b));
    float fraction = frexp(c, of_c);
    int scale = of_a + of_b, gap = of_c - scale;
    if (!isfinite(c) || (c != 0 && gap > 30)) return c;
    Pair<float> sum = exact_sum(fraction * power_of_two<float>(within(gap, -60, 30)), product.high);
    Pair<float> tail = exact_sum(sum.low, product.low);
    u32 odd = tail.low == 0 ? bits(tail.high) : (bits(tail.high) - (signbit(tail.high) != signbit(tail.low))) | 1;
    return ldexp(sum.high + as<float>(odd), scale);
}
#endif

}  // namespace __wg
