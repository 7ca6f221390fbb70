"""Bandwidth of one SM's link, of L2, and of DRAM against occupancy."""

from collections.abc import Iterator

from warpglass.probes import sass
from warpglass.probes.probe import Data, Evidence, Figure, Inconclusive, Plot, Probe, Unit
from warpglass.probes.rig import FULL_BLOCK, WARP, Rig

_UNIT = Unit.of("bandwidth.cu")
_ELEMENT = 16
_TRIP_BYTES = 2 * _ELEMENT  # For each thread.
_BLOCK = 128
_LEAST_TRIPS = 6
_LEAST_CLOCKS = 20_000  # That the difference between two timings should last at the card's nominal bandwidth.
_LOAD, _STORE = r"LDG\.E\.128\.STRONG\.GPU", r"STG\.E\.128"
_CHECKS = {
    "read": sass.loop_of("read", {_LOAD: 2}, others=24),
    "write": sass.loop_of("write", {_STORE: 2}, others=24),
    "copy": sass.loop_of("copy", {_LOAD: 2, _STORE: 2}, others=30),
}


class _Range:
    """Each launch goes on from where the last one stopped, so in a long range it meets nothing recent."""

    def __init__(self, rig: Rig, size: int, copies: int = 1) -> None:
        self._rig = rig
        self._count = size // _ELEMENT
        self._buffer = rig.bench.allocate(copies * self._count * _ELEMENT)
        self._start = 0

    def clocks(self, kernel: str, trips: int, grid: int, block: int) -> int:
        start, self._start = self._start, (self._start + 2 * (trips + 1) * grid * block) % self._count
        return self._rig.loop_clocks(kernel, trips, block, self._buffer, self._count, start, grid=grid)

    def rate(self, kernel: str, trips: int, grid: int, block: int) -> float:
        """Bytes a clock. Filling and draining the queues cancel."""
        few, many = (self.clocks(kernel, n * trips, grid, block) for n in (1, 2))
        return trips * grid * block * _TRIP_BYTES / max(many - few, 1)


