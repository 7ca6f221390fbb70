"""Listings looped on one SM, against NVIDIA's tables and hand arithmetic."""

import runpy
from pathlib import Path

import pytest

import warpglass as wg

TABLE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "throughput_table.py"))


def chains(step, count=8):
    return "\n".join(step.format(8 + chain, 24 + chain) for chain in range(count))


FADDS = chains("FADD R{0}, R{0}, R2")
CHAIN = "FADD R0, R0, R1"


@pytest.mark.parametrize("board", TABLE["OLDER"] + TABLE["NEWER"])
def test_the_guides_tables(gpu_named, board):
    cells = list(TABLE["cells"](board))
    assert len(cells) >= 12
    rates = {(cell.row, cell.step): cell.simulate(gpu_named(board)) for cell in cells}
    assert rates == pytest.approx({(cell.row, cell.step): cell.expected for cell in cells}, rel=0.01)


@pytest.mark.parametrize(
    ("board", "listing", "rate", "limiter"),
    [
        ("gtx280", FADDS, 8, "cores"),
        ("gtx280", chains("FMAD R{0}, R{0}, R2, R3; FMUL R{1}, R{1}, R2"), 16, "cores"),
        ("gtx470", FADDS, 32, "cores"),
        ("gtx470", CHAIN, 32, "cores"),
        ("gtx460", CHAIN, 32, "issue"),
        ("gtx460", chains("FADD R{0}, R{0}, R2", 2), 48, "cores+extra"),
        ("gtx460", FADDS, 48, "cores+extra"),
        ("gtx680", CHAIN, 128, "issue"),
        # Nothing issues beside FP64: it and three others take 2 + 3 of the schedulers' 8 slots in 8 clocks.
        ("gtx470", "DFMA R4, R2, R2, R2\n" + chains("FADD R{0}, R2, R2", 3), 16, "fp64"),
        # With ten others they need 12 slots, which is 12 clocks for 11 instructions.
        ("gtx470", "DFMA R4, R2, R2, R2\n" + chains("FADD R{0}, R2, R2", 10), 32 * 11 / 12, None),
        ("rtx5090", chains("IADD R{0}, R{0}, R2"), 128, "alulite"),
        ("rtx5090", chains("IMNMX R{0}, R{0}, R2, PT"), 128, "alulite"),
        ("rtx5090", chains("ISETP.GE.AND P0, PT, R{0}, R2, PT"), 128, "alulite"),
        ("rtx5090", chains("IADD3 R{0}, R{0}, R2, R3"), 64, "aluheavy"),
        ("rtx5090", chains("IMAD R{0}, R{0}, R2, R3"), 64, "fmaheavy"),
        ("rtx5090", chains("LOP3.LUT R{0}, R{0}, R2, R3, 0x96, !PT"), 64, "aluheavy"),
        ("rtx5090", chains("PRMT R{0}, R{0}, R2, R3"), 64, "aluheavy"),
        ("rtx4090", chains("IADD3 R{0}, R{0}, R2, RZ"), 64, "alu"),
        ("rtx4090", chains("IADD3 R{0}, R{0}, R2, RZ; IMAD.IADD R{1}, R{1}, 0x1, R3"), 128, "alu"),
        ("h100", "FADD R0, R0, R2", 64, "register banks"),
        ("h100", "LDS.128 R4, [R0]", 8, "lsu"),
        ("gtx460", "TEX R4, R0", 4, "tex"),
    ],
)
def test_rates_and_limiters(gpu_named, board, listing, rate, limiter):
    result = gpu_named(board).throughput(listing)
    assert result.results_per_clock == pytest.approx(rate, rel=0.01)
    assert limiter in (None, result.limiter)


def test_half_the_texture_rate_can_be_tried(gpu_named):
    halved = gpu_named("gtx460", texture_efficiency=0.5).throughput("TEX R4, R0")
    assert halved.results_per_clock == pytest.approx(
        gpu_named("gtx470").throughput("TEX R4, R0").results_per_clock
    )


@pytest.mark.parametrize(
    ("board", "listing", "clocks"),
    [
        ("gtx280", CHAIN, 24),
        ("gtx280", "MUFU.RCP R0, R0; DADD R2, R0, R2; MOV R0, R3", 28 + 48 + 24),
        ("gtx470", "LDS R0, [R0]", 50),
        ("gtx470", "IADD R0.CC, R4, R0; IADD.X R4, R1, R1", 44),
        ("h100", "ISETP.GE.AND P0, PT, R0, R1, PT; @P0 MOV R0, R2", 8),
        ("h100", "LDG.E.128 R4, [R0.64]; MOV R1, R7", 32 + 4),
        ("h100", "[B------:R-:W-:-:S07] FADD R0, R1, R2 ;", 7),
        ("h100", "[B------:R-:W2:-:S01] LDG.E R0, [R2] ;\n[B--2---:R-:W-:-:S03] NOP ;", 32 + 3),
        ("gtx470", "top: FADD R0, R1, R2\n@P0 BRA top\nFMUL R0, R0, R0", 2 + 32),
    ],
)
def test_a_lone_warp_takes_the_sum_of_its_latencies(gpu_named, board, listing, clocks):
    result = gpu_named(board, l1_latency=32).throughput(listing, warps=1)
    assert result.clocks_per_trip == pytest.approx(clocks, rel=0.005)
    assert result.limiter == "latency"


