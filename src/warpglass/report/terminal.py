"""Reports for the terminal. Text is never read as markup, and is fitted to the stream's encoding."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from warpglass.report import comparison, entries, words
from warpglass.report.matches import Comparison, Match
from warpglass.report.results import Group, Kind, Result
from warpglass.report.sections import DEFAULT, TITLES, Selection
from warpglass.report.terms import common_isa, translate

MARKS: dict[Kind, str] = {"counted": "=", "modelled": "~", "estimated": "?"}
_LEGEND = "= counted from the machine code   ~ modelled   ? estimated"
_NARROWEST, _WIDEST = 60, 100
_LABEL_WIDTH, _SHARE_WIDTH, _BAR_WIDTH, _BAR_NAME_WIDTH = 10, 6, 10, 30


def render(
    subject: Result | Group,
    selection: Selection = DEFAULT,
    file: TextIO | None = None,
    width: int | None = None,
    styled: bool = True,
) -> str:
    """The report on one kernel, to be written to `file` (standard output by default)."""
    group = subject if isinstance(subject, Group) else Group(subject)
    return capture(_report(group, selection), file, width, styled)


def render_row(group: Group, file: TextIO | None = None) -> str:
    """One line on a group, for printing as soon as its profile exists."""
    profile = group.profile
    time = f"{words.duration(profile.seconds):>9}" + (f" x {group.launches:,}" if group.launches != 1 else "")
    return capture([f"{time}  {words.launch(profile)}  limited by {words.limit(profile)}"], file, None)


def render_summary(groups: Sequence[Group], file: TextIO | None = None, width: int | None = None) -> str:
    """A table of a program's launches, with their shares of its GPU time."""
    if not groups:
        return "No kernel ran."
    total = sum(group.seconds for group in groups)
    figures = (Column(name, justify="right", no_wrap=True) for name in ("Runs", "Each", "Total", "Share"))
    kernel, shape, limit = (Column(name, overflow="fold") for name in ("Kernel", "Grid, block", "Limited by"))
    table = Table(kernel, shape, *figures, limit, box=None, pad_edge=False)
    for group in groups:
        table.add_row(
            words.printable(group.profile.kernel_name),
            words.shape(group.profile),
            f"{group.launches:,}",
            _marked(
                group.profile.kind if group.modelled else "estimated",
                words.ratio(group.seconds, group.launches),
            ),
            _marked(group.kind, group.seconds),
            words.percent(words.ratio(group.seconds, total)),
            words.limit(group.profile),
        )
    launches, modelled = sum(group.launches for group in groups), sum(map(_modelled_in_full, groups))
    kind: Kind = "modelled" if all(group.kind == "modelled" for group in groups) else "estimated"
    table.add_row("All kernels", "", f"{launches:,}", "", _marked(kind, total), style="bold")
    note = "~ modelled"
    if kind == "estimated":
        note += "   ? estimated"
    if modelled < launches:
        note += f": {modelled:,} of {launches:,} launches were modelled in full"
    return capture([table, Text(f"{note}\n{words.caveat(groups[0].profile.board)}", "dim")], file, width)


def render_comparison(compared: Comparison, file: TextIO | None = None, width: int | None = None) -> str:
    """Each kernel's sides in columns with the reason for their difference, then the totals."""
    parts: list[RenderableType] = [part for match in compared.matches for part in _match(match)]
    if len(compared.matches) > 1:
        first, *others = compared.seconds.items()
        totals = words.series(f"{words.duration(time)} for {side}" for side, time in (first, *others))
        verdicts = (comparison.verdict(first, other) for other in others)
        parts += [
            Text.assemble(("All kernels: ", "bold"), words.printable(f"{totals}. {' '.join(verdicts)}")),
            "",
        ]
    boards = (entrant.profile.board for match in compared.matches for entrant in match.entrants)
    caveats = dict.fromkeys(map(words.caveat, boards))
    return capture([*parts, Text("\n".join(("~ modelled   ? estimated", *caveats)), "dim")], file, width)


