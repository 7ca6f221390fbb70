"""Atomic additions to one address and to many, in global and in shared memory."""

from collections.abc import Iterator

from warpglass.probes import sass
from warpglass.probes.probe import Data, Evidence, Figure, Probe, Unit
from warpglass.probes.rig import WARP, Rig
from warpglass.probes.suite.chases import SECTOR

_UNIT = Unit.of("atomics.cu")
_ADDS = 8  # In one trip.
_WARPS = 16
_STEPS = {"one address": 0, "32 words": 4}


def _clocks(rig: Rig, kernel: str, *args: int) -> Data:
    """Per instruction of one warp."""
    return {
        name: rig.per_trip(kernel, 16, _WARPS * WARP, *args, step) / (_ADDS * _WARPS)
        for name, step in _STEPS.items()
    }


def _interpret_global(evidence: Evidence) -> Iterator[Figure]:
    device, name, clocks = evidence.reference, "l2_atomic_clocks", evidence.data["one address"] / WARP
    listed = max(device.l2_atomic_clocks, SECTOR / device.l2_slice_bytes_per_clock)  # Each passes the slice.
    yield Figure(name, clocks, "clocks", listed, name, {name: clocks})
    yield Figure("Global atomics, 32 words", evidence.data["32 words"], "clocks/warp")


PROBES = (
    Probe(
        "atomics.global",
        _UNIT,
        [sass.loop_of("add_global", {"REDG?|ATOMG": _ADDS}, others=6)],
        lambda rig: _clocks(rig, "add_global", rig.bench.allocate(4 * _WARPS * WARP).address),
        _interpret_global,
    ),
    Probe(
        "atomics.shared",
        _UNIT,
        [sass.loop_of("add_shared", {r"ATOMS\.ADD": _ADDS}, others=6)],
        lambda rig: _clocks(rig, "add_shared"),
        lambda evidence: [
            Figure(f"Shared atomics, {name}", clocks, "clocks/warp") for name, clocks in evidence.data.items()
        ],
    ),
)
