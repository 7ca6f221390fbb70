"""Blocks on their SMs, then one block's warps and lanes."""

from collections.abc import Iterator

import numpy as np

from warpglass.report.drawings.focus import Focus, Row
from warpglass.report.drawings.rows import NO_THREAD, warp_rows
from warpglass.report.words import count, limiter

_MOST_SMS, _MOST_NAMED, _COLUMNS = 8, 6, 48


def draw_blocks(focus: Focus) -> Iterator[str]:
    result, table = focus.result, focus.capture.blocks
    fit, sms = result.occupancy, result.board.sm_count
    waves = -(-result.blocks // (fit.blocks_per_sm * sms))
    yield focus.say(
        f"{count(result.blocks, 'block')} on {result.sms_used} of {count(sms, 'SM')}, "
        f"in {count(waves, 'wave')}. An SM holds {fit.blocks_per_sm} at once, "
        f"limited by {limiter(result)}."
    )
    yield ""
    chosen = table.where(table["block"] == focus.block).rows()
    yield from _sm_rows(focus, chosen[0] if chosen else None)
    yield ""
    if not chosen:
        yield focus.say(f"Block {focus.block:,} was not recorded.")
        return
    row = chosen[0]
    yield focus.say(
        f"Block {focus.block:,} runs on SM {row['sm']} in cycles {row['start']:,} to {row['end']:,}."
    )
    yield from _warps(focus, row)


def _sm_rows(focus: Focus, chosen: Row | None) -> Iterator[str]:
    """For the run of recorded blocks that holds the chosen one."""
    table = focus.capture.blocks
    runs = table["position"] - np.arange(len(table))
    table = table.where(runs == (runs[table["block"] == focus.block][0] if chosen else 0))
    first, last = int(table["start"].min()), int(table["end"].max())
    times = first + (np.arange(_COLUMNS) + 0.5) * (last - first) / _COLUMNS
    used = np.unique(table["sm"]).tolist()
    shown = sorted({*used[:_MOST_SMS], chosen["sm"] if chosen else used[0]})
    yield f"{'':8}{f'cycle {first:,}':<{_COLUMNS - 12}}{last:>14,}"
    for sm in shown:
        own = table.where(table["sm"] == sm)
        resident = ((own["start"][:, None] <= times) & (times < own["end"][:, None])).sum(axis=0)
        strip = "".join(" " if not blocks else str(blocks) if blocks < 10 else "+" for blocks in resident)
        names = " ".join(map(str, own["block"][:_MOST_NAMED].tolist())) + " ..." * (len(own) > _MOST_NAMED)
        yield focus.say(f"SM {sm:<4} |{strip}| block{'s' * (len(own) > 1)} {names}")
    more = f" {count(len(used) - len(shown), 'more SM')} not shown." * (len(used) > len(shown))
    yield focus.say(f"Digits are the blocks on the SM at that time (+ is 10 or more).{more}")
    if len(table) < focus.result.blocks:
        yield focus.say(f"These are {len(table):,} of the launch's blocks.")


def _warps(focus: Focus, row: Row) -> Iterator[str]:
    result = focus.result
    masks: dict[int, set[int]] = {}
    for issue in focus.issues():
        if issue["active"]:  # On AMD, control flow also runs with no lane, as at the end of a loop.
            masks.setdefault(issue["warp"], set()).add(issue["active"])

    def describe(warp: int) -> tuple[str, str]:
        # In a kernel that never touches memory, every warp would look idle.
        is_idle = row["idle"] >> warp & 1 and result.idle_warps < result.warps
        remark = "split" if row["divergent"] >> warp & 1 else "idle" if is_idle else ""
        lanes = (
            "?" if warp not in masks else "#" if all(mask >> lane & 1 for mask in masks[warp]) else "."
            for lane in range(focus.threads_of(warp))
        )
        drawn = "." * focus.threads_of(warp) if remark == "idle" else "".join(lanes)
        return drawn.ljust(focus.width, NO_THREAD), remark

    warps = list(map(describe, range(result.warps_per_block)))
    yield from warp_rows(focus.say("warp"), 0, warps)
    unknown = "   ? not recorded" * any("?" in lanes for lanes, _ in warps)
    yield focus.say(f"# a thread that ran throughout   . one that left early or sat some out{unknown}")
