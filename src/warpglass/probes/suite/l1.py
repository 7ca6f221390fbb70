"""L1: its latency, size, line and sector, and how many lines it looks up in a clock."""

from collections.abc import Iterator

import numpy as np

from warpglass.devices.occupancy import occupancy
from warpglass.probes import sass
from warpglass.probes.curves import power_of_two
from warpglass.probes.probe import Data, Evidence, Figure, Inconclusive, Plot, Probe
from warpglass.probes.rig import FULL_BLOCK, WARP, Rig
from warpglass.probes.suite.chases import LINE, SECTOR, SPARSE_STEP, THROUGH_L1, UNIT, link, walks

_HIT_MARGIN = 60  # Clocks: more than the loop adds to a hit, and less than L2 does.
# One line in so many is tried: replacement is not strictly by age, so a miss may evict a coming hit.
_SAMPLING = 7
_FOOTPRINTS = [count * _SAMPLING * LINE for count in (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 640)]
_MOST_BYTES = _FOOTPRINTS[-1]  # Over twice the largest L1 there is.
_POINTER = 8


def _hit_latency(rig: Rig) -> float:
    buffer = rig.bench.allocate(8 * LINE)
    return rig.per_step("chase", 4, 1, link(rig, buffer, 8, LINE))


class _Counter:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._slowest_hit = round(_hit_latency(rig)) + _HIT_MARGIN
        self._out = rig.bench.allocate(16)
        self._buffer = rig.bench.allocate(_MOST_BYTES // LINE * SPARSE_STEP)

    def hits(self, count: int, step: int, read_step: int | None, most_shared: bool, offset: int = 0) -> int:
        """Among `count` loads `step` apart, backwards, after reading the same range at `read_step`."""
        rig, buffer = self._rig, self._buffer
        ring = link(rig, buffer.part(offset, buffer.size - offset), count, -step)
        swept = count * step // read_step if read_step else 0
        # A preferred carve-out is only a hint, so the largest is forced by using all of it.
        shared = rig.card.shared_bytes_per_block_optin if most_shared else 0
        arguments = (self._out, buffer, swept, read_step or 0, ring, count, self._slowest_hit)
        rig.run("count_l1_misses", 1, WARP, *arguments, shared_bytes=shared, carveout=100 * most_shared)
        return count - int(rig.bench.download(self._out, np.uint64)[0])

    def kept(self, most_shared: bool) -> Data:
        """The share of each footprint, from one sample; and the bytes of the largest, from every line."""
        step = _SAMPLING * LINE
        counts = [size // step for size in _FOOTPRINTS]
        lines = (self.hits(counts[-1], step, SECTOR, most_shared, offset) for offset in range(0, step, LINE))
        return {
            "shares": [self.hits(count, step, SECTOR, most_shared) / count for count in counts],
            "bytes": sum(lines) * LINE,
        }


def _measure_size(rig: Rig) -> Data:
    counter = _Counter(rig)
    return {
        "least_shared": counter.kept(False),
        "most_shared": counter.kept(True),
        "sparse": counter.hits(_MOST_BYTES // LINE, SPARSE_STEP, SPARSE_STEP, False),
        "unread": counter.hits(1024, _POINTER, None, False) / 1024,
    }


def _interpret_size(evidence: Evidence) -> Iterator[Figure | Plot]:
    data, device = evidence.data, evidence.reference
    free, squeezed = data["least_shared"]["bytes"], data["most_shared"]["bytes"]
    if free > 0.95 * _MOST_BYTES:
        raise Inconclusive(
            f"{_MOST_BYTES >> 10} KiB do not overflow L1, or its misses are no slower than hits"
        )
    yield evidence.field("l1_bytes", squeezed + evidence.card.shared_bytes_per_sm + device.l1_reserved_bytes)
    least = occupancy(device, WARP, 0, preferred_carveout=0).carveout_bytes
    listed = device.l1_bytes - device.l1_reserved_bytes - least
    yield Figure("L1 at the least carve-out", free, "bytes", listed, "l1_bytes")
    yield evidence.field("line_bytes", power_of_two(free / data["sparse"]))
    yield evidence.field("sector_bytes", power_of_two(_POINTER / (1 - data["unread"])))
    curves = {
        label: (_FOOTPRINTS, [100 * share for share in data[name]["shares"]])
        for name, label in (("least_shared", "least shared memory"), ("most_shared", "most shared memory"))
    }
    yield Plot("What L1 keeps of a range that was just read", "bytes", "hits, %", curves, log_x=True)


def _measure_tags(rig: Rig) -> Data:
    trip = rig.per_trip("scatter", 16, FULL_BLOCK, rig.bench.allocate(WARP * LINE))
    return {"clocks": trip / (16 * FULL_BLOCK // WARP)}


_CHASE = sass.two_lengths("chase", THROUGH_L1, chained=True)
PROBES = (
    Probe(
        "l1.latency",
        UNIT,
        [_CHASE],
        lambda rig: {"clocks": _hit_latency(rig)},
        lambda evidence: [evidence.field("l1_latency", evidence.data["clocks"])],
    ),
    Probe("l1.size", UNIT, [_CHASE, walks("count_l1_misses", THROUGH_L1)], _measure_size, _interpret_size),
    Probe(
        "l1.tags",
        UNIT,
        [sass.loop_of("scatter", {THROUGH_L1: 16}, others=6)],
        _measure_tags,
        lambda evidence: [evidence.field("l1_tags_per_clock", WARP / evidence.data["clocks"])],
    ),
)
