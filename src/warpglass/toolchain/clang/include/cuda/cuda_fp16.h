#pragma once
#include "device/small_formats.h"

#define WG_ONE __half
#define WG_TWO __half2
#define WG_NAME(before, after) before##half##after
#define WG_FORMAT __wg_small::Half
#include "device/small_floats.h"

typedef __half half;
typedef __half2 half2;

static WG_BOTH __half2 __half2half2(__half a) { return __half2(a, a); }

#ifdef __CUDACC__
static WG_FN __half __float2half_rz(float x) { return __ushort_as_half(__wg::to_half<__wg::Rounding::zero>(x)); }
static WG_FN __half __float2half_ru(float x) { return __ushort_as_half(__wg::to_half<__wg::Rounding::up>(x)); }
static WG_FN __half __float2half_rd(float x) { return __ushort_as_half(__wg::to_half<__wg::Rounding::down>(x)); }
#endif
