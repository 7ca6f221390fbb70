"""warpglass probe: microbenchmarks on a model or on a real GPU, beside the catalogue's figures."""

from __future__ import annotations

import argparse
import importlib.util
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages
from warpglass.errors import Error, Unsupported

if TYPE_CHECKING:
    from warpglass.devices.schema import Device
    from warpglass.probes.bench import Bench
    from warpglass.probes.interpret import Findings
    from warpglass.probes.measure import Measurements
    from warpglass.probes.probe import Figure


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "probe",
        help="measure a modelled or real GPU with microbenchmarks",
        description="Measure latencies, cache sizes and rates, and show them beside the catalogue's.",
        allow_abbrev=False,
    )
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--gpu", metavar="NAME", help="a board or a TOML file to model (default: h100)")
    subject.add_argument("--real", action="store_true", help="the first GPU in CUDA_VISIBLE_DEVICES")
    subject.add_argument("--import", dest="stored", type=Path, metavar="FILE", help="what --json saved")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="a probe or a group, such as l2 or latency.MUFU; may be repeated",
    )
    parser.add_argument("--toml", type=Path, metavar="FILE", help="write a device file that --gpu accepts")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="write the curves as SVG files")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the raw measurements")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from warpglass.probes import device_file
    from warpglass.probes.interpret import interpret

    _check_outputs(args)
    measurements, reference = (_read(args.stored, args.only), None) if args.stored else _measure(args)
    if args.json:
        args.json.write_text(measurements.to_json(), encoding="utf-8")
    findings = interpret(measurements, reference)
    _show(findings)
    if args.plots:
        from warpglass.probes import plots

        messages.note(f"Plots written to {args.plots}: {len(plots.write(findings, args.plots))}.")
    if args.toml:
        args.toml.write_text(device_file.text(measurements), encoding="utf-8")
        messages.note(f"Wrote {args.toml}, which --gpu accepts.")
    return Unsupported.exit_code if findings.failures else 0


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the measuring, which takes a while."""
    if args.plots and not importlib.util.find_spec("matplotlib"):
        raise Error("--plots needs matplotlib: install warpglass with its extra `plots`")
    if args.plots and args.plots.is_file():
        raise Error(f"--plots takes a folder, and {args.plots} is a file")
    if args.toml and args.toml.suffix.lower() != ".toml":
        raise Error(f"--gpu knows a device file by its ending, so {args.toml} must end in .toml")
    inputs = [Path(each) for each in (args.gpu, args.stored) if each and Path(each).exists()]
    for path in filter(None, (args.toml, args.json)):
        if path.is_dir() or not path.parent.is_dir():
            raise Error(f"cannot write {path}: {'it is a' if path.is_dir() else 'there is no such'} folder")
        if path.exists() and any(map(path.samefile, inputs)):
            raise Error(f"that would overwrite {path}, which is an input")


def _read(path: Path, only: list[str]) -> Measurements:
    from dataclasses import replace

    from warpglass.probes.measure import Measurements
    from warpglass.probes.suite import select

    try:
        stored = Measurements.from_json(path.read_bytes())
    except Error as error:
        raise Error(f"{path}: {error}") from None
    names = [probe.name for probe in select(only, stored.card.compute_capability)]
    outcomes = {name: stored.outcomes[name] for name in names if name in stored.outcomes}
    if not outcomes:
        raise Error(f"{path} holds none of the probes that were asked for")
    return replace(stored, outcomes=outcomes)


def _open_bench(args: argparse.Namespace) -> tuple[Bench, Device | None]:
    """A model is compared with its own figures, and a real GPU with the nearest board's."""
    if args.real:
        from warpglass.probes.real import RealBench

        return RealBench(), None
    from warpglass import api
    from warpglass.api.gpu import GPU
    from warpglass.probes.model import ModelBench

    gpu = GPU("h100" if args.gpu is None else args.gpu)
    if gpu.device.vendor != "NVIDIA":
        raise Unsupported(f"the probes are for NVIDIA's GPUs, and {gpu.device.name} is {gpu.device.vendor}'s")
    api.warm_up(timing=True)
    return ModelBench(gpu), gpu.device


def _measure(args: argparse.Namespace) -> tuple[Measurements, Device | None]:
    from rich.console import Console
    from rich.progress import track

    from warpglass.probes.build import build
    from warpglass.probes.measure import Measurements, outcomes
    from warpglass.probes.suite import FIRST_WITH_SASS, select

    bench, reference = _open_bench(args)
    with bench:
        if args.real and bench.card.compute_capability < FIRST_WITH_SASS:
            raise Unsupported(
                f"--real needs compute capability 7.5, and {bench.card.title} is {bench.card.target}"
            )
        select(args.only, bench.card.compute_capability)  # A wrong name is refused before any note.
        messages.note(f"Building the probes for {bench.card.target}.")
        kit = build(bench.card.target, args.only)
        messages.note(f"Running them on {'' if args.real else 'a model of '}{bench.card.title}.")
        console = Console(stderr=True)
        running = track(
            outcomes(bench, kit),
            "",
            len(kit.probes),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        return Measurements(bench.card, kit.compiler, dict(running)), reference


def _show(findings: Findings) -> None:
    from rich.console import Console

    from warpglass.cli.gpus import plain_table
    from warpglass.report.words import printable

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 120  # Keeps each row on one line for grep.
    card, reference = findings.card, findings.reference
    how = f"driver for CUDA {card.driver}" if card.driver else "modelled"
    console.print(printable(f"{card.title} ({card.target}, {how}), beside the figures of {reference.name}"))
    table = plain_table("Figure", ">Measured", ">Listed", ">Off by", "Unit", "Origin", "Note")
    for group, names in groupby(findings.figures, key=lambda name: name.partition(".")[0]):
        table.add_row(group, style="bold")
        for figure in (figure for name in names for figure in findings.figures[name]):
            table.add_row(*_cells(figure, reference))
    console.print()
    console.print(table)
    for name, why in findings.failures.items():
        console.print(printable(f"No figure from {name}: {why}."))


def _cells(figure: Figure, reference: Device) -> list[str]:
    origin = reference.origins.get(figure.origin or "")
    value, listed = figure.value, figure.listed
    off = "" if isinstance(value, str) or not listed else f"{value / listed - 1:+z.1%}"
    kind = origin.kind if origin else ""
    return [f"  {figure.name}", _number(value), _number(listed), off, figure.unit, kind, figure.note]


def _number(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}"
