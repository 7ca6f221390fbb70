"""The bottleneck, in one sentence."""

from collections.abc import Iterable, Sequence
from math import ceil

from warpglass.analysis import causes
from warpglass.analysis.bounds import PIPE
from warpglass.analysis.causes import Code
from warpglass.analysis.facts import Facts
from warpglass.records.counters import Count, Stall
from warpglass.report.results import Bound, culprit
from warpglass.report.words import count, duration, percent, pipe_work, place, ratio, size, stall_meanings

_SATURATED = 0.6  # Of the cycles in which blocks run.
_MOSTLY_OVERHEAD, _MUCH_OVERHEAD = 0.5, 0.25  # Of the whole time.
_CLOSE = 0.75  # Of the longest bound.
_UNEVEN = 0.7  # The average SM's active time over the longest.

_SUBJECTS = {
    "dram": ("DRAM bandwidth", "it is"),
    "l2": ("L2 throughput", "its busiest slice is"),
    "crossbar": ("Bandwidth between the SMs and L2", "the links are"),
    "l1": ("L1 and shared memory bandwidth", "their data stage is"),
    "issue": ("Instruction issue", "the schedulers are"),
    "dispatch": ("The rate of starting blocks", "the dispatcher is"),
    PIPE + "cores": ("Arithmetic", "the cores are"),
    PIPE + "extra": ("Arithmetic that only some of the cores can do", "they are"),
    PIPE + "tex": ("The rate of texture fetches", "the texture units are"),
}
_L1_CAUSES = (causes.bank_conflicts, causes.uncoalesced, causes.local_memory)
_RESOURCE_CAUSES: dict[str, tuple[causes.Cause, ...]] = {
    "dram": (causes.uncoalesced_in_dram, causes.local_memory),
    "l2": (causes.atomics, causes.uncoalesced_in_l2, causes.local_memory, causes.uneven_slices),
    "crossbar": (causes.uncoalesced_in_l2, causes.local_memory),
    "l1": _L1_CAUSES,
    "dispatch": (),
    "issue": (causes.idle_lanes, causes.unpaired),
}
_GLOBAL_CAUSES = (causes.uncoalesced, causes.local_memory)
_STALL_CAUSES: dict[Stall, tuple[causes.Cause, ...]] = {
    Stall.LONG_SCOREBOARD: _GLOBAL_CAUSES,
    Stall.LG_THROTTLE: _GLOBAL_CAUSES,
    Stall.DRAIN: _GLOBAL_CAUSES,
    Stall.SHORT_SCOREBOARD: (causes.bank_conflicts,),
    Stall.MIO_THROTTLE: _L1_CAUSES,
    Stall.BARRIER: (causes.bank_conflicts,),
}


def diagnose(facts: Facts, bounds: Sequence[Bound], code: Code) -> tuple[str, str]:
    """What limits the launch: its short name, and the sentence."""
    overhead = ratio(facts.overhead_cycles, facts.cycles)
    if overhead >= _MOSTLY_OVERHEAD:
        time, blocks = duration(overhead * facts.seconds), count(facts.shape.blocks, "block")
        return "overhead", (
            f"Launch overhead is the limit: starting the kernel takes {time} ({percent(overhead)} of the "
            f"time), more than the work of its {blocks}."
        )
    name, sentence = _while_running(facts, [b for b in bounds if b.resource != "overhead"], code)
    if overhead >= _MUCH_OVERHEAD:
        sentence += f"; launch overhead takes {percent(overhead)} of the time"
    return name, f"{sentence}."


def _while_running(facts: Facts, bounds: Sequence[Bound], code: Code) -> tuple[str, str]:
    running = facts.cycles - facts.overhead_cycles
    if bounds[0].cycles >= _SATURATED * running:
        return bounds[0].resource, _saturated(facts, bounds, code)

    sms = facts.device.sm_count
    if facts.sms_used <= _UNEVEN * sms:
        idle = f"a grid of {facts.shape.blocks:,} leaves {sms - facts.sms_used} of {sms} SMs idle"
        return "blocks", f"Too few blocks: {idle}, and on the rest {_waiting(facts, code)}"
    evenness = ratio(facts.active_cycles / sms, int(facts.measurement.sm_active_cycles.max()))
    if evenness <= _UNEVEN:
        idle = f"SMs idle for {percent(1 - evenness)} of the run"
        return "tail", f"The tail is the limit: {idle} {_tail(facts)}"
    waiting = _waiting(facts, code, causes.few_warps)
    return "latency", f"Latency is the limit: no resource is saturated, and {waiting}"


