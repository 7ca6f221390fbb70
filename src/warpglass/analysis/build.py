"""Turns one measurement into a self-contained profile."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from warpglass.analysis.advice.advise import advise
from warpglass.analysis.advice.trials import Trials
from warpglass.analysis.bottleneck import diagnose
from warpglass.analysis.bounds import find_bounds
from warpglass.analysis.detail import build_detail
from warpglass.analysis.facts import Facts
from warpglass.analysis.metrics import achieved_occupancy, read_metrics
from warpglass.analysis.profile import Profile
from warpglass.analysis.source import Source, SourceText, unicode
from warpglass.devices.accuracy import known_error
from warpglass.devices.occupancy import Occupancy
from warpglass.devices.schema import Device
from warpglass.records.binary import KernelInfo
from warpglass.records.counters import Count, Measurement, Stall, Total
from warpglass.records.launch import LaunchShape
from warpglass.report.results import Board, Counters, Divergence, Instruction, Line

Fields = tuple[str | int | None, ...]
Record = TypeVar("Record", bound=Counters)

_STALL_NAMES = [stall.name.lower() for stall in Stall]
_COLUMNS = [Count[name.upper()] for name in Counters.__struct_fields__ if name.upper() in Count.__members__]


def build_profile(
    device: Device,
    info: KernelInfo,
    shape: LaunchShape,
    occupancy: Occupancy,
    measurement: Measurement,
    source_text: SourceText,
    isa: str = "sass",
    trials: Trials | None = None,
) -> Profile:
    """`source_text` gives the text of a file named in the listing, or None. With `trials`, it gets advice."""
    facts = Facts(device, info, shape, occupancy, measurement, isa)
    instructions = _instructions(measurement)
    bounds = find_bounds(facts)
    limited_by, bottleneck = diagnose(facts, bounds, instructions)
    first, source = measurement.first_divergence, Source(source_text)
    profile = Profile(
        kernel_name=info.readable_name,
        mangled_name=info.name,
        board=_board(device, isa),
        grid=shape.grid,
        block=shape.block,
        cycles=facts.cycles,
        seconds=facts.seconds,
        bottleneck=bottleneck,
        limited_by=limited_by,
        bounds=bounds,
        occupancy=replace(occupancy, achieved=achieved_occupancy(facts)),
        sms_used=facts.sms_used,
        divergent_warps=facts.totals[Total.DIVERGENT_WARPS],
        idle_warps=facts.totals[Total.IDLE_WARPS],
        first_divergence=Divergence(*map(int, first)) if first else None,
        stalls=dict(zip(_STALL_NAMES, facts.stalls.values(), strict=True)),
        readings=read_metrics(facts),
        lines=_lines(measurement, source),
        instructions=instructions,
        sample=measurement.sample,
        detail=build_detail(facts, measurement.capture, bounds, source) if measurement.capture else None,
    )
    return structs.replace(profile, advice=advise(facts, profile, trials)) if trials else profile


def _board(device: Device, isa: str) -> Board:
    return Board(
        name=unicode(device.name),
        title=device.title,
        compute_capability=device.compute_capability,
        sm_count=device.sm_count,
        sm_clock_mhz=float(device.sm_clock_mhz),
        memory_bandwidth_gbs=float(device.memory_bandwidth_gbs),
        warp_size=device.warp_size,
        max_warps_per_sm=device.max_warps_per_sm,
        estimated_figures=tuple(
            name for name, origin in device.origins.items() if origin.kind == "estimated" and "." not in name
        ),
        known_error=known_error(device),
        isa=isa,
        caches_global=device.global_cache != "none",
    )


def _records(
    kind: Callable[..., Record], counts: NDArray[np.int64], stalls: NDArray[np.int64], rest: Iterable[Fields]
) -> tuple[Record, ...]:
    """One record per row. `rest` gives the fields that follow the stalls."""
    return tuple(
        kind(*numbers, dict(zip(_STALL_NAMES, states, strict=True)), *fields)
        for numbers, states, fields in zip(counts[:, _COLUMNS].tolist(), stalls.tolist(), rest, strict=True)
    )


def _instructions(measurement: Measurement) -> tuple[Instruction, ...]:
    listing = measurement.listing
    files = {file: file and unicode(file) for file in {listed.file for listed in listing}}
    rest = ((files[i.file], i.line, i.function, i.address, i.opcode, i.text, i.is_branch) for i in listing)
    return _records(Instruction, measurement.counts, measurement.stalls, rest)


def _lines(measurement: Measurement, source: Source) -> tuple[Line, ...]:
    places = [(listed.file, listed.line) for listed in measurement.listing]
    ordered = sorted(set(places), key=lambda place: (place[1] is None, place[0] or "", place[1] or 0))
    position = {place: index for index, place in enumerate(ordered)}
    rows = np.array([position[place] for place in places], dtype=np.intp)

    def by_line(table: NDArray[np.int64]) -> NDArray[np.int64]:
        sums = np.zeros((len(ordered), table.shape[1]), dtype=np.int64)
        np.add.at(sums, rows, table)
        return sums

    rest = ((file and unicode(file), line, source.line(file, line)) for file, line in ordered)
    return _records(Line, by_line(measurement.counts), by_line(measurement.stalls), rest)
