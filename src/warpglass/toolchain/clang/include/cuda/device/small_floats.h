// A 16-bit float and its pair. cuda_fp16.h and cuda_bf16.h each include this with their own names:
// WG_ONE and WG_TWO are the types, WG_NAME(before, after) spells a conversion, and WG_FORMAT has the arithmetic.

struct __align__(2) WG_ONE {
    unsigned short __x;

    WG_ONE() = default;
    template <class T, class = __wg_small::IfNumber<T>> WG_BOTH WG_ONE(T x) : __x(WG_FORMAT::narrow(x)) {}
    WG_BOTH operator float() const { return WG_FORMAT::widen(__x); }
    template <class T, class = __wg_small::IfNumber<T>> WG_BOTH explicit operator T() const { return T(WG_FORMAT::widen(__x)); }
};

struct __align__(4) WG_TWO {
    WG_ONE x, y;

    WG_TWO() = default;
    WG_BOTH WG_TWO(WG_ONE x, WG_ONE y) : x(x), y(y) {}
};

namespace __wg_small {
// As the types in which the compiler computes.
static WG_BOTH WG_FORMAT::One opened(WG_ONE a) { return WG_FORMAT::open(a.__x); }
static WG_BOTH WG_FORMAT::Two opened(WG_TWO a) { return WG_FORMAT::Two{opened(a.x), opened(a.y)}; }
static WG_BOTH WG_TWO closed(WG_FORMAT::Two a, WG_TWO) { return WG_TWO(WG_FORMAT::One(a[0]), WG_FORMAT::One(a[1])); }
static WG_BOTH WG_ONE closed(WG_FORMAT::One a, WG_ONE) { return a; }
}  // namespace __wg_small

#define WG_OPERATOR(T, sign, name) \
    static WG_BOTH T operator sign(const T &a, const T &b) { WG_ROUNDS return __wg_small::closed(__wg_small::opened(a) sign __wg_small::opened(b), a); } \
    static WG_BOTH T &operator sign##=(T &a, const T &b) { return a = a sign b; } \
    static WG_BOTH T name(T a, T b) { return a sign b; }
#define WG_COMPARISON(sign, name) \
    static WG_BOTH bool operator sign(const WG_ONE &a, const WG_ONE &b) { return __wg_small::opened(a) sign __wg_small::opened(b); } \
    static WG_BOTH bool __h##name(WG_ONE a, WG_ONE b) { return a sign b && a == a && b == b; } \
    static WG_BOTH WG_TWO __h##name##2(WG_TWO a, WG_TWO b) { return WG_TWO(int(__h##name(a.x, b.x)), int(__h##name(a.y, b.y))); } \
    static WG_BOTH bool __hb##name##2(WG_TWO a, WG_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
WG_OPERATOR(WG_ONE, +, __hadd) WG_OPERATOR(WG_ONE, -, __hsub) WG_OPERATOR(WG_ONE, *, __hmul) WG_OPERATOR(WG_ONE, /, __hdiv)
WG_OPERATOR(WG_TWO, +, __hadd2) WG_OPERATOR(WG_TWO, -, __hsub2) WG_OPERATOR(WG_TWO, *, __hmul2) WG_OPERATOR(WG_TWO, /, __h2div)
WG_COMPARISON(==, eq) WG_COMPARISON(!=, ne) WG_COMPARISON(<, lt) WG_COMPARISON(<=, le) WG_COMPARISON(>, gt) WG_COMPARISON(>=, ge)
#undef WG_OPERATOR
#undef WG_COMPARISON

static WG_BOTH WG_ONE WG_NAME(__ushort_as_, )(unsigned short bits) { WG_ONE a; a.__x = bits; return a; }
static WG_BOTH WG_ONE WG_NAME(__short_as_, )(short bits) { return WG_NAME(__ushort_as_, )(bits); }
static WG_BOTH unsigned short WG_NAME(__, _as_ushort)(WG_ONE a) { return a.__x; }
static WG_BOTH short WG_NAME(__, _as_short)(WG_ONE a) { return a.__x; }
static WG_BOTH WG_ONE __hneg(WG_ONE a) { return WG_NAME(__ushort_as_, )(a.__x ^ 0x8000); }
static WG_BOTH WG_ONE __habs(WG_ONE a) { return WG_NAME(__ushort_as_, )(a.__x & 0x7fff); }
static WG_BOTH WG_TWO __hneg2(WG_TWO a) { return WG_TWO(__hneg(a.x), __hneg(a.y)); }
static WG_BOTH WG_TWO __habs2(WG_TWO a) { return WG_TWO(__habs(a.x), __habs(a.y)); }
static WG_BOTH WG_ONE operator-(const WG_ONE &a) { return __hneg(a); }
static WG_BOTH WG_TWO operator-(const WG_TWO &a) { return __hneg2(a); }
static WG_BOTH bool __hisnan(WG_ONE a) { return a != a; }
static WG_BOTH int __hisinf(WG_ONE a) { return __builtin_isinf(float(a)) ? (a.__x >> 15 ? -1 : 1) : 0; }
static WG_BOTH WG_ONE __hmin(WG_ONE a, WG_ONE b) { return __builtin_fminf(a, b); }
static WG_BOTH WG_ONE __hmax(WG_ONE a, WG_ONE b) { return __builtin_fmaxf(a, b); }
static WG_BOTH WG_TWO __hmin2(WG_TWO a, WG_TWO b) { return WG_TWO(__hmin(a.x, b.x), __hmin(a.y, b.y)); }
static WG_BOTH WG_TWO __hmax2(WG_TWO a, WG_TWO b) { return WG_TWO(__hmax(a.x, b.x), __hmax(a.y, b.y)); }

