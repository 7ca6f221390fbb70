import pytest
from analysis.handmade import Row, guarded_add, profile_of

from warpglass.analysis.metrics import METRICS
from warpglass.errors import Error

EFFICIENCY = "smsp__sass_average_branch_targets_threads_uniform.pct"
ACTIVE, ELAPSED = "avg.pct_of_peak_sustained_active", "avg.pct_of_peak_sustained_elapsed"


# 443 instructions and 32,000 warp cycles, on 4 of 10 SMs that are active for 1,500 of 2,500 cycles.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gpu__time_duration.sum", 2500),
        ("sm__cycles_elapsed.max", 2500),
        ("sm__cycles_active.avg", 4 * 1500 / 10),
        ("launch__thread_count", 2048),
        ("sm__warps_launched.sum", 64),
        ("launch__waves_per_multiprocessor", 4 / (4 * 10)),
        ("launch__registers_per_thread", 32),
        ("smsp__inst_executed.sum", 2 * 64 + 5 * 63),
        ("smsp__inst_executed.avg", 443 / 40),
        ("smsp__thread_inst_executed.sum", 2 * 2048 + 5 * 2000),
        ("smsp__thread_inst_executed_pred_on.sum", 2048 + 48 + 5 * 2000),
        ("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", 2000),
        ("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 126),
        ("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 250),
        ("l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio", 500 / 126),
        ("lts__t_sector_hit_rate.pct", 100 * 250 / 750),
        ("dram__bytes.sum.per_second", 16_000 / 2.5e-6),
        (f"gpu__dram_throughput.{ELAPSED}", 100 * 16_000 / (100 * 2500)),
        ("sm__warps_active.avg.per_cycle_active", 32_000 / 6000),
        (f"sm__warps_active.{ACTIVE}", 100 * 32_000 / 6000 / 64),
        ("sm__inst_executed.avg.per_cycle_active", 443 / 6000),
        ("sm__inst_executed.avg.per_cycle_elapsed", 443 / 25_000),
        (f"sm__inst_issued.{ACTIVE}", 100 * 443 / (4 * 6000)),
        (f"smsp__issue_inst0.{ACTIVE}", 100 - 100 * 443 / (4 * 6000)),
        (f"sm__inst_executed_pipe_fma.{ACTIVE}", 100 * 63 / (4 * 6000)),
        (f"sm__pipe_fmalite_cycles_active.{ACTIVE}", 100 * 126 / (4 * 6000)),
        (f"sm__pipe_fma_cycles_active.{ELAPSED}", 100 * 126 / (80 * 2500)),
        ("smsp__average_warp_latency_per_inst_issued.ratio", 32_000 / 443),
        ("smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio", 30_000 / 443),
        ("smsp__average_warps_issue_stalled_selected_per_issue_active.ratio", 1),
    ],
)
def test_guarded_add(name, expected):
    assert guarded_add().metrics[name] == pytest.approx(expected)


def test_exit_is_a_branch_instruction_without_a_target():
    metrics = guarded_add().metrics
    assert metrics["smsp__inst_executed_op_branch.sum"] == 64 + 63
    assert metrics[EFFICIENCY] == 0
    assert metrics["smsp__sass_branch_targets_threads_divergent.sum"] == 0


def test_branch_metrics_match_the_sobel_sample_report_of_nsight_compute():
    """Executions by opcode, and the results, of sobelDouble.ncu-rep in Nsight Compute 2026.1."""
    executions = {"BSSY": 98_304, "BSYNC": 98_432, "CALL": 32_768, "RET": 32_768, "EXIT": 36_400}
    rows = [Row(opcode, 1, executed) for opcode, executed in executions.items()]
    metrics = profile_of([*rows, Row("BRA", 1, 131_072, {"divergent": 128})]).metrics
    assert metrics["smsp__inst_executed_op_branch.sum"] == 331_440
    assert metrics[EFFICIENCY] == pytest.approx(99.93489583)


def test_stores_count_as_l2_hits():
    metrics = profile_of([Row("STG", 1, 10)], totals={"l2_write_sectors": 40}).metrics
    assert metrics["lts__t_sector_hit_rate.pct"] == 100


def test_conflicts_are_the_extra_passes():
    traffic = {("shared", "load", "wavefronts"): 8, ("shared", "load", "conflicts"): 6}
    traffic |= {("shared", "store", "wavefronts"): 2, ("shared", "reduction", "wavefronts"): 3}
    metrics = profile_of([Row("LDS", 1, 2)], traffic=traffic).metrics
    assert metrics["l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"] == 8
    assert metrics["l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"] == 3
    assert metrics["l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"] == 13
    assert metrics["l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"] == 6
    assert metrics["l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"] == 0


def test_shared_memory_of_a_launch():
    metrics = profile_of([Row("EXIT", 1, 1)], shared=4096, dynamic=100).metrics
    assert metrics["launch__shared_mem_per_block"] == 4096 + 100 + 1024
    assert metrics["launch__shared_mem_per_block_allocated"] == 41 * 128
    assert metrics["launch__shared_mem_config_size"] == 100 * 1024  # The least that holds twice 8 blocks.
    assert metrics["launch__occupancy_limit_shared_mem"] == 100 * 1024 // (41 * 128)


def test_a_pipe_that_the_whole_sm_shares():
    metrics = profile_of([Row("DFMA", 1, 5000)], pipes={"fp64": (5000, 80_000)}).metrics
    assert metrics[f"sm__inst_executed_pipe_fp64.{ACTIVE}"] == pytest.approx(100 * 5000 * 16 / 100_000)
    assert metrics[f"sm__throughput.{ELAPSED}"] == pytest.approx(100 * 8000 / 11_000)


def test_a_scheduler_without_a_warp_is_not_active():
    metrics = profile_of([Row("FADD", 1, 2500)], grid=1, block=32).metrics
    assert metrics["smsp__issue_active.avg.per_cycle_active"] == 2500 / 10_000


def test_what_is_not_modelled_is_absent():
    metrics = guarded_add().metrics
    assert "sm__inst_executed_pipe_xu.sum" in METRICS  # Declared, but this board has no such pipe.
    assert "sm__inst_executed_pipe_xu.sum" not in metrics
    assert metrics.get("smsp__average_warps_issue_stalled_misc_per_issue_active.ratio") is None


@pytest.mark.parametrize("typed", ["dram_bytes_read.sum", "dram__bytes_read", "DRAM__BYTES_READ.SUM"])
def test_an_unknown_name_gets_suggestions(typed):
    with pytest.raises(Error, match=r"Did you mean dram__bytes_read\.sum"):
        guarded_add().metrics[typed]


def test_every_value_is_a_plain_number_with_a_kind():
    profile = guarded_add()
    assert {type(value) for value in profile.metrics.values()} == {int, float}
    assert profile.readings["smsp__inst_executed.sum"].kind == "counted"
    assert profile.readings["dram__bytes_read.sum"].kind == "modelled"
    assert profile.readings[f"lts__throughput.{ELAPSED}"].kind == "estimated"
