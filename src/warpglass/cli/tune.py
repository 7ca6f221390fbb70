"""warpglass tune: times a kernel's variants on one or more GPUs, and ranks them."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages, options
from warpglass.errors import Error

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from warpglass.tuning.results import Sweep
    from warpglass.tuning.space import Value
    from warpglass.tuning.tuner import Tuner

_LISTED = 20  # By --dry-run.
_CONNECT_SECONDS = 10


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "tune",
        help="sweep a kernel's block shape and compile-time parameters",
        usage="%(prog)s KERNEL_FILE --kernel NAME --param NAME=VALUES... --grid EXPR --block EXPR [options]",
        description="Time every variant of a kernel, and rank them. Each parameter is a macro. The kernel's "
        "name and each EXPR can use the parameters, as in --grid 'ceil(4096 / TILE)' --block TILE.",
        epilog="Other options, such as -I, -D and --use_fast_math, go to the compiler.",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run, compiler_words=[])
    options.add_toolchain(parser)
    add = parser.add_argument_group("the variants").add_argument
    add("--param", action="append", default=[], metavar="NAME=VALUES", help="as in TILE=8,16 or N=1..4")
    add("--restrict", action="append", default=[], metavar="EXPR", help="only where this holds; it repeats")
    add("--budget", type=options.at_least(1), metavar="N", help="only N variants, drawn at random")
    add("--dry-run", action="store_true", help="count and list the variants, and run nothing")
    add = parser.add_argument_group("the launch").add_argument
    add("--gpu", action="append", metavar="NAME", help="a board or a TOML file; it repeats (default: h100)")
    add("--kernel", metavar="NAME", help="such as add or 'reduce<BLOCK>'")
    add("--grid", metavar="EXPR[,EXPR[,EXPR]]", help="blocks")
    add("--block", metavar="EXPR[,EXPR[,EXPR]]", help="threads per block")
    add("--shared", default="0", metavar="EXPR", help="bytes of dynamic shared memory")
    add("--arg", action="append", default=[], metavar="VALUE", help="as for profile, or local[EXPR]")
    add = parser.add_argument_group("each trial").add_argument
    add("--verify", action="store_true", help="hold each variant's arrays to those of the first")
    add("--expect", action="append", default=[], metavar="NAME=FILE", help="hold an argument to a .npy file")
    add("--tolerance", type=_share, default=1e-4, metavar="SHARE", help="for floats (default: 1e-4)")
    add("--full", action="store_true", help="simulate whole launches, not samples")
    add("--timeout", type=options.seconds, default=600, metavar="SECONDS", help="for a launch (default: 600)")
    add("--jobs", type=options.at_least(1), metavar="N", help="local processes (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add = parser.add_argument_group("the results").add_argument
    add("--results", type=Path, metavar="FILE", help="where to save and resume (default: STEM.sweep.jsonl)")
    add("--import", dest="saved", type=Path, metavar="FILE", help="report on saved results")
    add("--top", type=options.at_least(1), default=10, metavar="N", help="variants to show (default: 10)")
    add("--csv", action="store_true", help="print every row as CSV")
    add("--plot", type=Path, metavar="FILE", help="plot time against each parameter: .svg, .png or .pdf")


def run(args: argparse.Namespace) -> int:
    from warpglass.tuning import results, views

    if args.plot:
        views.check_plot(args.plot)
    if args.saved:
        if args.compiler_words or args.param or args.kernel:
            raise Error("--import reports on saved results, so it takes no kernel")
        sweep = results.load_sweep(args.saved)
    elif args.dry_run:
        return _list(_tuner(args), args)
    else:
        sweep = _sweep(_tuner(args), args)
    print(views.as_csv(sweep) if args.csv else views.render(sweep, args.top) + "\n", end="")
    if not sweep.ranked():
        messages.error("no variant worked.")
        kinds = {row.outcome.failure for row in sweep.failures}
        return 1 if kinds & {"WrongResult", "KernelFault"} else 3 if "Unsupported" in kinds else 2
    if args.plot:
        sweep.plot(args.plot)
    return 0


def parameter(text: str) -> tuple[str, Sequence[Value]]:
    name, _, listed = (part.strip() for part in text.partition("="))
    if span := re.fullmatch(
        r"(-?[0-9]{1,18})\s*\.\.\s*(-?[0-9]{1,18})(?:\s*:\s*([1-9][0-9]{0,17}))?", listed
    ):
        return name, range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))
    values = [each.strip() for each in listed.split(",")]
    if not all(values) or any(".." in each for each in values):
        raise Error(f"--param {text}: write NAME=8,16,32 or NAME=1..4 or NAME=32..256:32")
    return name, list(map(_value, values))


def _value(text: str) -> Value:
    """Other text, such as 0.5f or float4, reaches the compiler as it is."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?[0-9]{1,18}\.[0-9]{1,18}", text) else text