def _match(match: Match) -> Iterator[RenderableType]:
    entrants, results = match.entrants, [entrant.profile for entrant in match.entrants]
    isa = common_isa(result.board.isa for result in results)
    name = " / ".join(dict.fromkeys(result.kernel_name for result in results))
    table = Table(
        *(Column(words.printable(each), overflow="fold") for each in (name, *(e.side for e in entrants))),
        box=None,
        pad_edge=False,
    )
    table.add_row("Time", *(_marked(entrant.kind, entrant.seconds) for entrant in entrants), style="bold")
    if any(entrant.launches != 1 for entrant in entrants):
        table.add_row("Launches", *(f"{entrant.launches:,}" for entrant in entrants))
        table.add_row("The one shown below", *(_marked(result.kind, result.seconds) for result in results))
    table.add_row("Limited by", *map(words.limit, results))
    if len(entrants) > 1:
        for row in comparison.rows(results):
            table.add_row(words.printable(translate(row.label, isa)), *row.values)
    yield table
    yield ""
    notes = _grid(Column(style="bold cyan", max_width=2 * _LABEL_WIDTH, overflow="fold"))
    for reason in match.reasons:
        notes.add_row("Why", Text(words.printable(reason), "bold"))
    for entrant in entrants:
        notes.add_row(
            words.printable(entrant.side),
            words.printable(translate(entrant.profile.bottleneck, entrant.profile.board.isa)),
        )
    yield notes
    yield ""


def _modelled_in_full(group: Group) -> int:
    return 0 if group.profile.sample else group.modelled


def _marked(kind: Kind, seconds: float) -> str:
    return f"{MARKS[kind]}{words.duration(seconds)}"


def capture(
    parts: Iterable[RenderableType], file: TextIO | None, width: int | None, styled: bool = True
) -> str:
    console = Console(
        file=file or sys.stdout,
        color_system="auto" if styled else None,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.size = width or min(max(console.width, _NARROWEST), _WIDEST), console.height
    with console.capture() as captured:
        for part in parts:
            # A metric stays on one line however narrow the terminal, so that grep finds its value.
            console.print(part, soft_wrap=isinstance(part, str))
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    return text.encode(console.encoding, "replace").decode(console.encoding)


def _report(group: Group, selection: Selection) -> Iterator[RenderableType]:
    result, isa = group.profile, group.profile.board.isa
    yield Text.assemble((words.launch(result), "bold"), f" on {words.printable(result.board.title)}")
    yield from _statements(entries.opening(group), isa, "bold")
    if not selection and result.advice is not None:
        yield ""
        yield from _statements(entries.advice(result), isa)
    for paragraph in entries.PARAGRAPHS:
        statements = [
            replace(entry, kind=result.kind_of(entry.kind, section))
            for section, topic in paragraph
            if not selection or section in selection.sections
            for entry in topic(result)
        ]
        if statements:
            yield ""
            yield from _statements(statements, isa)
    for section in selection.sections:
        names = [name for name, reading in result.readings.items() if reading.section == section]
        yield from _metric_list(TITLES[section], names, result)
    if selection.metrics:
        yield from _metric_list("Metrics", selection.metrics, result)
    yield Text(f"\n{_LEGEND}\n{words.caveat(result.board)}", "dim")


def _statements(statements: Iterable[entries.Entry], isa: str, style: str = "") -> Iterator[RenderableType]:
    for entry in (entries.in_terms_of(isa, each) for each in statements):
        row = _grid(Column(width=_LABEL_WIDTH, style="bold cyan"), Column(width=1, style="dim"))
        row.add_row(entry.label, MARKS[entry.kind], Text(words.printable(entry.text), style))
        yield row
        if entry.bars:
            yield _chart(entry.bars)


def _chart(bars: Sequence[entries.Bar]) -> Table:
    name = Column(max_width=_BAR_NAME_WIDTH, overflow="fold")
    table = _grid(Column(justify="right", width=_SHARE_WIDTH), Column(width=_BAR_WIDTH), name)
    for bar in bars:
        drawn = ProgressBar(1, bar.share, _BAR_WIDTH, complete_style="cyan", finished_style="cyan")
        table.add_row(words.percent(bar.share), drawn, words.printable(bar.name), words.printable(bar.note))
    return table


def _grid(*columns: Column) -> Table:
    """These columns, and a last one whose text wraps in the rest of the width."""
    return Table.grid(*columns, Column(ratio=1, overflow="fold"), padding=(0, 1), expand=True)


def _metric_list(title: str, names: Sequence[str], result: Result) -> Iterator[RenderableType]:
    yield Text(f"\n{title}", "bold cyan")
    width = max(map(len, names), default=0)
    for name in names:
        if reading := result.readings.get(name):
            number = f"{reading.value:,}" if isinstance(reading.value, int) else f"{reading.value:,.2f}"
            value = f"{MARKS[reading.kind]} {number} {reading.unit}"
        else:
            value = "  n/a"
        yield words.printable(f"{name:<{width}} {value}")
