"""What the terminal report says, topic by topic."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod

from warpglass.report import amd_entries
from warpglass.report.results import Divergence, Group, Kind, Result, culprit
from warpglass.report.sections import Section
from warpglass.report.terms import translate
from warpglass.report.words import (
    count,
    duration,
    gain,
    limiter,
    percent,
    place,
    ratio,
    series,
    size,
    stall_meanings,
)

_MOST_BARS = 5
_LONGEST_SOURCE = 100
_LEAST_SHARE = 0.02  # Smaller shares get no bar.


@dataclass(frozen=True)
class Bar:
    """A row of a small chart."""

    name: str
    share: float
    note: str
    is_quoted: bool = False  # It is the user's text.


@dataclass(frozen=True)
class Entry:
    """A labelled statement, and the chart under it if it has one."""

    label: str
    kind: Kind
    text: str
    bars: tuple[Bar, ...] = ()


def in_terms_of(isa: str, entry: Entry) -> Entry:
    """With the words that the board's maker uses."""
    bars = (
        bar if bar.is_quoted else replace(bar, name=translate(bar.name, isa), note=translate(bar.note, isa))
        for bar in entry.bars
    )
    return replace(entry, text=translate(entry.text, isa), bars=tuple(bars))


def opening(group: Group) -> Iterator[Entry]:
    """The answer first: how long, and why."""
    result = group.profile
    clock = f"{result.cycles:,} cycles at {result.board.sm_clock_mhz:,g} MHz"
    time = f"{duration(result.seconds)} ({clock})"
    if sample := result.sample:
        time += (
            f", give or take {percent(sample.uncertainty)}, from a sample of {count(sample.blocks, 'block')}"
        )
    yield Entry("Time", result.kind, time)
    if group.launches != 1:
        launches = f"{group.launches:,} launches, {group.modelled:,} of them modelled"
        yield Entry("", group.kind, f"{duration(group.seconds)} for all {launches}")
    yield Entry("Bottleneck", result.kind, result.bottleneck)


def advice(result: Result) -> Iterator[Entry]:
    """What is worth changing in full, and the rest in a line each."""
    if result.advice == ():
        yield Entry("Advice", "estimated", "None: no waste stands out in the counters.")
    for number, each in enumerate(result.advice or (), 1):
        text = f"{number}. {each.title}: {gain(each, result.seconds)}. {each.finding}"
        if each.is_worthwhile or each.speedup is None:
            text += f" {each.change}"
        if each.speedup is not None:
            text += f" (Simulated again with {each.premise}.)"
        yield Entry("Advice" if number == 1 else "", "estimated", text)


def _launch(result: Result) -> Iterator[Entry]:
    threads, board = prod(result.block), result.board
    text = (
        f"{count(result.blocks, 'block')} of {count(threads, 'thread')} "
        f"({count(result.warps_per_block, 'warp')}): "
        f"{count(result.threads, 'thread')} in {count(result.warps, 'warp')}."
    )
    if lanes := threads % board.warp_size:
        text += f" A block's last warp fills only {lanes} of its {board.warp_size} lanes."
    yield Entry("Launch", "counted", text)

    wave = result.occupancy.blocks_per_sm * board.sm_count
    full, rest = divmod(result.blocks, wave)
    text = f"The {board.sm_count} SMs hold {count(wave, 'block')} at once, so this is "
    if full:
        text += count(full, "full wave") + (f" and a last one of {count(rest, 'block')}." if rest else ".")
    else:
        text += f"{percent(rest / wave)} of one wave, on {count(result.sms_used, 'SM')}."
    yield Entry(
        "Rounds" if result.board.is_amd else "Waves", result.kind_of("counted", Section.OCCUPANCY), text
    )


