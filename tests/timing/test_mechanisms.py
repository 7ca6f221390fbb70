"""Each mechanism alone, on a small GPU with round figures, against hand arithmetic."""

import numpy as np
import pytest

# At 1000 MHz a clock is a nanosecond, and 32 GB/s is one sector a clock.
SMALL = {
    "threads": 1,
    "sm_count": 4,
    "sm_clock_mhz": 1000,
    "memory_bandwidth_gbs": 32,
    "dram_channels": 4,
    "dram_efficiency": 1,
    "dram_write_efficiency": 0.5,
    "dram_write_burst_ns": 0,
    "l1_latency": 30,
    "l2_latency": 200,
    "dram_latency": 500,
    "l2_bytes": 1 << 17,
    "l2_slices": 4,
    "l2_slice_bytes_per_clock": 32,
    "launch_overhead_ns": 0,
}
FAST_DRAM = {"memory_bandwidth_gbs": 100_000}
SOURCE = """
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void nothing() {}
__global__ void fill(float* out) { out[INDEX] = 1; }
__global__ void read(float* out, const float* in) { if (in[INDEX] == -1) *out = 1; }
__global__ void copy(float* out, const float* in) { out[INDEX] = in[INDEX]; }
__global__ void spaced_read(float* out, const float* in) {
  if (in[INDEX % 4096 * 256 + INDEX / 4096 * 16] == -1) *out = 1;
}
__global__ void fill_part(float* out) { if (threadIdx.x % 2) out[INDEX] = 1; }
__global__ void fill_pairs(volatile float* out) { out[INDEX * 2] = 1; out[INDEX * 2 + 1] = 2; }
__global__ void read_same(float* out, const float* in) {
  for (int at = threadIdx.x; at < 8192; at += 256) if (in[at] == -1) *out = 1;
}
__global__ void read_back_local(float* out, const int* places) {
  float mine[64];
  if (threadIdx.x % 2) {
    mine[places[0]] = threadIdx.x;
    out[threadIdx.x] = mine[places[1]];
  }
}
__global__ void count(int* bins, const int* bin) { atomicAdd(bins + bin[threadIdx.x], 1); }
__global__ void chase(void** at, int steps, long long* out) {
  long long start;
  for (int pass = 0; pass < 4; pass++) {
    start = clock64();
#pragma unroll 32
    for (int step = 0; step < steps; step++) asm volatile("ld.global.u64 %0, [%0];" : "+l"(at));
  }
  out[0] = clock64() - start;
  out[1] = (long long)at;
}
__global__ void gather(float* out, const float* in, int stride, int rounds, int zero) {
  const float* mine = in + threadIdx.x % 32 * stride;
  float sum = 0;
#pragma unroll 8
  for (int round = 0; round < rounds; round++, mine += zero) sum += *mine;
  if (sum == -1) *out = sum;
}
__global__ void transpose(float* out, const float* in) {
  __shared__ float tile[32][32];
  for (int row = threadIdx.y; row < 32; row += 8)
    tile[row][threadIdx.x] = in[blockIdx.x * 1024 + row * 32 + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8)
    out[blockIdx.x * 1024 + row * 32 + threadIdx.x] = tile[threadIdx.x][row];
}
"""
FLOATS = 1 << 20
SECTORS = FLOATS // 8


@pytest.fixture
def kernel(gpu_named, compiled):
    return lambda name, **figures: compiled(gpu_named("a40", **SMALL | figures), SOURCE).kernel(name)


