"""The lanes of each instruction that one warp executed."""

from collections.abc import Iterator
from itertools import groupby

from warpglass.report.drawings import rows
from warpglass.report.drawings.focus import Focus, Row
from warpglass.report.words import count, printable

_MOST_ROWS = 60
_RUN_ENDS = 3  # If there are more rows, only so many are shown at each end of a run with one mask.
_LONGEST_TEXT = 44


def draw_lanes(focus: Focus) -> Iterator[str]:
    code = focus.result.instructions
    issues = [issue for issue in focus.issues() if issue["warp"] == focus.warp]
    if not issues:
        _ = focus.trace  # Raises if the block was not followed.
    if focus.line is not None:
        issues = [issue for issue in issues if code[issue["instruction"]].line == focus.line]
    where = "" if focus.line is None else f" at line {focus.line}"
    yield focus.say(
        f"Warp {focus.warp} of block {focus.block:,}: {count(len(issues), 'recorded instruction')}{where}."
    )
    if not issues:
        return
    yield ""
    yield f"{'cycle':>9} {'line':>5}  {rows.ruler(focus.width)}"
    drawn = list(_folded(focus, issues))
    yield from drawn[:_MOST_ROWS]
    if len(drawn) > _MOST_ROWS:
        yield f"{'':17}... and more: choose a line, or see the page."
    yield (
        f"{rows.RAN} ran   {rows.PREDICATED_OFF} predicated off   {rows.BRANCHED_AWAY} branched away   "
        f"{rows.EXITED} exited"
    )


def _folded(focus: Focus, issues: list[Row]) -> Iterator[str]:
    for lanes, alike in groupby(issues, lambda issue: _lanes(focus, issue)):
        run = list(alike)
        is_long = len(issues) > _MOST_ROWS and len(run) > 2 * _RUN_ENDS + 1
        yield from (_row(focus, issue, lanes) for issue in (run[:_RUN_ENDS] if is_long else run))
        if is_long:
            yield f"{'':17}... {len(run) - 2 * _RUN_ENDS:,} more with these lanes"
            yield from (_row(focus, issue, lanes) for issue in run[-_RUN_ENDS:])


def _row(focus: Focus, issue: Row, lanes: str) -> str:
    code = focus.result.instructions[issue["instruction"]]
    text = printable(code.text[:_LONGEST_TEXT])
    return f"{issue['time']:>9,} {code.line or '':>5}  {rows.spaced(lanes)}  {text}"


def _lanes(focus: Focus, issue: Row) -> str:
    def state(lane: int) -> str:
        if not issue["live"] >> lane & 1:
            return rows.EXITED
        if not issue["active"] >> lane & 1:
            return rows.BRANCHED_AWAY
        return rows.RAN if issue["enabled"] >> lane & 1 else rows.PREDICATED_OFF

    return "".join(map(state, range(focus.threads_of(focus.warp)))).ljust(focus.width, rows.NO_THREAD)
