"""warpglass occupancy: how many blocks fit on an SM, and how a launch falls into warps and waves."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpglass.devices.occupancy import Occupancy
    from warpglass.devices.schema import Device


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "calculate occupancy from a block's size and resources"
    parser = subparsers.add_parser("occupancy", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument(
        "--gpu", default="h100", metavar="NAME", help="a board or a TOML file (default: h100)"
    )
    parser.add_argument("--block", type=int, required=True, metavar="THREADS", help="threads per block")
    parser.add_argument("--registers", type=int, default=0, metavar="N", help="registers per thread")
    parser.add_argument(
        "--shared", type=int, default=0, metavar="BYTES", help="shared memory per block, static plus dynamic"
    )
    parser.add_argument(
        "--elements",
        type=int,
        metavar="N",
        help="also lay out a launch with one thread for each of N elements",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from warpglass.devices import catalogue
    from warpglass.devices.limits import check_launch
    from warpglass.devices.occupancy import occupancy
    from warpglass.report.terms import translate

    device = catalogue.load(args.gpu)
    check_launch(device, 1, args.block, args.registers, args.shared)
    fit = occupancy(device, args.block, args.registers, args.shared)
    lines = [*_occupancy_lines(device, fit, args.block, args.registers, args.shared)]
    if args.elements is not None:
        lines += ["", *_launch_lines(device, fit, args.block, args.elements)]
    print(f"{device.title} ({device.target}), " + translate("\n".join(lines), device.isa))
    return 0


def _occupancy_lines(
    device: Device, fit: Occupancy, threads: int, registers: int, shared: int
) -> Iterator[str]:
    from warpglass.devices.occupancy import capacities
    from warpglass.report.terms import translate
    from warpglass.report.words import count, series

    tied = [resource for resource, blocks in fit.limits.items() if blocks == fit.blocks_per_sm]
    yield f"blocks of {count(threads, 'thread')}"
    yield (
        f"Occupancy {100 * fit.theoretical:.5g}%: {count(fit.blocks_per_sm, 'block')} per SM, "
        f"{fit.warps_per_sm} of {device.max_warps_per_sm} warps. Limited by {series(tied)}."
    )
    yield ""
    per_block = {
        "warps": fit.warps_per_sm // fit.blocks_per_sm,
        "registers": fit.registers_per_block,
        "shared memory": fit.shared_bytes_per_block,
    }
    headings = [translate(text, device.isa) for text in ("Per block", "Per SM", "Blocks allowed")]
    widths = [max(len(text) + 1, 10) + (place == 2) for place, text in enumerate(headings)]
    yield f"{'Resource':<14}" + "".join(map(str.rjust, headings, widths))
    for resource, blocks in fit.limits.items():
        figures = (f"{n:,}" for n in (per_block.get(resource, 1), capacities(device)[resource], blocks))
        yield f"{translate(resource, device.isa):<14}" + "".join(map(str.rjust, figures, widths))
    yield ""
    if not registers:
        yield "Registers are not counted: give --registers."
    elif fit.limits["registers"] < device.registers_per_sm // fit.registers_per_block:
        yield "Fewer blocks fit than the totals suggest: a warp's registers lie in one scheduler's share."
    reserve = (
        f", {device.shared_bytes_reserved:,} of them the driver's" if device.shared_bytes_reserved else ""
    )
    carveout = f" The carve-out is {fit.carveout_bytes // 1024} KiB." * (len(device.shared_carveouts_kb) > 1)
    yield f"Shared memory is in bytes{reserve}.{carveout}"
    if shared > device.shared_bytes_per_block:
        yield (
            f"Over {device.shared_bytes_per_block:,} bytes, the kernel must opt in with "
            "cudaFuncAttributeMaxDynamicSharedMemorySize."
        )


def _launch_lines(device: Device, fit: Occupancy, threads: int, elements: int) -> Iterator[str]:
    from warpglass.devices.limits import check_launch
    from warpglass.devices.occupancy import whole_number
    from warpglass.devices.waves import cover
    from warpglass.report.drawings.coverage import draw_first_wave, draw_last_block
    from warpglass.report.words import count

    launch = cover(device, whole_number("--elements", elements, least=1), threads, fit.blocks_per_sm)
    check_launch(device, launch.blocks, threads, 0, 0)
    yield (
        f"{count(elements, 'element')}: {count(launch.blocks, 'block')}, {count(launch.threads, 'thread')}, "
        f"{count(launch.warps, 'warp')}, {count(launch.waves, 'wave')}."
    )
    yield (
        f"A wave is {count(launch.blocks_per_wave, 'block')} on {count(device.sm_count, 'SM')}; "
        f"{'the last' if launch.waves > 1 else 'this one'} has {launch.last_wave_blocks:,}."
    )
    if launch.split_warp is None:
        yield "No warp is split by the bounds check, so none diverges there."
    else:
        lanes = launch.split_threads
        yield (
            f"Warp {launch.split_warp:,} (threads {lanes[0]:,} to {lanes[-1]:,}) is split, with "
            f"{count(elements - lanes[0], 'lane')} in range.\n"
            "It is the only warp that diverges at the bounds check."
        )
    idle = launch.idle_warps
    if len(idle) == 1:
        yield f"Warp {idle[0]:,} is idle: no lane is in range, so it does not diverge."
    elif idle:
        yield f"Warps {idle[0]:,} to {idle[-1]:,} are idle: no lane is in range, so they do not diverge."
    if unfilled := -threads % device.warp_size:
        yield f"The last warp of every block has {count(unfilled, 'lane')} with no thread."
    yield from ("", *draw_first_wave(device, launch), "", *draw_last_block(device, launch, elements))
