"""Accesses to scattered sectors, which find what limits requests and not bytes: slices, links and rows."""

from collections.abc import Iterator

from warpglass.probes import sass
from warpglass.probes.probe import Data, Evidence, Figure, Probe, Unit
from warpglass.probes.rig import Rig
from warpglass.probes.suite.chases import SECTOR

_UNIT = Unit.of("scatter.cu")
_BLOCK = 512
_OVER_L2 = 32  # So few accesses hit in L2 that they need no allowance.


def _rates(rig: Rig, size: int, trips: int, warming: int) -> Data:
    """Accesses a clock. Filling and draining the queues cancel."""
    sectors, grid = 1 << (size // SECTOR).bit_length() - 1, rig.card.sm_count
    buffer, seeds = rig.bench.allocate(sectors * SECTOR), iter(range(1, 1 << 30, 0x3C6EF35))
    data: Data = {}
    for kernel in ("gather", "scatter"):
        _, few, many = (
            rig.loop_clocks(kernel, count, _BLOCK, buffer, sectors, next(seeds), grid=grid)
            for count in (warming, trips, 2 * trips)
        )
        data[kernel] = trips * grid * _BLOCK / max(many - few, 1)
    return {**data, "mhz": rig.clock.mhz()}


def _measure_l2(rig: Rig) -> Data:
    return _rates(rig, min(rig.card.l2_bytes // 4, 1 << 20), 6, 6)


def _measure_dram(rig: Rig) -> Data:
    card = rig.card
    lines = card.l2_bytes // 128  # Each access takes one.
    return _rates(
        rig, min(_OVER_L2 * card.l2_bytes, card.memory_bytes // 2), 12, lines // (card.sm_count * _BLOCK) + 1
    )


def _interpret(evidence: Evidence, level: str) -> Iterator[Figure]:
    for kernel, kind in (("gather", "loads"), ("scatter", "stores")):
        yield Figure(f"Scattered {kind} of 4 B, {level}", evidence.data[kernel], "accesses/clock")


def _interpret_dram(evidence: Evidence) -> Iterator[Figure]:
    yield from _interpret(evidence, "DRAM")
    peak = evidence.card.memory_bandwidth_gbs * 1000 / evidence.data["mhz"]
    each = peak / evidence.data["gather"]
    if each > 1.1 * evidence.known["dram_fetch_bytes"] / evidence.known["dram_efficiency"]:
        yield evidence.field("dram_row_opening_bytes", each)


_CHECKS = [sass.loop_of("gather", {"LDG": 1}, others=16), sass.loop_of("scatter", {"STG": 1}, others=16)]
PROBES = (
    Probe("scatter.l2", _UNIT, _CHECKS, _measure_l2, lambda evidence: _interpret(evidence, "L2")),
    Probe(
        "scatter.dram", _UNIT, _CHECKS, _measure_dram, _interpret_dram, needs=("l2.latency", "bandwidth.dram")
    ),
)
