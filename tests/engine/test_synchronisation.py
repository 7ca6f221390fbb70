"""Reconvergence, barriers, calls and the order of memory, in both drivers."""

from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parent / "kernels" / "synchronisation.cu"


@pytest.fixture(
    params=[(board, mode) for board in ("t4", "a100", "h100", "rtx5090") for mode in ("run", "profile")],
    ids="-".join,
)
def launch(request, gpu_named, compiled):
    board, mode = request.param
    module = compiled(gpu_named(board), SOURCE)
    return lambda name, threads, *args: getattr(module.kernel(name), mode)(1, threads, args, timeout=60)


def numbers(count):
    return np.arange(count, dtype=np.int32)


def test_lanes_in_different_branches_share_one_shuffle(launch):
    data, lanes = numbers(32), numbers(32)
    launch("shuffle_across_branches", 32, data)
    np.testing.assert_array_equal(data, np.where(lanes & 1, (lanes ^ 1) + 1000, ((lanes ^ 1) * 9 + 4) * 2))


def test_tiles_vote_under_their_own_masks(launch):
    data = numbers(32)
    votes = sum(1 << lane for lane in range(0, 32, 3))
    launch("vote_in_tiles", 32, data)
    assert data.view(np.uint32).tolist() == [votes & 0xFF << (lane & 24) for lane in range(32)]


def test_lanes_under_another_mask_have_not_arrived(launch):
    data = numbers(32)
    launch("scan_in_a_few_lanes", 32, data, 8)
    assert set(data.tolist()) == {28}


def test_a_barrier_counts_and_combines_predicates(launch):
    results = np.full(5, -1, np.int32)
    launch("barrier_reductions", 75, numbers(75), results)
    assert results.tolist() == [37, 1, 1, 0, 0]


def test_a_named_barrier_joins_only_its_warps(launch):
    data = numbers(96)
    launch("named_barrier", 96, data)
    np.testing.assert_array_equal(data[:32], numbers(64)[:31:-1] * 27 + 13)


def test_threads_may_return_before_a_barrier(launch):
    data = numbers(96)
    launch("return_before_barrier", 96, data, 41)
    np.testing.assert_array_equal(data[:41], numbers(41)[::-1])


def test_lanes_of_one_warp_can_wait_for_each_other(launch):
    data = np.zeros(32, np.int32)
    launch("relay_in_a_warp", 32, data)
    np.testing.assert_array_equal(data, 32 - numbers(32))


def test_function_pointers_and_generic_addresses_differ_by_lane(launch):
    data, lanes = numbers(32), numbers(32)
    launch("pointers_of_every_kind", 32, data)
    np.testing.assert_array_equal(data, np.where(lanes & 1, -2 * lanes, 4 * lanes))


def test_a_block_sees_its_own_stores_at_once(launch):
    data, out, threads = np.zeros(64, np.uint8), np.zeros(64, np.int32), numbers(64)
    launch("read_own_stores", 64, data, data.view(np.int32), data.view(np.int16), out)
    stored = (200 + threads % 50).astype(np.uint8)
    expected = np.where(threads & 1, stored.view(np.int32)[threads // 4], stored.view(np.int16)[threads // 2])
    np.testing.assert_array_equal(out, expected)


def test_a_block_sees_its_own_atomics(launch):
    counter, out = np.zeros(1, np.int32), np.zeros(64, np.int32)
    launch("read_own_atomics", 64, counter, counter, out)
    assert set(out.tolist()) == {63 * 64 // 2}


def test_the_clock_moves_on(launch):
    elapsed = np.zeros(1, np.int64)
    launch("wait_for_the_clock", 1, elapsed, 5000)
    assert 5000 <= elapsed[0] < 5300


def test_lanes_whose_guard_is_false_ask_for_no_sectors(h100, compiled):
    source = """extern "C" __global__ void some(const int* in, int* out) {
        int x = 0;
        asm("{ .reg .pred p; setp.lt.u32 p, %2, 3; @p ld.global.u32 %0, [%1]; }"
            : "+r"(x) : "l"(in + 8 * threadIdx.x), "r"(threadIdx.x));
        out[threadIdx.x] = x;
    }"""
    profile = compiled(h100, source).kernel("some").profile(5, 32, (numbers(256), numbers(32)))
    assert profile.metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == 5 * 3


@pytest.mark.parametrize("board", ["a100", "h100", "rtx5090"])
def test_each_lane_can_name_its_own_members(gpu_named, board):
    source = """
    __global__ void parts(const int *in, int *out) {
        int value = in[threadIdx.x];
        unsigned eight = 0xffu << (threadIdx.x & 24), odd = __ballot_sync(~0u, value & 1);
        out[threadIdx.x] = __reduce_add_sync(eight, value);
        out[32 + threadIdx.x] = __reduce_add_sync(value & 1 ? odd : ~odd, value);
        out[64 + threadIdx.x] = __popc(__ballot_sync(eight, value & 1));
    }"""
    values, out = np.arange(32, dtype=np.int32) * 3 % 17, np.zeros((3, 32), np.int32)
    gpu_named(board).compile(source).kernel("parts").run(1, 32, (values, out))
    assert out[0].tolist() == values.reshape(4, 8).sum(axis=1).repeat(8).tolist()
    assert out[1].tolist() == [values[values % 2 == each % 2].sum() for each in values]
    assert out[2].tolist() == (values % 2).reshape(4, 8).sum(axis=1).repeat(8).tolist()
