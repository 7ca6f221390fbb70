"""The terminal's views, the Perfetto trace, and the options that ask for pictures."""

import json
import re
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from commands import warpglass
from hypothesis import given, settings
from hypothesis import strategies as st
from report.launches import SOURCE, add, chains, module, paths, strided

import warpglass as wg
from warpglass.cli.main import parse
from warpglass.records.table import Table
from warpglass.report.terms import translate

FULL = "######## ######## ######## ########"
ADD = [SOURCE, "--kernel", "add", "--grid", 4, "--block", 512, *["--arg=f32[2000]=0"] * 3, "--arg", 2000]


def run(*words):
    args = parse(list(map(str, words)))
    return args.run(args)


def test_occupancy_draws_the_split_and_the_idle_warp(capsys):
    run("occupancy", "--elements", 2000, "--block", 512)
    output = capsys.readouterr().out
    assert "SM 3  [3][ ][ ][ ]\n  and 128 more SMs, all empty" in output
    assert output.endswith(
        f"  warps 48 to 61  {FULL}\n"
        "         warp 62  ######## ######## ........ ........  split\n"
        "         warp 63  ........ ........ ........ ........  idle\n"
    )


def test_occupancy_leaves_lanes_without_a_thread_blank(capsys):
    run("occupancy", "--elements", 76, "--block", 40)
    assert re.search(r"warp 3  ####\.\.\.\. +split\n$", capsys.readouterr().out)


def test_a_loops_empty_last_turn_idles_no_lane():
    picture = chains("hd5650m").view("blocks")
    assert f"wavefronts 0 to 3  {FULL} {FULL}\n" in picture


def test_amd_boards_keep_their_words_in_other_outputs(capsys):
    run("occupancy", "--gpu", "hd5650m", "--block", 256)
    looped = module("hd5650m").gpu.throughput(module("hd5650m").kernel("chains"))
    texts = capsys.readouterr().out + str(looped) + str(chains("hd5650m"))
    assert "wavefronts on one CU" in texts
    assert not re.findall(r"carve-out|\b(?:warp|SM|Wave)s?\b", texts)


def test_blocks():
    picture = add().view("blocks")
    assert re.search(r"SM 2 +\|1+ *\| block 2\n", picture)
    assert "Block 3 runs on SM 3" in picture
    assert f"warps 0 to 13  {FULL}\n      warp 14  ######## ######## ........ ........  split\n" in picture


def test_lanes():
    picture = paths().view("lanes", warp=1)
    assert re.search(r"15  -------- ######## ######## xxxxxxxx  LDG", picture)
    assert re.search(r"18  #o#o#o#o #o#o#o#o #o#o#o#o xxxxxxxx  @!?P\d STG", picture)
    assert "STG" not in paths().view("lanes", line=15)


def test_memory():
    picture = strided().view("memory", warp=1)
    assert "take 12 sectors where 4 would do" in picture
    assert "384  [####........####........####....]  0-2\n" in picture
    assert "take 8 passes where 1 would do" in picture
    assert "bank  8  ########  8 words, for lanes 1, 5, 9, 13, 17, 21, 25, 29\n" in picture
    assert "the fewest possible" in strided().view("memory", line=27)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cycles", {}, "choose from blocks, lanes, memory"),
        ("lanes", {"block": 20}, "numbered 0 to 19"),
        ("lanes", {"warp": 8}, "numbered 0 to 7"),
        ("lanes", {"block": 3}, "only 0, 10 and 19.*--detail-block 3"),
        ("memory", {"line": "x"}, "whole number"),
    ],
)
def test_views_that_cannot_be_drawn(name, options, message):
    with pytest.raises(wg.Error, match=message):
        chains(blocks=20).view(name, **options)


def test_a_profile_without_detail_says_so(tmp_path):
    with pytest.raises(wg.Error, match="no detail"):
        add(detail=None).to_perfetto(tmp_path / "trace.json")


