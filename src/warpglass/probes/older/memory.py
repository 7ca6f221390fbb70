"""Latencies and shapes of every level of shared, global, constant and texture memory, and of the TLBs."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from warpglass.devices.schema import Device
from warpglass.probes.bench import Buffer
from warpglass.probes.curves import power_of_two
from warpglass.probes.older import kernels, staircase
from warpglass.probes.probe import Data, Evidence, Figure, Inconclusive, Plot, Probe, Unit
from warpglass.probes.rig import WARP, Rig

_STEPS = 8  # Loads in a trip.
_LEAST_TRIPS = 256
_WHOLE_ROUNDS = 2049  # Shorter rings are timed over whole rounds, which counting their misses needs.
_SPARSE = 4096
_CONSTANT_BYTES = 1 << 16
_TEXTURE_BYTES = 1 << 19
_TLB_STRIDE, _TLB_BYTES = 1 << 16, 1 << 26
_SHARED_THREADS = 512


def _chasing(before: str, load: str, result: str, declarations: str = "") -> Unit:
    return kernels.unit(declarations, kernels.kernel("chase", before, f"{load};\n" * _STEPS, [result]))


def _clocks(rig: Rig, count: int, first: int, second: int = 0) -> float:
    """For each load, after one round of the ring."""
    warm = -(-count // _STEPS)
    trips = count * -(-_LEAST_TRIPS // count) if count <= _WHOLE_ROUNDS else warm
    return rig.loop_clocks("chase", trips, 1, warm, first, second) / (trips * _STEPS)


def _link(rig: Rig, buffer: Buffer, links: np.ndarray, stride: int) -> None:
    if stride >= _SPARSE:
        for number, link in enumerate(links):
            rig.bench.upload(buffer.part(number * stride, link.nbytes), link)
    else:
        ring = np.zeros((len(links), stride // links.itemsize), links.dtype)
        ring[:, 0] = links
        rig.bench.upload(buffer, ring)


def _following(size: int, stride: int) -> np.ndarray:
    return np.roll(np.arange(size // stride, dtype=np.uint64) * stride, -1)


def _chase_global(rig: Rig, buffer: Buffer, size: int, stride: int) -> float:
    _link(rig, buffer, buffer.address + _following(size, stride), stride)
    return _clocks(rig, size // stride, buffer.address)


def _measure_global(rig: Rig) -> Data:
    buffer = rig.bench.allocate(2 * rig.card.l2_bytes)
    return staircase.levels(partial(_chase_global, rig, buffer), 32, 1024, buffer.size)


def _measure_tlbs(rig: Rig) -> Data:
    buffer = rig.bench.allocate(2 * _TLB_BYTES)
    chase = partial(_chase_global, rig, buffer)
    found = staircase.levels(chase, _TLB_STRIDE, 2 * _TLB_STRIDE, _TLB_BYTES)
    # The first level's pages hide a smaller page behind it. But a stride that is a little longer drifts
    # across such pages, and so reaches more sets: enough, once the entries that did fit drift by one page.
    for near, far in zip(found["levels"], found["levels"][1:], strict=False):
        entries, drift = far["bytes"] // far["line"], 8
        while drift * entries < far["line"]:
            stride = far["line"] + drift
            if chase(2 * entries * stride, stride) < (near["miss"] + far["miss"]) / 2:
                far["line"] = drift * entries
            drift *= 2
    return found


def _measure_constants(rig: Rig) -> Data:
    def chase(size: int, stride: int) -> float:
        _link(rig, rig.program.variable("ring"), _following(size, stride).astype(np.uint32), stride)
        return _clocks(rig, size // stride, 0)

    return staircase.levels(chase, 16, 512, _CONSTANT_BYTES)


def _measure_textures(rig: Rig) -> Data:
    buffer = rig.bench.allocate(min(2 * rig.card.l2_bytes, _TEXTURE_BYTES))
    handle = rig.bench.texture(buffer)

    def chase(size: int, stride: int) -> float:
        _link(rig, buffer, (_following(size, stride) // 4).astype(np.uint32), stride)
        return _clocks(rig, size // stride, 0, handle)

    return staircase.levels(chase, 16, 512, buffer.size)


class _Listed(NamedTuple):
    """A level as the reference device has it. Its ways are None where a chase cannot count them."""

    name: str
    origin: str
    bytes: int
    line: int
    ways: int | None
    hit: int
    miss: int
    miss_origin: str | None = None  # If not `origin`.


def _further(device: Device, names: Sequence[tuple[str, str]], hit: int) -> Iterator[_Listed]:
    for key, name in names:
        if level := device.caches.get(key):
            yield _Listed(
                name,
                f"caches.{key}",
                level.bytes,
                level.line_bytes,
                level.ways,
                hit,
                hit + level.miss_latency,
            )
            hit += level.miss_latency


def _l1(device: Device, name: str, hit: int) -> _Listed:
    size = device.l1_bytes - (0 if device.adapts_carveout else device.shared_bytes_per_sm)
    line = device.line_bytes if device.coalescing == "lines" else device.sector_bytes
    return _Listed(
        name, "l1_bytes", size, line, None, hit, hit + device.l2_latency - device.l1_latency, "l2_latency"
    )


def _global_levels(device: Device) -> Iterator[_Listed]:
    if device.global_cache == "l1":
        yield _l1(device, "L1", device.l1_latency)
    if device.global_cache != "none":
        line = device.line_bytes if device.coalescing == "lines" else device.dram_fetch_bytes
        yield _Listed(
            "L2",
            "l2_bytes",
            device.l2_bytes,
            line,
            None,
            device.l2_latency,
            device.dram_latency,
            "dram_latency",
        )


def _tlb_levels(device: Device) -> Iterator[_Listed]:
    hit = device.uncached_latency or device.l2_latency
    return _further(device, [("tlb_l1", "TLB L1"), ("tlb_l2", "TLB L2")], hit)


def _constant_levels(device: Device) -> Iterator[_Listed]:
    shape = device.constant_cache_bytes, device.constant_line_bytes, 4
    yield _Listed(
        "Constant L1", "constant_cache_bytes", *shape, device.constant_latency, device.constant_miss_latency
    )
    names = [("constant_l2", "Constant L2"), ("constant_l3", "Constant L3")]
    yield from _further(device, names, device.constant_miss_latency)


def _texture_levels(device: Device) -> Iterator[_Listed]:
    first = _l1(device, "Texture L1", device.routes["TEX"].latency)
    if level := device.caches.get("texture"):
        first = first._replace(
            origin="caches.texture", bytes=level.bytes, line=level.line_bytes, ways=level.ways
        )
    yield first
    if device.global_cache == "none":
        shape = device.l2_bytes, device.texture_l2_line_bytes, device.l2_ways
        yield _Listed(
            "Texture L2", "l2_bytes", *shape, device.l2_latency, device.dram_latency, "dram_latency"
        )


def _figures(
    data: Data, title: str, listed: Sequence[_Listed], hit: int, origin: str
) -> Iterator[Figure | Plot]:
    note = "" if data["levels"] else f"no step up to {data['curve'][-1][0]:,} bytes"
    yield Figure(f"{title} latency", data["hit"], "clocks", hit, origin, note=note)
    for number, level in enumerate(data["levels"]):
        known = listed[number] if number < len(listed) else None
        name, source = (known.name, known.origin) if known else (f"{title} level {number + 1}", None)
        yield Figure(f"{name} size", level["bytes"], "bytes", known and known.bytes, source)
        yield Figure(f"{name} line", level["line"], "bytes", known and known.line, source)
        if level["ways"] and (known is None or known.ways):
            yield Figure(f"{name} ways", level["ways"], "ways", known and known.ways, source)
        yield Figure(
            f"{name} miss",
            level["miss"],
            "clocks",
            known and known.miss,
            known and (known.miss_origin or source),
        )
    sizes, costs = zip(*data["curve"], strict=True)
    yield Plot(f"A chase: {title.lower()}", "bytes", "clocks", {"": (sizes, costs)}, log_x=True)


def _interpret_global(evidence: Evidence) -> Iterator[Figure | Plot]:
    device = evidence.reference
    origin = {"l1": "l1_latency", "l2": "l2_latency", "none": "uncached_latency"}[device.global_cache]
    return _figures(evidence.data, "Global", list(_global_levels(device)), getattr(device, origin), origin)


def _interpret_tlbs(evidence: Evidence) -> Iterator[Figure | Plot]:
    device = evidence.reference
    origin = "uncached_latency" if device.global_cache == "none" else "l2_latency"
    return _figures(evidence.data, "TLB hit", list(_tlb_levels(device)), getattr(device, origin), origin)


def _interpret_constants(evidence: Evidence) -> Iterator[Figure | Plot]:
    listed = list(_constant_levels(evidence.reference))
    return _figures(evidence.data, "Constant", listed, listed[0].hit, "constant_latency")


def _interpret_textures(evidence: Evidence) -> Iterator[Figure | Plot]:
    listed = list(_texture_levels(evidence.reference))
    return _figures(evidence.data, "Texture", listed, listed[0].hit, "routes.TEX")


def _measure_banks(rig: Rig) -> Data:
    """Every lane chases a word of its own, so many words from its neighbour's."""
    return {str(words): rig.per_trip("chase", 4, _SHARED_THREADS, 1, 4 * words, 0) for words in (4, 64)}


