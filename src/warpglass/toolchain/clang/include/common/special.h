// The error and gamma functions, for float and double alike. Each table interpolates at Chebyshev's nodes.
#pragma once
#include "trigonometry.h"

namespace __wg {

// The lowest power comes first.
template <class T, class Last> WG_FN T polynomial(T, Last last) { return last; }
template <class T, class... Rest> WG_FN T polynomial(T x, double first, double second, Rest... rest) {
    return mad(polynomial(x, second, rest...), x, T(first));
}

// e^(x^2) erfc(x), for x from 0 up. Times 1 + 2x, it is nearly flat in (x - k) / (x + k) (Shepherd and Laframboise).
template <class T> WG_FN T positive_erfcx(T x) {
    if (x > T(0x1p60)) return T(0.56418958354775628695) / x;
    if constexpr (Format<T>::single)
        return polynomial((x - 2) / (x + 2),
            1.27697837, -0.0927638188, -0.166031092, 0.164050505, -0.0542119965, -0.0080247391,
            0.00868925266, 0.0012305032, -0.00139580504, -0.000370928406, 0.00016084034,
            6.80751473e-05) / (1 + 2 * x);
    else
        return polynomial((x - 4) / (x + 4),
            1.2329951186255526, -0.13962111684056228, 0.015379652102619974, 0.06809705425466839,
            -0.10103906603631811, 0.09373283499911264, -0.06633036581186058, 0.037167515526338006,
            -0.01619773406293477, 0.005031970069102256, -0.0007577732435942576,
            -0.0001992571524726518, 0.00015062142608651945, -2.4397731143023292e-05,
            -1.1221135665965907e-05, 5.70657829924074e-06, 2.9173425573089733e-07,
            -8.210647933297337e-07, 7.771943241086912e-08, 1.0631817593818149e-07,
            -2.0725802488181963e-08, -1.2338731403798444e-08, 3.2323973445082033e-09,
            9.297625263709659e-10, -2.764120233734578e-10) / (1 + 2 * x);
}

// erfc(x), given x^2 exactly.
template <class T> WG_FN T erfc_of(T x, Pair<T> square) {
    Scaled<T> tail = scaled_exp(Pair<T>{-square.high, -square.low});
    tail.fraction *= positive_erfcx(fabs(x));
    return x < 0 ? 2 - tail.value() : tail.value();
}

template <class T> WG_FN T erfc(T x) { return erfc_of(x, exact_product(x, x)); }

template <class T> WG_FN T erf(T x) {
    if (fabs(x) < T(0.875)) return T(1.1283791670955125739) * x * taylor<Series::erf, 0, 10, 17>(x * x);
    return copysign(1 - erfc(fabs(x)), x);
}

template <class T> WG_FN T erfcx(T x) {
    return x < 0 ? scaled_exp(exact_product(x, x), 1).value() - positive_erfcx(-x) : positive_erfcx(x);
}

template <class T> WG_FN T normcdf(T x) {
    Pair<T> square = exact_product(x, x);
    return T(0.5) * erfc_of(x * T(-0.70710678118654752440), Pair<T>{square.high / 2, square.low / 2});
}

// The x with erf(x) = y, or erfc(x) = rest = 1 - y. Newton's method, from Winitzki's estimate.
template <class T> WG_FN T inverse_erf(T y, T rest) {
    if (!(rest > 0)) return rest == 0 ? Format<T>::infinity : Format<T>::nan;
    T log_rest = log(rest), x = y * T(0.8862269254527580) * mad(y * y, T(0.2618), T(1));
    if (y > T(0.5)) {
        T logarithm = log_rest + log(1 + y), middle = mad(T(0.5), logarithm, T(4.3307));
        x = sqrt(sqrt(mad(middle, middle, T(-6.8027) * logarithm)) - middle);
    }
#pragma nounroll
    for (int step = 0; step < (Format<T>::single ? 2 : 4); ++step) {
        T scaled = positive_erfcx(x);
        x += T(0.8862269254527580) * (y > T(0.5) ? (log(scaled) - mad(x, x, log_rest)) * scaled : (y - erf(x)) * exp(x * x));
    }
    return x;
}

template <class T> WG_FN T erfinv(T y) { return copysign(inverse_erf(fabs(y), 1 - fabs(y)), y); }
template <class T> WG_FN T erfcinv(T y) { return copysign(inverse_erf(fabs(1 - y), y > 1 ? 2 - y : y), 1 - y); }
template <class T> WG_FN T normcdfinv(T p) { return T(-1.4142135623730950488) * erfcinv(2 * p); }

// 1 / gamma(1 + t) - 1, for |t| up to 1/2.
template <class T> WG_FN T gamma_near_one(T t) {
    if constexpr (Format<T>::single)
        return t * polynomial(t,
            0.577215672, -0.655878067, -0.0420035124, 0.166539103, -0.0421802253, -0.00963192899,
            0.00710791955, -0.00110136776);
    else
        return t * polynomial(t,
            0.5772156649015329, -0.6558780715202536, -0.0420026350340953, 0.16653861138224896,
            -0.04219773455553454, -0.009621971526040088, 0.007218943246239921,
            -0.0011651676268270008, -0.00021524166605274466, 0.00012805062395872252,
            -2.0134933638703093e-05, -1.2522789061953959e-06, 1.1334404156830634e-06,
            -2.0089029426546426e-07, 5.012871942505546e-09);
}

constexpr int stirling_start = 12;

// Stirling's series for ln(gamma(x)).
template <class T> WG_FN Pair<T> stirling(T x) {
    T inverse = 1 / x;
    T series = inverse * polynomial(inverse * inverse, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156);
    return exact_sum(x, T(-0.5)) * long_log(x) + exact_sum(-x, series) + log_root_two_pi<T>();
}

// For |x| below stirling_start, by gamma(x + 1) = x gamma(x).
template <class T> WG_FN T small_gamma(T x) {
    T n = rint(x), t = x - n, product = 1;
#pragma nounroll
    for (T k = fmin(n, T(1)); k < fmax(n, T(1)); ++k) product *= k + t;
    T inverse = 1 + gamma_near_one(t);
    return n > 0 ? product / inverse : 1 / (product * inverse);
}

template <class T> WG_FN T tgamma(T x) {
    if (isnan(x) || (x < 0 && trunc(x) == x)) return Format<T>::nan;
    if (fabs(x) < stirling_start) return x == 0 ? 1 / x : small_gamma(x);
    Scaled<T> gamma = scaled_exp(stirling(fmin(fabs(x), T(300))));
    if (x < 0) gamma = {-2 * half_pi<T>().high / (x * sinpi(x) * gamma.fraction), -gamma.exponent};
    return gamma.value();
}

template <class T> WG_FN T lgamma_r(T x, int &sign) {
    bool is_pole = x <= 0 && trunc(x) == x;
    sign = is_pole || isnan(x) ? (x == 0 ? 1 - 2 * signbit(x) : 0) : x < 0 && sinpi(x) < 0 ? -1 : 1;
    if (is_pole || !isfinite(x)) return isnan(x) ? x : Format<T>::infinity;
    if (fabs(x) < T(2.5) && x > T(-0.5)) {  // These forms keep their accuracy at the zeros, 1 and 2.
        T n = rint(x);
        return (n == 1 ? 0 : n == 0 ? -log(fabs(x)) : log(x - 1)) - log1p(gamma_near_one(x - n));
    }
    if (fabs(x) < stirling_start) return log(fabs(small_gamma(x)));
    if (x > T(0x1p70)) return x * (log(x) - 1);
    T logarithm = stirling(fabs(x)).high;
    return x > 0 ? logarithm : log(2 * half_pi<T>().high / fabs(x * sinpi(x))) - logarithm;
}

template <class T> WG_FN T lgamma(T x) {
    int sign;
    return lgamma_r(x, sign);
}

}  // namespace __wg
