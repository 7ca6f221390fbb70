"""Compares the model with recordings and published measurements, and rewrites what depends on the outcome.

That is the tables and plots of docs/accuracy.md, and the known errors that profiles quote.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from accuracy_curves import CARDS, CURVES
from rich.progress import track

from warpglass.devices.accuracy import KNOWN_ERRORS
from warpglass.recording import files
from warpglass.recording.replay import replay
from warpglass.recording.replay.summary import lines as summary_lines

Row = dict[str, str]
DATA = Path(__file__).with_name("accuracy_data")
DOCS = Path(__file__).parent.parent / "docs"
RECORDINGS = DOCS.with_name("recordings")
_SETS = {"textbook": "textbook kernels", "sgemm": "SGEMM kernels", "convolution": "convolution variants"}
# Curve, series, and the labels of the axes.
_PANELS = (
    ("stream", "read", "threads per SM", "GB/s"),
    ("stream", "scale", "threads per SM", "GB/s"),
    ("stream", "fill", "threads per SM", "GB/s"),
    ("cache", "reread", "KiB", "GB/s"),
    ("l2-cache", "sweep", "KiB", "GB/s"),
    ("latency", "chase", "KiB", "clocks"),
)


def read(name: str) -> list[Row]:
    with (DATA / name).open(newline="") as file:
        return list(csv.DictReader(file))


def simulate(rows: list[Row], pattern: str) -> None:
    chosen = [row for row in rows if re.search(pattern, "{card} {curve} {series} {x}".format(**row))]
    for row in track(chosen, "Simulating"):
        row["predicted"] = f"{CURVES[row['curve']](CARDS[row['card']], row['series'], row['x']):.5g}"
    write("fit.csv", rows)


def replay_recordings() -> None:
    rows = []
    for recording in files.read_all([RECORDINGS]).values():
        judgement = replay(recording, only=["counters", "details", "patched"])
        print(*summary_lines(judgement), sep="\n")
        for each in judgement.cycles:
            where = {"board": judgement.board, "set": each.set, "sizes": each.group, "kind": each.kind}
            rows.append(where | {"launch": each.name, "measured": each.recorded, "predicted": each.modelled})
    write("recorded.csv", rows)


def write(name: str, rows: list[Row]) -> None:
    with (DATA / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> dict[Hashable, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def values(rows: Sequence[Row]) -> np.ndarray:
    """Measured and predicted."""
    unit = "_us" if "measured_us" in rows[0] else ""
    return np.array([[float(row[name + unit]) for row in rows] for name in ("measured", "predicted")])


def errors(rows: Sequence[Row]) -> np.ndarray:
    measured, predicted = values(rows)
    return predicted / measured - 1


def summary(rows: Sequence[Row]) -> list[object]:
    signed = errors(rows)
    sizes = np.abs(signed)
    return [len(rows), f"{sizes.mean():.1%}", f"{np.median(sizes):.1%}", f"{signed[sizes.argmax()]:+.0%}"]


def rank_correlation(rows: Sequence[Row]) -> float:
    """Spearman's, with ties in the order of the file."""
    return float(np.corrcoef(values(rows).argsort(kind="stable").argsort())[0, 1])


def table(head: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in (head, ["---"] * len(head), *body))


def recorded_tables(recorded: list[Row], figures: Sequence[str]) -> dict[str, str]:
    realistic = [row for row in recorded if (row["set"], row["sizes"]) == ("test", "realistic")]
    groups = {("test", "all"): [row for row in recorded if row["set"] == "test"]}
    groups |= dict(sorted(grouped(recorded, lambda row: (row["set"], row["sizes"])).items(), reverse=True))
    by_kind = grouped(realistic, lambda row: row["kind"])
    return {
        "recorded": table(
            ("Set", "Sizes", "Launches", *figures), ([*key, *summary(rows)] for key, rows in groups.items())
        ),
        "kinds": table(
            ("Kind", "Launches", *figures), ([kind, *summary(rows)] for kind, rows in by_kind.items())
        ),
    }


def tables(fit: list[Row], test: list[Row], recorded: list[Row]) -> dict[str, str]:
    figures = ("Mean error", "Median", "Worst")
    by_kernel = grouped((row for row in test if row["set"] != "convolution"), lambda row: row["kernel"])
    return recorded_tables(recorded, figures) | {
        "test": table(
            ("Kernels", "Board", "MHz", "Cases", *figures, "Rank correlation"),
            (
                [_SETS[kind], board, rows[0]["clock_mhz"], *summary(rows), f"{rank_correlation(rows):.2f}"]
                for (kind, board), rows in grouped(test, lambda row: (row["set"], row["board"])).items()
            ),
        ),
        "kernels": table(
            ("Kernel", "Board", "Measured, ms", "Error"),
            (
                [
                    f"`{kernel.partition('<')[0]}`",
                    ", ".join(row["board"] for row in rows),
                    ", ".join(f"{time / 1000:.3g}" for time in values(rows)[0]),
                    ", ".join(f"{error:+.0%}" for error in errors(rows)),
                ]
                for kernel, rows in by_kernel.items()
            ),
        ),
        "fit": table(
            ("Card", "Curve", "Points", *figures, "Within 10%"),
            (
                [CARDS[card].title, curve, *summary(rows), (np.abs(errors(rows)) <= 0.1).sum()]
                for (card, curve), rows in grouped(fit, lambda row: (row["card"], row["curve"])).items()
            ),
        ),
    }


