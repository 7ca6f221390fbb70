"""Correct kernels come out clean, in the plain order and in others."""

from pathlib import Path

import numpy as np
import pytest

from warpglass.workloads import WORKLOADS

SOURCE = Path(__file__).with_name("correct.cu")
LAUNCHES = {
    "returns_before_barrier": (1, 128),
    "stores_and_returns_before_barrier": (1, 128),
    "returns_from_a_loop_of_barriers": (1, 128),
    "last_block_sums": (20, 64),
    "all_fence_and_one_signals": (2, 32),
    "chain_of_acquires": (20, 1),
    "lock_for_every_thread": (3, 40),
    "swap_loop": (3, 40),
    "grid_sync": (4, 32),
    "tiles_of_eight": (1, 64),
    "syncwarp_on_both_sides": (1, 64),
    "producer_and_consumer_warps": (1, 64),
    "library_barrier_and_copies": (1, 64),
    "bytes_side_by_side": (1, 128),
    "cluster_exchange": (2, 64),
}


@pytest.fixture(scope="module")
def gpu(gpu_named):
    return gpu_named("h100", route="ptx")


@pytest.mark.parametrize("name", LAUNCHES)
def test_unusual_synchronisation(gpu, compiled, name):
    kernel = compiled(gpu, SOURCE).kernel(name)
    for seed in (None, 1, 2):
        args = np.arange(128, dtype=np.int32), np.zeros(128, np.int32), 128
        assert kernel.check(*LAUNCHES[name], args, cooperative=name == "grid_sync", seed=seed) == []


@pytest.mark.parametrize(
    "name",
    ["reduce_last_block", "scan_look_back", "spin_lock_lanes", "ticket_lock", "hash_insert", "wgmma_half"],
)
def test_workloads_are_clean_and_give_their_results(gpu, compiled, name):
    workload = WORKLOADS[name]
    for seed in (None, 1):
        case = workload.prepare(workload.test_size)
        kernel = workload.bind(compiled(gpu, workload.source, workload.options), case)
        assert kernel.check(case.grid, case.block, case.args, case.shared_bytes, seed=seed) == []
        assert case.mismatches() == []


def test_a_table_of_functions_is_followed_in_machine_code(h100, compiled):
    workload = WORKLOADS["function_pointers"]
    case = workload.prepare(workload.test_size)
    kernel = workload.bind(compiled(h100, workload.source, workload.options), case)
    assert kernel.check(case.grid, case.block, case.args) == []
    assert case.mismatches() == []
