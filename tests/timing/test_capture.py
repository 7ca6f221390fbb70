"""What is recorded in the window. Expected masks and addresses follow from the kernels by hand."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from msgspec import structs
from report.launches import SOURCE, add, chains, floats, module, paths, strided

import warpglass as wg

ALL = 0xFFFFFFFF


def issues_of(profile, block, warp):
    """Each with its instruction."""
    rows = (row for trace in profile.detail.capture.traces for row in trace.issues.rows())
    return [
        (profile.instructions[row["instruction"]], row)
        for row in rows
        if (row["block"], row["warp"]) == (block, warp)
    ]


def test_2000_elements_split_one_warp_and_leave_one_idle():
    blocks = add().detail.capture.blocks.rows()
    assert [(row["block"], row["sm"], row["slot"]) for row in blocks] == [(n, n, 0) for n in range(4)]
    assert [(row["divergent"], row["idle"]) for row in blocks] == [(0, 0)] * 3 + [(1 << 14, 1 << 15)]
    exits = [row for code, row in issues_of(add(), 3, 14) if code.opcode == "EXIT"]
    assert [(row["live"], row["enabled"]) for row in exits] == [(ALL, 0xFFFF0000), (0xFFFF, 0xFFFF)]


def test_exited_branched_away_and_predicated_off_lanes_are_told_apart():
    issues = issues_of(paths(), 0, 1)
    loads = [(row["live"], row["active"], row["enabled"]) for code, row in issues if code.opcode == "LDG"]
    assert loads == [(0xFFFFFF, 0xFFFF00, 0xFFFF00)] * 3
    stores = [(row["live"], row["active"], row["enabled"]) for code, row in issues if code.opcode == "STG"]
    assert stores == [(0xFFFFFF, 0xFFFFFF, 0x555555), (0xFFFFFF,) * 3]


def test_addresses_count_from_the_argument_and_cost_what_they_should():
    capture = strided().detail.capture
    trace = capture.traces[1]
    offsets = trace.addresses["offset"].reshape(-1, 32)
    found = {
        (capture.spaces[row["space"]], capture.operations[row["operation"]]): (row, row["base"] + lanes)
        for row, lanes in zip(trace.accesses.rows(), offsets, strict=True)
        if row["warp"] == 1
    }
    threads = np.arange(32, 64)
    load, addresses = found["global", "load"]
    assert (capture.allocations[load["allocation"]], load["cost"], load["ideal"]) == (
        "the argument in",
        12,
        4,
    )
    assert addresses.tolist() == (12 * threads).tolist()
    assert found["global", "store"][1].tolist() == (4 * (64 + threads)).tolist()
    store, addresses = found["shared", "store"]
    assert (store["cost"], store["ideal"], set(np.diff(addresses))) == (8, 1, {32})


@pytest.mark.parametrize("launch", [add, paths, strided, chains], ids=lambda launch: launch.__name__)
@pytest.mark.parametrize("gpu", ["h100", "gtx460", "hd5650m", "mi210"])
def test_a_launch_that_fits_the_window_has_every_cycle_of_every_warp_once(launch, gpu):
    profile = launch(gpu)
    capture, interval = profile.detail.capture, profile.detail.layout.issue_interval
    cycles, executed = Counter(), Counter()
    for trace in capture.traces:
        spans = {(row["place"], row["time"], interval, "selected") for row in trace.issues.rows()}
        spans |= {
            (row["place"], row["start"], row["length"], capture.reasons[row["reason"]])
            for row in trace.waits.rows()
        }
        assert all(a[0] != b[0] or a[1] + a[2] == b[1] for a, b in pairwise(sorted(spans)))
        for _, _, length, reason in spans:
            cycles[reason] += length
        executed.update(trace.issues["instruction"].tolist())
    assert cycles == +Counter(profile.stalls)
    assert executed == +Counter({index: code.executed for index, code in enumerate(profile.instructions)})


def test_a_pipe_is_held_for_the_warp_over_its_lanes_and_by_one_instruction_at_a_time():
    profile = chains()
    capture = profile.detail.capture
    rows = [row for row in capture.traces[0].issues.rows() if row["scheduler"] == 0 and row["pipe_hold"]]
    products = [row for row in rows if profile.instructions[row["instruction"]].opcode == "FFMA"]
    assert len(products) == 2 * 4 * 16
    assert {(capture.pipes[row["pipe"]][:3], row["pipe_hold"]) for row in products} == {("fma", 32 // 16)}
    uses = sorted((row["pipe"], row["time"] + row["pipe_delay"], row["pipe_hold"]) for row in rows)
    assert all(a[0] != b[0] or a[1] + a[2] <= b[1] for a, b in pairwise(uses))


def test_the_window_is_the_users_choice_and_changes_nothing_else():
    profile = chains(blocks=20, rounds=64, detail=wg.Window([7], start=1500, issues=80))
    capture = profile.detail.capture
    (trace,) = capture.traces
    assert (trace.block, trace.start) == (7, capture.blocks["start"][7] + 1500)
    assert len(trace.issues) == 2 * 80
    assert trace.issues["time"].min() >= trace.start
    assert trace.waits["start"].min() == trace.start
    assert (trace.waits["start"] + trace.waits["length"]).max() == trace.end
    # The load came before the window and the store after it, and there is still an example of each.
    assert {capture.operations[each] for each in trace.accesses["operation"]} == {"load", "store"}
    assert structs.replace(profile, detail=None) == chains(blocks=20, rounds=64, detail=None)


def test_blocks_that_share_an_sm_each_keep_their_instructions():
    profile = add("t4", 42 * 64, 64, detail=wg.Window([0, 40], issues=48))
    assert [trace.sm for trace in profile.detail.capture.traces] == [0, 0]
    whole = [index for index, code in enumerate(profile.instructions) if code.executed]
    for block in (0, 40):
        issues = sorted((row for _, row in issues_of(profile, block, 1)), key=lambda row: row["time"])
        assert [row["instruction"] for row in issues] == whole


def test_a_large_launch_keeps_its_start_middle_and_end():
    capture = module("h100").kernel("nothing").profile((500, 100), 1, advise=False).detail.capture
    assert [trace.block for trace in capture.traces] == [0, 25_000, 49_999]
    blocks = capture.blocks
    assert len(blocks) < 40_000
    assert {0, 25_000, 49_999} <= set(blocks["block"].tolist())
    assert (blocks["y"] * 500 + blocks["x"] == blocks["block"]).all()
    assert (blocks["end"] > blocks["start"]).all()


def test_a_prediction_follows_blocks_of_its_sample():
    elements = 1 << 24
    profile = module("h100").kernel("add").predict(elements // 256, 256, (*[floats(elements)] * 3, elements))
    capture = profile.detail.capture
    assert profile.sample.sms == len(set(capture.blocks["sm"].tolist()))
    for trace in capture.traces:
        assert trace.accesses["base"].min() == 4 * 256 * trace.block


def test_host_threads_do_not_change_what_is_recorded():
    def profile(threads):
        kernel = wg.GPU("h100", threads=threads).compile(SOURCE).kernel("chains")
        return kernel.profile(300, 256, (floats(300 * 256), 8), advise=False)

    assert profile(1) == profile(3)


def test_a_block_that_the_launch_lacks_is_named():
    capture = add(detail=wg.Window([2, 9])).detail.capture
    assert ([trace.block for trace in capture.traces], capture.missing_blocks) == ([2], (9,))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": [-1]}, "whole number"),
        ({"blocks": "3"}, "whole number"),
        ({"blocks": range(10**12)}, "at most 8 blocks"),
        ({"issues": 0}, "1 or more"),
        ({"start": 1.5}, "whole number"),
        ({"blocks": [0, 1], "issues": 40_000}, "at most 65,536 issues"),
    ],
)
def test_impossible_windows(options, message):
    with pytest.raises(wg.LaunchError, match=message):
        wg.Window(**options)
