"""The data in a page: each profile as it is saved, and the sentences that the terminal report also says."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msgspec import Raw, structs

from warpglass.report import comparison, entries, json, words
from warpglass.report.results import Group, Result
from warpglass.report.terms import common_isa, terms, translate

_MOST_BYTES = 4_500_000  # With the scripts and the comparisons, a page stays under 5 MB.
_MOST_COMPARED = 200  # Pairs of profiles, the nearest first.
_KINDS = {
    "counted": "Follows from the executed machine code",
    "modelled": "Comes from the cycle model",
    "estimated": "From a sample, from PTX, or with a part of the hardware left out",
}


@dataclass(frozen=True, eq=False)
class Shown:
    group: Group
    name: str  # Profiles with one name are set side by side.
    label: str = ""  # Of its side of a comparison.


def pack(shown: Sequence[Shown], first: Shown, view: str) -> bytes:
    fitted = _fit(sorted(shown, key=lambda each: (each is not first, -each.group.seconds)))
    kept = [each for each in shown if each in fitted]
    return json.encode(
        {
            "kernels": [Raw(fitted[each]) for each in kept],
            "first": kept.index(first),
            "view": view,
            "left_out": len(shown) - len(kept),
            "differences": dict(_differences(kept)),
            "kinds": _KINDS,
        }
    )


def _fit(ranked: Sequence[Shown]) -> dict[Shown, bytes]:
    """All get a verdict and source lines if there is room. Then the first get machine code and detail."""
    whole: dict[Shown, bytes] = {}
    room = _MOST_BYTES
    for each in ranked:
        whole[each] = _kernel(each, has_code=True, has_capture=True)
        if (room := room - len(whole[each])) < 0:
            break
    else:
        return whole

    fitted: dict[Shown, bytes] = {}
    room = _MOST_BYTES // 2
    for each in ranked:
        brief = _kernel(each, has_code=False, has_capture=False)
        if fitted and len(brief) > room:
            break
        fitted[each], room = brief, room - len(brief)
    room += _MOST_BYTES // 2
    for each, brief in fitted.items():
        room += len(brief)
        if each in whole and len(whole[each]) <= room:
            fitted[each] = whole[each]
        elif len(plain := _kernel(each, has_code=True, has_capture=False)) <= room:
            fitted[each] = plain
        room -= len(fitted[each])
    return fitted


def _kernel(shown: Shown, has_code: bool, has_capture: bool) -> bytes:
    group, result = shown.group, shown.group.profile
    detail, isa = result.detail, result.board.isa
    # The capture's columns are compressed already, so it travels beside the rest.
    rest = structs.replace(
        result,
        instructions=result.instructions if has_code else (),
        detail=detail and {**structs.asdict(detail), "capture": None},
    )
    statements = (
        (_prose(entry.label, isa), result.kind_of(entry.kind, section), _prose(entry.text, isa))
        for paragraph in entries.PARAGRAPHS
        for section, topic in paragraph
        for entry in topic(result)
        if not entry.bars
    )
    return json.encode(
        {
            "name": shown.name,
            "label": words.printable(shown.label),
            "title": words.launch(result),
            "seconds": result.seconds,
            "kind": result.kind,
            "launches": group.launches,
            "total_seconds": group.seconds,
            "limit": _prose(words.limit(result), isa),
            "bottleneck": _prose(result.bottleneck, isa),
            "caveat": words.caveat(result.board),
            "advice": list(_advice(result)),
            "statements": list(statements),
            "terms": terms(isa),
            "meanings": words.stall_meanings(isa),
            "profile": zlib.compress(json.encode(rest), 1),
            "capture": detail.capture if detail and has_capture else None,
            "is_trimmed": detail is not None and not has_capture,
        }
    )


def _prose(text: str, isa: str) -> str:
    """A page need not keep to ASCII."""
    return re.sub(r"(?<=\d) us\b", " \N{MICRO SIGN}s", translate(text, isa))


def _advice(result: Result) -> Iterator[dict[str, Any]]:
    for advice in result.advice or ():
        texts = {name: getattr(advice, name) for name in ("title", "finding", "change", "premise")}
        yield {
            **{name: _prose(text, result.board.isa) for name, text in texts.items()},
            "gain": _prose(words.gain(advice, result.seconds), result.board.isa),
            "is_worthwhile": advice.is_worthwhile,
        }


def _differences(shown: Sequence[Shown]) -> Iterator[tuple[str, dict[str, Any]]]:
    """By "first,second". In the reason, {0} and {1} stand for them."""
    count = len(shown)
    pairs = ((first, first + apart) for apart in range(1, count) for first in range(count - apart))
    for pair in islice(pairs, _MOST_COMPARED):
        results = [shown[index].group.profile for index in pair]
        isa = common_isa(result.board.isa for result in results)
        reason = comparison.reason(*map(comparison.Labelled, ("{0}", "{1}"), results))
        rows = [[_prose(text, isa) for text in (row.label, *row.values)] for row in comparison.rows(results)]
        yield f"{pair[0]},{pair[1]}", {"reason": _prose(reason, isa), "rows": rows}
