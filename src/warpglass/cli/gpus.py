"""warpglass gpus: the catalogue, or one board's spec sheet and every figure with its unit and origin."""

from __future__ import annotations

import argparse
import re
import textwrap
from collections.abc import Iterator
from dataclasses import astuple
from typing import TYPE_CHECKING

from warpglass.errors import Error

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table

    from warpglass.devices.schema import Device, Origin, Route

_PARTS = ("overview", "sm", "latency", "throughput", "figures")
_PROSE_WIDTH = 80


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "gpus",
        help="list the boards, or show one's spec sheet",
        description="List the boards, or draw one and show every figure with its unit and origin.",
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="a board or a TOML file")
    parser.add_argument(
        "--part", action="append", choices=_PARTS, help="only this part of the sheet; it repeats"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from rich.console import Console

    from warpglass.devices import catalogue
    from warpglass.report.words import printable

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 120  # Keeps each row on one line for grep.

    def show(item: RenderableType) -> None:
        with console.capture() as capture:
            console.print(item, soft_wrap=isinstance(item, str))  # A drawing is never folded.
        print("\n".join(line.rstrip() for line in capture.get().splitlines()))

    if args.name is None:
        if args.part:
            raise Error("--part needs the name of a board")
        show(_boards([catalogue.load(name) for name in catalogue.names()]))
        return 0
    device = catalogue.load(args.name)
    show(printable(f"{device.name}: {device.title} ({device.chip}, {device.architecture}, {device.target})"))
    parts = dict(zip(_PARTS, (_overview, _sm, _latencies, _throughputs, _figure_tables), strict=True))
    for name in args.part or parts:
        for item in parts[name](device):
            print()
            show(item)
    return 0


def plain_table(*headings: str) -> Table:
    """A heading that starts with > is that of a column of numbers."""
    from rich.table import Column, Table

    columns = (
        Column(heading.removeprefix(">"), justify="right" if heading[0] == ">" else "left", overflow="fold")
        for heading in headings
    )
    return Table(*columns, box=None, pad_edge=False)


def _boards(devices: list[Device]) -> Table:
    from warpglass.report import spec_sheet

    table = plain_table("Name", "Board", "Target", ">SMs", ">MHz", ">FP32 TFLOP/s", ">GB/s", ">GiB", "Timing")

    def age(device: Device) -> tuple[object, ...]:
        return (
            device.vendor == "AMD",
            device.isa == "gcn",
            device.compute_capability,
            spec_sheet.fp32_flops(device),
        )

    for device in sorted(devices, key=age):
        table.add_row(
            device.name,
            re.sub(r"^(NVIDIA|AMD|ATI) (GeForce )?", "", device.title),
            device.target,
            str(device.sm_count),
            f"{device.sm_clock_mhz:.0f}",
            f"{spec_sheet.fp32_flops(device) / 1e12:.1f}",
            f"{device.memory_bandwidth_gbs:.0f}",
            f"{device.memory_bytes / 2**30:.3g}",
            spec_sheet.validation(device),
        )
    return table


def _overview(device: Device) -> Iterator[RenderableType]:
    from rich.table import Column, Table

    from warpglass.report import spec_sheet

    table = Table.grid(Column(style="bold cyan"), Column(max_width=_PROSE_WIDTH - 10), padding=(0, 2))
    for row in spec_sheet.summary(device):
        table.add_row(*row)
    yield table


def _sm(device: Device) -> Iterator[RenderableType]:
    from warpglass.report import spec_sheet
    from warpglass.report.drawings import sm

    unit = "compute unit (CU)" if device.vendor == "AMD" else "SM"
    lane = "an ALU" if device.alus_per_lane > 1 else "a lane"
    yield "\n".join([f"One {unit} of {device.sm_count}. Each {sm.LANE} is {lane}.", *sm.draw(device)])
    yield from (textwrap.fill(text, _PROSE_WIDTH) for text in spec_sheet.explanation(device))


def _latencies(device: Device) -> Iterator[RenderableType]:
    from warpglass.report import spec_sheet

    table = plain_table("Latency", ">Clocks", ">ns", "Origin")
    for label, clocks, figure in spec_sheet.latencies(device):
        table.add_row(
            label, str(clocks), f"{clocks / device.sm_clock_mhz * 1000:.0f}", _origin(device, figure)
        )
    yield table


def _throughputs(device: Device) -> Iterator[RenderableType]:
    from warpglass.report import spec_sheet
    from warpglass.report.terms import translate

    heading = translate(">Per SM and clock", device.isa)
    table = plain_table("Throughput, in results", "As", heading, ">G/s in all", "Origin")
    for label, route, rate in spec_sheet.throughputs(device):
        in_all = rate * device.sm_count * device.sm_clock_mhz / 1000
        table.add_row(label, route, f"{rate:.3g}", f"{in_all:,.0f}", _origin(device, f"routes.{route}"))
    yield table


def _origin(device: Device, figure: str) -> str:
    origin = device.origins.get(figure)
    return f"{origin.kind}: {origin.source}" if origin else "default"


def _figure_tables(device: Device) -> Iterator[Table]:
    from warpglass.devices import catalogue
    from warpglass.report.words import pipe_work

    figures = plain_table("Figure", ">Value", "Unit", "Origin", "Source")
    for name in vars(device):
        if origin := device.origins.get(name):
            figures.add_row(name, _value(getattr(device, name)), origin.unit, origin.kind, origin.source)
    yield figures

    pipes = plain_table("Pipe", ">Lanes", "One per", "Origin", "Source", "For")
    for name, pipe in device.pipes.items():
        origin = device.origins[f"pipes.{name}"]
        owners, owner = (pipe.sms, "SM") if pipe.per_sm else (pipe.schedulers, "scheduler")
        one_per = f"{owners} {owner}s" if owners > 1 else owner
        pipes.add_row(name, str(pipe.lanes), one_per, origin.kind, origin.source, pipe_work(name, device.isa))
    yield pipes

    if device.caches:
        caches = plain_table("Cache", ">Bytes", ">Line", ">Ways", ">A miss adds", "Origin", "Source")
        for name, level in device.caches.items():
            origin = device.origins[f"caches.{name}"]
            caches.add_row(name, *map(_value, astuple(level)), origin.kind, origin.source)
        yield caches

    alike: dict[tuple[Route, Origin], list[str]] = {}
    for opcode, route in device.routes.items():
        alike.setdefault((route, device.origins[f"routes.{opcode}"]), []).append(opcode)
    routes = plain_table("Opcodes", "Pipes", ">Passes", ">Clocks", "Origin", "Source")
    for (route, origin), opcodes in alike.items():
        pipe_names = " or ".join(route.pipes) or "none"
        routes.add_row(
            " ".join(opcodes), pipe_names, str(route.passes), str(route.latency), origin.kind, origin.source
        )
    yield routes

    sources = plain_table("Source", "What it is")
    for key in sorted({origin.source for origin in device.origins.values()}):
        source = catalogue.sources().get(key)
        sources.add_row(key, source.citation if source else "Named in the device file")
    yield sources


def _value(value: float | str | tuple[int, ...]) -> str:
    if isinstance(value, bool | str):
        return str(value).lower()
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return f"{value:,}".removesuffix(".0")
