"""The cycle model on GCN, CDNA and RDNA, against AMD's documented rates and LLVM's occupancy."""

import re

import numpy as np
import pytest

import warpglass as wg
from warpglass.devices.occupancy import occupancy

SOURCE = r"""
#define TIMES_8(x) x x x x x x x x
__kernel void add(__global const float *a, __global const float *b, __global float *c, int n) {
    int i = get_global_id(0);
    if (i < n) c[i] = a[i] + b[i];
}

#define LOOP(name, text) __kernel void name(__global float *out, int rounds) { \
    float x = get_local_id(0), y = x; \
    for (int i = 0; i < rounds; i++) { \
        TIMES_8(TIMES_8(__asm__ volatile(text : "+v"(x), "+v"(y) :: "vcc", "scc");)) \
    } \
    out[get_global_id(0)] = x + y; \
}
LOOP(chain, "v_add_f32 %0, %0, %0")
LOOP(roots, "v_sqrt_f32 %0, %1")
LOOP(both_units, "v_add_f32 %0, %1, %1\n s_and_b32 vcc_lo, 3, 5")

__kernel void banks(__global float *out, int stride) {
    __local float tile[2048];
    tile[get_local_id(0) * stride] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = tile[0];
}

__kernel void chase(__global const uint *ring, __global uint *out, int steps) {
    uint at = get_local_id(0);
    for (int i = 0; i < steps; i++) at = ring[at];
    *out = at;
}

#define WAIT(name, left) __kernel void name(__global const int *cold, __global int *out) { \
    int first, second; \
    __asm__ volatile("global_load_dword %0, %2, off\n s_waitcnt vmcnt(0)\n global_load_dword %0, %2, off\n" \
                     "global_load_dword %1, %2, off offset:2048\n s_waitcnt vmcnt(" #left ")\n s_nop 0" \
                     : "=&v"(first), "=&v"(second) : "v"(cold)); \
}
WAIT(wait_for_hit, 1)
WAIT(wait_for_both, 0)

#define HOLDING(name, last) __kernel void name() { __asm__ volatile("" ::: #last); }
HOLDING(few, v3)
HOLDING(some, v40)
HOLDING(more, v96)
HOLDING(many, v200)
HOLDING(scalars, s70)
HOLDING(all_scalars, s95)
"""


@pytest.fixture(scope="module")
def module(gpu_named):
    modules = {}
    return lambda board: (
        modules.get(board) or modules.setdefault(board, gpu_named(board).compile(SOURCE, language="opencl"))
    )


def clocks_each(kernel, threads):
    """For each of the loop's 64 copies of the text."""
    out = np.zeros(threads, np.float32)
    few, many = (kernel.profile(1, threads, (out, rounds), advise=False).cycles for rounds in (4, 24))
    return (many - few) / (20 * 64)


@pytest.mark.parametrize(
    ("board", "name", "threads", "clocks"),
    [
        ("hd7970", "chain", 64, 4),  # A wavefront over 16 lanes.
        ("hd7970", "chain", 256, 4),  # On four SIMDs.
        ("hd7970", "roots", 64, 16),  # At a quarter of the rate.
        ("hd7970", "both_units", 64, 8),  # One wavefront issues once a turn.
        ("rx7900xtx", "chain", 32, 5),
        ("rx7900xtx", "chain", 256, 5),  # Four wavefronts on each SIMD hide in each other's latency.
        ("rx7900xtx", "both_units", 256, 4),  # The scalar unit works beside the vector unit.
    ],
)
def test_rates(module, board, name, threads, clocks):
    assert clocks <= clocks_each(module(board).kernel(name), threads) <= 1.15 * clocks