def _occupancy(result: Result) -> Iterator[Entry]:
    occupancy, metrics = result.occupancy, result.metrics
    registers = metrics["launch__registers_per_thread"]
    rounded = ", rounded up" * (registers * prod(result.block) != occupancy.registers_per_block)
    yield Entry(
        "Occupancy",
        "counted",
        f"{percent(occupancy.theoretical)} in theory ({count(occupancy.blocks_per_sm, 'block')}, "
        f"{occupancy.warps_per_sm} of {result.board.max_warps_per_sm} warps per SM), "
        f"limited by {limiter(result)}. "
        f"A block takes {occupancy.registers_per_block:,} registers "
        f"({registers} per thread{rounded}) and {_shared_use(result)}.{amd_entries.registers(result)}",
    )
    warps = metrics["sm__warps_active.avg.per_cycle_active"]
    achieved = percent(warps / result.board.max_warps_per_sm)
    yield Entry("", "modelled", f"{achieved} achieved: {warps:.1f} warps on an active SM.")


def _shared_use(result: Result) -> str:
    metrics = result.metrics
    reserved = metrics["launch__shared_mem_per_block_driver"]
    own = metrics["launch__shared_mem_per_block"] - reserved
    if not own:
        return "no shared memory of its own"
    return f"{own:,} B of shared memory" + (f", plus the driver's {reserved:,}" if reserved else "")


def _instructions(result: Result) -> Iterator[Entry]:
    mix: Counter[str] = Counter()
    for instruction in result.instructions:
        mix[instruction.opcode] += instruction.executed
    total = mix.total()
    commonest = ", ".join(f"{opcode} {percent(n / total)}" for opcode, n in (+mix).most_common(4))
    each = ratio(total, result.warps)
    yield Entry(
        "Executed", "counted", f"{count(total, 'warp instruction')}, {each:,.0f} a warp: {commonest}."
    )


def _divergence(result: Result) -> Iterator[Entry]:
    diverged, first = result.divergent_warps, result.first_divergence
    if not diverged:
        text = "No warp diverges."
    else:
        if diverged == 1:
            text = f"1 of {count(result.warps, 'warp')} diverges"
        else:
            some = "All" if diverged == result.warps else f"{diverged:,} of"
            text = f"{some} {result.warps:,} warps diverge"
        text += f"{':' if diverged == 1 else '. The first is'} {_split(result, first)}" if first else "."
        worst = culprit(result.instructions, lambda each: each.divergent)
        if first and worst.line != result.instructions[first.instruction].line:
            text += f" Most splits are at {place(worst)}."
    # In a kernel that never touches memory, every warp would look idle.
    if 0 < result.idle_warps < result.warps:
        one = result.idle_warps == 1
        text += f" {count(result.idle_warps, 'warp')} {'is idle: it ends' if one else 'are idle: they end'}"
        text += " without touching memory."
    lanes = ratio(
        *(sum(getattr(line, name) for line in result.lines) for name in ("active_lanes", "executed"))
    )
    if "VALUUtilization" in result.metrics:  # Scalar instructions have no lanes.
        lanes = result.metrics["VALUUtilization"] / 100 * result.board.warp_size
    if round(lanes) < result.board.warp_size:
        text += f" On average {lanes:.1f} of {result.board.warp_size} lanes are active."
    yield Entry("Divergence", "counted", text)


def _split(result: Result, first: Divergence) -> str:
    instruction = result.instructions[first.instruction]
    warp = f"warp {first.block * result.warps_per_block + first.warp}"
    if first.block:
        warp += f" (warp {first.warp} of block {first.block})"
    s = "s" * (first.lanes == 1)
    lanes, where = f"{warp}, where {count(first.lanes, 'lane')}", f"at {place(instruction)}"
    guard = f"The guard is a predicated {instruction.opcode}, not a branch."
    if instruction.opcode == "EXIT":
        return f"{lanes} exit{s} {where} and the rest go on. {guard}"
    if instruction.is_branch and result.board.is_amd:
        return f"{lanes} go{'es' * len(s)} on {where} and the rest are masked off."
    if instruction.is_branch:
        return f"{lanes} take{s} the branch {where} and the rest do not."
    return f"{lanes} use{s} memory {where} and the rest do not. {guard}"


