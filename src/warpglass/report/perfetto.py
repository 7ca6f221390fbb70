"""Blocks, warps and pipes as a trace in Chrome's JSON format, which Perfetto opens.

One microsecond of the trace is one SM cycle, because Perfetto rounds to nanoseconds.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from warpglass.records.capture import Trace
from warpglass.report import json, words
from warpglass.report.detail import Detail
from warpglass.report.files import FilePath, write_file
from warpglass.report.results import Result
from warpglass.report.terms import translate

_GPU = -1
_KERNELS, _SLOTS, _WARPS, _PIPES = range(4)

Track = tuple[int, int, str]  # An SM, a kind, and a name whose numbers sort as text.
Slice = tuple[Track, str, int, int, dict[str, Any]]  # With its name, start, length and arguments.


def write(path: FilePath, results: Sequence[Result]) -> None:
    """The launches lie end to end."""
    slices: list[Slice] = []
    origin = 0
    for result in results:
        slices += [(track, name, origin + start, *rest) for track, name, start, *rest in _slices(result)]  # type: ignore[misc]
        origin += result.cycles
    isa = results[0].board.isa
    # Perfetto takes process 0 and thread 0 for the idle task.
    numbers = {track: number for number, track in enumerate(sorted({each[0] for each in slices}), 10_000)}
    events: list[dict[str, Any]] = []
    for sm in sorted({track[0] for track in numbers}):
        name = f"{results[0].board.title} (1 us is 1 cycle)" if sm == _GPU else translate(f"SM {sm}", isa)
        events.append({"ph": "M", "name": "process_name", "pid": sm + 2, "args": {"name": name}})
    for (sm, _, name), number in numbers.items():
        named = {"name": translate(name, isa)}
        events.append({"ph": "M", "name": "thread_name", "pid": sm + 2, "tid": number, "args": named})
    events += (
        {"ph": "X", "name": name, "pid": track[0] + 2, "tid": numbers[track], "ts": start, "dur": length}
        | {"args": arguments}
        for track, name, start, length, arguments in slices
    )
    write_file(path, json.encode({"traceEvents": events}) + b"\n")


def _slices(result: Result) -> Iterator[Slice]:
    detail = result.recorded()
    summary = {"seconds": result.seconds, "bottleneck": translate(result.bottleneck, result.board.isa)}
    yield (_GPU, _KERNELS, "kernels"), words.launch(result), 0, result.cycles, summary
    noun = translate("block", result.board.isa)
    for row in detail.capture.blocks.rows():
        track = (row["sm"], _SLOTS, f"block slot {row['slot']:02}")
        index = {axis: row[axis] for axis in "xyz"}
        yield track, f"{noun} {row['block']}", row["start"], row["end"] - row["start"], index
    for trace in detail.capture.traces:
        yield from _warps_and_pipes(result, detail, trace)


def _warps_and_pipes(result: Result, detail: Detail, trace: Trace) -> Iterator[Slice]:
    capture, layout, code = detail.capture, detail.layout, result.instructions

    def warp_track(place: int) -> Track:
        return trace.sm, _WARPS, f"warp slot {place:02}"

    for wait in trace.waits.rows():
        yield warp_track(wait["place"]), capture.reasons[wait["reason"]], wait["start"], wait["length"], {}
    issues = sorted(trace.issues.where(trace.issues["time"] < trace.end).rows(), key=lambda row: row["place"])
    # Two that are dispatched together are one slice.
    for (place, time), group in groupby(issues, lambda row: (row["place"], row["time"])):
        together = list(group)
        first, listed = together[0], [code[row["instruction"]] for row in together]
        arguments = {name: first[name] for name in ("block", "warp", "scheduler")} | {
            "text": " | ".join(each.text for each in listed),
            "source": words.place(listed[0]),
            "lanes": hex(first["enabled"]),
        }
        name = " + ".join(each.opcode for each in listed)
        yield warp_track(place), name, time, layout.issue_interval, arguments
    for row in issues:
        if row["pipe_hold"]:
            pipe = capture.pipes[row["pipe"]]
            track = (trace.sm, _PIPES, f"{pipe} pipe {row['scheduler'] // layout.pipes[pipe].schedulers}")
            owner = {name: row[name] for name in ("block", "warp")}
            start = row["time"] + row["pipe_delay"]
            yield track, code[row["instruction"]].opcode, start, row["pipe_hold"], owner