@pytest.mark.parametrize(("board", "wavefronts"), [("hd7970", 32), ("mi210", 32), ("rx7900xtx", 64)])
def test_the_vector_add_of_2000_elements(module, board, wavefronts):
    a, b, c = np.arange(2000, dtype=np.float32), np.ones(2000, np.float32), np.zeros(2000, np.float32)
    profile = module(board).kernel("add").profile(8, 256, (a, b, c, 2000))
    metrics = profile.metrics
    assert (c == a + 1).all()
    assert (profile.warps, metrics["Wavefronts"], profile.divergent_warps) == (wavefronts, wavefronts, 1)
    assert profile.first_divergence.lanes == 16
    busy = wavefronts - profile.idle_warps
    assert busy == -(-2000 // profile.board.warp_size)
    assert (metrics["SQ_INSTS_VMEM_RD"], metrics["SQ_INSTS_VMEM_WR"]) == (2 * busy, busy)
    assert 16_000 <= 1024 * metrics["FETCH_SIZE"] <= 16_000 + 2 * 128
    assert not [name for name in metrics if re.match("l1tex|lts|smsp__(sass|issue|thread)", name)]
    report = " ".join(str(profile).split())
    assert f"1 of {wavefronts} wavefronts diverges" in report
    assert not re.search(r"\b(warps?|SMs?|blocks?|threads?|sectors?)\b", report)


@pytest.mark.parametrize(("stride", "conflicts"), [(1, 0), (2, 2), (32, 62), (0, 0)])
def test_lds_serves_half_a_wavefront_from_32_banks(module, stride, conflicts):
    profile = module("mi210").kernel("banks").profile(1, 64, (np.zeros(64, np.float32), stride), advise=False)
    assert profile.metrics["SQ_LDS_BANK_CONFLICT"] == conflicts


def test_a_wait_counter_lets_the_latest_loads_stay_in_flight(module):
    device, arguments = module("mi210").gpu.device, (np.zeros(1024, np.int32), np.zeros(1, np.int32))
    waits = [
        [
            each
            for each in module("mi210").kernel(name).profile(1, 1, arguments).instructions
            if "vmcnt" in each.text
        ][1]
        for name in ("wait_for_hit", "wait_for_both")
    ]
    assert [each.stalls["long_scoreboard"] for each in waits] == pytest.approx(
        [device.l1_latency, device.dram_latency], abs=16
    )


@pytest.mark.parametrize(("kib", "level"), [(16, "l1"), (256, "l2"), (2048, "last_level"), (16_384, "dram")])
def test_a_chase_finds_each_level(gpu_named, kib, level):
    """One compute unit has only its own die's L2, which here is 512 KiB."""
    gpu = gpu_named("mi300x", l2_bytes=4 << 20, last_level_bytes=4 << 20)
    lines = kib * 8
    ring = np.zeros(lines * 32, np.uint32)
    ring[::32] = np.roll(np.arange(lines), -1) * 32
    kernel = gpu.compile(SOURCE, language="opencl").kernel("chase")
    arguments = ring, np.zeros(1, np.uint32)
    warm, more = (
        kernel.profile(1, 1, (*arguments, lines + steps), advise=False).cycles for steps in (0, 512)
    )
    assert (
        0 <= (more - warm) / 512 - getattr(gpu.device, f"{level}_latency") <= 50
    )  # The loop's own instructions.


@pytest.mark.parametrize("board", ["hd7970", "mi210", "rx7900xtx"])
def test_occupancy_is_what_llvm_says(module, board):
    binary, device = module(board).binary, module(board).gpu.device
    for name in ("few", "some", "more", "many", "scalars", "all_scalars"):
        info = binary.kernels[name]
        stated = re.search(rf"\n{name}:.*?; Occupancy: (\d+)", binary.image.decode(), re.DOTALL)
        fit = occupancy(device, device.warp_size, info.registers, scalar_registers=info.scalar_registers)
        assert fit.warps_per_sm == int(stated[1]) * device.schedulers_per_sm, name


def test_rdna_allocates_lds_in_whole_kibibytes():
    assert occupancy(wg.GPU("rx7900xtx").device, 32, 8, 4096 + 512).blocks_per_sm == 64 // 5


def test_predict_is_near_the_full_profile_which_repeats_on_more_threads():
    size = 1 << 20
    arguments = (*(np.ones(size, np.float32) for _ in range(3)), size)
    one, two = (wg.GPU("hd7970", threads=n).compile(SOURCE, language="opencl").kernel("add") for n in (1, 2))
    full, again = (kernel.profile(size // 256, 256, arguments, advise=False) for kernel in (one, two))
    estimate = one.predict(size // 256, 256, arguments)
    assert (again.cycles, again.stalls) == (full.cycles, full.stalls)
    assert estimate.seconds == pytest.approx(full.seconds, rel=0.1)
    assert estimate.metrics["VALUInsts"] == pytest.approx(full.metrics["VALUInsts"], rel=0.02)
