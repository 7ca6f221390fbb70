// Atomic functions, loads and stores with cache hints, and address spaces.
#pragma once
#include "threads.h"

#define WG_ATOMIC(name, operation, T, suffix, scope) \
    static WG_FN T atomic##name##suffix(T *place, T value) { return __wg::atomic_##operation<scope>(place, value); }
#define WG_INTEGER_ATOMICS(T, ...) \
    WG_ATOMIC(Min, min, T, __VA_ARGS__) WG_ATOMIC(Max, max, T, __VA_ARGS__) WG_ATOMIC(And, and, T, __VA_ARGS__) \
    WG_ATOMIC(Or, or, T, __VA_ARGS__) WG_ATOMIC(Xor, xor, T, __VA_ARGS__)
#define WG_WORD_ATOMICS(T, suffix, scope) \
    WG_INTEGER_ATOMICS(T, suffix, scope) WG_ATOMIC(Add, add, T, suffix, scope) WG_ATOMIC(Exch, xchg, T, suffix, scope) \
    static WG_FN T atomicSub##suffix(T *place, T value) { return atomicAdd##suffix(place, (T)-__wg::bits(value)); } \
    WG_SWAP(T, suffix, scope)
#define WG_SWAP(T, suffix, scope) \
    static WG_FN T atomicCAS##suffix(T *place, T expected, T value) { return __wg::atomic_cmpxchg<scope>(place, expected, value); }

#ifdef __AMDGCN__
#define WG_WRAPPING(operation) __builtin_amdgcn_atomic_##operation##32(place, limit, __ATOMIC_RELAXED, "agent")
#else
#define WG_WRAPPING(operation) __nvvm_atom_##operation##_gen_ui(place, limit)
#endif

// Programs define this one themselves for GPUs that lack it.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
#define WG_DOUBLE_ADD(...) WG_ATOMIC(Add, add, double, __VA_ARGS__)
#else
#define WG_DOUBLE_ADD(...)
#endif

#define WG_ATOMICS(suffix, scope) \
    WG_WORD_ATOMICS(int, suffix, scope) WG_WORD_ATOMICS(unsigned, suffix, scope) \
    WG_WORD_ATOMICS(unsigned long long, suffix, scope) WG_INTEGER_ATOMICS(long long, suffix, scope) \
    WG_SWAP(unsigned short, suffix, scope) WG_ATOMIC(Add, add, float, suffix, scope) WG_DOUBLE_ADD(suffix, scope) \
    static WG_FN float atomicExch##suffix(float *place, float value) { \
        return __int_as_float(atomicExch##suffix((int *)place, __float_as_int(value))); \
    } \
    static WG_FN unsigned atomicInc##suffix(unsigned *place, unsigned limit) { return WG_WRAPPING(inc); } \
    static WG_FN unsigned atomicDec##suffix(unsigned *place, unsigned limit) { return WG_WRAPPING(dec); }
WG_ATOMICS(, __MEMORY_SCOPE_DEVICE)
WG_ATOMICS(_block, __MEMORY_SCOPE_WRKGRP)
WG_ATOMICS(_system, __MEMORY_SCOPE_SYSTEM)

#if defined(__NVPTX__) && __CUDA_ARCH__ >= 200

// A value moves in words of up to four bytes, with as many at once as its alignment allows.
#define WG_HINTED(instruction, PIECE) \
    if constexpr (alignof(T) >= 16) PIECE(instruction ".v4.b32", unsigned, 4, "{%1, %2, %3, %4}", "r") \
    else if constexpr (alignof(T) == 8) PIECE(instruction ".v2.b32", unsigned, 2, "{%1, %2}", "r") \
    else if constexpr (alignof(T) == 4) PIECE(instruction ".b32", unsigned, 1, "%1", "r") \
    else if constexpr (alignof(T) == 2) PIECE(instruction ".b16", unsigned short, 1, "%1", "h") \
    else PIECE(instruction ".u8", unsigned char, 1, "%1", "r")
