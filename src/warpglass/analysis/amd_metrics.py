"""Metrics of AMD's GPUs. A name in capitals is rocprof's, and is used only for the same definition."""

import re
from collections.abc import Callable, Iterator

from warpglass.analysis import vliw
from warpglass.analysis.facts import Facts
from warpglass.records.counters import Access, Count, Space, Total, Traffic
from warpglass.report.results import Kind
from warpglass.report.sections import Section
from warpglass.report.words import ratio

_Formula = Callable[[Facts], float | None]
_Declaration = tuple[str, str, Kind, _Formula, Section]

# Those of Nsight Compute's names whose definitions do not rest on how NVIDIA builds an SM.
SHARED_NAMES = re.compile(
    r"gpu__(time|dram)|dram__|sm__(cycles|warps|maximum)|launch__(?!barrier|shared_mem_config|.*limit_shared)"
    r"|sm(sp)?__inst_executed\.sum|smsp__average_warp_latency"
)
_KIB = 1024
# By counter: the opcodes that it counts, and the metric that gives it for each wavefront.
_CLASSES = {
    "SQ_INSTS_VALU": (r"v_\w+", "VALUInsts"),
    "SQ_INSTS_MFMA": (r"v_mfma\w+", None),
    "SQ_INSTS_SMEM": (r"s_(load|mem)\w+", "SFetchInsts"),
    "SQ_INSTS_VMEM_RD": (r"(buffer|global|flat|scratch)_load\w+", None),
    "SQ_INSTS_VMEM_WR": (r"(buffer|global|flat|scratch)_(store|atomic)\w+", None),
    "SQ_INSTS_LDS": (r"ds_\w+", "LDSInsts"),
    "SQ_INSTS_BRANCH": (r"s_c?branch\w*", None),
}


def _wavefronts(f: Facts) -> int:
    return f.shape.blocks * f.block_warps


def _count(f: Facts, what: Count, pattern: str) -> int:
    return f.count(what, *(opcode for opcode in f.opcodes if re.fullmatch(pattern, opcode)))


def _instructions(counter: str, average: str | None, total: Callable[[Facts], int]) -> Iterator[_Declaration]:
    yield counter, "inst", "counted", total, Section.INSTRUCTIONS
    if average:
        yield average, "inst", "counted", lambda f: total(f) / _wavefronts(f), Section.INSTRUCTIONS


def _executed(pattern: str) -> Callable[[Facts], int]:
    return lambda f: _count(f, Count.EXECUTED, pattern)


def _busy(pipe: str) -> _Formula:
    return lambda f: 100 * ratio(f.pipe_cycles(pipe), f.cycles) if pipe in f.device.pipes else None


def _lane_use(f: Facts) -> float:
    lanes, executed = (_count(f, what, r"v_\w+") for what in (Count.ENABLED_LANES, Count.EXECUTED))
    return 100 * ratio(lanes, executed * f.device.warp_size)


def _of_gcn() -> Iterator[_Declaration]:
    for counter, (pattern, average) in _CLASSES.items():
        yield from _instructions(counter, average, _executed(pattern))
    yield from _instructions(
        "SQ_INSTS_SALU", "SALUInsts", lambda f: f.measurement.pipe_instructions.get("salu", 0)
    )
    yield "VALUUtilization", "%", "counted", _lane_use, Section.SOURCE
    yield "VALUBusy", "%", "modelled", _busy("valu"), Section.COMPUTE
    yield "SALUBusy", "%", "modelled", _busy("salu"), Section.COMPUTE
    yield "MfmaUtil", "%", "modelled", _busy("matrix"), Section.COMPUTE
    # These are the names in a kernel's metadata.
    yield "vgpr_count", "register/thread", "counted", lambda f: f.info.registers, Section.LAUNCH
    yield "sgpr_count", "register/warp", "counted", lambda f: f.info.scalar_registers, Section.LAUNCH
    yield "private_segment_fixed_size", "byte/thread", "counted", lambda f: f.info.stack_bytes, Section.LAUNCH
    limit: _Formula = lambda f: f.occupancy.limits.get("scalar registers")  # noqa: E731
    yield "occupancy_limit_sgprs", "block", "counted", limit, Section.OCCUPANCY


