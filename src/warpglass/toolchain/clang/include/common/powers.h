// Exponentials, logarithms, powers and the hyperbolic functions, for float and double alike.
#pragma once
#include "exact.h"

namespace __wg {

// Constants, each as the sum of two doubles.
struct Constant {
    double high, low;
    template <class T> constexpr Pair<T> pair() const { return {T(high), T(high - T(high) + low)}; }
};
#define WG_CONSTANT(name, high, low) \
    template <class T> WG_FN Pair<T> name() { constexpr Pair<T> value = Constant{high, low}.pair<T>(); return value; }
WG_CONSTANT(ln2, 0.6931471805599453, 2.3190468138462996e-17)
WG_CONSTANT(ln10, 2.302585092994046, -2.1707562233822494e-16)
WG_CONSTANT(log2e, 1.4426950408889634, 2.0355273740931033e-17)
WG_CONSTANT(log10e, 0.4342944819032518, 1.098319650216765e-17)
WG_CONSTANT(half_pi, 1.5707963267948966, 6.123233995736766e-17)
WG_CONSTANT(two_thirds, 0.6666666666666666, 3.700743415417188e-17)
WG_CONSTANT(log_root_two_pi, 0.9189385332046728, -3.8782941580672414e-17)
#undef WG_CONSTANT

template <class T> WG_FN Pair<T> operator+(Pair<T> a, Pair<T> b) {
    Pair<T> sum = exact_sum(a.high, b.high);
    T low = sum.low + (a.low + b.low), high = sum.high + low;
    return {high, low - (high - sum.high)};
}

template <class T> WG_FN Pair<T> operator*(Pair<T> a, Pair<T> b) {
    Pair<T> product = exact_product(a.high, b.high);
    return {product.high, mad(a.high, b.low, mad(a.low, b.high, product.low))};
}

template <class T> WG_FN Pair<T> widened(T x) { return {x, 0}; }

// Within two units in the last place, for a divisor of moderate size.
WG_FN float quick_quotient(float a, float b) { return native::divide(a, b); }
WG_FN double quick_quotient(double a, double b) { return a / b; }

template <class T> WG_FN Pair<T> operator/(T a, Pair<T> b) {
    T high = quick_quotient(a, b.high);
    Pair<T> back = widened(high) * b;
    return {high, quick_quotient(a - back.high - back.low, b.high)};
}

// The terms First to Last - 1 of a Taylor series, divided by the first power. Floats need only the first `Few`.
enum class Series { exp, sin, cos, atanh, atan, erf };

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double coefficient(Series series, int n) {
    return series == Series::exp ? 1 / factorial(n)
        : series == Series::atanh ? 1. / (2 * n + 1)
        : (n % 2 ? -1 : 1) / (series == Series::sin ? factorial(2 * n + 1) : series == Series::cos ? factorial(2 * n)
                              : series == Series::atan ? 2 * n + 1 : (2 * n + 1) * factorial(n));
}

template <Series S, int First, int Few, int Last, class T> WG_FN T taylor(T x) {
    constexpr T term = coefficient(S, First);
    if constexpr (First + 1 == (Format<T>::single ? Few : Last)) return term;
    else return mad(taylor<S, First + 1, Few, Last>(x), x, term);
}

// A number whose exponent may lie outside the format's range.
template <class T> struct Scaled {
    T fraction;
    int exponent;
    WG_FN T value() const { return fraction * power_of_two<T>(exponent >> 1) * power_of_two<T>(exponent - (exponent >> 1)); }
};

// e^x = 2^n e^r, with |r| at most ln(2) / 2. Gives r and n. The first part of ln(2) multiplies exactly.
template <class T> WG_FN Scaled<T> reduced_for_exp(Pair<T> x) {
    constexpr bool single = Format<T>::single;
    constexpr T limit = single ? 160 : 1300, first = single ? 0.693145751953125 : 0.6931471803691238;
    constexpr T second = single ? 1.4286068203094173e-06 : 1.9082149292705877e-10;
    if (fabs(x.high) > limit) x = widened(copysign(limit, x.high));
    T n = rint(x.high * log2e<T>().high);
    return {mad(n, -second, mad(n, -first, x.high)) + x.low, isnan(n) ? 0 : int(n)};
}

template <class T> WG_FN T small_expm1(T r) { return mad(r * r, taylor<Series::exp, 2, 8, 14>(r), r); }
WG_FN float small_exp(float r) { return native::exp(r); }
WG_FN double small_exp(double r) { return 1 + small_expm1(r); }

template <class T> WG_FN Scaled<T> scaled_exp(Pair<T> x, int shift = 0) {
    Scaled<T> reduced = reduced_for_exp(x);
    return {small_exp(reduced.fraction), reduced.exponent + shift};
}

template <class T> WG_FN T exp(T x) { return scaled_exp(Pair<T>{x, -T(0)}).value(); }
template <class T> WG_FN T exp10(T x) { return scaled_exp(widened(x) * ln10<T>()).value(); }
WG_FN double exp2(double x) { return scaled_exp(widened(x) * ln2<double>()).value(); }
WG_FN float exp2(float x) { return native::exp2(x < -126 ? x + 64 : x) * (x < -126 ? 0x1p-64f : 1); }

template <class T> WG_FN T expm1(T x) {
    Scaled<T> reduced = reduced_for_exp(widened(x < -40 ? -40 : x));
    T small = small_expm1(reduced.fraction);
    if (reduced.exponent > 60) return Scaled<T>{1 + small, reduced.exponent}.value();
    T scale = power_of_two<T>(reduced.exponent);
    return x == 0 ? x : mad(scale, small, scale - 1);
}

// x = 2^n (1 + f), with 1 + f between the roots of 1/2 and of 2. Gives f and n.
template <class T> WG_FN Scaled<T> reduced_for_log(T x) {
    constexpr int fraction_bits = Format<T>::fraction_bits;
    int lift = x < Format<T>::least_normal ? fraction_bits : 0;
    Unsigned<T> pattern = bits(x * power_of_two<T>(lift));
    int n = Signed<T>(pattern - bits(T(0.70710678118654752))) >> fraction_bits;
    return {as<T>(pattern - (Unsigned<T>(n) << fraction_bits)) - 1, n - lift};
}

template <class T> WG_FN T or_special_log(T x, T ordinary) {
    return x == 0 ? -Format<T>::infinity : x < 0 ? Format<T>::nan : isfinite(x) ? ordinary : x;
}

// n * whole + ln(1 + f) * part, where ln(1 + f) = 2 atanh(s) and s = f / (2 + f).
template <class T> WG_FN T log_in_base(T x, Pair<T> whole, Pair<T> part) {
    Scaled<T> reduced = reduced_for_log(x);
    T f = reduced.fraction, n = reduced.exponent, s = quick_quotient(f, 2 + f), half_square = T(0.5) * f * f;
    T rest = mad(s, mad(2 * s * s, taylor<Series::atanh, 1, 5, 11>(s * s), half_square), -half_square);
    T small = mad(rest, part.high, whole.low == 0 ? f * part.low : part.low == 0 ? n * whole.low : mad(f, part.low, n * whole.low));
    return or_special_log(x, mad(n, whole.high, mad(f, part.high, small)));
}

template <class T> WG_FN T log(T x) { return log_in_base(x, ln2<T>(), widened(T(1))); }
template <class T> WG_FN T log2(T x) { return log_in_base(x, widened(T(1)), log2e<T>()); }
template <class T> WG_FN T log10(T x) { return log_in_base(x, ln2<T>() * log10e<T>(), log10e<T>()); }

template <class T> WG_FN T log1p(T x) {
    Pair<T> sum = exact_sum(T(1), x);
    return sum.high == 1 ? x : log(sum.high) + (sum.high > 0 && x < T(0x1p60) ? quick_quotient(sum.low, sum.high) : 0);
}

// Of a positive, finite number.
template <class T> WG_FN Pair<T> long_log(T x) {
    Scaled<T> reduced = reduced_for_log(x);
    Pair<T> s = reduced.fraction / exact_sum(T(2), reduced.fraction), square = s * s;
    Pair<T> series = two_thirds<T>() + widened(2 * square.high * taylor<Series::atanh, 2, 6, 13>(square.high));
    return widened(T(reduced.exponent)) * ln2<T>() + (Pair<T>{2 * s.high, 2 * s.low} + s * square * series);
}

// |x|^y, but for the cases in which the powers differ from each other.
template <class T> WG_FN T positive_power(T x, Pair<T> y) {
    x = fabs(x);
    if (isnan(x) || isnan(y.high)) return x + y.high;
    if (x == 0 || isinf(x) || fabs(y.high) > T(0x1p70)) return x == 1 ? 1 : (x > 1) == (y.high > 0) ? Format<T>::infinity : 0;
    return scaled_exp(long_log(x) * y).value();
}

template <class T> WG_FN T pow(T x, T y) {
    bool is_whole = trunc(y) == y, is_odd = is_whole && trunc(y / 2) != y / 2;
    if (x == 1 || y == 0) return 1;
    if (x < 0 && isfinite(x) && !is_whole) return Format<T>::nan;
    return copysign(positive_power(x, widened(y)), is_odd ? x : 1);
}

template <class T> WG_FN T powr(T x, T y) {
    bool is_undefined = x < 0 || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
    return is_undefined ? Format<T>::nan : positive_power(x, widened(y));
}

template <class T> WG_FN Pair<T> exactly(int n) { return exact_sum(T(n & ~0xff), T(n & 0xff)); }
template <class T> WG_FN T pown(T x, int n) { return n == 0 ? 1 : copysign(positive_power(x, exactly<T>(n)), n & 1 ? x : 1); }

template <class T> WG_FN T rootn(T x, int n) {
    return n == 0 || (x < 0 && n % 2 == 0) ? Format<T>::nan : copysign(positive_power(x, T(1) / exactly<T>(n)), n & 1 ? x : 1);
}

WG_FN double rsqrt(double x) { return 1 / sqrt(x); }
WG_FN float rsqrt(float x) {
    bool is_tiny = fabs(x) < Format<float>::least_normal;
    return native::rsqrt(is_tiny ? x * 0x1p24f : x) * (is_tiny ? 0x1p12f : 1);
}

template <class T> WG_FN T cbrt(T x) {
    int exponent;
    T fraction = frexp(fabs(x), exponent);
    int third = (exponent + 1200) / 3 - 400;
    fraction *= power_of_two<T>(exponent - 3 * third);
    T root = native::powr(float(fraction), 1.f / 3);
    for (int step = 0; step < (Format<T>::single ? 1 : 2); ++step) root = mad(root - fraction / (root * root), T(-1. / 3), root);
    return x == 0 || !isfinite(x) ? x : copysign(root * power_of_two<T>(third), x);
}

// The length of a vector, or its reciprocal, with no overflow or underflow on the way.
template <bool Reciprocal, class T> WG_FN T length_of(int count, const T *parts) {
    T largest = 0, squares = 0;
    for (int i = 0; i < count; ++i) largest = fmax(largest, fabs(parts[i]));
    constexpr int step = Format<T>::single ? 80 : 600;
    int shift = largest > power_of_two<T>(step / 2) ? -step : largest < power_of_two<T>(-step / 2) ? step + 10 : 0;
    T scale = power_of_two<T>(shift);
    for (int i = 0; i < count; ++i) squares = mad(parts[i] * scale, parts[i] * scale, squares);
    if (isinf(largest)) return Reciprocal ? 0 : largest;
    return Reciprocal ? rsqrt(squares) * scale : sqrt(squares) * power_of_two<T>(-shift);
}

template <class T> WG_FN T hypot(T x, T y) {
    T parts[] = {x, y};
    return length_of<false>(2, parts);
}

template <class T> WG_FN T cosh(T x) {
    T half = scaled_exp(widened(fabs(x)), -1).value();
    return half + T(0.25) / half;
}

template <class T> WG_FN T sinh(T x) {
    if (fabs(x) > 20) return copysign(cosh(x), x);
    T e = expm1(fabs(x));
    return copysign(fabs(x) < T(0x1p-30) ? x : T(0.5) * (e + e / (e + 1)), x);
}

template <class T> WG_FN T tanh(T x) {
    T e = expm1(fabs(x) > 20 ? 40 : 2 * fabs(x));
    return copysign(e > 2 ? 1 - 2 / (e + 2) : e / (e + 2), x);
}

template <class T> WG_FN T asinh(T x) {
    T a = fabs(x);
    bool is_large = a > T(0x1p30);
    return copysign(log1p(is_large ? a - 1 : a + a * a / (1 + sqrt(mad(a, a, T(1))))) + (is_large ? ln2<T>().high : 0), x);
}

template <class T> WG_FN T acosh(T x) {
    T t = x - 1;
    bool is_large = x > T(0x1p30);
    return t < 0 ? Format<T>::nan : log1p(is_large ? t : t + sqrt(mad(t, t, 2 * t))) + (is_large ? ln2<T>().high : 0);
}

template <class T> WG_FN T atanh(T x) {
    T a = fabs(x);
    return a > 1 ? Format<T>::nan : copysign(T(0.5) * log1p(2 * a / (1 - a)), x);
}

}  // namespace __wg