static WG_BOTH WG_ONE WG_NAME(__float2, )(float x) { return x; }
static WG_BOTH WG_ONE WG_NAME(__float2, _rn)(float x) { return x; }
static WG_BOTH WG_ONE WG_NAME(__double2, )(double x) { return x; }
static WG_BOTH WG_ONE WG_NAME(__int2, _rn)(int x) { return x; }
static WG_BOTH WG_ONE WG_NAME(__uint2, _rn)(unsigned x) { return x; }
static WG_BOTH float WG_NAME(__, 2float)(WG_ONE a) { return a; }
static WG_BOTH WG_TWO WG_NAME(make_, 2)(WG_ONE x, WG_ONE y) { return WG_TWO(x, y); }
static WG_BOTH WG_TWO WG_NAME(__halves2, 2)(WG_ONE x, WG_ONE y) { return WG_TWO(x, y); }
static WG_BOTH WG_TWO WG_NAME(__float2, 2_rn)(float x) { return WG_TWO(x, x); }
static WG_BOTH WG_TWO WG_NAME(__floats2, 2_rn)(float x, float y) { return WG_TWO(x, y); }
static WG_BOTH WG_TWO WG_NAME(__float22, 2_rn)(float2 v) { return WG_TWO(v.x, v.y); }
static WG_BOTH float2 WG_NAME(__, 22float2)(WG_TWO a) { return make_float2(a.x, a.y); }
static WG_BOTH WG_ONE WG_NAME(__low2, )(WG_TWO a) { return a.x; }
static WG_BOTH WG_ONE WG_NAME(__high2, )(WG_TWO a) { return a.y; }
static WG_BOTH WG_TWO WG_NAME(__low2, 2)(WG_TWO a) { return WG_TWO(a.x, a.x); }
static WG_BOTH WG_TWO WG_NAME(__high2, 2)(WG_TWO a) { return WG_TWO(a.y, a.y); }
static WG_BOTH WG_TWO WG_NAME(__lows2, 2)(WG_TWO a, WG_TWO b) { return WG_TWO(a.x, b.x); }
static WG_BOTH WG_TWO WG_NAME(__highs2, 2)(WG_TWO a, WG_TWO b) { return WG_TWO(a.y, b.y); }
static WG_BOTH WG_TWO __lowhigh2highlow(WG_TWO a) { return WG_TWO(a.y, a.x); }
static WG_BOTH float __low2float(WG_TWO a) { return a.x; }
static WG_BOTH float __high2float(WG_TWO a) { return a.y; }

#ifdef __CUDACC__

#define WG_FUSED(T, name) \
    static WG_FN T name(T a, T b, T c) { \
        WG_ROUNDS return __wg_small::closed(__builtin_elementwise_fma(__wg_small::opened(a), __wg_small::opened(b), __wg_small::opened(c)), a); \
    }
#define WG_FUNCTION(name, single) \
    static WG_FN WG_ONE h##name(WG_ONE a) { return single(float(a)); } \
    static WG_FN WG_TWO h2##name(WG_TWO a) { return WG_TWO(h##name(a.x), h##name(a.y)); }
#define WG_TO_INT(mode, ...) static WG_FN int WG_NAME(__, 2int_##mode)(WG_ONE a) { return __float2int_##mode(a); }
WG_FUSED(WG_ONE, __hfma) WG_FUSED(WG_TWO, __hfma2) WG_ROUNDINGS(WG_TO_INT)
WG_FUNCTION(ceil, ceilf) WG_FUNCTION(floor, floorf) WG_FUNCTION(rint, rintf) WG_FUNCTION(trunc, truncf)
WG_FUNCTION(cos, cosf) WG_FUNCTION(sin, sinf) WG_FUNCTION(exp, expf) WG_FUNCTION(exp2, exp2f) WG_FUNCTION(exp10, exp10f)
WG_FUNCTION(log, logf) WG_FUNCTION(log2, log2f) WG_FUNCTION(log10, log10f) WG_FUNCTION(tanh, tanhf)
WG_FUNCTION(rcp, 1 /) WG_FUNCTION(rsqrt, rsqrtf) WG_FUNCTION(sqrt, sqrtf)
#undef WG_FUSED
#undef WG_FUNCTION
#undef WG_TO_INT

#ifndef WG_COMPUTES_IN_FLOAT
static WG_FN WG_ONE atomicAdd(WG_ONE *place, WG_ONE value) {
    return __wg::atomic_add((WG_FORMAT::One *)place, __wg_small::opened(value));
}
static WG_FN WG_TWO atomicAdd(WG_TWO *place, WG_TWO value) { return WG_TWO(atomicAdd(&place->x, value.x), atomicAdd(&place->y, value.y)); }
#endif

#endif

#undef WG_ONE
#undef WG_TWO
#undef WG_NAME
#undef WG_FORMAT
