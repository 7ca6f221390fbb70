"""The options of `warpglass profile` that draw a launch: the page, the trace and the terminal's views."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages
from warpglass.cli.options import at_least
from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.analysis.profile import LaunchGroup
    from warpglass.records.window import Window


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("pictures").add_argument
    add("--html", type=Path, metavar="FILE", help="also write the report as one offline page")
    add("--perfetto", type=Path, metavar="FILE", help="also write a trace for ui.perfetto.dev")
    add(
        "--view",
        action="append",
        choices=("blocks", "lanes", "memory"),
        help="draw this in the terminal, in place of the report",
    )
    add("--view-warp", type=at_least(0), metavar="N", help="the warp to draw, counted in its block")
    add("--view-line", type=at_least(1), metavar="N", help="the source line to draw")
    add(
        "--detail-block",
        action="append",
        type=at_least(0),
        default=[],
        metavar="N",
        help="a block to follow; it repeats (default: the first, middle and last, or all of up to 8)",
    )
    add("--detail-start", type=at_least(0), metavar="CYCLES", help="begin so long after the block starts")
    add("--detail-issues", type=at_least(1), metavar="N", help="instructions to record (default: 4096)")


def window(args: argparse.Namespace) -> Window | None:
    """Nothing is recorded unless something will show it or save it."""
    from warpglass.records.window import Window

    given = {"start": args.detail_start, "issues": args.detail_issues}
    limits = {name: value for name, value in given.items() if value is not None}
    is_shown = args.html or args.perfetto or args.view or args.json
    if args.view and args.csv:
        raise Error("--view and --csv both take the place of the report, so give one of them")
    if not args.view and (args.view_warp is not None or args.view_line is not None):
        raise Error("--view-warp and --view-line need --view")
    if args.saved and (limits or (args.detail_block and not args.view)):
        raise Error(
            "a saved profile keeps the detail that it was made with, so --detail options cannot apply"
        )
    if (limits or args.detail_block) and not is_shown:
        raise Error("--detail options need --html, --perfetto, --view or --json")
    return Window(args.detail_block, **limits) if is_shown else None


def save(groups: Sequence[LaunchGroup], args: argparse.Namespace) -> None:
    if args.html:
        from warpglass.report import html

        html.render(groups).save(args.html)
        messages.note(f"Wrote {args.html}")
    if args.perfetto:
        from warpglass.report import perfetto

        perfetto.write(args.perfetto, [group.profile for group in groups])
        messages.note(f"Wrote {args.perfetto}")


def print_views(groups: Sequence[LaunchGroup], args: argparse.Namespace) -> None:
    """Of a program's kernels, some may have no such block or warp."""
    from warpglass.report import words

    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    block = args.detail_block[0] if args.detail_block else None
    failures = 0
    for profile in (group.profile for group in groups):
        print(f"\n{words.launch(profile)} on {words.printable(profile.board.title)}")
        try:
            for name in args.view:
                print(f"\n{profile.view(name, block=block, warp=args.view_warp, line=args.view_line)}")
        except Error as error:
            if (failures := failures + 1) == len(groups):
                raise
            print(error)
