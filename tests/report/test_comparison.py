"""Reasons, from measurements written by hand. Every expected figure is hand arithmetic."""

from dataclasses import replace as changed

import pytest
from analysis import handmade
from analysis.handmade import Row, profile_of
from msgspec.structs import replace

from warpglass.report import terminal
from warpglass.report.comparison import Labelled, reason
from warpglass.report.matches import compare
from warpglass.report.results import Group


def streaming(megabytes, name="k", bytes_per_cycle=100):
    busy = megabytes * 10**6 // bytes_per_cycle
    totals = {"dram_read_bytes": megabytes * 10**6, "dram_busy_cycles": busy}
    return profile_of([Row("LDG", 1, 1000)], cycles=busy + 1000, totals=totals, name=name)


def multiplying(cycles, sms=10):
    """200,000 instructions that each hold one of a scheduler's pipes for 2 cycles."""
    rows = [Row("IMAD", 1, 200_000, stalls={"wait": 10**6})]
    return profile_of(rows, cycles=cycles + 1000, pipes={"fmaheavy": (200_000, 400_000)}, grid=8 * sms)


def why(one, other):
    return reason(Labelled("A", one), Labelled("B", other))


def test_less_work_on_one_board():
    assert why(streaming(2), streaming(8)) == (
        "Both are limited by DRAM. The work there is 8.00 MB for B and 2.00 MB for A."
    )


def test_the_same_work_on_a_faster_board(monkeypatch):
    slow = streaming(8)
    monkeypatch.setattr(handmade, "BOARD", changed(handmade.BOARD, memory_bandwidth_gbs=200))
    text = why(slow, streaming(8, bytes_per_cycle=200))
    assert "the same, 8.00 MB. The peak is 100 GB/s on A and 200 GB/s on B." in text


def test_a_pipe_is_explained_by_sms_rate_and_clock_and_by_the_share_reached(monkeypatch):
    ten = multiplying(15_625)
    monkeypatch.setattr(handmade, "BOARD", changed(handmade.BOARD, sm_count=8))
    text = why(ten, multiplying(12_500, sms=8))
    assert "640 G operations/s on A (10 SMs x 64 a clock x 1,000 MHz)" in text
    assert "512 G operations/s on B (8 SMs x 64 a clock x 1,000 MHz)" in text
    assert "A reaches 64% of its peak and B 100%; A's warps are mostly waiting for arithmetic" in text


def test_latency_is_explained_by_the_warps_at_work():
    rows = [Row("LDG", 1, 1000, stalls={"long_scoreboard": 799_000})]
    text = why(profile_of(rows, cycles=11_000), profile_of(rows, cycles=3_000))
    assert "A has 80 warps at work on 10 SMs, and B 400 on 10." in text
    assert "executes" not in text and " ns " not in text


def test_a_tiny_launch_shows_only_the_overhead():
    tiny = profile_of([Row("EXIT", 1, 1)], cycles=1100)
    assert "Starting a kernel takes 1.00 us" in why(tiny, tiny)


def test_files_from_before_bounds_had_work_still_compare():
    one, other = (
        replace(each, bounds=tuple(replace(bound, work=0, unit="") for bound in each.bounds))
        for each in (streaming(2), streaming(8))
    )
    assert "would by itself take 80.0 us for B and 20.0 us for A." in why(one, other)


def test_kernels_pair_by_name_and_then_in_order():
    old = [Group(streaming(1, "init")), Group(streaming(8, "naive"), 2), Group(streaming(4, "naive"))]
    new = [Group(streaming(2, "tiled")), Group(streaming(1, "init"))]
    compared = compare({"old": old, "new": new})
    names = [[each.profile.kernel_name for each in match.entrants] for match in compared.matches]
    assert names == [["naive", "tiled"], ["init", "init"]]
    assert compared.seconds == pytest.approx({"old": 214e-6, "new": 32e-6})
    renamed, same = (match.reasons[0] for match in compared.matches)
    assert renamed.startswith("new is 9.7x as fast as old. old launches it 3 times and new 1.")
    assert same.startswith("old and new take about the same time.")
    assert "214 us for old and 32.0 us for new" in terminal.render_comparison(compared, width=200)


def test_a_kernel_of_one_side_is_shown_alone_and_text_stays_text():
    sides = {"[/a]\x1b": [Group(streaming(1)), Group(streaming(2, "extra"))], "b": [Group(streaming(1))]}
    compared = compare(sides)
    assert [len(match.entrants) for match in compared.matches] == [1, 2]
    assert r"[/a]\x1b" in terminal.render_comparison(compared)
