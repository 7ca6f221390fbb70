// The circular functions and their inverses, for float and double alike.
#pragma once
#include "powers.h"

namespace __wg {

// The bits of 2 / pi, after one word of zeros.
#if defined(__CUDA__) || defined(__HIP__)
static WG_DEVICE constexpr u32 two_over_pi[] = {
#else
static const WG_SPACE(4) u32 two_over_pi[] = {
#endif
    0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

// An angle as a number of quarter turns and a rest of at most pi / 4.
template <class T> struct Angle { int quarters; T rest; };

// Payne and Hanek's method: of 2 / pi, only those bits matter that give x less than a whole turn.
template <class T> WG_FN Angle<T> reduced_large(T x) {
    constexpr int fraction_bits = Format<T>::fraction_bits, words = Format<T>::single ? 3 : 6;
    Unsigned<T> one = Unsigned<T>(1) << fraction_bits, pattern = bits(fabs(x));
    u64 digits = (pattern & (one - 1)) | one;
    int first = int(pattern >> fraction_bits) - Format<T>::bias - fraction_bits + 30;
    u32 window[words], product[words + 1] = {};  // The lowest word first. The product has one more below.
#pragma unroll
    for (int i = 0; i < words; ++i) {
        int at = (first >> 5) + words - 1 - i, shift = first & 31;
        window[i] = two_over_pi[at] << shift | two_over_pi[at + 1] >> 1 >> (31 - shift);
    }
#pragma unroll
    for (int part = 0; part < int(sizeof(T)) / 4; ++part) {
        u64 carry = 0;
#pragma unroll
        for (int i = part; i < words; ++i) {
            carry += u64(window[i - part]) * u32(digits >> 32 * part) + product[i + 1];
            product[i + 1] = carry;
            carry >>= 32;
        }
    }
    // Below the two whole bits lies a signed fraction, of which three pieces each convert exactly.
    u64 high = u64(product[words]) << 32 | product[words - 1], low = u64(product[words - 2]) << 32 | product[words - 3];
    constexpr int piece = Format<T>::single ? 20 : 42;
    int quarters = (high + (1ull << 61)) >> 62;
    T a = Signed<T>(i64(high << 2) >> (64 - piece));
    T b = Unsigned<T>((high << (2 + piece) | low >> (62 - piece)) >> (64 - piece));
    T c = Unsigned<T>((Format<T>::single ? high << 42 : low << 22) >> (64 - piece));
    Pair<T> turns = exact_sum(a * power_of_two<T>(-piece), b * power_of_two<T>(-2 * piece));
    Pair<T> rest = (turns + widened(c * power_of_two<T>(-3 * piece))) * half_pi<T>();
    return {x < 0 ? -quarters : quarters, (x < 0 ? -1 : 1) * (rest.high + rest.low)};
}

// Cody and Waite's method, with pi / 2 in parts.
template <class T> WG_FN Angle<T> reduced(T x) {
    constexpr bool single = Format<T>::single;
    if (__builtin_expect(!(fabs(x) <= (single ? (WG_FMA ? 4e4f : 200) : 2e9f)), false))
        return isfinite(x) ? reduced_large(x) : Angle<T>{0, Format<T>::nan};
    T n = rint(x * T(0.63661977236758134308)), rest = x;
    if (single && !WG_FMA) {  // These parts have so few bits that they multiply exactly.
        rest = mad(n, T(-0x1.921ep0), rest);
        rest = mad(n, T(-0x1.b544p-16), rest);
        rest = mad(n, T(-0x1.0b4612p-34), rest);
    } else {
        rest = mad(n, -half_pi<T>().high, rest);
        rest = mad(n, -half_pi<T>().low, rest);
        rest = mad(n, T(single ? 1.7151244994428829e-15 : 1.4973849048591698e-33), rest);
    }
    return {int(n), n == 0 ? x : rest};
}

// Of pi x. Where the sine or the cosine is zero, the rest is exactly zero.
template <class T> WG_FN Angle<T> reduced_half_turns(T x) {
    T within_turn = x - 2 * trunc(x / 2), n = rint(2 * within_turn);
    T rest = 2 * within_turn - n;
    return {isnan(n) ? 0 : int(n), mad(rest, half_pi<T>().high, rest * half_pi<T>().low)};
}

template <class T> WG_FN T small_sin(T r) { return r == 0 ? r : mad(r * r * r, taylor<Series::sin, 1, 5, 9>(r * r), r); }
template <class T> WG_FN T small_cos(T r) { return taylor<Series::cos, 0, 6, 9>(r * r); }

template <class T> WG_FN T sine(Angle<T> angle, int more_quarters = 0) {
    int quarters = angle.quarters + more_quarters;
    T sine = small_sin(angle.rest), cosine = small_cos(angle.rest), size = quarters & 1 ? cosine : sine;
    return quarters & 2 ? -size : size;
}

template <class T> WG_FN T sin(T x) { return sine(reduced(x)); }
template <class T> WG_FN T cos(T x) { return sine(reduced(x), 1); }
template <class T> WG_FN T sincos(T x, T &cosine) {
    Angle<T> angle = reduced(x);
    cosine = sine(angle, 1);
    return sine(angle);
}
template <class T> WG_FN T tan(T x) {
    T cosine, sine = sincos(x, cosine);
    return sine / cosine;
}

template <class T> WG_FN T cospi(T x) { return sine(reduced_half_turns(x), 1) + 0; }
template <class T> WG_FN T sinpi(T x) {
    T result = sine(reduced_half_turns(x));
    return result == 0 ? copysign(T(0), x) : result;
}
template <class T> WG_FN T tanpi(T x) { return sinpi(x) / cospi(x); }

// The angle is folded into an eighth of a turn, and beyond pi / 8 it is measured from the diagonal.
template <class T> WG_FN T atan2(T y, T x) {
    bool is_steep = fabs(y) > fabs(x);
    T low = fabs(is_steep ? x : y), high = fabs(is_steep ? y : x), scale = high > T(0x1p100) ? T(0x1p-8) : 1;
    if (isinf(high) || high == 0) low = isinf(low), high = scale = 1;
    low *= scale, high *= scale;
    bool is_diagonal = low > T(0.41421356) * high;
    T t = (is_diagonal ? low - high : low) / (is_diagonal ? low + high : high);
    T angle = mad(t * t * t, taylor<Series::atan, 1, 9, 21>(t * t), t), quarters = is_diagonal ? T(0.5) : 0;
    if (is_steep) angle = -angle, quarters = 1 - quarters;
    if (signbit(x)) angle = -angle, quarters = 2 - quarters;
    angle = mad(quarters, half_pi<T>().high, mad(quarters, half_pi<T>().low, angle));
    return isnan(x) || isnan(y) ? x + y : copysign(angle, y);
}

template <class T> WG_FN T other_side(T x) { return sqrt(fabs(x) < T(0.5) ? mad(-x, x, T(1)) : (1 - x) * (1 + x)); }
template <class T> WG_FN T atan(T x) { return atan2(x, T(1)); }
template <class T> WG_FN T asin(T x) { return atan2(x, other_side(x)); }
template <class T> WG_FN T acos(T x) { return atan2(other_side(x), x); }

template <class T> WG_FN T in_half_turns(T angle) { return angle / (2 * half_pi<T>().high); }
template <class T> WG_FN T asinpi(T x) { return in_half_turns(asin(x)); }
template <class T> WG_FN T acospi(T x) { return in_half_turns(acos(x)); }
template <class T> WG_FN T atanpi(T x) { return in_half_turns(atan(x)); }
template <class T> WG_FN T atan2pi(T y, T x) { return in_half_turns(atan2(y, x)); }

}  // namespace __wg
