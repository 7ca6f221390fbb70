// Where a thread stands in its launch, barriers, fences and atomic operations, on each target.
#pragma once
#include "base.h"

namespace __wg {

#if defined(__AMDGCN__)
// Code object version 5 puts the numbers of blocks first among the implicit arguments, and then their sizes.
#define WG_IMPLICIT(type, index) ((const WG_SPACE(4) type *)__builtin_amdgcn_implicitarg_ptr())[index]
#define WG_AXIS(axis, index) \
    WG_FN u32 thread_##axis() { return __builtin_amdgcn_workitem_id_##axis(); } \
    WG_FN u32 block_##axis() { return __builtin_amdgcn_workgroup_id_##axis(); } \
    WG_FN u32 threads_##axis() { return WG_IMPLICIT(u16, 6 + index); } \
    WG_FN u32 blocks_##axis() { return WG_IMPLICIT(u32, index); }

WG_FN void block_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
WG_FN void block_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
WG_FN void device_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
WG_FN void system_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

#elif defined(__R600__)
#define WG_AXIS(axis, index) \
    WG_FN u32 thread_##axis() { return __builtin_r600_read_tidig_##axis(); } \
    WG_FN u32 block_##axis() { return __builtin_r600_read_tgid_##axis(); } \
    u32 threads_##axis() __asm__("llvm.r600.read.local.size." #axis); \
    u32 blocks_##axis() __asm__("llvm.r600.read.ngroups." #axis);

void block_barrier() __asm__("llvm.r600.group.barrier");
// The back end has no fence. This marker holds the optimiser back, and is then taken out.
WG_FN void block_fence() { __asm__ volatile("fence" ::: "memory"); }
WG_FN void device_fence() { block_fence(); }

#else
#define WG_AXIS(axis, index) \
    WG_FN u32 thread_##axis() { return __nvvm_read_ptx_sreg_tid_##axis(); } \
    WG_FN u32 block_##axis() { return __nvvm_read_ptx_sreg_ctaid_##axis(); } \
    WG_FN u32 threads_##axis() { return __nvvm_read_ptx_sreg_ntid_##axis(); } \
    WG_FN u32 blocks_##axis() { return __nvvm_read_ptx_sreg_nctaid_##axis(); }

WG_FN void block_barrier() { __nvvm_bar_sync(0); }
WG_FN void block_fence() { __nvvm_membar_cta(); }
WG_FN void device_fence() { __nvvm_membar_gl(); }
WG_FN void system_fence() { __nvvm_membar_sys(); }
#endif

WG_AXIS(x, 0)
WG_AXIS(y, 1)
WG_AXIS(z, 2)
#undef WG_AXIS

WG_FN u32 thread_rank() { return (thread_z() * threads_y() + thread_y()) * threads_x() + thread_x(); }
WG_FN u32 thread_count() { return threads_x() * threads_y() * threads_z(); }
WG_FN u32 block_rank() { return (block_z() * blocks_y() + block_y()) * blocks_x() + block_x(); }

// The back end for TeraScale cannot take the result of an atomic operation on global memory, nor that of any
// compare-and-swap. The hardware leaves it in a return buffer, for which the address below stands.
#ifdef __R600__
template <class T> WG_FN T from_return_buffer() { return *(volatile WG_SPACE(1) T *)0xfffffffcu; }
template <class T, class V> WG_FN V returned(WG_SPACE(1) T *, V) { return from_return_buffer<V>(); }
template <class T, class V> WG_FN V returned(WG_SPACE(3) T *, V old) { return old; }
#else
template <class T, class V> WG_FN V returned(T *, V old) { return old; }
#endif

#define WG_ATOMIC(name, builtin) \
    template <int Scope = __MEMORY_SCOPE_DEVICE, class T, class V> WG_FN V atomic_##name(T *place, V value) { \
        return returned(place, V(__scoped_atomic_##builtin(place, value, __ATOMIC_RELAXED, Scope))); \
    }
WG_ATOMIC(add, fetch_add)
WG_ATOMIC(sub, fetch_sub)
WG_ATOMIC(min, fetch_min)
WG_ATOMIC(max, fetch_max)
WG_ATOMIC(and, fetch_and)
WG_ATOMIC(or, fetch_or)
WG_ATOMIC(xor, fetch_xor)
WG_ATOMIC(xchg, exchange_n)
#undef WG_ATOMIC

template <int Scope = __MEMORY_SCOPE_DEVICE, class T, class V> WG_FN V atomic_cmpxchg(T *place, V expected, V value) {
    __scoped_atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, Scope);
#ifdef __R600__
    return from_return_buffer<V>();
#else
    return expected;
#endif
}

}  // namespace __wg
