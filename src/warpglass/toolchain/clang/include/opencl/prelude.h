// The types and macros of OpenCL C 1.2. clang declares the built-in functions itself; library.h defines them.
#pragma clang system_header

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef uint cl_mem_fence_flags;

#define __WG_OVERLOAD __attribute__((overloadable))
#define __WG_VECTOR(type, width) \
    typedef type type##width __attribute__((ext_vector_type(width))); \
    uint __WG_OVERLOAD __wg_print_item(uint, type##width);
#define __WG_TYPE(type) \
    uint __WG_OVERLOAD __wg_print_item(uint, type); \
    __WG_VECTOR(type, 2) __WG_VECTOR(type, 3) __WG_VECTOR(type, 4) __WG_VECTOR(type, 8) __WG_VECTOR(type, 16)
__WG_TYPE(char) __WG_TYPE(uchar) __WG_TYPE(short) __WG_TYPE(ushort) __WG_TYPE(int) __WG_TYPE(uint)
__WG_TYPE(long) __WG_TYPE(ulong) __WG_TYPE(float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__WG_TYPE(double)
#endif

// The as_type macros, one for each type, come from the command line.
#define __kernel_exec(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))
#define kernel_exec __kernel_exec
#define NULL ((void *)0)
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define MAXFLOAT FLT_MAX
#define INFINITY (__builtin_inff())
#define HUGE_VALF INFINITY
#define NAN (__builtin_nanf(""))

#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define M_E_F 2.718281828f
#define M_LOG2E_F 1.442695041f
#define M_LOG10E_F 0.4342944819f
#define M_LN2_F 0.6931471806f
#define M_LN10_F 2.302585093f
#define M_PI_F 3.141592654f
#define M_PI_2_F 1.570796327f
#define M_PI_4_F 0.7853981634f
#define M_1_PI_F 0.3183098862f
#define M_2_PI_F 0.6366197724f
#define M_2_SQRTPI_F 1.128379167f
#define M_SQRT2_F 1.414213562f
#define M_SQRT1_2_F 0.7071067812f

#ifdef cl_khr_fp64
#define HUGE_VAL (__builtin_inf())
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP 308
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MIN_EXP (-1021)
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
#endif

// Copies are carried out at once by the whole work-group, so waiting for them is a barrier.
void __WG_OVERLOAD __wg_copy(__local void *, const __global void *, size_t, size_t, uint, uint);
void __WG_OVERLOAD __wg_copy(__global void *, const __local void *, size_t, size_t, uint, uint);
#define async_work_group_strided_copy(to, from, count, stride, event) \
    ({ __wg_copy(to, from, count, stride, sizeof *(to), __WG_IS_CHECKED); event_t __wg_event = event; __wg_event; })
#define async_work_group_copy(to, from, count, event) async_work_group_strided_copy(to, from, count, 1, event)
#define wait_group_events(count, events) \
    ((void)(count), (void)(events), barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE))

// printf(format, a, b) becomes __wg_print(__wg_print_item(__wg_print_item(0, a), b), format).
uint __WG_OVERLOAD __wg_print_item(uint, __constant char *);
uint __WG_OVERLOAD __wg_print_item(uint, const volatile __global void *);
uint __WG_OVERLOAD __wg_print_item(uint, const volatile __local void *);
uint __WG_OVERLOAD __wg_print_item(uint, const volatile __private void *);
uint __WG_OVERLOAD __wg_print_item(uint, __constant void *);
int __WG_OVERLOAD __wg_print(uint, __constant char *);
#define __WG_SCAN4(...) __WG_SCAN1(__WG_SCAN1(__WG_SCAN1(__WG_SCAN1(__VA_ARGS__))))
#define __WG_SCAN16(...) __WG_SCAN4(__WG_SCAN4(__WG_SCAN4(__WG_SCAN4(__VA_ARGS__))))
#define __WG_SCAN64(...) __WG_SCAN16(__WG_SCAN16(__WG_SCAN16(__WG_SCAN16(__VA_ARGS__))))
#define __WG_SCAN1(...) __VA_ARGS__
#define __WG_CALL ()
#define __WG_AGAIN() __WG_ITEMS
#define __WG_ITEMS(first, ...) \
    __wg_last = __wg_print_item(__wg_last, first); __VA_OPT__(__WG_AGAIN __WG_CALL(__VA_ARGS__))
#define printf(format, ...) \
    ({ uint __wg_last = 0; __VA_OPT__(__WG_SCAN64(__WG_ITEMS(__VA_ARGS__))) __wg_print(__wg_last, format); })