def _coalescing(result: Result) -> Iterator[Entry]:
    if result.board.is_amd:
        yield Entry("Coalescing", "counted", amd_entries.coalescing(result))
        return
    parts = []
    for space, operation, noun in (
        ("global", "ld", "load"),
        ("global", "st", "store"),
        ("global", "atom", "atomic"),
        ("global", "red", "reduction"),
        ("local", "ld", "local load"),
        ("local", "st", "local store"),
    ):
        suffix = f"pipe_lsu_mem_{space}_op_{operation}.sum"
        if requests := result.metrics[f"l1tex__t_requests_{suffix}"]:
            sectors = result.metrics[f"l1tex__t_sectors_{suffix}"]
            parts.append(f"{count(requests, noun)} of {sectors / requests:.1f} sectors")
    if not parts:
        yield Entry("Coalescing", "counted", "No global or local memory accesses.")
        return
    verdict = "Fully coalesced."
    if excess := sum(line.excess_sectors for line in result.lines):
        worst = culprit(result.instructions, lambda each: each.excess_sectors)
        verdict = (
            f"{percent(excess / sum(line.sectors for line in result.lines))} of sectors are wasted, "
            f"most at {place(worst)} ({ratio(worst.sectors, worst.requests):.1f} a request where "
            f"{ratio(worst.ideal_sectors, worst.requests):.1f} would do)."
        )
    yield Entry("Coalescing", "counted", f"{verdict} Warps make {series(parts)}.")


def _textures(result: Result) -> Iterator[Entry]:
    parts = []
    for path, noun in (
        ("texture", "texture lookup"),
        ("surface_op_ld", "surface load"),
        ("surface_op_st", "surface store"),
    ):
        if requests := result.metrics.get(f"l1tex__t_requests_pipe_tex_mem_{path}.sum"):
            sectors = result.metrics[f"l1tex__t_sectors_pipe_tex_mem_{path}.sum"]
            parts.append(f"{count(requests, noun)} of {sectors / requests:.1f} sectors")
    if parts:
        yield Entry("Textures", "modelled", f"Warps make {series(parts)}.")


def _banks(result: Result) -> Iterator[Entry]:
    requests = sum(line.shared_requests for line in result.lines)
    conflicts = sum(line.shared_conflicts for line in result.lines)
    if not requests:
        text = "No shared memory accesses."
    elif not conflicts:
        text = f"No bank conflicts in {count(requests, 'shared memory request')}."
    else:
        worst = culprit(result.instructions, lambda each: each.shared_conflicts)
        passes = ratio(worst.shared_wavefronts, worst.shared_requests)
        least = passes - ratio(worst.shared_conflicts, worst.shared_requests)
        text = (
            f"{count(conflicts, 'bank conflict')} in {count(requests, 'shared memory request')}, "
            f"most at {place(worst)} ({passes:.1f} passes a request where {least:.1f} would do)."
        )
    yield Entry("Banks", "counted", text)


def _hit_rates(result: Result) -> str | None:
    metrics = result.metrics
    if not metrics["l1tex__t_sectors.sum"]:
        return None
    return (
        f"Hit rates: L1 {percent(metrics['l1tex__t_sector_hit_rate.pct'] / 100)}, "
        f"L2 {percent(metrics['lts__t_sector_hit_rate.pct'] / 100)}"
    )


def _caches(result: Result) -> Iterator[Entry]:
    metrics, is_amd = result.metrics, result.board.is_amd
    text = amd_entries.hit_rates(result) if is_amd else _hit_rates(result)
    if text is None:
        return
    stores = metrics["l2_write_bytes" if is_amd else "lts__t_sectors_srcunit_tex_op_write.sum"]
    text += " (every store counts as an L2 hit)." if stores else "."
    if not result.board.caches_global:
        is_textured = metrics["l1tex__t_requests_pipe_tex_mem_texture.sum"]
        text, stores = "Global memory is not cached." + f" {text}" * bool(is_textured), 0
    read, written = metrics["dram__bytes_read.sum"], metrics["dram__bytes_write.sum"]
    if read or written:
        peak = percent(metrics["gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"] / 100)
        moved = f"reads {size(read)}" + (f" and writes {size(written)}" if written else "")
        text += f" DRAM {moved}: {size(metrics['dram__bytes.sum.per_second'])}/s, {peak} of its peak."
    if stores and not written:
        text += " The stored data stays in L2."
    yield Entry("Caches", "modelled", text)


