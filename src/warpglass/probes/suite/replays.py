"""What an SM does in several steps: conflicting and divergent loads, packets of writes, and fences."""

from collections.abc import Iterator

from warpglass.probes import sass
from warpglass.probes.probe import Data, Evidence, Figure, Probe, Unit
from warpglass.probes.rig import WARP, Rig
from warpglass.probes.suite.chases import SECTOR

_UNIT = Unit.of("replays.cu")
_STEPS = 8  # In one trip.
_WARPS = 16


def _added_by_each_lane(rig: Rig, kernel: str, apart: int) -> Data:
    together, scattered = (rig.per_trip(kernel, 16, WARP, step) / _STEPS for step in (0, apart))
    return {"clocks": (scattered - together) / (WARP - 1)}


def _interpret_constants(evidence: Evidence) -> Iterator[Figure]:
    device, clocks = evidence.reference, evidence.data["clocks"]
    listed = device.address_replay_latency + device.holds(device.routes["LDC"])[0]
    yield Figure("Constant load, each further address", clocks, "clocks", listed, "address_replay_latency")


def _per_warp(rig: Rig, kernel: str, *args: int) -> float:
    first = rig.bench.allocate(132 * _WARPS * WARP).address
    return rig.per_trip(kernel, 16, _WARPS * WARP, first, *args) / (_STEPS * _WARPS)


def _interpret_stores(evidence: Evidence) -> Iterator[Figure]:
    sectors = evidence.data["clocks"] / WARP * evidence.known["sm_write_bytes_per_clock"] / SECTOR
    yield evidence.field("write_header_flits", max(round(sectors) - 1, 0))


def _interpret_floats(evidence: Evidence) -> Iterator[Figure]:
    device, data = evidence.reference, evidence.data
    for name, clocks in (
        ("l2_float_atomic_clocks", data["one"] / WARP),
        ("l2_atomic_sector_clocks", data["all"] / 4),
    ):
        listed = getattr(device, name) or device.l2_atomic_clocks
        is_port = clocks < 1.3 * SECTOR / evidence.known["sm_write_bytes_per_clock"]
        yield (
            Figure(name, clocks, "clocks", note="the port's limit")
            if is_port
            else Figure(name, clocks, "clocks", listed, name, {name: clocks})
        )


PROBES = (
    Probe(
        "replays.shared",
        _UNIT,
        [sass.loop_of("shared_chain", {"LDS": _STEPS}, others=6)],
        lambda rig: _added_by_each_lane(rig, "shared_chain", WARP),
        lambda evidence: [evidence.field("scheduler_pass_clocks", evidence.data["clocks"])],
    ),
    Probe(
        "replays.constant",
        _UNIT,
        [sass.loop_of("constant_chain", {"LDC$": _STEPS}, others=3 * _STEPS)],
        lambda rig: _added_by_each_lane(rig, "constant_chain", 1),
        _interpret_constants,
    ),
    Probe(
        "replays.stores",
        _UNIT,
        [sass.loop_of("store_words", {"STG": _STEPS}, others=6)],
        lambda rig: {"clocks": _per_warp(rig, "store_words")},
        _interpret_stores,
        needs=("bandwidth.sm",),
    ),
    Probe(
        "atomics.float",
        _UNIT,
        [sass.loop_of("add_floats", {"REDG?|ATOMG": _STEPS}, others=6)],
        lambda rig: {"one": _per_warp(rig, "add_floats", 0), "all": _per_warp(rig, "add_floats", 4)},
        _interpret_floats,
        needs=("bandwidth.sm",),
    ),
    Probe(
        "fences",
        _UNIT,
        [sass.loop_of("fence_gpu", {r"MEMBAR\.SC\.GPU": _STEPS}, others=6 * _STEPS)],
        lambda rig: {"clocks": rig.per_trip("fence_gpu", 4, WARP) / _STEPS},
        lambda evidence: [evidence.field("fence_latency", evidence.data["clocks"])],
    ),
)