def _full_grid(rig: Rig) -> int:
    card = rig.card
    return card.sm_count * min(card.max_warps_per_sm * WARP // _BLOCK, card.max_blocks_per_sm)


def _trips(size: float, grid: int) -> int:
    return max(round(size / (grid * _BLOCK * _TRIP_BYTES)), _LEAST_TRIPS)


def _measure_link(rig: Rig) -> Data:
    cached = _Range(rig, min(rig.card.l2_bytes // 4, 1 << 20))
    cached.clocks("read", 32, 1, FULL_BLOCK)
    return {kernel: cached.rate(kernel, 32, 1, FULL_BLOCK) for kernel in ("read", "write")}


def _measure_l2(rig: Rig) -> Data:
    grid = _full_grid(rig)
    size = rig.card.l2_bytes // 4  # Each partition may need a copy of all of it.
    cached = _Range(rig, size)
    cached.clocks("read", _trips(4 * size, grid), grid, _BLOCK)
    return {"read": cached.rate("read", _LEAST_TRIPS, grid, _BLOCK)}


def _interpret_l2(evidence: Evidence) -> Iterator[Figure]:
    device, rate = evidence.reference, evidence.data["read"]
    slices, links = (
        device.l2_slices * device.l2_slice_bytes_per_clock,
        device.sm_count * device.sm_read_bytes_per_clock,
    )
    is_hidden = rate > 0.95 * evidence.card.sm_count * evidence.known["sm_read_bytes_per_clock"]
    yield Figure(
        "L2 reads, all SMs",
        rate,
        "bytes/clock",
        min(slices, links),
        "l2_slice_bytes_per_clock",
        {} if is_hidden else {"l2_bytes_per_clock": rate},
        "the links' limit" if is_hidden else "",
    )


def _measure_l2_writes(rig: Rig) -> Data:
    grid, size = _full_grid(rig), rig.card.l2_bytes // 4
    cached = _Range(rig, size)
    cached.clocks("write", _trips(size, grid), grid, _BLOCK)
    return {"write": cached.rate("write", _LEAST_TRIPS, grid, _BLOCK)}


def _interpret_l2_writes(evidence: Evidence) -> Iterator[Figure]:
    rate, known = evidence.data["write"], evidence.known
    yield Figure("L2 writes, all SMs", rate, "bytes/clock")
    # Half of them cross to the other partition, and occupy a slice there too.
    reads = known["L2 reads, all SMs"]
    others = min(reads / 1.5, evidence.card.sm_count * known["sm_write_bytes_per_clock"])
    if known["l2_partitions"] > 1 and rate < 0.9 * others:
        yield evidence.field("l2_link_share", rate / 2 / reads)


def _measure_dram(rig: Rig) -> Data:
    card, grid = rig.card, _full_grid(rig)
    trips = _trips(_LEAST_CLOCKS * card.memory_bandwidth_gbs * 1000 / card.sm_clock_mhz, grid)
    # No launch may go round twice, or warps that have fallen a lap behind would hit in L2.
    longest = (2 * trips + 1) * grid * _BLOCK * _TRIP_BYTES
    fresh = _Range(rig, max(3 * card.l2_bytes, longest + card.l2_bytes), copies=2)
    # Each kind of traffic first fills L2, or what the last left there would be written back in its time.
    filling = _trips(card.l2_bytes, grid)
    fresh.clocks("read", filling, grid, _BLOCK)
    most = grid // card.sm_count
    blocks = sorted({count for count in (1, 2, 4, 8) if count < most} | {most})
    data: Data = {
        "warps": [count * _BLOCK // WARP for count in blocks],
        "read": [fresh.rate("read", trips, count * card.sm_count, _BLOCK) for count in blocks],
    }
    fresh.clocks("copy", filling, grid, _BLOCK)
    return {**data, "copy": fresh.rate("copy", trips, grid, _BLOCK), "mhz": rig.clock.mhz()}


def _interpret_dram(evidence: Evidence) -> Iterator[Figure | Plot]:
    data, device, peak = evidence.data, evidence.reference, evidence.card.memory_bandwidth_gbs
    reads = [rate * data["mhz"] / 1000 for rate in data["read"]]
    read, copy = reads[-1], data["copy"] * data["mhz"] / 1000
    if copy >= read or max(read, 2 * copy) > 1.05 * peak:
        raise Inconclusive(f"reads at {read:,.0f} and a copy at {2 * copy:,.0f} GB/s are not limited by DRAM")
    listed = [
        device.memory_bandwidth_gbs * share
        for share in (device.dram_efficiency, device.dram_write_efficiency)
    ]
    yield Figure("DRAM reads", read, "GB/s", listed[0], "dram_efficiency")
    yield Figure(
        "DRAM copy, read and written",
        2 * copy,
        "GB/s",
        2 / sum(1 / each for each in listed),
        "dram_write_efficiency",
    )
    yield evidence.field("dram_efficiency", read / peak)
    yield evidence.field("dram_write_efficiency", 1 / (1 / copy - 1 / read) / peak)
    enough = next(warps for warps, rate in zip(data["warps"], reads, strict=True) if rate >= 0.9 * read)
    yield Figure("Occupancy for 90% of DRAM reads", enough, "warps/SM", note="of 1 KiB each")
    yield Plot("DRAM reads against occupancy", "warps per SM", "GB/s", {"": (data["warps"], reads)})


PROBES = (
    Probe(
        "bandwidth.sm",
        _UNIT,
        [_CHECKS["read"], _CHECKS["write"]],
        _measure_link,
        lambda evidence: [
            evidence.field(f"sm_{kind}_bytes_per_clock", rate) for kind, rate in evidence.data.items()
        ],
    ),
    Probe("bandwidth.l2", _UNIT, [_CHECKS["read"]], _measure_l2, _interpret_l2, needs=("bandwidth.sm",)),
    Probe(
        "bandwidth.link",
        _UNIT,
        [_CHECKS["write"]],
        _measure_l2_writes,
        _interpret_l2_writes,
        needs=("l2.latency", "bandwidth.sm", "bandwidth.l2"),
    ),
    Probe("bandwidth.dram", _UNIT, [_CHECKS["read"], _CHECKS["copy"]], _measure_dram, _interpret_dram),
)
