"""Findings on how a launch fills the GPU."""

from dataclasses import replace
from math import ceil

from warpglass.analysis.advice import suppositions
from warpglass.analysis.advice.finding import Evidence, Finding
from warpglass.analysis.advice.suppositions import Supposition
from warpglass.devices.occupancy import Occupancy, occupancy
from warpglass.records.counters import Count
from warpglass.report.words import count, percent, ratio

_ROOM_TO_SPARE = 0.75  # The busiest resource's share of the running time, at most.
_LOW_OCCUPANCY = 0.5
_UNEVEN = 0.8  # The share of the GPU's room that the launch uses, at most.
_GOOD_BLOCK = 256  # Threads.
_FEWEST_REGISTERS = 32
_MANY_WAVES = 8
_CONTENTION = (
    "not_selected",
    "math_pipe_throttle",
    "mio_throttle",
    "lg_throttle",
    "tex_throttle",
    "dispatch_stall",
)


def _may_be_reshaped(seen: Evidence) -> bool:
    """Clusters and cooperative grids are placed by rules of their own."""
    shape = seen.facts.shape
    return not (shape.cooperative or shape.cluster_blocks > 1 or seen.result.limited_by == "overhead")


def low_occupancy(seen: Evidence) -> Finding | None:
    facts, fit = seen.facts, seen.facts.occupancy
    if not _may_be_reshaped(seen) or facts.waves <= 1:
        return None
    is_narrow = facts.shape.block_threads < facts.device.warp_size
    if facts.shape.block_threads <= _GOOD_BLOCK // 4 and (is_narrow or seen.result.limited_by == "dispatch"):
        return _small_blocks(seen)
    if fit.theoretical > _LOW_OCCUPANCY or seen.busy() > _ROOM_TO_SPARE:
        return None
    if fit.limiter in ("blocks", "barriers"):
        return _small_blocks(seen)
    return _large_blocks(seen)


def _fit(seen: Evidence, threads: int, registers: int, shared_bytes: int) -> Occupancy:
    return occupancy(seen.facts.device, threads, registers, shared_bytes, seen.facts.info.barriers)