def stream(kernel, block=256):
    arrays = [np.zeros(FLOATS, np.float32) for _ in kernel.parameters]
    return kernel.profile(FLOATS // block, block, arrays)


def chase(kernel, kib):
    memory, lines, out = kernel.module.gpu.memory, kib * 8, np.zeros(2, np.int64)
    ring = memory.allocate(lines * 128)
    ring.data.view(np.uint64)[::16] = ring.address + np.roll(np.arange(lines), -1) * 128
    kernel.profile(1, 1, (ring.address, lines, out))
    return out[0] / lines


@pytest.mark.parametrize(("kib", "clocks"), [(64, 30), (512, 200), (2048, 500)])
def test_a_chase_takes_the_latency_of_the_level_that_holds_it(kernel, kib, clocks):
    assert chase(kernel("chase", l2_bytes=1 << 20), kib) == pytest.approx(clocks, abs=1)


def test_l1_keeps_some_of_a_ring_that_is_slightly_too_large(kernel):
    # Five lines for each set of four. After a miss the next line is still there half of the time, so
    # two loads in three miss, where true LRU would miss them all. The carve-out and reserve leave 105 KiB.
    assert chase(kernel("chase", l2_bytes=1 << 20), 131) == pytest.approx((2 * 200 + 30) / 3, rel=0.05)


def test_l1_keeps_nothing_of_a_ring_with_six_lines_or_more_for_each_set(kernel):
    assert chase(kernel("chase", l2_bytes=1 << 20), 184) == pytest.approx(200, abs=1)


def test_half_of_all_lines_are_in_the_far_partition(kernel):
    clocks = chase(kernel("chase", l2_partitions=2, l2_far_latency=100), 1024)
    assert clocks == pytest.approx(500 + 100 / 2, abs=1)


@pytest.mark.parametrize(
    ("name", "clocks"),
    [
        ("read", SECTORS),
        ("fill", SECTORS - 4096),  # No reads to turn the bus for. L2 keeps the last 4096 sectors.
        ("copy", SECTORS + 2 * (SECTORS - 2048)),
    ],
)
def test_writes_slow_dram_only_between_reads(kernel, name, clocks):
    assert stream(kernel(name, sm_count=16)).cycles == pytest.approx(clocks, rel=0.03)


def test_reads_wait_out_bursts_of_writes(kernel):
    figures = {"max_blocks_per_sm": 1, "dram_write_efficiency": 1, "sm_count": 32}
    short, long = (stream(kernel("copy", **figures, dram_write_burst_ns=ns), 32) for ns in (400, 800))
    # A read meets a burst as often as DRAM writes, and then waits for half of it.
    writing, blocks_on_each_sm = SECTORS / long.cycles, FLOATS // 32 // 32
    assert (long.cycles - short.cycles) / blocks_on_each_sm == pytest.approx(writing * 400 / 2, rel=0.25)


def test_scattered_reads_wait_for_rows_to_open(kernel):
    """Each of 65,536 fetches lies in another row than the one before it on its bank."""
    arrays = [np.zeros(FLOATS, np.float32)] * 2
    profile = kernel("spaced_read", dram_row_opening_bytes=256).profile(256, 256, arrays)
    assert profile.cycles == pytest.approx(65_536 * 256 / 32, rel=0.1)


def test_partly_written_sectors_are_read_before_they_are_written_back(kernel):
    whole, part = (stream(kernel(name)).metrics for name in ("fill", "fill_part"))
    assert whole["dram__bytes_read.sum"] == 0
    assert part["dram__bytes_read.sum"] == part["dram__bytes_write.sum"] == whole["dram__bytes_write.sum"]


def test_a_local_store_stays_in_l1_although_it_fills_no_sector(kernel):
    profile = kernel("read_back_local").profile(1, 32, (np.zeros(32, np.float32), np.zeros(2, np.int32)))
    assert profile.metrics["lts__t_sectors_srcunit_tex_op_read.sum"] == 1  # For `places`.


@pytest.mark.parametrize("share", [1, 0.5])
def test_only_a_share_of_l2_stays_dirty(kernel, share):
    written = stream(kernel("fill", l2_dirty_share=share)).metrics["dram__bytes_write.sum"]
    assert written == 4 * FLOATS - share * SMALL["l2_bytes"]


@pytest.mark.parametrize(("merges", "flits"), [(0, 20), (32, 10)])
def test_stores_that_wait_at_the_port_merge(kernel, merges, flits):
    """A warp's two stores each fill half of two lines, at a header and four sectors a line."""
    figures = FAST_DRAM | {"sm_write_bytes_per_clock": 4, "store_merging_clocks": merges}
    profile = kernel("fill_pairs", **figures).profile(1024, 256, [np.zeros(FLOATS, np.float32)])
    assert profile.cycles == pytest.approx(8192 * flits * 8 / 4, rel=0.1)


@pytest.mark.parametrize(("groups", "copies"), [(0, 4), (2, 2)])
def test_a_group_of_sms_reads_a_line_once(kernel, groups, copies):
    profile = kernel("read_same", read_merging_groups=groups).profile(
        4, 256, [np.zeros(8192, np.float32)] * 2
    )
    assert profile.metrics["lts__t_sectors_srcunit_tex_op_read.sum"] == copies * 1024


def test_stores_leave_through_the_port_of_their_sm(kernel):
    profile = stream(kernel("fill", **FAST_DRAM, sm_write_bytes_per_clock=4))
    assert profile.cycles == pytest.approx(4 * FLOATS / (4 * 4), rel=0.02)


@pytest.mark.parametrize("partitions", [1, 2])
def test_a_store_occupies_a_slice_in_its_own_partition_and_one_at_home(kernel, partitions):
    profile = stream(kernel("fill", **FAST_DRAM, l2_partitions=partitions, l2_slice_bytes_per_clock=8))
    visits = 2 - 1 / partitions
    # The slices' work is a floor. With two partitions, one idles at times while stores wait for the other.
    assert 1 <= profile.cycles / (visits * 4 * FLOATS / (4 * 8)) < (1.02 if partitions == 1 else 1.05)


def test_half_of_all_stores_cross_the_link_between_partitions(kernel):
    figures = {"l2_partitions": 2, "l2_slice_bytes_per_clock": 8, "l2_link_share": 0.125}
    assert stream(kernel("fill", **FAST_DRAM, **figures)).cycles == pytest.approx(2 * FLOATS / 4, rel=0.03)


def test_atomics_on_one_address_take_turns_and_keep_l2_busy(kernel):
    bins, lanes = np.zeros(1, np.int32), 256 * 256
    profile = kernel("count", l2_atomic_clocks=2).profile(256, 256, (bins, np.zeros(256, np.int32)))
    assert bins[0] == lanes
    assert profile.cycles == pytest.approx(2 * lanes, rel=0.02)
    assert profile.limited_by == "l2"


def test_blocks_start_one_at_a_time(kernel):
    profile = kernel("nothing", block_dispatch_clocks=50).profile(2000, 32)
    assert profile.cycles == pytest.approx(2000 * 50, rel=0.01)


@pytest.mark.parametrize(
    ("stride", "tag_banks", "clocks"),
    [
        (1, 4, 2),  # The load/store pipe has 16 lanes.
        (8, 4, 8),  # Eight words in each of four data banks.
        (33, 1, 32),  # No two words in a bank, but 32 lines to look up.
    ],
)
def test_a_load_from_l1_takes_the_longest_of_pipe_banks_and_tags(kernel, stride, tag_banks, clocks):
    gather, data = kernel("gather", l1_tags_per_clock=tag_banks), np.zeros(2048, np.float32)
    few, many = (gather.profile(1, 1024, (data, data, stride, rounds, 0)).cycles for rounds in (64, 320))
    assert (many - few) / (256 * 32) == pytest.approx(clocks, rel=0.05)


def test_bank_conflicts_fill_the_shared_queue_and_not_the_global_one(kernel):
    data = np.zeros(256 * 1024, np.float32)
    profile = kernel("transpose", **FAST_DRAM).profile(256, (32, 8), (data.copy(), data))
    assert profile.stalls["mio_throttle"] > 3 * profile.stalls["lg_throttle"]


def test_two_kibibytes_of_counters_keep_to_the_slices_of_two_channels(kernel):
    count = kernel("count", l2_slices=16, dram_channels=8, l2_atomic_clocks=8)
    profile = count.profile(256, 512, (np.zeros(512, np.int32), np.arange(512, dtype=np.int32)))
    assert profile.cycles == pytest.approx(256 * 64 * 8 / 4, rel=0.05)  # 64 sectors a block, on four slices.
