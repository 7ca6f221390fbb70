#pragma once
#include "device/small_formats.h"

#define WG_ONE __nv_bfloat16
#define WG_TWO __nv_bfloat162
#define WG_NAME(before, after) before##bfloat16##after
#define WG_FORMAT __wg_small::Brain
#include "device/small_floats.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

static WG_BOTH __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) { return __nv_bfloat162(a, a); }
