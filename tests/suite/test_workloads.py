"""Every workload gives its reference's results: with --full-matrix, on every target."""

import numpy as np
import pytest
from launching import cell

from warpglass.workloads import WORKLOADS

# One board for each target.
BOARDS = {"t4": 75, "a100": 80, "rtx3090": 86, "rtx4090": 89, "h100": 90, "b200": 100, "rtx5090": 120}
OTHERS = [board for board in BOARDS if board != "h100"]
SOURCES = list(dict.fromkeys(each.source for each in WORKLOADS.values()))


def is_on_the_diagonal(board, workload):
    """Each source file is built for the H100 and one other target. Tensor code differs on all of them."""
    turn = OTHERS[SOURCES.index(workload.source) % len(OTHERS)]
    return board in ("h100", turn) or workload.source.stem == "tensor"


def on_boards(*boards):
    pairs = [
        cell(board, name, always=is_on_the_diagonal(board, each))
        for board in boards
        for name, each in WORKLOADS.items()
        if each.exists_on(BOARDS[board])
    ]
    return pytest.mark.parametrize(("board", "name"), pairs)


@on_boards(*BOARDS)
def test_run(gpu_named, launch_workload, board, name):
    launch_workload(gpu_named(board), WORKLOADS[name], "run")


@on_boards(*BOARDS)
def test_profile(gpu_named, launch_workload, board, name):
    case, profile = launch_workload(gpu_named(board), WORKLOADS[name], "profile")
    assert profile.threads == np.prod(case.grid) * np.prod(case.block)
    assert profile.seconds == pytest.approx(profile.cycles / profile.board.sm_clock_mhz / 1e6)
    assert 0 < profile.occupancy.achieved <= profile.occupancy.theoretical

    # Each cycle of each resident warp is charged to one reason and one instruction.
    executed = profile.metrics["smsp__inst_executed.sum"]
    warp_cycles = round(executed * profile.metrics["smsp__average_warps_active_per_inst_executed.ratio"])
    assert sum(profile.stalls.values()) == warp_cycles
    assert sum(instruction.warp_cycles for instruction in profile.instructions) == warp_cycles
    assert sum(line.warp_cycles for line in profile.lines) == warp_cycles
    assert profile.stalls["selected"] == executed >= profile.warps


@pytest.mark.parametrize(
    ("board", "option", "name"),
    [
        ("t4", "-G", "generic_pointers"),
        ("t4", "-G", "recursion"),
        ("rtx5090", "-G", "scan_look_back"),
        ("h100", "--use_fast_math", "divide_float"),
        ("h100", "--use_fast_math", "library_float"),
    ],
)
def test_other_compiler_options(gpu_named, launch_workload, board, option, name):
    launch_workload(gpu_named(board), WORKLOADS[name], "run", option)


def test_debug_code_waits_for_atomics_in_the_cycle_model(gpu_named, launch_workload):
    launch_workload(gpu_named("rtx5090"), WORKLOADS["scan_look_back"], "profile", "-G")


def listing(gpu, compiled, name):
    workload = WORKLOADS[name]
    return compiled(gpu, workload.source, workload.options).binary.listings[workload.kernel]


@pytest.mark.parametrize(
    ("name", "opcode"),
    [
        ("bytecode", "BRX"),
        ("insertion_sort", "STL"),
        ("column_mode", "LDL.U8"),
        ("generic_pointers", "LD.E"),
        ("recursion", "CALL"),
        ("copy_float4", "LDG.E.128"),
        ("sgemm_float4", "LDS.128"),
        ("gemm_int8", "IDP"),
        ("histogram_matched", "MATCH"),
        ("histogram_weighted", "ATOMS.CAS"),
        ("warp_extremes", "REDUX"),
        ("wmma_half", "HMMA"),
        ("wmma_int8", "IMMA"),
        ("wgmma_half", "HGMMA"),
        ("mma_ldmatrix", "LDSM"),
        ("mma_async_copy", "LDGSTS"),
    ],
)
def test_the_compiler_kept_what_a_kernel_is_there_for(h100, compiled, name, opcode):
    assert opcode in listing(h100, compiled, name)
