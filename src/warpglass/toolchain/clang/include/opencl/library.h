// The built-in functions of OpenCL C 1.2, as C++ templates. toolchain/clang/builtins.py instantiates those that a
// program calls. A name that is missing here is found in the enclosing namespace, which CUDA and HIP share.
#pragma once
#include "../common/convert.h"
#include "../common/print.h"
#include "../common/special.h"
#include "vectors.h"

namespace __wg::cl {

// Work-item functions

#define WG_ALONG(name, otherwise) \
    (axis == 0 ? name##_x() : axis == 1 ? name##_y() : axis == 2 ? name##_z() : otherwise)
WG_FN size_t offset_x() { return WG_HIDDEN(size_t, global_offset_x); }
WG_FN size_t offset_y() { return WG_HIDDEN(size_t, global_offset_y); }
WG_FN size_t offset_z() { return WG_HIDDEN(size_t, global_offset_z); }
WG_FN u32 get_work_dim() { return WG_HIDDEN(u32, work_dim); }
WG_FN size_t get_global_offset(u32 axis) { return WG_ALONG(offset, 0); }
WG_FN size_t get_local_id(u32 axis) { return WG_ALONG(thread, 0); }
WG_FN size_t get_group_id(u32 axis) { return WG_ALONG(block, 0); }
WG_FN size_t get_local_size(u32 axis) { return WG_ALONG(threads, 1); }
WG_FN size_t get_num_groups(u32 axis) { return WG_ALONG(blocks, 1); }
WG_FN size_t get_global_size(u32 axis) { return get_num_groups(axis) * get_local_size(axis); }
WG_FN size_t get_global_id(u32 axis) {
    return (WG_ALONG(block, 0) * WG_ALONG(threads, 1) + WG_ALONG(thread, 0)) + get_global_offset(axis);
}

// Synchronisation and atomics

WG_FN void barrier(u32) { block_barrier(); }
WG_FN void mem_fence(u32 flags) { flags & 2 ? device_fence() : block_fence(); }
WG_FN void read_mem_fence(u32 flags) { mem_fence(flags); }
WG_FN void write_mem_fence(u32 flags) { mem_fence(flags); }

template <class T> WG_FN auto atomic_inc(T *place) { return atomic_add(place, Plain<T>(1)); }
template <class T> WG_FN auto atomic_dec(T *place) { return atomic_sub(place, Plain<T>(1)); }
template <class T, class V> WG_FN V atomic_xchg(T *place, V value) {
    return as<V>(__wg::atomic_xchg(retyped<volatile Unsigned<V>>(place), bits(value)));
}

// Integer functions

template <class T> WG_FN T min(T a, T b) {
    if constexpr (__is_floating_point(T)) return fmin(a, b);
    else return smaller(a, b);
}
template <class T> WG_FN T max(T a, T b) {
    if constexpr (__is_floating_point(T)) return fmax(a, b);
    else return larger(a, b);
}
template <class T> WG_FN T clamp(T x, T low, T high) { return min(max(x, low), high); }
template <class T> WG_FN Unsigned<T> abs_diff(T a, T b) { return Unsigned<T>(max(a, b)) - Unsigned<T>(min(a, b)); }
template <class T> WG_FN Unsigned<T> abs(T x) { return abs_diff(x, T(0)); }
template <class T> WG_FN T hadd(T a, T b) { return mean(a, b, 0); }
template <class T> WG_FN T rhadd(T a, T b) { return mean(a, b, 1); }
template <class T> WG_FN T clz(T x) { return leading_zeros(x); }
template <class T> WG_FN T popcount(T x) { return set_bits(x); }
template <class T> WG_FN T mul_hi(T a, T b) { return high_product(a, b); }
template <class T> WG_FN T mad_hi(T a, T b, T c) { return Unsigned<T>(high_product(a, b)) + Unsigned<T>(c); }
template <class T> WG_FN T mul24(T a, T b) { return product24(a, b); }
template <class T> WG_FN T mad24(T a, T b, T c) { return u32(product24(a, b)) + u32(c); }

template <class T> WG_FN T add_sat(T a, T b) {
    if constexpr (sizeof(T) < 4) return saturated<T>(a + b);
    else return __builtin_elementwise_add_sat(a, b);
}
template <class T> WG_FN T sub_sat(T a, T b) {
    if constexpr (sizeof(T) < 4) return saturated<T>(a - b);
    else return __builtin_elementwise_sub_sat(a, b);
}

// The exact result has two words. It fits one if the upper word only extends the lower.
template <class T> WG_FN T mad_sat(T a, T b, T c) {
    typedef Unsigned<T> U;
    U low = u64(a) * u64(b) + u64(c);
    T high = U(high_product(a, b)) + (low < U(c)) - (c < 0);
    return high == T(-(T(low) < 0)) ? T(low) : high < 0 ? Limits<T>::least : Limits<T>::greatest;
}

template <class T> WG_FN T rotate(T x, T count) {
    Unsigned<T> pattern = x, left = count & (Limits<T>::width - 1);
    return pattern << left | pattern >> (-left & (Limits<T>::width - 1));
}

template <class T, class U> WG_FN auto upsample(T high, U low) {
    typedef Sized<2 * sizeof(T)> Wide;
    typename Wide::Unsigned joined = u64(high) << Limits<T>::width | low;
    if constexpr (__is_signed(T)) return typename Wide::Signed(joined);
    else return joined;
}

// Common functions, and the maths functions that only OpenCL has

template <class T> WG_FN T degrees(T x) { return x * T(57.295779513082320877); }
template <class T> WG_FN T radians(T x) { return x * T(0.017453292519943295769); }
template <class T> WG_FN T mix(T a, T b, T share) { return mad(b - a, share, a); }
template <class T> WG_FN T step(T edge, T x) { return x < edge ? 0 : 1; }
template <class T> WG_FN T sign(T x) { return isnan(x) ? 0 : x == 0 ? x : copysign(T(1), x); }
template <class T> WG_FN T smoothstep(T low, T high, T x) {
    T t = clamp<T>((x - low) / (high - low), 0, 1);
    return t * t * mad(T(-2), t, T(3));
}
template <class T> WG_FN T maxmag(T a, T b) { return fabs(a) > fabs(b) ? a : fabs(b) > fabs(a) ? b : fmax(a, b); }
template <class T> WG_FN T minmag(T a, T b) { return fabs(a) < fabs(b) ? a : fabs(b) < fabs(a) ? b : fmin(a, b); }
WG_FN float nan(u32 code) { return as<float>(code | 0x7fc00000); }
WG_FN double nan(u64 code) { return as<double>(code | 0x7ff8ull << 48); }

template <class T, class P> WG_FN T fract(T x, P *whole) {
    *whole = floor(x);
    return isinf(x) ? copysign(T(0), x) : x == 0 || isnan(x) ? x : fmin(x - floor(x), as<T>(bits(T(1)) - 1));
}

// The shared functions give their second result through a reference.
#define WG_SECOND_RESULT(name) \
    template <class T, class P> WG_FN T name(T x, P *place) { \
        Plain<P> second; \
        T first = __wg::name(x, second); \
        *place = second; \
        return first; \
    }
WG_SECOND_RESULT(frexp)
WG_SECOND_RESULT(modf)
WG_SECOND_RESULT(sincos)
WG_SECOND_RESULT(lgamma_r)
template <class T, class P> WG_FN T remquo(T x, T y, P *place) {
    int quotient;
    T rest = __wg::remquo(x, y, quotient);
    *place = quotient;
    return rest;
}

// Relational functions

template <class T> WG_FN bool isequal(T a, T b) { return a == b; }
template <class T> WG_FN bool isnotequal(T a, T b) { return a != b; }
template <class T> WG_FN bool isgreater(T a, T b) { return a > b; }
template <class T> WG_FN bool isgreaterequal(T a, T b) { return a >= b; }
template <class T> WG_FN bool isless(T a, T b) { return a < b; }
template <class T> WG_FN bool islessequal(T a, T b) { return a <= b; }
template <class T> WG_FN bool islessgreater(T a, T b) { return a < b || a > b; }
template <class T> WG_FN bool isunordered(T a, T b) { return isnan(a) || isnan(b); }
template <class T> WG_FN bool isordered(T a, T b) { return !isunordered(a, b); }
template <class T> WG_FN T bitselect(T a, T b, T c) { return as<T>(Unsigned<T>((bits(a) & ~bits(c)) | (bits(b) & bits(c)))); }

// Conversions. Out of range, a float converts to an integer as the hardware does, by saturating.

template <class To, bool Saturates, Rounding R, class From> WG_FN To convert(From x) {
    if constexpr (__is_floating_point(To)) return rounded<To, R>(x);
    else if constexpr (!__is_floating_point(From)) return Saturates ? saturated<To>(x) : To(x);
    else return Saturates ? saturated<To>(to_whole<R>(x)) : To(R == Rounding::zero ? x : to_whole<R>(x));
}

// The functions below take their vectors whole.

template <class V> WG_FN int any(V x) {
    if constexpr (width<V> == 1) return x < 0;
    else return __builtin_reduce_or(x) < 0;
}
template <class V> WG_FN int all(V x) { return !any<V>(~x); }

template <class V, class C> WG_FN V select(V a, V b, C choice) {
    return gathered<width<V>>([&](int i) {
        return (width<V> == 1 ? at(choice, i) != 0 : Signed<Element<C>>(at(choice, i)) < 0) ? at(b, i) : at(a, i);
    });
}

template <class V, class M> WG_FN auto shuffle(V x, M mask) {
    return gathered<width<M>>([&](int i) { return at(x, at(mask, i) % width<V>); });
}
template <class V, class M> WG_FN auto shuffle2(V x, V y, M mask) {
    return gathered<width<M>>([&](int i) { return at(at(mask, i) & width<V> ? y : x, at(mask, i) % width<V>); });
}

template <class V> WG_FN auto dot(V a, V b) {
    auto sum = at(a, 0) * at(b, 0);
    for (int i = 1; i < width<V>; ++i) sum = mad(at(a, i), at(b, i), sum);
    return sum;
}

template <class V> WG_FN V cross(V a, V b) {
    V result = 0;
    result.xyz = a.yzx * b.zxy - a.zxy * b.yzx;
    return result;
}

// A power of two that brings the sum of squares within range.
template <class V> WG_FN auto scale_for_squares(V x) {
    typedef Element<V> T;
    constexpr int step = Format<T>::single ? 86 : 600;
    T squares = dot(x, x);
    return power_of_two<T>(isinf(squares) ? -step : squares < Format<T>::least_normal * T(0x1p24) ? step : 0);
}

template <class V> WG_FN auto length(V x) {
    auto scale = scale_for_squares(x);
    return sqrt(dot(x * scale, x * scale)) / scale;
}

template <class V> WG_FN V normalize(V x) {
    typedef Element<V> T;
    x *= scale_for_squares(x);
    if (isinf(dot(x, x))) x = each([](T part) { return copysign(T(isinf(part)), part); }, x);
    T squares = dot(x, x);
    return squares == 0 ? x : x * (1 / sqrt(squares));
}

template <class V> WG_FN auto distance(V a, V b) { return length(a - b); }
template <class V> WG_FN float fast_length(V x) { return native::sqrt(dot(x, x)); }
template <class V> WG_FN float fast_distance(V a, V b) { return fast_length(a - b); }
template <class V> WG_FN V fast_normalize(V x) { return dot(x, x) == 0 ? x : x * native::rsqrt(dot(x, x)); }

// Loads and stores of N elements, each `Step` elements apart from the last.

template <int N, int Step, class T> WG_FN auto vload(size_t index, T *from) {
    return gathered<N>([&](int i) { return Plain<T>(from[index * Step + i]); });
}
template <int N, int Step, class V, class T> WG_FN void vstore(V value, size_t index, T *to) {
#pragma unroll
    for (int i = 0; i < N; ++i) to[index * Step + i] = at(value, i);
}
template <int N, int Step, class T> WG_FN auto vload_half(size_t index, T *from) {
    return each(from_half, vload<N, Step>(index, from));
}
template <int N, int Step, Rounding R, class V, class T> WG_FN void vstore_half(V value, size_t index, T *to) {
    vstore<N, Step>(each(to_half<R, Element<V>>, value), index, to);
}

template <class T> WG_FN void prefetch(T *, size_t) {}

// Under `check` an element is not copied by the work-item of its number, whose own use of it would hide a race.
template <class T, class To, class From>
WG_FN void copy_as(To *to, From *from, size_t count, size_t stride, u32 is_checked) {
    constexpr bool gathers = __is_same(To, WG_SPACE(3) void);
    const size_t first = is_checked ? (thread_rank() + thread_count() / 2) % thread_count() : thread_rank();
    for (size_t i = first; i < count; i += thread_count())
        retyped<T>(to)[gathers ? i : i * stride] = retyped<const T>(from)[gathers ? i * stride : i];
}

template <int Bytes = 128, class To, class From>
WG_FN void __wg_copy(To *to, From *from, size_t count, size_t stride, u32 bytes, u32 is_checked) {
    constexpr int word = Bytes < 4 ? Bytes : Bytes < 128 ? 4 : 8;
    using Unit = Vector<typename Sized<word>::Unsigned, Bytes / word>;
    if (bytes == Bytes) copy_as<Unit>(to, from, count, stride, is_checked);
    else if constexpr (Bytes > 1) __wg_copy<Bytes / 2>(to, from, count, stride, bytes, is_checked);
}

template <class V> WG_FN u32 __wg_print_item(u32 before, V value) { return print::numbers<Element<V>>(before, value, width<V>); }
template <class T> WG_FN u32 __wg_print_item(u32 before, T *pointer) {
    if constexpr (__is_same(Plain<T>, char)) return print::string(before, print::text, pointer);
    else return __wg_print_item(before, size_t(pointer));
}
template <class T> WG_FN int __wg_print(u32 before, T *format) { return -(print::string(before, print::format, format) == ~0u); }

}  // namespace __wg::cl
