"""Two or more runs of a program, with their kernels lined up. These fields are also the JSON format."""

import re
from collections.abc import Sequence

from msgspec import Struct

from warpglass.report.comparison import Labelled, reason, verdict
from warpglass.report.results import Group, Kind, Result
from warpglass.report.terms import common_isa, translate

FORMAT = "warpglass-comparison"
VERSION = 1


class Entrant(Struct, frozen=True):
    """All of one side's launches of one kernel."""

    side: str
    launches: int
    seconds: float
    kind: Kind
    profile: Result  # Of the launches that took most of that time.


class Match(Struct, frozen=True):
    """One kernel on each side that has it."""

    entrants: tuple[Entrant, ...]
    reasons: tuple[str, ...]  # For the difference between the first and each other.


class Comparison(Struct, frozen=True):
    seconds: dict[str, float]  # Of all its kernels, by side.
    matches: tuple[Match, ...]  # The costliest first.


def compare(sides: dict[str, Sequence[Group]]) -> Comparison:
    """Kernels pair up by name. Where every side has equally many left over, those pair up in order."""
    kernels = [_entrants(label, groups) for label, groups in sides.items()]
    names = dict.fromkeys(name for side in kernels for name in side)
    common = {name for name in names if all(name in side for side in kernels)}
    others = [[entrant for name, entrant in side.items() if name not in common] for side in kernels]
    are_renamed = len(set(map(len, others))) == 1
    lined_up = [
        tuple(side[name] for side in kernels if name in side)
        for name in names
        if name in common or not are_renamed
    ]
    if are_renamed:
        lined_up += zip(*others, strict=True)
    lined_up.sort(key=lambda entrants: -max(entrant.seconds for entrant in entrants))
    return Comparison(
        {label: sum(group.seconds for group in groups) for label, groups in sides.items()},
        tuple(Match(each, tuple(_explain(each[0], other) for other in each[1:])) for each in lined_up),
    )


def _entrants(label: str, groups: Sequence[Group]) -> dict[str, Entrant]:
    by_name: dict[str, list[Group]] = {}
    for group in groups:
        by_name.setdefault(group.profile.kernel_name, []).append(group)
    return {
        name: Entrant(
            label,
            sum(group.launches for group in alike),
            sum(group.seconds for group in alike),
            "modelled" if all(group.kind == "modelled" for group in alike) else "estimated",
            max(alike, key=lambda group: group.seconds).profile,
        )
        for name, alike in by_name.items()
    }


def _explain(one: Entrant, other: Entrant) -> str:
    sentences = [verdict((one.side, one.seconds), (other.side, other.seconds))]
    if one.launches != other.launches:
        sentences.append(
            f"{one.side} launches it {one.launches:,} times and {other.side} {other.launches:,}."
        )
    # The sides' names are the user's, so they go in after the words have been translated.
    why = reason(Labelled("{0}", one.profile), Labelled("{1}", other.profile))
    why = translate(why, common_isa(each.profile.board.isa for each in (one, other)))
    sentences.append(re.sub(r"\{([01])\}", lambda found: (one, other)[int(found[1])].side, why))
    return " ".join(sentences)
