// The parts of the C and C++ libraries that device code has: printf, assert, the heap, memcpy and memset.
#pragma once
#include "../../common/print.h"
#include "threads.h"

typedef __SIZE_TYPE__ size_t;

static WG_FN void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
static WG_FN void *memset(void *to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }
extern "C" __device__ void *malloc(size_t bytes);
extern "C" __device__ void free(void *memory);

WG_FN void *operator new(size_t bytes) { return malloc(bytes); }
WG_FN void *operator new[](size_t bytes) { return malloc(bytes); }
WG_FN void *operator new(size_t, void *place) noexcept { return place; }
WG_FN void *operator new[](size_t, void *place) noexcept { return place; }
WG_FN void operator delete(void *memory) noexcept { free(memory); }
WG_FN void operator delete[](void *memory) noexcept { free(memory); }
WG_FN void operator delete(void *memory, size_t) noexcept { free(memory); }
WG_FN void operator delete[](void *memory, size_t) noexcept { free(memory); }
WG_FN void operator delete(void *, void *) noexcept {}
WG_FN void operator delete[](void *, void *) noexcept {}
extern "C" inline __device__ void __cxa_pure_virtual() { __trap(); }
extern "C" inline __device__ void __cxa_deleted_virtual() { __trap(); }

#ifdef __AMDGCN__

namespace __wg {
template <class T> WG_FN u32 print_item(u32 before, T value) {
    if constexpr (__is_same(T, char *) || __is_same(T, const char *)) return print::string(before, print::text, value);
    else if constexpr (__is_pointer(T)) return print_item(before, u64(value));
    else return print::numbers<decltype(+value)>(before, +value, 1);
}
}  // namespace __wg

template <class... Arguments> WG_FN int printf(const char *format, Arguments... arguments) {
    unsigned last = 0;
    ((last = __wg::print_item(last, arguments)), ...);
    return __wg::print::string(last, __wg::print::format, format) == ~0u ? -1 : sizeof...(arguments);
}

static WG_FN void __assert_fail(const char *claim, const char *file, unsigned line, const char *) {
    printf("%s:%u: assertion failed: %s\n", file, line, claim);
    __trap();
}

#else

extern "C" __device__ int printf(const char *format, ...);
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t) __attribute__((noreturn));

static WG_FN void __assert_fail(const char *claim, const char *file, unsigned line, const char *function) {
    __assertfail(claim, file, line, function, 1);
}

#endif
