"""The use of VLIW slots, under the names of AMD's profiler. Its "per work-item" counts are per wavefront."""

from collections.abc import Callable

from warpglass.analysis.facts import Facts
from warpglass.records.counters import Count, Listed
from warpglass.report.results import Kind
from warpglass.report.words import ratio

_SLOT_STARTS = tuple(f"{slot}: " for slot in "xyzwt")


def _slots(listed: Listed) -> int:
    return listed.text.count(" | ") + 1 if listed.text.startswith(_SLOT_STARTS) else 0


def _total(f: Facts, weight: Callable[[Listed], int]) -> int:
    executed = f.measurement.counts[:, Count.EXECUTED].tolist()
    return sum(times * weight(each) for times, each in zip(executed, f.measurement.listing, strict=True))


def _bundles(f: Facts) -> int:
    return _total(f, lambda each: _slots(each) > 0)


def _each(f: Facts, weight: Callable[[Listed], int]) -> float:
    return _total(f, weight) / (f.shape.blocks * f.block_warps)


def _is_fetch(listed: Listed) -> bool:
    return listed.opcode.startswith("VTX_")


def _is_local(listed: Listed, reads: bool) -> bool:
    return listed.opcode.startswith("LDS_") and ("READ" in listed.opcode) == reads


def _busy(f: Facts) -> float:
    clocks = _bundles(f) * f.device.warp_size / f.device.pipes["alu"].lanes
    return 100 * clocks / (f.device.sm_count * f.cycles)


COUNTERS: dict[str, tuple[str, Kind, Callable[[Facts], float]]] = {
    "ALUInsts": ("inst", "counted", lambda f: _each(f, lambda each: _slots(each) > 0)),
    "ALUPacking": (
        "%",
        "counted",
        lambda f: 100 * ratio(_total(f, _slots), _bundles(f) * f.device.alus_per_lane),
    ),
    "ALUBusy": ("%", "modelled", _busy),
    "ALUFetchRatio": (
        "",
        "counted",
        lambda f: _bundles(f) / (_total(f, _is_fetch) or f.shape.blocks * f.block_warps),
    ),
    "FetchInsts": ("inst", "counted", lambda f: _each(f, _is_fetch)),
    "WriteInsts": ("inst", "counted", lambda f: _each(f, lambda each: each.text.startswith("MEM_RAT"))),
    "LDSFetchInsts": ("inst", "counted", lambda f: _each(f, lambda each: _is_local(each, reads=True))),
    "LDSWriteInsts": ("inst", "counted", lambda f: _each(f, lambda each: _is_local(each, reads=False))),
}
