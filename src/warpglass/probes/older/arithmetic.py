"""Latency and throughput of each class of opcode."""

from collections.abc import Iterator
from functools import partial

from warpglass.probes.older import kernels
from warpglass.probes.probe import Data, Evidence, Figure, Probe, Unit
from warpglass.probes.rates import route_key
from warpglass.probes.rig import LONG, SHORT, WARP, Rig

_TRIPS = 8
_THREADS = 512  # The most in a block on Tesla.
# A step takes {0} on from itself and a constant, {1}. Then the least compute capability.
_STEPS = {
    "FADD": ("add.rn.f32 {0}, {0}, {1}", (1, 0)),
    "FMUL": ("mul.rn.f32 {0}, {0}, {1}", (1, 0)),
    "FFMA": ("mad.rn.f32 {0}, {0}, {1}, {1}", (1, 0)),
    "IMNMX": ("min.s32 {0}, {0}, {1}", (1, 0)),
    "IMAD": ("mad.lo.u32 {0}, {0}, {0}, {1}", (1, 0)),
    "SHL": ("shl.b32 {0}, {0}, {1}", (1, 0)),
    "MUFU": ("rsqrt.approx.ftz.f32 {0}, {0}", (1, 0)),
    "F2I": ("cvt.rzi.s32.f32 {0}, {0}", (1, 0)),
    "POPC": ("popc.b32 {0}, {0}", (2, 0)),
    "DADD": ("add.rn.f64 {0}, {0}, {1}", (1, 3)),
    "DFMA": ("fma.rn.f64 {0}, {0}, {1}, {1}", (1, 3)),
}


def _unit(step: str, chains: int) -> Unit:
    is_double = "f64" in step
    *values, constant = (f"%{'d' if is_double else 'r'}{number}" for number in range(chains + 1))
    seed = "mad.wide.u32 {}, %thread, {}, %first;" if is_double else "mad.lo.u32 {}, %thread, {}, %number;"
    before = "\n".join(seed.format(value, 3 + 2 * at) for at, value in enumerate([*values, constant]))
    bodies = {
        steps: "\n".join(step.format(values[at % chains], constant) + ";" for at in range(steps))
        for steps in (SHORT, LONG)
    }
    return kernels.unit(
        *(kernels.kernel(f"steps_{steps}", before, body, values) for steps, body in bodies.items())
    )


def _measure(rig: Rig, threads: int) -> Data:
    return {"clocks": rig.per_step("steps", _TRIPS, threads, 1, 0, 0)}


def _instruction(evidence: Evidence) -> tuple[str | None, str]:
    """The route's key if a step is one instruction, and else a note of what it is."""
    mix = evidence.code["steps"]["mix"]
    if round(sum(mix.values())) == 1:
        return route_key(evidence.reference, next(iter(mix))), ""
    return None, ", ".join(f"{count:.0f} {name}" for name, count in mix.items())


def _latency(evidence: Evidence, name: str) -> Iterator[Figure]:
    key, note = _instruction(evidence)
    listed = evidence.reference.routes[key].latency if key else None
    yield Figure(
        f"{name} latency", evidence.data["clocks"], "clocks", listed, key and f"routes.{key}", note=note
    )


def _throughput(evidence: Evidence, name: str) -> Iterator[Figure]:
    key, note = _instruction(evidence)
    listed = evidence.reference.results_per_clock(key) if key else None
    origin = key and f"pipes.{evidence.reference.routes[key].pipes[0]}"
    rate = _THREADS / evidence.data["clocks"]
    yield Figure(f"{name} rate", rate, "results/clock/SM", listed, origin, note=note)


PROBES = tuple(
    Probe(
        f"{group}.{name}",
        _unit(step, chains),
        [kernels.two_lengths("steps")],
        partial(_measure, threads=threads),
        partial(interpret, name=name),
        since=since,
    )
    for group, chains, threads, interpret in (
        ("latency", 1, WARP, _latency),
        ("throughput", 8, _THREADS, _throughput),
    )
    for name, (step, since) in _STEPS.items()
)
