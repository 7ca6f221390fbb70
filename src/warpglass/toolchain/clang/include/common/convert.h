// Conversions with a chosen rounding, with saturation, and to and from half precision.
#pragma once
#include "exact.h"

namespace __wg {

template <Rounding R, class T> WG_FN T to_whole(T x) {
    return R == Rounding::nearest ? rint(x) : R == Rounding::up ? ceil(x) : R == Rounding::down ? floor(x) : trunc(x);
}

// Whether rounding R takes an inexact value of this sign away from zero.
template <Rounding R> WG_FN bool rounds_away(bool negative) { return R == (negative ? Rounding::down : Rounding::up); }

template <class To, class From> WG_FN To saturated(From x) {
    if constexpr (__is_floating_point(From)) {
        From beyond = 2 * From(Limits<To>::greatest / 2 + 1);
        return x != x ? 0 : x >= beyond ? Limits<To>::greatest : x <= From(Limits<To>::least) ? Limits<To>::least : To(x);
    } else if (x < 0) {
        return larger<i64>(x, Limits<To>::least);
    } else {
        return smaller<u64>(x, Limits<To>::greatest);
    }
}

// To a floating-point type.
template <class To, Rounding R, class From> WG_FN To rounded(From x) {
    if constexpr (R == Rounding::nearest || sizeof(From) < sizeof(To) || __is_same(From, To)) {
        return x;
    } else if constexpr (__is_floating_point(From)) {
        To near = x;
        From excess = fabs(From(near)) - fabs(x);
        return as<To>(bits(near) + (rounds_away<R>(x < 0) ? excess < 0 : -(excess > 0)));
    } else {
        Unsigned<From> size = x < 0 ? -Unsigned<From>(x) : x;
        int lost = larger<int>(Limits<From>::width - leading_zeros(size) - Format<To>::fraction_bits - 1, 0);
        Unsigned<From> kept = size >> lost << lost;
        To result = as<To>(bits(To(kept)) + (kept != size && rounds_away<R>(x < 0)));
        return x < 0 ? -result : result;
    }
}

WG_FN float from_half(u16 pattern) { return as<_Float16>(pattern); }

template <Rounding R, class T> WG_FN u16 to_half(T x) {
    float single = x;
    if constexpr (sizeof(T) == 8) {  // Rounding to odd first makes rounding twice harmless.
        single = rounded<float, Rounding::zero>(x);
        single = as<float>(bits(single) | (single != x));
    }
    u16 near = bits(_Float16(single));
    if (R == Rounding::nearest) return near;
    float excess = fabs(from_half(near)) - fabs(single);
    return near + (rounds_away<R>(x < 0) ? excess < 0 : -(excess > 0));
}

}  // namespace __wg
