"""warpglass profile: results, counters and time."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages, options, pictures
from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.analysis.profile import LaunchGroup, Profile
    from warpglass.report.sections import Selection
    from warpglass.runtime.launcher import Choice, Profiler

_SWITCH = {"yes": True, "on": True, "1": True, "no": False, "off": False, "0": False}
_FULL_REPORTS = 3
_MODELS_PER_KERNEL = 8


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = options.add_command(subparsers, "profile", "run a program, and report on its kernels")
    parser.set_defaults(run=run)

    add = parser.add_argument_group("which launches are modelled").add_argument
    add(
        "--kernel-name",
        type=options.kernel_name,
        metavar="NAME",
        help="only this kernel, or those of regex:PATTERN",
    )
    add("--launch-skip", type=options.at_least(0), default=0, metavar="N", help="not the first N launches")
    add("--launch-count", type=options.at_least(1), metavar="N", help="exactly N launches, repeated or not")
    add("--kill", nargs="?", const="yes", default="no", metavar="yes|no", help="end the program after those")
    add(
        "--models-per-kernel",
        type=options.at_least(1),
        default=_MODELS_PER_KERNEL,
        metavar="N",
        help="shapes and sets of scalar arguments to model for each kernel (default: %(default)s)",
    )
    add(
        "--profile-from-start",
        choices=_SWITCH,
        default="yes",
        metavar="yes|no",
        help="no waits for cudaProfilerStart",
    )
    add("--sample", action="store_true", help="predict from a few SMs, then complete the launch unmodelled")
    add("--cache-control", choices=("all", "none"), default="all", help="none keeps caches between launches")

    add = parser.add_argument_group("the report").add_argument
    add("--section", action="append", default=[], metavar="NAME", help="one of Nsight Compute's sections")
    add(
        "--metrics", action="append", default=[], metavar="NAME,...", help="metrics by Nsight Compute's names"
    )
    add(
        "--all-reports", action="store_true", help=f"a full report on more than the {_FULL_REPORTS} costliest"
    )
    add("--no-advice", action="store_true", help="do not simulate again to find what to change")
    add("--quiet", action="store_true", help="print no report, and only write the files asked for")
    add("--csv", action="store_true", help="print CSV, with Nsight Compute's columns")
    add("--json", type=Path, metavar="FILE", help="also save the profiles")
    add("--import", dest="saved", type=Path, metavar="FILE", help="report on saved profiles, and run nothing")
    pictures.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from warpglass.analysis.selection import select
    from warpglass.cli import subject
    from warpglass.runtime.launcher import Finished, Profiler

    if args.kill not in _SWITCH:  # A bare --kill has taken the next word.
        args.compiler_words.insert(0, args.kill)
        args.kill = "yes"
    choice = _choice(args)
    selection = select(args.section, args.metrics)
    if args.saved:
        options.check_outputs(args, [args.saved], "html", "perfetto")
        _deliver(_imported(args, choice), args, selection, args.saved.name)
        return 0

    what = subject.identify(args)
    options.check_outputs(
        args, [*what.files, *map(Path, args.arg or ()), Path(args.gpu)], "json", "html", "perfetto"
    )
    profiler = Profiler(subject.open_gpu(args, timing=True), choice, _print_row)
    try:
        status = subject.execute(what, args, profiler)
    except Finished:
        status = 0
    finally:  # Whatever ended the program, the profiles taken so far are good.
        if groups := profiler.groups():
            _deliver(groups, args, selection, what.files[0].stem)
    if not groups and not what.has_own_gpus:
        messages.error(_why_none(profiler, args))
        return status or Error.exit_code
    return status


def _choice(args: argparse.Namespace) -> Choice:
    from warpglass.runtime.launcher import Choice

    if _SWITCH[args.kill] and args.launch_count is None:
        raise Error("--kill needs --launch-count, which says when")
    if args.sample and args.cache_control == "none":
        raise Error("--sample always starts from cold caches, so it cannot go with --cache-control none")
    return Choice(
        sample=args.sample,
        advise=not args.no_advice,
        kernel_name=args.kernel_name,
        skip=args.launch_skip,
        count=args.launch_count,
        kill=_SWITCH[args.kill],
        models_per_kernel=args.models_per_kernel,
        keep_caches=args.cache_control == "none",
        from_start=_SWITCH[args.profile_from_start],
        window=pictures.window(args),
    )


def _imported(args: argparse.Namespace, choice: Choice) -> list[LaunchGroup]:
    from warpglass.analysis import storage

    if args.compiler_words or args.program_arguments or args.kernel:
        raise Error("--import reports on saved profiles, so it takes no program")
    groups = storage.load_groups(args.saved)
    named = [each for each in groups if choice.names(each.profile.mangled_name, each.profile.kernel_name)]
    if chosen := named[choice.skip :][: choice.count]:
        return chosen
    held = ", ".join(sorted({each.profile.kernel_name for each in groups}))
    raise Error(f"no profile in {args.saved} was chosen; it holds {held or 'none'}")


def _print_row(profile: Profile) -> None:
    from warpglass.analysis.profile import LaunchGroup
    from warpglass.report import terminal

    messages.note(terminal.render_row(LaunchGroup(profile)))


def _deliver(
    groups: Sequence[LaunchGroup], args: argparse.Namespace, selection: Selection, name: str
) -> None:
    from warpglass.analysis import storage

    try:
        if args.json:
            storage.save(args.json, groups)
        pictures.save(groups, args)
    finally:
        if args.csv:
            from warpglass.report import csv

            sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
            print(csv.render(groups, selection, name), end="")
        elif args.view:
            pictures.print_views(groups if args.all_reports else _costliest(groups), args)
        elif not args.quiet:
            _print_reports(groups, selection, everything=args.all_reports or bool(selection))


def _print_reports(groups: Sequence[LaunchGroup], selection: Selection, everything: bool) -> None:
    from warpglass.report import terminal

    shown = groups if everything or len(groups) <= _FULL_REPORTS else _costliest(groups)
    for group in shown:
        print(f"\n{terminal.render(group, selection)}")
    if len(groups) > 1 or groups[0].launches > 1:
        print(f"\n{terminal.render_summary(groups)}")
    if len(shown) < len(groups):
        print(
            f"Full reports are for the {len(shown)} costliest of {len(groups)}. "
            "For others, use --kernel-name or --all-reports."
        )


def _costliest(groups: Sequence[LaunchGroup]) -> list[LaunchGroup]:
    """Each kernel's costliest group comes before any kernel's second."""
    ranked = sorted(groups, key=lambda group: -group.seconds)
    firsts = {group.profile.mangled_name: id(group) for group in reversed(ranked)}
    return sorted(ranked, key=lambda group: id(group) not in firsts.values())[:_FULL_REPORTS]


def _why_none(profiler: Profiler, args: argparse.Namespace) -> str:
    if not profiler.started:
        return "no kernel ran, so there is no profile."
    if not profiler.finished:
        return "no kernel ran to its end, so there is no profile."
    if profiler.matched:
        return f"no kernel was profiled: --launch-skip {args.launch_skip} passes over all {profiler.matched}."
    if args.kernel_name:
        return f"no kernel was profiled: --kernel-name fits none of {', '.join(profiler.kernel_names())}."
    return "no kernel was profiled: none ran between cudaProfilerStart and cudaProfilerStop."