def _saturated(facts: Facts, bounds: Sequence[Bound], code: Code) -> str:
    def busy(bound: Bound) -> str:
        return percent(ratio(bound.cycles, facts.cycles))

    def cause(bound: Bound) -> str | None:
        return _first(_RESOURCE_CAUSES.get(bound.resource, (causes.idle_lanes,)), facts, code)

    top, *others = bounds
    pipe = top.resource.removeprefix(PIPE)
    work = f" ({purpose})" if (purpose := pipe_work(pipe, facts.device.isa)) else ""
    subject, actor = _SUBJECTS.get(top.resource, (f"The {top.title}{work}", "it is"))
    sentence = f"{subject} is the limit: {actor} busy {busy(top)} of the time"
    if found := cause(top):
        return f"{sentence}, and {found}"
    # Waste that nearly matches the limit is what the programmer can do something about.
    for other in others:
        if other.cycles >= _CLOSE * top.cycles and (found := cause(other)):
            return f"{sentence}, with {other.title} close behind ({busy(other)}) because {found}"
    return sentence + _workload(facts, top.resource, code)


def _workload(facts: Facts, resource: str, code: Code) -> str:
    """What keeps a resource busy when nothing is wasted."""
    if resource == "dram":
        return f", moving {size(facts.dram_bytes)}"
    if resource in ("l2", "crossbar"):
        return f", with {size(facts.l2_sectors * facts.device.sector_bytes)} passing between L1 and L2"
    if resource == "dispatch":
        return f", with {facts.shape.blocks:,} short blocks of {count(facts.shape.block_threads, 'thread')}"
    if resource in ("l1", PIPE + "lsu"):
        busiest = culprit(code, lambda each: each.requests + each.shared_wavefronts)
        return f", most of all with {place(busiest)}"
    if resource == "issue":
        opcode = max(facts.opcodes, key=lambda opcode: facts.count(Count.EXECUTED, opcode))
        share = ratio(facts.count(Count.EXECUTED, opcode), facts.executed)
        return f", and the commonest instruction is {opcode} ({percent(share)})"
    return f", and warps wait longest at {place(culprit(code, lambda each: each.warp_cycles))}"


def _tail(facts: Facts) -> str:
    blocks, sms = facts.shape.blocks, facts.device.sm_count
    if blocks / sms <= _UNEVEN * ceil(blocks / sms):
        return f"because {blocks:,} blocks do not divide evenly over {sms} SMs"
    wave = facts.occupancy.blocks_per_sm * sms
    if blocks > wave and 0 < blocks % wave < sms and ceil(facts.waves) * (1 - _UNEVEN) <= 1:
        return f"while a last wave of {count(blocks % wave, 'block')} runs"
    return "while the slowest blocks finish"


def _waiting(facts: Facts, code: Code, *last_resorts: causes.Cause) -> str:
    """The main stall, where it happens, and why if the counters say."""
    stalls = (stall for stall in Stall if stall not in (Stall.SELECTED, Stall.NOT_SELECTED))
    main = max(stalls, key=facts.stalls.__getitem__)
    name = main.name.lower()
    worst = culprit(code, lambda each: each.stalls[name])
    share = percent(ratio(facts.stalls[main], facts.warp_cycles))
    meaning = stall_meanings(facts.isa)[name]
    clause = f"warps spend {share} of their time {meaning}, most at {place(worst)}"
    cause = _first((*_STALL_CAUSES.get(main, ()), causes.idle_lanes, *last_resorts), facts, code)
    return f"{clause}; {cause}" if cause else clause


def _first(candidates: Iterable[causes.Cause], facts: Facts, code: Code) -> str | None:
    return next(filter(None, (cause(facts, code) for cause in candidates)), None)
