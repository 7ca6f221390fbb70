"""The older generations' rules for memory, one at a time, against the programming guides' own examples.

The rules are data, so they are tried on a board whose instructions are the compiler's.
"""

import numpy as np
import pytest

SOURCE = """
#define SHARED(name, load) __global__ void name(const int* at, int* out) { \\
  extern __shared__ char memory[]; int a = 0, b = 0, c = 0, d = 0; \\
  int address = at[threadIdx.x] + __cvta_generic_to_shared(memory); \\
  asm volatile(load : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "r"(address)); \\
  *out = a ^ b ^ c ^ d; }
#define GLOBAL(name, load) __global__ void name(const char* in, const int* at, int* out) { \\
  int a = 0, b = 0, c = 0, d = 0, mine = at[threadIdx.x]; \\
  if (mine >= 0) asm volatile(load : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "l"(in + mine)); \\
  *out = a ^ b ^ c ^ d; }
SHARED(shared1, "ld.shared.u8 %0, [%4];")
SHARED(shared4, "ld.shared.u32 %0, [%4];")
SHARED(shared8, "ld.shared.v2.u32 {%0, %1}, [%4];")
SHARED(shared16, "ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];")
GLOBAL(global1, "ld.global.u8 %0, [%4];")
GLOBAL(global4, "ld.global.u32 %0, [%4];")
GLOBAL(global8, "ld.global.v2.u32 {%0, %1}, [%4];")
GLOBAL(global16, "ld.global.v4.u32 {%0, %1, %2, %3}, [%4];")
"""
LANES = np.arange(32)
TESLA = {"shared_banks": 16, "shared_rule": "broadcast"}
FERMI = {"shared_rule": "split"}
KEPLER = {"shared_rule": "wide"}
SWAPPED = np.where(LANES < 2, 1 - LANES, LANES)


@pytest.mark.parametrize(
    ("rules", "size", "offsets", "passes"),
    [
        (TESLA, 4, 4 * LANES, 2),
        (TESLA, 4, 8 * LANES, 4),
        (TESLA, 4, 12 * LANES, 2),
        (TESLA, 4, 64 * LANES, 32),
        (TESLA, 4, 0 * LANES, 2),
        (TESLA, 4, 4 * (LANES % 2), 4),  # Only one word is broadcast in a pass.
        (TESLA, 1, LANES, 8),
        (TESLA, 8, 8 * LANES, 8),
        (FERMI, 4, 4 * (LANES % 2), 1),
        (FERMI, 4, 8 * LANES, 2),
        (FERMI, 1, LANES, 1),
        (FERMI, 8, 8 * LANES, 2),
        (FERMI, 8, 0 * LANES, 2),
        (FERMI, 16, 16 * LANES, 8),
        (KEPLER, 4, 8 * LANES, 1),  # Words i and i + 32 of one run of 64.
        (KEPLER, 4, 8 * LANES + 128, 2),
        (KEPLER, 4, 128 * LANES, 16),
        (KEPLER, 8, 8 * LANES, 1),
        (KEPLER, 16, 16 * LANES, 2),
        ({"shared_banks": 16}, 4, 4 * LANES, 2),
        ({"shared_banks": 16}, 4, 64 * LANES, 32),
    ],
)
def test_passes_through_the_banks(gpu_named, compiled, rules, size, offsets, passes):
    kernel = compiled(gpu_named("a40", sm_count=1, **rules), SOURCE).kernel(f"shared{size}")
    profile = kernel.profile(1, 32, (offsets.astype(np.int32), np.zeros(1, np.int32)), shared_bytes=8192)
    assert profile.metrics["l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"] == passes


@pytest.mark.parametrize(
    ("rule", "size", "offsets", "moved"),
    [
        ("ordered", 4, 4 * LANES, 2 * 64),
        ("ordered", 4, np.where(LANES % 16 == 5, 4 * LANES, -1), 2 * 64),  # Idle lanes are fine.
        ("ordered", 4, 4 * SWAPPED, 16 * 32 + 64),
        ("ordered", 4, 4 * LANES + 4, 32 * 32),
        ("ordered", 16, 16 * LANES, 4 * 128),
        ("ordered", 1, LANES, 32 * 32),
        ("segments", 4, 4 * SWAPPED, 2 * 64),
        ("segments", 4, 4 * LANES + 4, 128 + 64 + 32),
        ("segments", 4, 0 * LANES, 2 * 32),
        ("segments", 4, 128 * LANES, 32 * 32),
        ("segments", 1, 4 * LANES + 16, 6 * 32),
        ("lines", 4, 4 * SWAPPED, 128),
        ("lines", 4, 4 * LANES + 4, 2 * 128),
        ("lines", 4, 128 * LANES, 32 * 128),
        ("lines", 8, 0 * LANES, 2 * 128),
        ("lines", 16, 16 * LANES, 4 * 128),
    ],
)
def test_bytes_that_a_load_moves(gpu_named, compiled, rule, size, offsets, moved):
    kernel = compiled(gpu_named("a40", sm_count=1, coalescing=rule), SOURCE).kernel(f"global{size}")
    profile = kernel.profile(
        1, 32, (np.zeros(8192, np.int8), offsets.astype(np.int32), np.zeros(1, np.int32))
    )
    for_offsets = 128
    assert 32 * profile.metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == for_offsets + moved
