"""The second step: run a kit on a bench. It needs only the standard library and NumPy."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from warpglass.errors import Error, LaunchError, OutOfMemory, Unsupported
from warpglass.probes.bench import Bench, Card
from warpglass.probes.clock import Clock
from warpglass.probes.kit import CLOCK, Kit
from warpglass.probes.probe import Data, Probe
from warpglass.probes.rig import Rig
from warpglass.probes.suite import select, suite_for

FORMAT = 1
_RUNS_ON_SILICON = 5  # A model gives the same every time.


@dataclass(frozen=True)
class Outcome:
    """What one probe measured, not yet interpreted."""

    sass_digest: str
    code: Mapping[str, Data]
    runs: Sequence[Data]
    failure: str | None = None


@dataclass(frozen=True)
class Measurements:
    card: Card
    compiler: str
    outcomes: Mapping[str, Outcome]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Measurements":
        try:
            stored = json.loads(text)
            if stored["format"] != FORMAT:
                raise Error(
                    f"they have format {stored['format']!r}, and this warpglass reads format {FORMAT}"
                )
            card = Card(**stored["card"])
            major, minor = card.compute_capability
            outcomes = {name: Outcome(**outcome) for name, outcome in stored["outcomes"].items()}
            return cls(replace(card, compute_capability=(major, minor)), stored["compiler"], outcomes)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Error("these are not the measurements of probes") from None


def measure(bench: Bench, kit: Kit, only: Sequence[str] = ()) -> Measurements:
    return Measurements(bench.card, kit.compiler, dict(outcomes(bench, kit, only)))


def outcomes(bench: Bench, kit: Kit, only: Sequence[str] = ()) -> Iterator[tuple[str, Outcome]]:
    """Each probe's as it ends, so that a caller who is cut off keeps what there is."""
    if kit.target != bench.card.target:
        raise Error(f"the probes were built for {kit.target}, and {bench.card.title} is {bench.card.target}")
    capability = bench.card.compute_capability
    suite = suite_for(capability)
    names = [probe.name for probe in select(only, capability)] if only else list(kit.probes)
    if missing := [name for name in names if name not in kit.probes or name not in suite]:
        raise Error(f"the probe {missing[0]} is not both in this kit and in this version of warpglass")
    runs = _RUNS_ON_SILICON if bench.card.driver else 1
    rigs: dict[str, Rig] = {}
    with bench.scope():
        clock = Clock(bench, kit.cubins[CLOCK])
        for name in names:
            built = kit.probes[name]
            outcome = Outcome(built.sass_digest, built.code, [], built.failure)
            if built.failure is None:
                if built.cubin not in rigs:
                    rigs[built.cubin] = Rig(bench, kit.cubins[built.cubin], clock)
                try:
                    outcome = replace(
                        outcome, runs=[_run(suite[name], rigs[built.cubin]) for _ in range(runs)]
                    )
                except (LaunchError, OutOfMemory, Unsupported) as error:
                    outcome = replace(outcome, failure=str(error))
            yield name, outcome


def _run(probe: Probe, rig: Rig) -> Data:
    with rig.bench.scope():
        return probe.measure(rig)