def _interpret_banks(evidence: Evidence) -> Iterator[Figure]:
    # All lanes of a pass are in one bank at 64 words, and in banks / 4 of them at 4.
    if evidence.data["64"] < 1.5 * evidence.data["4"]:
        raise Inconclusive("no stride makes shared memory slower")
    words, device = power_of_two(4 * evidence.data["64"] / evidence.data["4"]), evidence.reference
    listed = device.shared_banks * (2 if device.shared_rule == "wide" else 1)
    yield Figure("Words across the banks", words, "words", listed, "shared_banks")


_SHARED = _chasing(
    f"and.b32 %r1, %thread, {WARP - 1}; mov.u32 %r0, words; mad.lo.u32 %r0, %r1, %number, %r0;"
    "st.volatile.shared.u32 [%r0], %r0;",
    "ld.volatile.shared.u32 %r0, [%r0]",
    "%r0",
    f".shared .align 256 .b32 words[{WARP * 64}];",
)
_POINTER = "cvta.to.global.u64 %d0, %first;"
PROBES = (
    Probe(
        "shared.latency",
        _SHARED,
        [kernels.holding("chase", "LDS", _STEPS)],
        lambda rig: {"clocks": _clocks(rig, 1, 0)},
        lambda evidence: [evidence.field("shared_latency", evidence.data["clocks"])],
    ),
    Probe(
        "shared.banks", _SHARED, [kernels.holding("chase", "LDS", _STEPS)], _measure_banks, _interpret_banks
    ),
    Probe(
        "global",
        _chasing(_POINTER, "ld.global.u64 %d0, [%d0]", "%d0"),
        [kernels.holding("chase", "LDG", _STEPS)],
        _measure_global,
        _interpret_global,
    ),
    Probe(
        "tlb",
        _chasing(_POINTER, "ld.volatile.global.u64 %d0, [%d0]", "%d0"),
        [kernels.holding("chase", "LDG", _STEPS)],
        _measure_tlbs,
        _interpret_tlbs,
    ),
    Probe(
        "constants",
        # The ring is the whole bank, so its offsets are addresses.
        _chasing(
            "mov.u32 %r0, ring; add.u32 %r0, %r0, %thread;",
            "ld.const.u32 %r0, [%r0]",
            "%r0",
            f".visible .const .align 256 .b32 ring[{_CONSTANT_BYTES // 4}];",
        ),
        [kernels.holding("chase", "LDC", _STEPS)],
        _measure_constants,
        _interpret_constants,
    ),
    Probe(
        "textures",
        _chasing("mov.u32 %r0, %thread;", "tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%second, {%r0}]", "%r0"),
        [kernels.holding("chase", "TLD|TEX", _STEPS)],
        _measure_textures,
        _interpret_textures,
    ),
)
