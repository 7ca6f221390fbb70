"""The sectors or the banks that the lanes of one access reach."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from warpglass.report.drawings.focus import Focus, Row
from warpglass.report.words import count, place, printable

_WORD_BYTES = 4
_MOST_ROWS = 12
_MOST_RUNS = 8

Piece = tuple[int, range]  # A lane, and bytes that it reaches.


def draw_memory(focus: Focus) -> Iterator[str]:
    """The most wasteful access to sectors, and the most wasteful to banks."""
    code, capture = focus.result.instructions, focus.capture
    accesses = [
        access | {"number": number}
        for number, access in enumerate(focus.trace.accesses.rows())
        if focus.line in (None, code[access["instruction"]].line)
        and (access["warp"] == focus.warp or not focus.has_chosen_warp)
    ]
    if not accesses:
        where = "" if focus.line is None else f" at line {focus.line}"
        who = f"warp {focus.warp} of " * focus.has_chosen_warp
        yield focus.say(f"No memory access was recorded for {who}block {focus.block:,}{where}.")
    kinds: dict[bool, list[Row]] = {}
    for access in accesses:
        kinds.setdefault(capture.spaces[access["space"]] == "shared", []).append(access)
    for number, is_shared in enumerate(sorted(kinds)):
        worst = max(
            kinds[is_shared], key=lambda each: (each["cost"] - each["ideal"], each["warp"] == focus.warp)
        )
        yield from [""] * number
        yield from _heading(focus, worst, is_shared)
        yield from (_banks if is_shared else _sectors)(focus, worst)


def _heading(focus: Focus, access: Row, is_shared: bool) -> Iterator[str]:
    capture, code = focus.capture, focus.result.instructions[access["instruction"]]
    cost, ideal = access["cost"], access["ideal"]
    what = (
        f"{capture.operations[access['operation']].capitalize()} in {capture.spaces[access['space']]} memory"
    )
    yield f"{focus.say(what)} at {place(code)}: {printable(code.text)}"
    yield focus.say(
        f"Warp {access['warp']} of block {focus.block:,} has {count(access['lanes'].bit_count(), 'lane')} of "
        f"{count(access['size'], 'byte')}, which take "
        + (f"{cost} pass{'es' * (cost != 1)}" if is_shared else count(cost, "sector"))
        + (f" where {ideal} would do." if cost > ideal else ", the fewest possible.")
    )
    yield ""


def _pieces(focus: Focus, access: Row) -> Iterator[Piece]:
    """Local memory interleaves the lanes' words."""
    offsets = focus.trace.addresses["offset"][access["number"] * focus.width :][: focus.width].tolist()
    is_local = focus.capture.spaces[access["space"]] == "local"
    words = max(access["size"] // _WORD_BYTES, 1) if is_local else 1
    for lane, offset in enumerate(offsets):
        for word in range(words if access["lanes"] >> lane & 1 else 0):
            start = access["base"] + offset + word * _WORD_BYTES * focus.width
            yield lane, range(start, start + access["size"] // words)


def _by_unit(pieces: Iterable[Piece], size: int) -> dict[int, list[Piece]]:
    units: dict[int, list[Piece]] = {}
    for lane, reach in pieces:
        for unit in range(reach[0] // size, reach[-1] // size + 1):
            units.setdefault(unit, []).append((lane, reach))
    return dict(sorted(units.items()))


def _sectors(focus: Focus, access: Row) -> Iterator[str]:
    size = focus.detail.layout.sector_bytes
    sectors = _by_unit(_pieces(focus, access), size)
    yield f"{'byte':>13}  {'sector':<{size + 2}}  lanes"
    for sector, pieces in list(sectors.items())[:_MOST_ROWS]:
        used = (
            any(byte in reach for _, reach in pieces) for byte in range(sector * size, (sector + 1) * size)
        )
        drawn = "".join("#" if is_used else "." for is_used in used)
        yield f"{sector * size:>13,}  [{drawn}]  {_lanes(lane for lane, _ in pieces)}"
    if len(sectors) > _MOST_ROWS:
        yield f"{'':15}... and {len(sectors) - _MOST_ROWS} more"
    name = focus.capture.allocations[access["allocation"]] or focus.say("the warp's local memory")
    yield f"# a byte asked for   . one moved for nothing   Bytes count from the start of {printable(name)}."
    if len(sectors) != access["cost"]:
        yield f"The lanes touch {count(len(sectors), 'sector')}, and this board moves larger units."


def _banks(focus: Focus, access: Row) -> Iterator[str]:
    banks: dict[int, list[list[Piece]]] = {}
    for word, pieces in _by_unit(_pieces(focus, access), _WORD_BYTES).items():
        banks.setdefault(word % focus.detail.layout.banks, []).append(pieces)
    deepest = max(map(len, banks.values()))
    counts = [len(banks.get(bank, ())) for bank in range(focus.detail.layout.banks)]
    yield " bank" + "".join(f"{bank:>3}" for bank in range(len(counts)))
    yield "words" + "".join(f"{words or '.':>3}" for words in counts)
    for bank, words in sorted(banks.items())[:_MOST_ROWS] if access["cost"] > access["ideal"] else ():
        if len(words) == deepest:
            lanes = _lanes(lane for pieces in words for lane, _ in pieces)
            yield f"bank {bank:>2}  {'#' * len(words)}  {count(len(words), 'word')}, for lanes {lanes}"
    yield "A bank gives one word a pass." + " The lanes go in groups." * (access["ideal"] > 1)


def _lanes(lanes: Iterable[int]) -> str:
    """Such as 0-7, 12."""
    runs = [list(run) for _, run in groupby(enumerate(sorted(set(lanes))), lambda pair: pair[1] - pair[0])]
    names = [f"{run[0][1]}-{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs]
    return ", ".join(names[:_MOST_RUNS]) + ", ..." * (len(names) > _MOST_RUNS)
