"""The instruction cache, from a loop whose length is chosen when it runs."""

from collections.abc import Iterator

import numpy as np

from warpglass.probes.older import kernels
from warpglass.probes.probe import Data, Evidence, Figure, Plot, Probe
from warpglass.probes.rig import Rig

_PIECES = 256
_PIECE_INSTRUCTIONS = 4
_TRIPS = 4
_LEAST_STEP = 20  # Clocks.
# Each piece can end the trip. The two multiplications only take up room.
_PIECE = """
  setp.eq.u32 %p, %number, {number};
  mul.rn.f32 %r0, %r0, %r2;
  mul.rn.f32 %r1, %r1, %r2;
  @%p bra TRIP;
"""
_BODY = "@!%again bra DONE;" + "".join(_PIECE.format(number=number + 1) for number in range(_PIECES))
_BEFORE = "mov.u32 %r0, %thread; add.u32 %r1, %thread, 1; add.u32 %r2, %thread, 2;"


def _measure(rig: Rig) -> Data:
    def trip(pieces: int) -> float:
        return rig.per_trip("pieces", _TRIPS, 1, 3, pieces, 0)

    each = (trip(16) - trip(8)) / 8
    start = trip(8) - 8 * each
    coarse = range(16, _PIECES, 16)
    over = next((pieces for pieces in coarse if trip(pieces) > start + pieces * each + _LEAST_STEP), None)
    fine = range(over - 16, min(over * 3 // 2, _PIECES), 2) if over else range(0)
    return {"pieces": list(fine), "added": [trip(pieces) - start - pieces * each for pieces in fine]}


def _interpret(evidence: Evidence) -> Iterator[Figure | Plot]:
    device, data = evidence.reference, evidence.data
    piece = _PIECE_INSTRUCTIONS * device.instruction_bytes
    rises = np.diff(data["added"])
    steps = np.flatnonzero(rises > _LEAST_STEP)
    if len(steps) < 2:
        yield Figure("Instruction cache", "no step", note=f"up to {_PIECES * piece:,} bytes")
        return
    # The first line too many makes its whole set miss. Once all sets do, a further line is one more miss.
    line = (data["pieces"][steps[1]] - data["pieces"][steps[0]]) * piece
    size = -(-data["pieces"][steps[0]] * piece // line) * line
    yield evidence.field("instruction_cache_bytes", size)
    yield evidence.field("instruction_line_bytes", line)
    yield Figure("Instruction cache ways", float(rises[steps[0]] / rises[steps[-1]] - 1), "ways")
    sizes = [pieces * piece for pieces in data["pieces"]]
    yield Plot("What misses add to a loop", "bytes", "clocks", {"": (sizes, data["added"])})


PROBES = (
    Probe(
        "instructions",
        kernels.unit(kernels.kernel("pieces", _BEFORE, _BODY, ["%r0", "%r1"])),
        [kernels.holding("pieces", "FMUL", 2 * _PIECES)],
        _measure,
        _interpret,
    ),
)