def write_known_errors(fit: list[Row], test: list[Row], recorded: list[Row]) -> None:
    """Where a board has test rows, they speak for it."""
    cases = {
        CARDS[card].board: (rows, f"microbenchmarks ({CARDS[card].title}) that it was fitted to")
        for card, rows in grouped(fit, lambda row: row["card"]).items()
    }
    for board, rows in grouped(test, lambda row: row["board"]).items():
        cases[board] = rows, " and ".join(_SETS[kind] for kind in grouped(rows, lambda row: row["set"]))
    for board, rows in grouped(
        (row for row in recorded if row["set"] == "test"), lambda row: row["board"]
    ).items():
        cases[board] = rows, "launches of kernels that it was not fitted to"
    text = "# Errors against silicon, as shares of the measured value. Written by benchmarks/accuracy.py.\n"
    for board, (rows, kind) in sorted(cases.items()):
        sizes = np.abs(errors(rows))
        text += f"\n[{board}]\ncases = {len(rows)}\nkind = {json.dumps(kind)}\n"
        text += f"mean = {sizes.mean():.3f}\nworst = {sizes.max():.3f}\n"
    KNOWN_ERRORS.write_text(text)


def plot_test(test: list[Row]) -> plt.Figure:
    figure, axes = plt.subplots(figsize=(6, 5), layout="constrained")
    span = np.array([values(test).min() * 0.7, values(test).max() * 1.4]) / 1000
    axes.fill_between(span, span * 0.85, span * 1.15, color="0.88", label="within 15%")
    for (kind, board), rows in grouped(test, lambda row: (row["set"], row["board"])).items():
        axes.loglog(*values(rows) / 1000, "o", markersize=3, label=f"{_SETS[kind]}, {board}")
    axes.set(xlabel="measured, ms", ylabel="predicted, ms", xlim=span, ylim=span)
    axes.minorticks_off()
    axes.legend()
    return figure


def plot_recorded(recorded: list[Row]) -> plt.Figure:
    figure, axes = plt.subplots(figsize=(6, 5), layout="constrained")
    rows = [row for row in recorded if row["set"] == "test"]
    span = np.array([values(rows).min() * 0.7, values(rows).max() * 1.4])
    axes.fill_between(span, span * 0.9, span * 1.1, color="0.88", label="within 10%")
    for marker, (kind, some) in zip("osD^vP*X", grouped(rows, lambda row: row["kind"]).items(), strict=False):
        axes.loglog(*values(some), marker, markersize=3, label=kind)
    axes.set(xlabel="measured, cycles", ylabel="predicted, cycles", xlim=span, ylim=span)
    axes.minorticks_off()
    axes.legend()
    return figure


def plot_fit(fit: list[Row]) -> plt.Figure:
    figure, panels = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
    groups = grouped(fit, lambda row: (row["card"], row["curve"], row["series"]))
    for axes, (curve, series, across, up) in zip(panels.flat, _PANELS, strict=True):
        for number, (name, card) in enumerate(CARDS.items()):
            if rows := groups.get((name, curve, series)):
                places = [np.prod([int(factor) for factor in row["x"].split("x")]) for row in rows]
                measured, predicted = values(rows)
                axes.plot(places, measured, f"C{number}-", linewidth=1, label=card.title)
                axes.plot(places, predicted, f"C{number}o", markersize=3)
        scale = "log" if across == "KiB" else "linear"
        axes.set(title=f"{curve}: {series}", xlabel=across, ylabel=up, xscale=scale, ylim=0)
        axes.minorticks_off()
    panels[0, 0].legend(title="lines measured, dots modelled", fontsize="small", title_fontsize="small")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", metavar="REGEX", help='simulate only these, as "a40 latency"')
    choice.add_argument("--stored", action="store_true", help="simulate nothing; use the stored predictions")
    choice.add_argument("--recorded", action="store_true", help="simulate only the recordings")
    options = parser.parse_args()
    fit, test = read("fit.csv"), read("test.csv")
    if not options.stored and not options.recorded:
        simulate(fit, options.only)
    if not options.stored and not options.only:
        replay_recordings()
    recorded = read("recorded.csv")

    page = (DOCS / "accuracy.md").read_text()
    for name, text in tables(fit, test, recorded).items():
        print(text)
        page = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*", rf"\g<1>{text}", page)
    (DOCS / "accuracy.md").write_text(page)
    write_known_errors(fit, test, recorded)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpglass"})  # Small and repeatable.
    plot_test(test).savefig(DOCS / "accuracy-test.svg", metadata={"Date": None})
    plot_recorded(recorded).savefig(DOCS / "accuracy-h100.svg", metadata={"Date": None})
    plot_fit(fit).savefig(DOCS / "accuracy-fit.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
