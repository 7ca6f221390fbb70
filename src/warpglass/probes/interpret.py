"""The third step: figures from measurements, each beside what a reference device says."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

from warpglass.devices import catalogue
from warpglass.devices.schema import Device
from warpglass.probes.bench import Card
from warpglass.probes.measure import Measurements, Outcome
from warpglass.probes.probe import Evidence, Figure, Inconclusive, Plot, Probe
from warpglass.probes.suite import suite_for


@dataclass(frozen=True)
class Findings:
    card: Card
    reference: Device
    figures: Mapping[str, Sequence[Figure]]  # By probe.
    plots: Mapping[str, Sequence[Plot]]
    failures: Mapping[str, str]  # The probes that gave no figure, and why.

    def __getitem__(self, name: str) -> Figure:
        return {figure.name: figure for figures in self.figures.values() for figure in figures}[name]


def nearest_board(card: Card) -> Device:
    """The catalogue's board with the nearest compute capability, and then the nearest size."""

    def distance(device: Device) -> tuple[float, ...]:
        versions = zip(device.compute_capability, card.compute_capability, strict=True)
        sizes = ("sm_count", "l2_bytes", "memory_bandwidth_gbs")
        size = sum(abs(log(getattr(device, name) / max(getattr(card, name), 1))) for name in sizes)
        return *(abs(theirs - ours) for theirs, ours in versions), size

    return min(catalogue.boards("sass", "ptx"), key=distance)


def interpret(measurements: Measurements, reference: Device | None = None) -> Findings:
    """By default the reference is the nearest board."""
    card = measurements.card
    reference = reference or nearest_board(card)
    figures: dict[str, list[Figure]] = {}
    plots, failures = {}, {}
    for probe in suite_for(card.compute_capability).values():
        if outcome := measurements.outcomes.get(probe.name):
            try:
                found = _results(probe, outcome, card, reference, figures)
            except Inconclusive as error:
                failures[probe.name] = str(error)
                continue
            figures[probe.name] = _typical(
                [each for run in found for each in run if isinstance(each, Figure)]
            )
            plots[probe.name] = [each for each in found[-1] if isinstance(each, Plot)]
    return Findings(card, reference, figures, plots, failures)


def _results(
    probe: Probe, outcome: Outcome, card: Card, reference: Device, earlier: Mapping[str, list[Figure]]
) -> list[list[Figure | Plot]]:
    """Those of each run that was conclusive, if most were."""
    if outcome.failure:
        raise Inconclusive(outcome.failure)
    if missing := [name for name in probe.needs if name not in earlier]:
        raise Inconclusive(f"it needs the figures of {missing[0]}")
    known = {
        figure.name: figure.value
        for name in probe.needs
        for figure in earlier[name]
        if not isinstance(figure.value, str)
    }
    results, doubt = [], "it was never run"
    for data in outcome.runs:
        try:
            results.append(list(probe.interpret(Evidence(data, outcome.code, card, known, reference))))
        except Inconclusive as error:
            doubt = str(error)
        except ZeroDivisionError:
            doubt = "a difference between two timings is zero"
    if 2 * len(results) <= len(outcome.runs):
        raise Inconclusive(doubt)
    return results


def _typical(figures: Sequence[Figure]) -> list[Figure]:
    """Of each name, the median; or the commonest, if it is a word."""
    chosen = []
    for name in dict.fromkeys(figure.name for figure in figures):
        alike = sorted((figure for figure in figures if figure.name == name), key=lambda figure: figure.value)
        if isinstance(alike[0].value, str):
            commonest = Counter(figure.value for figure in alike).most_common(1)[0][0]
            alike = [figure for figure in alike if figure.value == commonest]
        chosen.append(alike[len(alike) // 2])
    return chosen