def _share(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 up to 1")
    return float(text)


def _argument(text: str, place: int) -> object:
    from warpglass.api.arguments import Local
    from warpglass.cli import kernel_arguments

    local = re.fullmatch(r"\s*local\s*\[(.*)\]\s*", text, re.IGNORECASE)
    return Local(local[1]) if local else kernel_arguments.parse(text, place)


def _tuner(args: argparse.Namespace) -> Tuner:
    from warpglass.cli import kernel_arguments, subject
    from warpglass.tuning.tuner import Tuner

    if None in (args.kernel, args.grid, args.block):
        raise Error("tune needs --kernel, --grid and --block")
    if args.verify and args.expect:
        raise Error("--verify holds variants to the first one, and --expect to files; give one of the two")
    found = subject.identify(args)
    args.results = args.results or Path(f"{found.files[0].stem}.sweep.jsonl")
    parameters = dict(map(parameter, args.param))
    if len(parameters) < len(args.param):
        raise Error("two of the --param have the same name")
    expected = {}
    for name, _, file in (text.partition("=") for text in args.expect):
        if not file.lower().endswith(".npy"):
            raise Error(f"--expect takes an argument's name and a .npy file, as in {name}={name}.npy")
        expected[int(name) if name.isdecimal() else name] = kernel_arguments.parse(file, 0)
    return Tuner(
        found.files[0],
        args.kernel,
        parameters,
        args.grid,
        args.block,
        [] if args.dry_run else [_argument(text, place) for place, text in enumerate(args.arg)],
        shared_bytes=args.shared,
        restrict=args.restrict,
        options=found.compiler_options,
        compiler=args.compiler,
        route=args.route,
        verify=expected or args.verify,
        tolerance=args.tolerance,
        sample=not args.full,
        timeout=args.timeout,
    )


def _list(tuner: Tuner, args: argparse.Namespace) -> int:
    from warpglass.tuning import views

    variants, space = tuner.variants(args.budget), tuner.space
    print(
        f"{space.combinations:,} combinations, {len(space.allowed):,} allowed, {len(variants):,} chosen: "
        f"{len(variants) * len(args.gpu or ['']):,} trials."
    )
    for variant in variants[:_LISTED]:
        print(f"{views.settings(variant)}  {views.launch(variant)}")
    if len(variants) > _LISTED:
        print(f"... and {len(variants) - _LISTED:,} more")
    return 0


def _sweep(tuner: Tuner, args: argparse.Namespace) -> Sweep:
    from warpglass.cli.progress import Progress

    messages.note(f"Saving results in {args.results}. The same command resumes the sweep.")
    with _executor(args) as executor, Progress(None).watch("The sweep") as watch:
        return tuner.run(
            args.gpu or "h100",
            budget=args.budget,
            file=args.results,
            executor=executor,
            progress=watch.progress,
        )


@contextmanager
def _executor(args: argparse.Namespace) -> Iterator[Executor | int | None]:
    if not args.scheduler:
        yield args.jobs
        return
    if args.jobs:
        raise Error("--jobs counts local processes, so it does not go with --scheduler")
    try:
        from distributed import Client
    except ImportError:
        raise Error("--scheduler needs Dask; in warpglass's folder, run: pip install '.[dask]'") from None
    try:
        client = Client(args.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {args.scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            messages.note("The cluster has no workers yet. Waiting for one.")
        yield client.get_executor(pure=False)
