// How half and bfloat16 convert. Device code computes in the compiler's own types, and host code in float.
#pragma once
#include "../vector_types.h"

#include <type_traits>

namespace __wg_small {

#if defined(__CUDA_ARCH__) || defined(__AMDGCN__)

template <class T> using IfNumber = typename std::enable_if<__is_arithmetic(T)>::type;

// Where it may contract, LLVM also drops a rounding to 16 bits that is followed by a widening.
#define WG_ROUNDS _Pragma("clang fp contract(off)")

#if defined(__GFX6__) || defined(__GFX7__)
// For these, LLVM rounds a half only when it is stored, and cuts a bfloat16 short.
#define WG_COMPUTES_IN_FLOAT
template <class Native> struct Format {
    typedef float One;
    typedef float Two __attribute__((ext_vector_type(2)));
    static WG_BOTH float widen(unsigned short bits) { return __builtin_bit_cast(Native, bits); }
    static WG_BOTH One open(unsigned short bits) { return widen(bits); }
    static WG_BOTH unsigned short narrow(float x) {
        unsigned whole = __builtin_bit_cast(unsigned, x), bits = __builtin_bit_cast(unsigned short, _Float16(x));
        if (__is_same(Native, __bf16)) return x != x ? 0x7fff : (whole + 0x7fff + (whole >> 16 & 1)) >> 16;
        __asm__("" : "+v"(bits));
        return bits;
    }
};
#else
template <class Native> struct Format {
    typedef Native One;
    typedef Native Two __attribute__((ext_vector_type(2)));
    static WG_BOTH One open(unsigned short bits) { return __builtin_bit_cast(One, bits); }
    static WG_BOTH float widen(unsigned short bits) { WG_ROUNDS return open(bits); }
    template <class T> static WG_BOTH unsigned short narrow(T x) { WG_ROUNDS return __builtin_bit_cast(unsigned short, One(x)); }
};
#endif
typedef Format<_Float16> Half;
typedef Format<__bf16> Brain;

#else

#define WG_ROUNDS

template <class T> using IfNumber = typename std::enable_if<std::is_arithmetic<T>::value>::type;

template <int FractionBits> struct Format {
    typedef float One;
    typedef float Two __attribute__((vector_size(8)));
    enum { bias = (1 << (14 - FractionBits)) - 1, one = 1 << FractionBits, infinity = (2 * bias + 1) * one };

    static WG_BOTH float widen(unsigned short bits) {
        int size = bits & 0x7fff, exponent = size < one ? 1 : size / one;
        double finite = __builtin_ldexp(size - (exponent - 1) * one, exponent - bias - FractionBits);
        return (bits >> 15 ? -1 : 1) * (size < infinity ? finite : size == infinity ? __builtin_inf() : __builtin_nan(""));
    }
    static WG_BOTH One open(unsigned short bits) { return widen(bits); }
    static WG_BOTH unsigned short narrow(double x) {
        double size = __builtin_fmin(__builtin_fabs(x), __builtin_ldexp(1, bias + 1));
        int exponent = __builtin_ilogb(__builtin_fmax(size, __builtin_ldexp(1, 1 - bias)));
        int bits = (exponent + bias - 1) * one + int(__builtin_rint(__builtin_ldexp(size, FractionBits - exponent)));
        return x != x ? 0x7fff : bits | (__builtin_signbit(x) ? 0x8000 : 0);
    }
};
typedef Format<10> Half;
typedef Format<7> Brain;

#endif

}  // namespace __wg_small
