"""Results repeat bit for bit, whatever the number of host threads."""

import pytest

from warpglass.engine import supervisor
from warpglass.workloads import WORKLOADS

RACY = [name for name, workload in WORKLOADS.items() if workload.order_dependent or workload.spins]
ORDERLY = ["vector_add", "sgemm_tiled", "reduce_last_block", "histogram_global", "spmv_groups"]


def contents(case):
    return [arg.tobytes() for arg in case.args]


@pytest.mark.parametrize("name", RACY + ORDERLY)
def test_a_profile_is_the_same_on_any_number_of_threads(gpu_named, launch_workload, name):
    launches = [launch_workload(gpu_named("h100", threads=n), WORKLOADS[name], "profile") for n in (1, 2, 3)]
    first_case, first_profile = launches[0]
    for case, profile in launches[1:]:
        assert profile.cycles == first_profile.cycles
        assert profile == first_profile
        assert contents(case) == contents(first_case)


def test_a_profile_does_not_depend_on_earlier_launches(h100, launch_workload):
    _, before = launch_workload(h100, WORKLOADS["gather"], "profile")
    launch_workload(h100, WORKLOADS["saxpy"], "profile")
    _, after = launch_workload(h100, WORKLOADS["gather"], "profile")
    assert after == before


@pytest.mark.parametrize("name", RACY + ORDERLY)
def test_a_run_repeats_unless_threads_reorder_its_atomics(gpu_named, launch_workload, name):
    workload = WORKLOADS[name]
    first, again, threaded = (
        contents(launch_workload(gpu_named("h100", threads=n), workload, "run")[0]) for n in (1, 1, 3)
    )
    assert again == first
    assert threaded == first or workload.order_dependent


def test_a_run_on_one_thread_does_not_depend_on_where_it_pauses(gpu_named, launch_workload, monkeypatch):
    """A busy host gets less done between two looks at the clock."""
    results = set()
    for fuel in (1, 300, 1 << 18):
        monkeypatch.setattr(supervisor, "_FIRST_FUEL", fuel)
        monkeypatch.setattr(supervisor, "_MOST_FUEL", fuel)
        case, _ = launch_workload(gpu_named("h100", threads=1), WORKLOADS["bfs_step"], "run")
        results.add(tuple(contents(case)))
    assert len(results) == 1