@pytest.mark.parametrize("gpu", ["h100", "gtx460"])
def test_a_perfetto_trace_has_named_tracks_of_slices_that_do_not_overlap(tmp_path, gpu):
    profile = chains(gpu)
    profile.to_perfetto(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    for slices in tracks.values():
        slices.sort(key=lambda event: event["ts"])
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(slices))

    def on(kind):
        return [event for track, slices in tracks.items() if kind in names[track] for event in slices]

    assert sorted(event["name"] for event in on("block slot")) == ["block 0", "block 1"]
    assert sum(event["dur"] for event in on("warp slot")) == sum(profile.stalls.values())
    assert sum(event["name"] == "FFMA" for event in on("pipe")) == 2 * 8 * 4 * 16


def test_the_command_writes_what_a_saved_profile_draws_again(tmp_path, capsys):
    saved, first, second = (tmp_path / name for name in ("add.json", "first.html", "second.html"))
    options = ["--html", first, "--json", saved, "--perfetto", tmp_path / "trace.json", "--detail-block", 3]
    result = warpglass("profile", *ADD, *options, "--view", "lanes")
    assert result.returncode == 0, result.stderr
    assert "Warp 14 of block 3" in result.stdout
    assert [trace.block for trace in wg.load(saved)[0].profile.detail.capture.traces] == [3]
    assert run("profile", "--import", saved, "--html", second, "--view", "lanes") == 0
    assert capsys.readouterr().out == result.stdout
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", SOURCE], "--html would overwrite"),
        (["--perfetto", SOURCE.parent], "--perfetto cannot write"),
        (["--html", "same", "--json", "./same"], "a file of their own"),
        (["--detail-block", 1], "need --html"),
        (["--view-warp", 1], "need --view"),
        (["--view", "lanes", "--csv"], "one of them"),
        (["--view", "lanes", "--detail-issues", 10**6], "at most 65,536"),
    ],
)
def test_options_are_refused_before_anything_runs(options, message):
    with pytest.raises(wg.Error, match=message):
        run("profile", *ADD, *options)


def test_importing_does_not_overwrite_the_profile(tmp_path):
    add().save(saved := tmp_path / "add.json")
    with pytest.raises(wg.Error, match="would overwrite"):
        run("profile", "--import", saved, "--html", saved)
    assert wg.load(saved) == add()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"data":"', '"data":"AAAA'),
        ('"rows":4,', '"rows":5,'),
        ('"type":"u1"', '"type":"O"'),
        ('"slot"', '"x"'),
    ],
)
def test_damaged_detail_is_an_error(tmp_path, old, new):
    add().save(saved := tmp_path / "add.json")
    saved.write_text(saved.read_text().replace(old, new, 1))
    with pytest.raises(wg.Error, match="damaged"):
        wg.load(saved)


@settings(max_examples=50, database=None)
@given(st.lists(st.integers(0, 300) | st.integers(0, 2**64 - 1), max_size=6))
def test_a_table_comes_back_whole(numbers):
    packed = json.dumps(Table({"n": np.array(numbers, np.uint64)}).pack())
    assert Table.unpack(json.loads(packed))["n"].tolist() == numbers


def test_amds_words_leave_file_names_alone():
    text = "Warps of an SM use shared memory at warp.cl:3 and block-sum.cl:4, with --block 64 threads."
    assert translate(text, "sass") == text
    assert translate(text, "gcn") == (
        "Wavefronts of a CU use LDS at warp.cl:3 and block-sum.cl:4, with --block 64 work-items."
    )


@pytest.mark.parametrize(
    ("gpu", "teraflops"), [("h100", 66.9), ("gtx460", 0.907), ("hd5650m", 0.36), ("hd7970", 3.79)]
)
def test_the_roofline_counts_operations_against_the_data_sheets_peak(gpu, teraflops):
    roof = chains(gpu).detail.roofs[0]
    # Four multiply-adds a round, three additions before them and three after.
    assert (roof.name, roof.operations) == ("FP32", 512 * (16 * 8 + 6))
    assert roof.peak_per_second == pytest.approx(teraflops * 1e12, rel=0.01)