def test_a_lone_warp_can_fill_its_own_schedulers_pipe(h100):
    result = h100.throughput(chains("LOP3 R{0}, R{0}, R2, RZ"), warps=1)
    assert (result.limiter, result.results_per_clock) == ("alu", pytest.approx(16, rel=0.01))
    assert result.pipe_loads == pytest.approx({"alu": 1}, rel=0.01)


def test_the_chart_shows_three_instructions_in_each_scheduler_clock(gpu_named):
    result = gpu_named("gtx460").throughput(FADDS, clocks=8)
    for clock in (0, 2, 4, 6):
        issues = [issue for issue in result.issues if issue.clock == clock]
        assert sorted(issue.pipe for issue in issues) == ["cores", "cores", "extra"]
        assert len({issue.warp for issue in issues}) == 2
        assert all(issue.warp % 2 == issue.scheduler for issue in issues)
    assert len(result.issues) == 12
    assert result.chart.count("+") == 4
    assert result.pipe_loads == pytest.approx({"cores": 1, "extra": 1}, rel=0.01)


LOOPS = """
__global__ void loops(float* out, int n) {
  float x = out[0], y = out[1];
#pragma unroll 1
  for (int i = 0; i < n; i++) y = __sinf(y);
#pragma unroll 1
  for (int i = 0; i < n; i++) {
#pragma unroll 16
    for (int j = 0; j < 16 * n; j++) x = __log2f(x);
    out[i] = x + y;
  }
}
"""


def test_a_kernels_hot_loop_is_its_deepest(h100, compiled):
    kernel = compiled(h100, LOOPS, ("--use_fast_math",)).kernel("loops")
    result = h100.throughput(kernel)
    assert sum("MUFU.LG2" in each.text for each in result.listing) == 16
    assert (result.limiter, result.clocks_per_trip) == ("xu", pytest.approx(16 * 2, rel=0.01))
    assert any("MUFU.SIN" in each.text for each in h100.throughput(kernel, line=5).listing)
    with pytest.raises(wg.Error, match="No innermost loop holds line 3"):
        h100.throughput(kernel, line=3)


def test_a_disassembly_gives_what_its_kernel_does(h100, compiled):
    kernel = compiled(h100, LOOPS, ("--use_fast_math",)).kernel("loops")
    pasted = h100.throughput(kernel.module.binary.listings[kernel.info.name], warps=1)
    assert pasted.clocks_per_trip == h100.throughput(kernel, warps=1).clocks_per_trip
    assert "own control bits" in pasted.notes[0]


@pytest.mark.parametrize(
    ("board", "listing", "options", "error", "message"),
    [
        ("gtx470", "SHFL.IDX PT, R0, R0, R1, R2", {}, wg.Unsupported, "SHFL needs compute capability 3.0"),
        ("8800gtx", "NOP\nDADD R0, R0, R2", {}, wg.Unsupported, "Line 2: DADD needs compute capability 1.3"),
        ("h100", "XMAD R0, R0, R1, R2", {}, wg.Unsupported, "was last in compute capability 6.1"),
        ("h100", "FFMMA R0, R0, R1, R2", {}, wg.Unsupported, "Did you mean FFMA"),
        ("h100", "FADD x, x, y", {}, wg.Error, "X is neither a register nor a number"),
        ("h100", "FADD R300, R0, R1", {}, wg.Error, "register R300"),
        ("h100", "x = y + 1;", {}, wg.Error, "Line 1"),
        ("h100", "// nothing", {}, wg.Error, "no instruction"),
        ("h100", "EXIT", {}, wg.Error, "0 instructions"),
        ("h100", "NOP;" * 8193, {}, wg.Error, "8,193 instructions"),
        ("h100", b"NOP", {}, wg.Error, "not bytes"),
        ("gtx280", CHAIN, {"warps": 33}, wg.Error, "at most 32 warps"),
        ("gtx280", CHAIN, {"clocks": 1000}, wg.Error, "at most 960 clocks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(gpu_named, board, listing, options, error, message):
    with pytest.raises(error, match=message):
        gpu_named(board).throughput(listing, **options)