#define WG_LOAD_PIECES(instruction, Word, count, registers, kind) \
    for (unsigned at = 0; at < sizeof(T); at += count * sizeof(Word)) { \
        typename __wg::Sized<sizeof(Word) == 2 ? 2 : 4>::Unsigned w[4]; \
        const char *address = (const char *)place + at; \
        __asm__ volatile(instruction " " registers ", [%0];" : "+l"(address), "=" kind(w[0]), "=" kind(w[1]), "=" kind(w[2]), "=" kind(w[3]) : : "memory"); \
        __builtin_memcpy((char *)&value + at, w, count * sizeof(Word)); \
    }
#define WG_STORE_PIECES(instruction, Word, count, registers, kind) \
    for (unsigned at = 0; at < sizeof(T); at += count * sizeof(Word)) { \
        typename __wg::Sized<sizeof(Word) == 2 ? 2 : 4>::Unsigned w[4] = {}; \
        __builtin_memcpy(w, (char *)&value + at, count * sizeof(Word)); \
        __asm__ volatile(instruction " [%0], " registers ";" : : "l"((char *)place + at), kind(w[0]), kind(w[1]), kind(w[2]), kind(w[3]) : "memory"); \
    }
#define WG_LOAD(hint) \
    template <class T> WG_FN T __ld##hint(const T *place) { T value; WG_HINTED("ld.global." #hint, WG_LOAD_PIECES) return value; }
#define WG_STORE(hint) \
    template <class T> WG_FN void __st##hint(T *place, __wg::If<true, T> value) { WG_HINTED("st.global." #hint, WG_STORE_PIECES) }

template <class T> WG_FN T __ldg(const T *place) {
    typedef int Quad __attribute__((ext_vector_type(4)));
    if constexpr (sizeof(T) != alignof(T) || sizeof(T) > 16) return *place;
    else if constexpr (sizeof(T) == 16) return __wg::as<T>(__nvvm_ldg_i4((const Quad *)place));
    else if constexpr (sizeof(T) == 8) return __wg::as<T>(__nvvm_ldg_ll((const long long *)place));
    else if constexpr (sizeof(T) == 4) return __wg::as<T>(__nvvm_ldg_i((const int *)place));
    else if constexpr (sizeof(T) == 2) return __wg::as<T>(__nvvm_ldg_s((const short *)place));
    else return __wg::as<T>(__nvvm_ldg_c((const char *)place));
}

#else
#define WG_LOAD(hint) template <class T> WG_FN T __ld##hint(const T *place) { __asm__ volatile("" ::: "memory"); return *place; }
#define WG_STORE(hint) template <class T> WG_FN void __st##hint(T *place, __wg::If<true, T> value) { *place = value; }
template <class T> WG_FN T __ldg(const T *place) { return *place; }
#endif

WG_LOAD(ca) WG_LOAD(cg) WG_LOAD(cs) WG_LOAD(lu) WG_LOAD(cv)
WG_STORE(wb) WG_STORE(cg) WG_STORE(cs) WG_STORE(wt)

#ifndef __AMDGCN__
#define WG_ADDRESS_SPACE(name, Title, ptx, number) \
    static WG_FN unsigned __is##Title(const void *place) { return __nvvm_isspacep_##ptx(place); } \
    static WG_FN __SIZE_TYPE__ __cvta_generic_to_##name(const void *place) { return (__SIZE_TYPE__)(const WG_SPACE(number) void *)place; } \
    static WG_FN void *__cvta_##name##_to_generic(__SIZE_TYPE__ address) { return (void *)(WG_SPACE(number) void *)address; }
WG_ADDRESS_SPACE(global, Global, global, 1)
WG_ADDRESS_SPACE(shared, Shared, shared, 3)
WG_ADDRESS_SPACE(constant, Constant, const, 4)
WG_ADDRESS_SPACE(local, Local, local, 5)
#endif
