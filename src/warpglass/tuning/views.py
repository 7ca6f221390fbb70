"""A sweep as a table, as CSV and as a plot."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.table import Column, Table

from warpglass.errors import Error
from warpglass.report import words
from warpglass.report.csv import inert
from warpglass.report.terminal import capture
from warpglass.tuning.results import Row, Sweep
from warpglass.tuning.space import Variant

SHOWN = 10
PLOT_SUFFIXES = (".svg", ".png", ".pdf")
_FIGURES = ("Time", "+/-", "Ratio", "Regs", "Occupancy")
_PLOTS_IN_A_ROW = 3
_WIDE_SPAN = 10
_MARKERS = "osD^vP*X"


def render(sweep: Sweep, top: int = SHOWN, styled: bool = True) -> str:
    return capture([part for gpu in sweep.gpus for part in _ranking(sweep, gpu, top)][1:], None, None, styled)


def settings(variant: Variant) -> str:
    return words.printable(" ".join(f"{name}={value}" for name, value in variant.parameters.items()))


def launch(variant: Variant) -> str:
    grid, block = ("x".join(map(str, sizes)) for sizes in (variant.grid, variant.block))
    shared = f", {variant.shared_bytes}" if variant.shared_bytes else ""
    return words.printable(variant.flaw or f"{variant.kernel}<<<{grid}, {block}{shared}>>>")


def _ranking(sweep: Sweep, gpu: str, top: int) -> Iterator[RenderableType]:
    ranked, failed = sweep.ranked(gpu), [row for row in sweep.failures if row.gpu == gpu]
    verified = "verified" if all(row.outcome.is_verified for row in ranked) else "not verified"
    timed = f"{words.count(len(ranked), 'variant')} timed" + f", results {verified}" * bool(ranked)
    yield from ("", f"{words.printable(gpu)}: {timed}" + f"; {len(failed):,} failed" * bool(failed))
    if ranked:
        names = list(ranked[0].parameters)
        columns = [Column(words.printable(name), justify="right", overflow="fold") for name in names]
        columns += [Column(name, justify="right", no_wrap=True) for name in _FIGURES]
        table = Table(*columns, "Limited by", box=None, pad_edge=False)
        for row in ranked[:top]:
            values = (words.printable(str(row.parameters.get(name, ""))) for name in names)
            table.add_row(*values, *_figures(row, ranked[0]))
        yield table
    examples = {row.outcome.failure: row for row in reversed(failed)}
    for kind, count in Counter(row.outcome.failure for row in failed).most_common():
        lines = (examples[kind].outcome.message or "").splitlines() or [""]
        cause = words.printable(next((line for line in lines if "error" in line.lower()), lines[0]))
        example = settings(examples[kind].variant)
        yield f"{count:,} x {words.printable(kind or '')}, such as {example}: {cause}"


def _figures(row: Row, best: Row) -> list[str]:
    outcome, seconds = row.outcome, row.seconds or 0
    return [
        words.duration(seconds),
        f"{outcome.uncertainty:.0%}" if outcome.uncertainty else "",
        f"{words.ratio(seconds, best.seconds or 0):.2f}x",
        str(outcome.registers),
        words.percent(outcome.occupancy or 0),
        words.printable(outcome.limited_by or ""),
    ]


def as_csv(sweep: Sweep) -> str:
    """Every row: the fastest first, and the failures last."""
    names = list(dict.fromkeys(name for row in sweep.rows for name in row.parameters))
    fields = sweep.rows[0].outcome.__struct_fields__
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(inert, ["gpu", *names, "launch", *fields]))
    for row in (*sweep.ranked(), *sweep.failures):
        cells = [row.gpu, *map(row.parameters.get, names), launch(row.variant)]
        cells += [getattr(row.outcome, name) for name in fields]
        writer.writerow("" if cell is None else inert(cell) for cell in cells)
    return output.getvalue()


def check_plot(path: Path) -> None:
    from importlib.util import find_spec

    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise Error(f"a plot's name ends in {', '.join(PLOT_SUFFIXES)}, unlike {path}")
    if find_spec("matplotlib") is None:
        raise Error("plots need matplotlib; in warpglass's folder, run: pip install '.[plots]'")


def plot(sweep: Sweep, path: Path) -> None:
    """For each parameter, every variant's time, and a line through the best at each value."""
    check_plot(path)
    from matplotlib.figure import Figure

    everything = [sweep.best(), *sweep.ranked()]
    names = list(everything[0].parameters) or [""]
    across, down = min(len(names), _PLOTS_IN_A_ROW), -(-len(names) // _PLOTS_IN_A_ROW)
    figure = Figure(figsize=(4.2 * across, 3.4 * down), layout="constrained")
    for place, name in enumerate(names, 1):
        values = {row.parameters.get(name, "") for row in everything}
        order = sorted(values, key=lambda value: (isinstance(value, str), value))
        axes = figure.add_subplot(down, across, place, xlabel=name, ylabel="microseconds")
        for number, gpu in enumerate(sweep.gpus):
            points = [(order.index(row.parameters.get(name, "")), row) for row in sweep.ranked(gpu)]
            times = [(at, 1e6 * (row.seconds or 0)) for at, row in points]
            best = sorted(dict(reversed(times)).items())
            style = f"C{number % 10}{_MARKERS[number % len(_MARKERS)]}"
            if times:
                axes.plot(*zip(*times, strict=True), style, alpha=0.25, markersize=4)
                axes.plot(
                    *zip(*best, strict=True), f"{style}-", label=words.printable(gpu).replace("$", r"\$")
                )
        axes.set_xticks(range(len(order)), [words.printable(str(each)) for each in order], parse_math=False)
        if (everything[-1].seconds or 0) > _WIDE_SPAN * (everything[0].seconds or 0):
            axes.set_yscale("log")
        else:
            axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3, which="both")
    figure.axes[0].legend()
    try:
        figure.savefig(path)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
