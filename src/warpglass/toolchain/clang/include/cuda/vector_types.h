// CUDA's vectors, with their alignments, and dim3.
#pragma once
#include "host_defines.h"

#define WG_VECTORS(name, type) \
    typedef struct name##1 { type x; } name##1; \
    typedef struct __align__(2 * sizeof(type)) name##2 { type x, y; } name##2; \
    typedef struct name##3 { type x, y, z; } name##3; \
    typedef struct __align__(sizeof(type) < 4 ? 4 * sizeof(type) : 16) name##4 { type x, y, z, w; } name##4; \
    static WG_BOTH name##1 make_##name##1(type x) { name##1 v = {x}; return v; } \
    static WG_BOTH name##2 make_##name##2(type x, type y) { name##2 v = {x, y}; return v; } \
    static WG_BOTH name##3 make_##name##3(type x, type y, type z) { name##3 v = {x, y, z}; return v; } \
    static WG_BOTH name##4 make_##name##4(type x, type y, type z, type w) { name##4 v = {x, y, z, w}; return v; }
#define WG_EACH_VECTOR_TYPE(declare) \
    declare(char, signed char) declare(uchar, unsigned char) declare(short, short) declare(ushort, unsigned short) \
    declare(int, int) declare(uint, unsigned) declare(long, long) declare(ulong, unsigned long) \
    declare(longlong, long long) declare(ulonglong, unsigned long long) declare(float, float) declare(double, double)
WG_EACH_VECTOR_TYPE(WG_VECTORS)
#undef WG_VECTORS

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    WG_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    WG_BOTH constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    WG_BOTH constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