def _small_blocks(seen: Evidence) -> Finding | None:
    facts, fit = seen.facts, seen.facts.occupancy
    threads, device = facts.shape.block_threads, facts.device
    merged = min(_GOOD_BLOCK, device.max_threads_per_block) // threads
    shared = facts.info.shared_bytes + facts.shape.shared_bytes
    larger = _fit(seen, threads * merged, facts.info.registers, shared * merged)
    if merged < 2 or not larger.blocks_per_sm:
        return None
    blocks = max(larger.warps_per_sm // facts.block_warps, fit.blocks_per_sm)
    is_narrow = threads < device.warp_size
    edits = (suppositions.converged(seen.rows(lambda row, each: True)),) if is_narrow else ()
    waste = f"fill {threads} of a warp's {device.warp_size} lanes" if is_narrow else "are many to start"
    if fit.theoretical <= _LOW_OCCUPANCY:
        waste += f", and give an SM only {fit.warps_per_sm} of its {device.max_warps_per_sm} warps"
    return Finding(
        "occupancy",
        "Small blocks",
        f"Blocks of {count(threads, 'thread')} {waste}.",
        f"Launch blocks of {threads * merged} threads.",
        f"{merged} blocks started as one",
        Supposition(edits, replace(fit, blocks_per_sm=blocks, carveout_bytes=larger.carveout_bytes), merged),
        max(1 - seen.busy(), seen.busy("dispatch"), 1 - threads / device.warp_size),
    )


def _large_blocks(seen: Evidence) -> Finding | None:
    """Shared memory is supposed to shrink as far as helps, and registers by half at most."""
    facts, fit = seen.facts, seen.facts.occupancy
    threads, registers = facts.shape.block_threads, facts.info.registers
    shared = facts.info.shared_bytes + facts.shape.shared_bytes
    if fit.limiter == "registers":
        choices = range(registers, max(registers // 2, _FEWEST_REGISTERS) - 1, -1)
        fits = {f"{each} registers a thread": _fit(seen, threads, each, shared) for each in choices}
        use, how = (
            f"{registers} registers a thread",
            "with __launch_bounds__, or by keeping fewer values alive",
        )
    elif fit.limiter == "shared memory":
        choices = range(shared - shared % 256, 0, -256)
        fits = {f"{each:,} bytes a block": _fit(seen, threads, registers, each) for each in choices}
        use, how = (
            f"{shared:,} bytes of shared memory a block",
            "with smaller tiles, or share them among more threads",
        )
    else:
        return None
    target = max(fits, key=lambda each: fits[each].blocks_per_sm, default=None)  # The first that is best.
    if target is None or fits[target].blocks_per_sm <= fit.blocks_per_sm:
        return None
    return Finding(
        "occupancy",
        "Low occupancy",
        f"{use} leave an SM only {fit.warps_per_sm} of its {facts.device.max_warps_per_sm} warps to hide "
        "latency with.",
        f"Get down to {target}, {how}.",
        f"{fits[target].warps_per_sm} warps on an SM",
        Supposition(occupancy=fits[target]),
        1 - seen.busy(),
    )


def tail(seen: Evidence) -> Finding | None:
    facts = seen.facts
    if not _may_be_reshaped(seen) or seen.busy() > _UNEVEN:
        return None
    blocks, sms, per_sm = facts.shape.blocks, facts.device.sm_count, facts.occupancy.blocks_per_sm
    wave, waves, elements = per_sm * sms, facts.waves, _elements_per_thread(seen)
    used = waves / ceil(waves)
    evenness = ratio(facts.active_cycles / sms, int(facts.measurement.sm_active_cycles.max()))
    fills_evenly = ceil(blocks / (per_sm * max(round(waves), 1)))
    if waves < 1 and used <= _LOW_OCCUPANCY and (elements > 1 or blocks <= _UNEVEN * sms):
        title = "Too few blocks"
        finding = f"A grid of {count(blocks, 'block')} fills {percent(used)} of the room on {sms} SMs."
        change = "Divide the work among more and smaller blocks, so that every SM gets some."
        if elements > 1:
            enough = min(wave, blocks * elements)
            change = f"Launch {enough:,} blocks, so that each thread loops over fewer elements."
    elif (used <= _UNEVEN and waves > 1) or 1 < blocks / sms <= _UNEVEN * ceil(blocks / sms):
        title = "Tail wave"
        finding = f"{blocks:,} blocks do not divide evenly over {sms} SMs that hold {per_sm} each."
        change = f"Divide the work over a multiple of {wave:,} blocks, or over many more and smaller ones."
    elif evenness <= _UNEVEN * _UNEVEN and blocks >= sms:
        title = "Uneven blocks"
        finding = f"SMs idle for {percent(1 - evenness)} of the run while the slowest blocks finish."
        change = "Split the longest blocks' work, or deal it out more evenly among the blocks."
        used, fills_evenly = evenness, ceil(blocks / (per_sm * max(_MANY_WAVES * waves, 1)))
    else:
        return None
    # However the work is spread, a thread has to see its own part through.
    unhindered = facts.warp_cycles - sum(seen.result.stalls[state] for state in _CONTENTION)
    least = unhindered / seen.result.warps / elements
    if least > _UNEVEN * seen.running_cycles:
        return None
    return Finding(
        "tail",
        title,
        finding,
        change,
        "the work spread evenly over all SMs",
        Supposition(sm_count=fills_evenly, least_cycles=least),
        min(1 - used, 1 - seen.busy(), 1 - least / seen.running_cycles),
        is_conspicuous=False,
    )


def _elements_per_thread(seen: Evidence) -> int:
    """The passes of a loop that more threads could share: it strides by the grid, or stores as it goes."""
    constants = seen.program.driver_constants
    grid = {(0, constants[name][0]) for name in ("grid_x", "threads_x") if name in constants}
    is_strided = bool(seen.rows(lambda row, each: seen.schedule(row).constant in grid))
    rows = seen.rows(
        lambda row, each: (
            each.requests > seen.counted(Count.LOCAL_REQUESTS, row)
            and (is_strided or not seen.has_result(row))
        )
    )
    if not rows:
        return 1
    # Unrolling makes several instructions of one access.
    worst = seen.worst(rows, lambda each: each.requests)
    alike = [
        row for row in rows if (seen.code[row].line, seen.code[row].opcode) == (worst.line, worst.opcode)
    ]
    requests = seen.total(alike, lambda each: each.requests) if worst.requests > seen.result.warps else 0
    return max(requests // seen.result.warps, 1)