def _l1_bytes(f: Facts, what: Traffic, access: Access | None = None) -> int:
    return f.traffic(what, Space.GLOBAL, Space.LOCAL, access=access) * f.device.sector_bytes


def _l2_hit_rate(f: Facts) -> float:
    hits = (Total.L2_READ_HIT_SECTORS, Total.L2_WRITE_SECTORS, Total.L2_ATOMIC_HIT_SECTORS)
    return 100 * ratio(sum(f.totals[each] for each in hits), f.l2_sectors)


def _fetched(f: Facts) -> int:
    """By L2, from the Infinity Cache or from DRAM."""
    return f.totals[Total.DRAM_READ_BYTES] + f.totals[Total.LAST_LEVEL_HIT_BYTES]


def _infinity_hit_rate(f: Facts) -> float | None:
    return (
        100 * ratio(f.totals[Total.LAST_LEVEL_HIT_BYTES], _fetched(f)) if f.device.last_level_bytes else None
    )


def _memory() -> Iterator[tuple[str, str, Kind, _Formula]]:
    def loaded(f: Facts) -> int:
        return _l1_bytes(f, Traffic.SECTORS, Access.LOAD)

    def l2_read(f: Facts) -> int:
        return f.totals[Total.L2_READ_SECTORS] * f.device.sector_bytes

    def l1_hit_rate(f: Facts) -> float:
        return 100 * ratio(_l1_bytes(f, Traffic.L1_HIT_SECTORS, Access.LOAD), loaded(f))

    def conflicts(f: Facts) -> int:
        return f.counts[Count.SHARED_CONFLICTS] * f.device.shared_pass_clocks

    yield "SQ_LDS_BANK_CONFLICT", "cycle", "counted", conflicts
    yield (
        "LDSBankConflict",
        "%",
        "modelled",
        lambda f: 100 * ratio(conflicts(f), f.cycles * f.device.sm_count),
    )
    yield "L2CacheHit", "%", "modelled", _l2_hit_rate
    yield "FETCH_SIZE", "KiB", "modelled", lambda f: _fetched(f) / _KIB
    yield "WRITE_SIZE", "KiB", "modelled", lambda f: f.totals[Total.DRAM_WRITE_BYTES] / _KIB
    yield "l1_read_bytes", "byte", "counted", loaded
    yield "l1_write_bytes", "byte", "counted", lambda f: _l1_bytes(f, Traffic.SECTORS) - loaded(f)
    yield "l1_hit_rate", "%", "modelled", l1_hit_rate
    yield "l2_read_bytes", "byte", "modelled", l2_read
    yield "l2_write_bytes", "byte", "modelled", lambda f: f.l2_sectors * f.device.sector_bytes - l2_read(f)
    yield "infinity_cache_hit_rate", "%", "modelled", _infinity_hit_rate


def _only(isas: tuple[str, ...], formula: _Formula) -> _Formula:
    return lambda f: formula(f) if f.isa in isas else None


def declarations() -> Iterator[_Declaration]:
    of_all: list[_Declaration] = [("Wavefronts", "warp", "counted", _wavefronts, Section.LAUNCH)]
    of_all += [(*each, Section.MEMORY) for each in _memory()]
    of_vliw: list[_Declaration] = [
        (name, *each, Section.INSTRUCTIONS) for name, each in vliw.COUNTERS.items()
    ]
    for isas, group in ((("gcn", "r600"), of_all), (("gcn",), _of_gcn()), (("r600",), of_vliw)):
        for name, unit, kind, formula, section in group:
            yield name, unit, kind, _only(isas, formula), section
