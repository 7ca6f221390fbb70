"""Every metric, declared once. A name is Nsight Compute's, and is used only for the same definition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

from warpglass.analysis import amd_metrics
from warpglass.analysis.facts import Facts
from warpglass.devices.occupancy import Limiter
from warpglass.records.counters import Access, Count, Space, Stall, Total, Traffic
from warpglass.report.results import Kind, Reading, weakened
from warpglass.report.sections import Section
from warpglass.report.words import ratio

Formula = Callable[[Facts], float | None]  # None if the board or the launch has no such thing.
Declaration = tuple[str, str, Kind, Formula]

COUNTED: Kind = "counted"
MODELLED: Kind = "modelled"
ESTIMATED: Kind = "estimated"

ACTIVE = "avg.pct_of_peak_sustained_active"
ELAPSED = "avg.pct_of_peak_sustained_elapsed"

_OPERATIONS = {Access.LOAD: "ld", Access.STORE: "st", Access.ATOMIC: "atom", Access.REDUCTION: "red"}
_CACHED = (Space.GLOBAL, Space.LOCAL, Space.TEXTURE, Space.SURFACE)
_TIMED_PIPES = ("alu", "aluheavy", "fma", "fmaheavy", "fmalite", "fp64", "tensor")
_PIPES = (*_TIMED_PIPES, "adu", "cbu", "fp16", "lsu", "tex", "uniform", "xu")
# Nsight Compute's branch instructions are the convergence unit's, less BSSY and BMOV.
_CONVERGENCE = ("EXIT", "BSYNC", "BREAK", "WARPSYNC", "YIELD", "NANOSLEEP")
_FROM_REGISTERS = ("launch__registers_per_thread", "launch__waves_per_multiprocessor")


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    kind: Kind
    formula: Formula
    section: Section


def _percent(part: float, whole: float) -> float:
    return 100 * ratio(part, whole)


def _of_active(f: Facts, cycles_per_sm: float) -> float:
    return _percent(cycles_per_sm * f.device.sm_count, f.active_cycles)


def _dram_percent(f: Facts) -> float:
    return _percent(f.dram_bytes, f.device.memory_bandwidth_gbs * 1e9 * f.seconds)


def _l1_cycles(f: Facts) -> float:
    return max(f.totals[Total.L1_BUSY_CYCLES], f.totals[Total.CROSSBAR_BUSY_CYCLES]) / f.device.sm_count


def _l2_percent(f: Facts) -> float:
    return _percent(f.totals[Total.L2_BUSY_CYCLES], f.device.l2_slices * f.cycles)


def _memory_percent(f: Facts) -> float:
    return max(_dram_percent(f), _l2_percent(f), _percent(_l1_cycles(f), f.cycles))


def _sm_percent(f: Facts) -> float:
    pipes = (f.pipe_cycles(*f.pipes(name)) for name in {*_PIPES, *f.device.pipes} if f.pipes(name))
    return _percent(max(f.issue_cycles / f.schedulers, *pipes), f.cycles)


def _speed_of_light() -> Iterator[Declaration]:
    yield "gpu__time_duration.sum", "ns", MODELLED, lambda f: f.seconds * 1e9
    for unit in ("gpc", "sm"):
        yield f"{unit}__cycles_elapsed.max", "cycle", MODELLED, lambda f: f.cycles
        yield f"{unit}__cycles_elapsed.avg.per_second", "hz", MODELLED, lambda f: f.device.sm_clock_mhz * 1e6
    yield "sm__cycles_active.avg", "cycle", MODELLED, lambda f: f.active_cycles / f.device.sm_count
    for name in ("gpu__dram_throughput", "dram__throughput"):
        yield f"{name}.{ELAPSED}", "%", MODELLED, _dram_percent
    # Each of these is the highest of a unit's internal rates, and the model has only the main ones.
    yield f"sm__throughput.{ELAPSED}", "%", ESTIMATED, _sm_percent
    yield f"gpu__compute_memory_throughput.{ELAPSED}", "%", ESTIMATED, _memory_percent
    yield f"l1tex__throughput.{ACTIVE}", "%", ESTIMATED, lambda f: _of_active(f, _l1_cycles(f))
    yield f"lts__throughput.{ELAPSED}", "%", ESTIMATED, _l2_percent


def _launch() -> Iterator[Declaration]:
    def dimension(axis: int, letter: str) -> Iterator[Declaration]:
        yield f"launch__grid_dim_{letter}", "", COUNTED, lambda f: f.shape.grid[axis]
        yield f"launch__block_dim_{letter}", "block", COUNTED, lambda f: f.shape.block[axis]

    def shared_total(f: Facts) -> int:
        return f.info.shared_bytes + f.shape.shared_bytes + f.device.shared_bytes_reserved

    yield "launch__grid_size", "", COUNTED, lambda f: f.shape.blocks
    yield "launch__block_size", "", COUNTED, lambda f: f.shape.block_threads
    for axis, letter in enumerate("xyz"):
        yield from dimension(axis, letter)
    yield "launch__thread_count", "thread", COUNTED, lambda f: prod(f.shape.grid + f.shape.block)
    yield "sm__warps_launched.sum", "warp", COUNTED, lambda f: f.shape.blocks * f.block_warps
    yield "launch__sm_count", "SM", COUNTED, lambda f: f.device.sm_count
    yield "launch__waves_per_multiprocessor", "", COUNTED, lambda f: f.waves
    yield "launch__registers_per_thread", "register/thread", COUNTED, lambda f: f.info.registers
    yield "launch__barrier_count", "", COUNTED, lambda f: f.info.barriers
    yield "launch__shared_mem_config_size", "byte", MODELLED, lambda f: f.occupancy.carveout_bytes
    shared, unit = "launch__shared_mem_per_block", "byte/block"
    yield shared, unit, COUNTED, shared_total
    yield f"{shared}_static", unit, COUNTED, lambda f: f.info.shared_bytes
    yield f"{shared}_dynamic", unit, COUNTED, lambda f: f.shape.shared_bytes
    yield f"{shared}_driver", unit, COUNTED, lambda f: f.device.shared_bytes_reserved
    yield f"{shared}_allocated", unit, COUNTED, lambda f: f.occupancy.shared_bytes_per_block


def achieved_occupancy(f: Facts) -> float:
    return ratio(f.warp_cycles, f.active_cycles * f.device.max_warps_per_sm)


def _occupancy() -> Iterator[Declaration]:
    def limit(name: str, limiter: Limiter) -> Declaration:
        return f"launch__occupancy_limit_{name}", "block", COUNTED, lambda f: f.occupancy.limits.get(limiter)

    def blocks_in_carveout(f: Facts) -> int | None:
        """Nsight Compute divides the carve-out that the driver chose, not the largest one."""
        per_block = f.occupancy.shared_bytes_per_block
        return f.occupancy.carveout_bytes // per_block if per_block else None

    yield limit("warps", "warps")
    yield limit("blocks", "blocks")
    yield limit("registers", "registers")
    yield "launch__occupancy_limit_shared_mem", "block", MODELLED, blocks_in_carveout
    yield limit("barriers", "barriers")
    yield "sm__maximum_warps_avg_per_active_cycle", "warp", COUNTED, lambda f: f.occupancy.warps_per_sm
    yield "sm__maximum_warps_per_active_cycle_pct", "%", COUNTED, lambda f: 100 * f.occupancy.theoretical
    active = "sm__warps_active"
    yield f"{active}.avg.per_cycle_active", "warp", MODELLED, lambda f: ratio(f.warp_cycles, f.active_cycles)
    yield f"{active}.{ACTIVE}", "%", MODELLED, lambda f: 100 * achieved_occupancy(f)


def _pipe(name: str) -> Iterator[Declaration]:
    def if_present(formula: Callable[[Facts, list[str]], float]) -> Formula:
        return lambda f: formula(f, f.pipes(name)) if f.pipes(name) else None

    def instructions(f: Facts, pipes: list[str]) -> int:
        return sum(int(f.measurement.pipe_instructions.get(pipe, 0)) for pipe in pipes)

    def of_peak_rate(f: Facts, pipes: list[str]) -> float:
        lanes = sum(f.device.pipes[pipe].lanes * f.device.pipe_copies(pipe) for pipe in pipes)
        return _percent(instructions(f, pipes) * f.device.warp_size, lanes * f.active_cycles)

    yield f"sm__inst_executed_pipe_{name}.sum", "inst", MODELLED, if_present(instructions)
    if name != "tensor":  # Its peak rate of instructions depends on their shapes.
        yield f"sm__inst_executed_pipe_{name}.{ACTIVE}", "%", MODELLED, if_present(of_peak_rate)
    if name in _TIMED_PIPES:
        active = if_present(lambda f, pipes: _of_active(f, f.pipe_cycles(*pipes)))
        elapsed = if_present(lambda f, pipes: _percent(f.pipe_cycles(*pipes), f.cycles))
        yield f"sm__pipe_{name}_cycles_active.{ACTIVE}", "%", MODELLED, active
        yield f"sm__pipe_{name}_cycles_active.{ELAPSED}", "%", MODELLED, elapsed


def _compute() -> Iterator[Declaration]:
    def per_active_cycle(f: Facts) -> float:
        return ratio(f.executed, f.active_cycles)

    def per_elapsed_cycle(f: Facts) -> float:
        return ratio(f.executed, f.cycles * f.device.sm_count)

    yield "sm__inst_executed.avg.per_cycle_active", "inst/cycle", MODELLED, per_active_cycle
    yield "sm__inst_executed.avg.per_cycle_elapsed", "inst/cycle", MODELLED, per_elapsed_cycle
    yield "sm__inst_issued.avg.per_cycle_active", "inst/cycle", MODELLED, per_active_cycle
    yield (
        f"sm__inst_issued.{ACTIVE}",
        "%",
        MODELLED,
        lambda f: _of_active(f, f.executed / f.schedulers / f.device.issue_rate),
    )
    yield (
        f"sm__issue_active.{ELAPSED}",
        "%",
        MODELLED,
        lambda f: _percent(f.issue_cycles / f.schedulers, f.cycles),
    )
    for name in _PIPES:
        yield from _pipe(name)


def _cached_access(space: Space, access: Access) -> Iterator[Declaration]:
    def counter(what: Traffic) -> Callable[[Facts], int]:
        return lambda f: f.traffic(what, space, access=access)

    requests, sectors, hits = map(counter, (Traffic.REQUESTS, Traffic.SECTORS, Traffic.L1_HIT_SECTORS))
    pipe = "tex" if space in (Space.TEXTURE, Space.SURFACE) else "lsu"
    operation = "" if space is Space.TEXTURE else f"_op_{_OPERATIONS[access]}"
    path = f"pipe_{pipe}_mem_{space.name.lower()}{operation}"
    yield f"l1tex__t_requests_{path}.sum", "", COUNTED, requests
    basis = MODELLED if pipe == "tex" else COUNTED  # NVIDIA does not publish how arrays are laid out.
    yield f"l1tex__t_sectors_{path}.sum", "sector", basis, sectors
    average = f"l1tex__average_t_sectors_per_request_{path}.ratio"
    yield average, "sector", basis, lambda f: ratio(sectors(f), requests(f))
    if access is Access.LOAD:
        yield f"l1tex__t_sectors_{path}_lookup_hit.sum", "sector", MODELLED, hits
        yield f"l1tex__t_sectors_{path}_lookup_miss.sum", "sector", MODELLED, lambda f: sectors(f) - hits(f)
        yield f"l1tex__t_sector_{path}_hit_rate.pct", "%", MODELLED, lambda f: _percent(hits(f), sectors(f))


def _shared_access(stem: str, what: Traffic) -> Iterator[Declaration]:
    def counter(*accesses: Access) -> Formula:
        return lambda f: sum(f.traffic(what, Space.SHARED, access=access) for access in accesses)

    yield f"{stem}_mem_shared.sum", "", COUNTED, counter(*Access)
    yield f"{stem}_mem_shared_op_ld.sum", "", COUNTED, counter(Access.LOAD)
    yield f"{stem}_mem_shared_op_st.sum", "", COUNTED, counter(Access.STORE)
    yield f"{stem}_mem_shared_op_atom.sum", "", COUNTED, counter(Access.ATOMIC, Access.REDUCTION)


def _memory() -> Iterator[Declaration]:
    def total(*which: Total) -> Callable[[Facts], int]:
        return lambda f: sum(f.totals[one] for one in which)

    def l1_sectors(f: Facts) -> int:
        return f.traffic(Traffic.SECTORS, *_CACHED)

    def l1_hit_rate(f: Facts) -> float:
        return _percent(f.traffic(Traffic.L1_HIT_SECTORS, *_CACHED), l1_sectors(f))

    for access in Access:
        yield from _cached_access(Space.GLOBAL, access)
    for access in (Access.LOAD, Access.STORE):
        yield from _cached_access(Space.LOCAL, access)
        yield from _cached_access(Space.SURFACE, access)
    yield from _cached_access(Space.TEXTURE, Access.LOAD)
    yield "l1tex__t_sectors.sum", "sector", COUNTED, l1_sectors
    yield "l1tex__t_sector_hit_rate.pct", "%", MODELLED, l1_hit_rate
    yield from _shared_access("l1tex__data_pipe_lsu_wavefronts", Traffic.WAVEFRONTS)
    yield from _shared_access("l1tex__data_bank_conflicts_pipe_lsu", Traffic.CONFLICTS)

    l2_hits = total(Total.L2_READ_HIT_SECTORS, Total.L2_WRITE_SECTORS, Total.L2_ATOMIC_HIT_SECTORS)
    from_sms = "lts__t_sectors_srcunit_tex"
    yield f"{from_sms}.sum", "sector", MODELLED, lambda f: f.l2_sectors
    yield f"{from_sms}_op_read.sum", "sector", MODELLED, total(Total.L2_READ_SECTORS)
    yield f"{from_sms}_op_read_lookup_hit.sum", "sector", MODELLED, total(Total.L2_READ_HIT_SECTORS)
    yield f"{from_sms}_op_write.sum", "sector", MODELLED, total(Total.L2_WRITE_SECTORS)
    yield "lts__t_sector_hit_rate.pct", "%", MODELLED, lambda f: _percent(l2_hits(f), f.l2_sectors)
    yield "dram__bytes_read.sum", "byte", MODELLED, total(Total.DRAM_READ_BYTES)
    yield "dram__bytes_write.sum", "byte", MODELLED, total(Total.DRAM_WRITE_BYTES)
    yield "dram__bytes.sum", "byte", MODELLED, lambda f: f.dram_bytes
    yield "dram__bytes.sum.per_second", "byte/s", MODELLED, lambda f: ratio(f.dram_bytes, f.seconds)


def _scheduler() -> Iterator[Declaration]:
    def per_cycle(amount: Callable[[Facts], float]) -> Formula:
        return lambda f: ratio(amount(f), f.scheduler_cycles)

    def eligible(f: Facts) -> int:
        return f.stalls[Stall.SELECTED] + f.stalls[Stall.NOT_SELECTED]

    # Estimated, because the model keeps active cycles for each SM and not for each scheduler.
    yield "smsp__issue_active.avg.per_cycle_active", "", ESTIMATED, per_cycle(lambda f: f.issue_cycles)
    yield f"smsp__issue_active.{ACTIVE}", "%", ESTIMATED, per_cycle(lambda f: 100 * f.issue_cycles)
    idle = per_cycle(lambda f: 100 * (f.scheduler_cycles - f.issue_cycles))
    yield f"smsp__issue_inst0.{ACTIVE}", "%", ESTIMATED, idle
    yield "smsp__warps_active.avg.per_cycle_active", "warp", ESTIMATED, per_cycle(lambda f: f.warp_cycles)
    yield "smsp__warps_eligible.avg.per_cycle_active", "warp", ESTIMATED, per_cycle(eligible)


def _warp_state() -> Iterator[Declaration]:
    def per_instruction(amount: Callable[[Facts], float]) -> Formula:
        return lambda f: ratio(amount(f), f.executed)

    def stalled(stall: Stall) -> Declaration:
        name = f"smsp__average_warps_issue_stalled_{stall.name.lower()}_per_issue_active.ratio"
        return name, "inst", MODELLED, per_instruction(lambda f: f.stalls[stall])

    latency = per_instruction(lambda f: f.warp_cycles)
    active = per_instruction(lambda f: f.counts[Count.ACTIVE_LANES])
    enabled = per_instruction(lambda f: f.counts[Count.ENABLED_LANES])
    yield "smsp__average_warp_latency_per_inst_issued.ratio", "cycle", MODELLED, latency
    yield "smsp__average_warps_active_per_inst_executed.ratio", "cycle", MODELLED, latency
    yield "smsp__thread_inst_executed_per_inst_executed.ratio", "", COUNTED, active
    yield "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", "", COUNTED, enabled
    yield from map(stalled, Stall)


def _instructions() -> Iterator[Declaration]:
    def arithmetic(opcode: str) -> Declaration:
        name = f"smsp__sass_thread_inst_executed_op_{opcode.lower()}_pred_on.sum"
        return name, "inst", COUNTED, lambda f: f.count(Count.ENABLED_LANES, opcode, f"{opcode}32I")

    yield "smsp__inst_executed.sum", "inst", COUNTED, lambda f: f.executed
    yield "sm__inst_executed.sum", "inst", COUNTED, lambda f: f.executed
    yield "smsp__inst_executed.avg", "inst", COUNTED, lambda f: f.executed / f.schedulers
    # The model replays nothing, so it issues each instruction once.
    yield "smsp__inst_issued.sum", "inst", MODELLED, lambda f: f.executed
    yield "smsp__inst_issued.avg", "inst", MODELLED, lambda f: f.executed / f.schedulers
    yield "smsp__thread_inst_executed.sum", "inst", COUNTED, lambda f: f.counts[Count.ACTIVE_LANES]
    yield "smsp__thread_inst_executed_pred_on.sum", "inst", COUNTED, lambda f: f.counts[Count.ENABLED_LANES]
    yield from map(arithmetic, ("FADD", "FMUL", "FFMA", "DADD", "DMUL", "DFMA"))


def _source() -> Iterator[Declaration]:
    def branches(f: Facts) -> int:
        return f.count(Count.EXECUTED, *f.jumps.union(_CONVERGENCE))

    def divergent(f: Facts) -> int:
        return f.count(Count.DIVERGENT, *f.jumps)

    def uniform(f: Facts) -> int:
        return f.count(Count.EXECUTED, *f.jumps) - divergent(f)

    def efficiency(f: Facts) -> float:
        """EXIT has no target, so a kernel with no other branch reads 0."""
        return _percent(uniform(f), uniform(f) + divergent(f))

    targets = "smsp__sass_branch_targets_threads"
    yield "smsp__inst_executed_op_branch.sum", "inst", COUNTED, branches
    # Nsight Compute gives this fraction the unit % without scaling it.
    yield "derived__smsp__inst_executed_op_branch_pct", "%", COUNTED, lambda f: ratio(branches(f), f.executed)
    yield "smsp__sass_average_branch_targets_threads_uniform.pct", "%", COUNTED, efficiency
    yield f"{targets}_uniform.sum", "branches", COUNTED, uniform
    yield f"{targets}_divergent.sum", "branches", COUNTED, divergent
    yield f"{targets}_divergent.avg", "branches", COUNTED, lambda f: divergent(f) / f.schedulers
    excessive = "derived__memory_l1_wavefronts_shared_excessive"
    yield excessive, "", COUNTED, lambda f: f.counts[Count.SHARED_CONFLICTS]


METRICS: dict[str, Metric] = {
    declaration[0]: Metric(*declaration, section)
    for section, declarations in (
        (Section.LAUNCH, _launch()),
        (Section.OCCUPANCY, _occupancy()),
        (Section.INSTRUCTIONS, _instructions()),
        (Section.SOURCE, _source()),
        (Section.MEMORY, _memory()),
        (Section.COMPUTE, _compute()),
        (Section.SPEED_OF_LIGHT, _speed_of_light()),
        (Section.SCHEDULER, _scheduler()),
        (Section.WARP_STATE, _warp_state()),
    )
    for declaration in declarations
}
_OF_AMD = {each[0]: Metric(*each) for each in amd_metrics.declarations()}
_ON_AMD = {name: each for name, each in METRICS.items() if amd_metrics.SHARED_NAMES.match(name)} | _OF_AMD
_ON_NVIDIA = dict(METRICS)
METRICS |= _OF_AMD


def read_metrics(facts: Facts) -> dict[str, Reading]:
    def kind(metric: Metric) -> Kind:
        section = Section.OCCUPANCY if metric.name in _FROM_REGISTERS else metric.section
        return weakened(metric.kind, section, facts.measurement.sample is not None, facts.isa)

    return {
        name: Reading(value, metric.unit, kind(metric), metric.section.value)
        for name, metric in (_ON_AMD if facts.device.vendor == "AMD" else _ON_NVIDIA).items()
        if (value := metric.formula(facts)) is not None
    }