def _pipes(result: Result) -> Iterator[Entry]:
    busy = [
        f"{bound.resource.removeprefix('pipe_')} {percent(share)}"
        for bound in result.bounds
        if bound.resource.startswith("pipe_") and (share := ratio(bound.cycles, result.cycles)) >= 0.01
    ]
    yield Entry("Pipes", "modelled", f"Busy: {series(busy)}." if busy else "None is busy for 1% of the time.")


def _bounds(result: Result) -> Iterator[Entry]:
    shares = ((bound.title, ratio(bound.cycles, result.cycles)) for bound in result.bounds)
    bars = [Bar(title, share, duration(share * result.seconds)) for title, share in shares]
    yield Entry("Bounds", "modelled", "The time that each resource alone would need:", _largest(bars))


def _scheduler(result: Result) -> Iterator[Entry]:
    metrics = result.metrics
    if result.board.is_amd:
        if text := amd_entries.units(result):
            yield Entry("Units", "modelled", text)
        return
    issuing = "smsp__issue_active.avg.per_cycle_active"
    yield Entry(
        "Schedulers",
        result.readings[issuing].kind,
        f"Each holds {metrics['smsp__warps_active.avg.per_cycle_active']:.1f} warps, "
        f"{metrics['smsp__warps_eligible.avg.per_cycle_active']:.2f} of them ready, and issues in "
        f"{percent(metrics[issuing])} of its active cycles.",
    )


def _stalls(result: Result) -> Iterator[Entry]:
    total = sum(result.stalls.values())
    names = amd_entries.STALL_NAMES.get(result.board.isa, {})
    meanings = stall_meanings(result.board.isa)
    bars = [
        Bar(names.get(state, state.replace("_", " ")), ratio(cycles, total), meanings.get(state, ""))
        for state, cycles in result.stalls.items()
    ]
    latency = result.metrics["smsp__average_warp_latency_per_inst_issued.ratio"]
    yield Entry("Stalls", "modelled", f"A warp spends {latency:,.1f} cycles per instruction:", _largest(bars))


def _lines(result: Result) -> Iterator[Entry]:
    total = sum(result.stalls.values())
    if any(line.line is not None for line in result.lines):
        bars = [
            Bar(place(line), ratio(line.warp_cycles, total), _clip(line.text), True) for line in result.lines
        ]
        yield Entry("Lines", "modelled", "Where warps spend their cycles:", _largest(bars))
    else:
        bars = [
            Bar(f"{i.address:#06x}", ratio(i.warp_cycles, total), i.text, True) for i in result.instructions
        ]
        yield Entry("Lines", "modelled", "Compile with -lineinfo for lines. By instruction:", _largest(bars))


def _clip(text: str) -> str:
    return text if len(text) <= _LONGEST_SOURCE else f"{text[:_LONGEST_SOURCE]}..."


def _largest(bars: list[Bar]) -> tuple[Bar, ...]:
    first, *rest = sorted(bars, key=lambda bar: -bar.share)[:_MOST_BARS]
    return first, *(bar for bar in rest if bar.share >= _LEAST_SHARE)


Topic = Callable[[Result], Iterator[Entry]]

# Paragraphs of the report, each a run of topics.
PARAGRAPHS: tuple[tuple[tuple[Section, Topic], ...], ...] = (
    (
        (Section.LAUNCH, _launch),
        (Section.OCCUPANCY, _occupancy),
        (Section.INSTRUCTIONS, _instructions),
        (Section.SOURCE, _divergence),
    ),
    tuple((Section.MEMORY, entries) for entries in (_coalescing, _textures, _banks, _caches)),
    ((Section.COMPUTE, _pipes), (Section.SCHEDULER, _scheduler), (Section.SPEED_OF_LIGHT, _bounds)),
    ((Section.WARP_STATE, _stalls),),
    ((Section.SOURCE, _lines),),
)
