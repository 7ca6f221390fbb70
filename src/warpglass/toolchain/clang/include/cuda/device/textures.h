// Fetches from texture objects, and reads and writes of surface objects.
#pragma once
#include "../driver_types.h"
#include "math.h"

namespace __wg {

// The type of a texel's channels, and how many it has.
template <class T, class = void> struct Texel { typedef T Channel; };
template <class T> struct Texel<T, decltype(void(T::x))> { typedef decltype(T::x) Channel; };

template <class T> WG_FN T texel(const u32 (&words)[4]) {
    typedef typename Texel<T>::Channel Channel;
    static_assert(sizeof(Channel) <= 4, "a texture's channels have at most 32 bits");
#ifdef __AMDGCN__
    static_assert(sizeof(T) == 0, "textures are not supported on AMD GPUs");
#endif
    Unsigned<Channel> channels[sizeof(T) / sizeof(Channel)];
    for (unsigned i = 0; i < sizeof(T) / sizeof(Channel); ++i) channels[i] = words[i];
    return __builtin_bit_cast(T, channels);
}

}  // namespace __wg

#ifdef __AMDGCN__
#define WG_PTX(...)
#else
#define WG_PTX(...) __asm__ volatile(__VA_ARGS__)
#endif
#define WG_UNWRAP(...) __VA_ARGS__

// `before` and `after` go around the channels' type. The coordinates are operands 5 and up.
#define WG_FETCH_AS(type, before, after, ...) \
    WG_PTX(before ".v4." type after : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]) : "l"(texture), __VA_ARGS__)
#define WG_FETCH_INTO(...) \
    if (__is_floating_point(typename __wg::Texel<T>::Channel)) WG_FETCH_AS("f32", __VA_ARGS__); \
    else if (__is_signed(typename __wg::Texel<T>::Channel)) WG_FETCH_AS("s32", __VA_ARGS__); \
    else WG_FETCH_AS("u32", __VA_ARGS__)
#define WG_FETCH(name, parameters, before, coordinate, operands, ...) \
    template <class T> WG_FN T name(cudaTextureObject_t texture, WG_UNWRAP parameters) { \
        unsigned w[4]; \
        WG_FETCH_INTO(before, coordinate " {%0, %1, %2, %3}, [%4, " operands ";", __VA_ARGS__); \
        return __wg::texel<T>(w); \
    } \
    template <class T, class... Rest> WG_FN void name(T *result, cudaTextureObject_t texture, Rest... rest) { \
        *result = name<T>(texture, rest...); \
    }
// Operand 5 is the level of detail, or unused.
#define WG_FETCHES(name, parameters, geometry, coordinates, ...) \
    WG_FETCH(name, parameters, "tex." geometry, ".f32", coordinates "]", "n"(0), __VA_ARGS__) \
    WG_FETCH(name##Lod, (WG_UNWRAP parameters, float level), "tex.level." geometry, ".f32", coordinates "], %5", "f"(level), __VA_ARGS__)

WG_FETCH(tex1Dfetch, (int x), "tex.1d", ".s32", "{%5}]", "r"(x))
WG_FETCHES(tex1D, (float x), "1d", "{%6}", "f"(x))
WG_FETCHES(tex2D, (float x, float y), "2d", "{%6, %7}", "f"(x), "f"(y))
WG_FETCHES(tex3D, (float x, float y, float z), "3d", "{%6, %7, %8, %8}", "f"(x), "f"(y), "f"(z))
WG_FETCHES(tex1DLayered, (float x, int layer), "a1d", "{%6, %7}", "r"(layer), "f"(x))
WG_FETCHES(tex2DLayered, (float x, float y, int layer), "a2d", "{%6, %7, %8, %8}", "r"(layer), "f"(x), "f"(y))
WG_FETCHES(texCubemap, (float x, float y, float z), "cube", "{%6, %7, %8, %8}", "f"(x), "f"(y), "f"(z))
WG_FETCHES(texCubemapLayered, (float x, float y, float z, int layer), "acube", "{%6, %7, %8, %9}", "r"(layer), "f"(x), "f"(y), "f"(z))
WG_FETCH(tex1DGrad, (float x, float dx, float dy), "tex.grad.1d", ".f32", "{%5}], {%6}, {%7}", "f"(x), "f"(dx), "f"(dy))
WG_FETCH(tex2DGrad, (float x, float y, float2 dx, float2 dy), "tex.grad.2d", ".f32", "{%5, %6}], {%7, %8}, {%9, %10}",
         "f"(x), "f"(y), "f"(dx.x), "f"(dx.y), "f"(dy.x), "f"(dy.y))

template <class T> WG_FN T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    unsigned w[4];
#define WG_GATHER(number, letter) \
    if (channel == number) { WG_FETCH_INTO("tld4." letter ".2d", ".f32 {%0, %1, %2, %3}, [%4, {%5, %6}];", "f"(x), "f"(y)); }
    WG_GATHER(0, "r") WG_GATHER(1, "g") WG_GATHER(2, "b") WG_GATHER(3, "a")
    return __wg::texel<T>(w);
}

