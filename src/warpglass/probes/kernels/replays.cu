// What an SM does in several steps: conflicting and divergent loads, packets of stores, and fences.
#include "harness.cuh"

__constant__ u32 zeros[32];

// Each word holds its own address, so a lane keeps to its bank.
KERNEL shared_chain(TIMED, i64 step) {
    __shared__ u32 words[32 * 32];
    u32 address = __cvta_generic_to_shared(words + threadIdx.x * step);
    words[threadIdx.x * step] = address;
    auto load = [&](int) { asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(address)); };
    time_loop(stamps, trips, [&] { repeat<8>(load); });
    keep(stamps, trips, address);
}

KERNEL constant_chain(TIMED, i64 step) {
    u32 own = threadIdx.x * u32(step), index = own;
    time_loop(stamps, trips, [&] { repeat<8>([&](int) { index = zeros[index] + own; }); });
    keep(stamps, trips, index);
}

// A word in each of 32 lines. Nothing merges, since every store rewrites the bytes of the one before.
KERNEL store_words(TIMED, u64 first) {
    u64 address = first + threadIdx.x * 132;
    auto store = [&](int) { asm volatile("st.volatile.global.u32 [%0], %1;" ::"l"(address), "r"(threadIdx.x)); };
    time_loop(stamps, trips, [&] { repeat<8>(store); }, [] { __threadfence(); });
}

KERNEL add_floats(TIMED, u64 first, i64 step) {
    u64 address = first + threadIdx.x % 32 * step;
    auto add = [&](int) { asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(1.f)); };
    time_loop(stamps, trips, [&] { repeat<8>(add); }, [] { __threadfence(); });
}

KERNEL fence_gpu(TIMED) {
    time_loop(stamps, trips, [] { repeat<8>([](int) { __threadfence(); }); });
}