// A surface moves bytes: operands 0 to 3 are words and operand 4 a short. The coordinates are operands 6 and up.
#define WG_SURFACE_SIZES(ACCESS, mode, ...) \
    if (sizeof(T) == 1) ACCESS(".b8" mode, "{%4}", __VA_ARGS__); \
    else if (sizeof(T) == 2) ACCESS(".b16" mode, "{%4}", __VA_ARGS__); \
    else if (sizeof(T) == 4) ACCESS(".b32" mode, "{%0}", __VA_ARGS__); \
    else if (sizeof(T) == 8) ACCESS(".v2.b32" mode, "{%0, %1}", __VA_ARGS__); \
    else ACCESS(".v4.b32" mode, "{%0, %1, %2, %3}", __VA_ARGS__)
#define WG_SURFACE_MODES(ACCESS, ...) \
    if (mode == cudaBoundaryModeZero) { WG_SURFACE_SIZES(ACCESS, ".zero", __VA_ARGS__); } \
    else if (mode == cudaBoundaryModeClamp) { WG_SURFACE_SIZES(ACCESS, ".clamp", __VA_ARGS__); } \
    else { WG_SURFACE_SIZES(ACCESS, ".trap", __VA_ARGS__); }
#define WG_SURFACE_READ(type, data, geometry, coordinates, ...) \
    WG_PTX("suld.b." geometry type " " data ", [%5, " coordinates "];" \
           : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]), "=h"(small) : "l"(surface), __VA_ARGS__ : "memory")
#define WG_SURFACE_WRITE(type, data, geometry, coordinates, ...) \
    WG_PTX("sust.b." geometry type " [%5, " coordinates "], " data ";" \
           : : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "h"(small), "l"(surface), __VA_ARGS__ : "memory")
#define WG_SURFACE(name, parameters, ...) \
    template <class T> \
    WG_FN T name##read(cudaSurfaceObject_t surface, WG_UNWRAP parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        __wg::check_surface<T>(); \
        unsigned w[4]; \
        unsigned short small; \
        T value; \
        WG_SURFACE_MODES(WG_SURFACE_READ, __VA_ARGS__) \
        __builtin_memcpy(&value, sizeof(T) < 4 ? (void *)&small : w, sizeof(T)); \
        return value; \
    } \
    template <class T, class... Rest> WG_FN void name##read(T *result, cudaSurfaceObject_t surface, Rest... rest) { \
        *result = name##read<T>(surface, rest...); \
    } \
    template <class T> \
    WG_FN void name##write(T value, cudaSurfaceObject_t surface, WG_UNWRAP parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        __wg::check_surface<T>(); \
        unsigned w[4] = {}; \
        __builtin_memcpy(w, &value, sizeof(T)); \
        unsigned short small = w[0]; \
        WG_SURFACE_MODES(WG_SURFACE_WRITE, __VA_ARGS__) \
    }

namespace __wg {
template <class T> WG_FN void check_surface() {
    static_assert(16 % sizeof(T) == 0, "a surface's elements have 1, 2, 4, 8 or 16 bytes");
#ifdef __AMDGCN__
    static_assert(sizeof(T) == 0, "surfaces are not supported on AMD GPUs");
#endif
}
}  // namespace __wg

WG_SURFACE(surf1D, (int x), "1d", "{%6}", "r"(x))
WG_SURFACE(surf2D, (int x, int y), "2d", "{%6, %7}", "r"(x), "r"(y))
WG_SURFACE(surf3D, (int x, int y, int z), "3d", "{%6, %7, %8, %8}", "r"(x), "r"(y), "r"(z))
WG_SURFACE(surf1DLayered, (int x, int layer), "a1d", "{%6, %7}", "r"(layer), "r"(x))
WG_SURFACE(surf2DLayered, (int x, int y, int layer), "a2d", "{%6, %7, %8, %8}", "r"(layer), "r"(x), "r"(y))
