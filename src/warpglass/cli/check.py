"""warpglass check: run a program, and look for its bugs."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages, options
from warpglass.errors import Error, KernelFault

if TYPE_CHECKING:
    from warpglass.runtime.checker import Checker


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = options.add_command(subparsers, "check", "run a program, and find the bugs in its kernels")
    parser.set_defaults(run=run)

    add = parser.add_argument_group("what is looked for").add_argument
    add("--tool", action="append", metavar="NAME", help="only memcheck, racecheck, synccheck or initcheck")
    add("--leak-check", choices=("full", "no"), help="report unfreed memory (default: except in scripts)")
    add("--seed", type=options.at_least(0), metavar="N", help="run blocks and warps in another legal order")
    add("--suppress", action="append", default=[], metavar="FILE:LINE", help="report nothing at this line")
    add("--allow-same-value", action="store_true", help="writes of the same value do not race")

    add = parser.add_argument_group("which launches are checked").add_argument
    add("--kernel-name", type=options.kernel_name, metavar="NAME", help="only this kernel, or regex:PATTERN")
    add("--launch-skip", type=options.at_least(0), default=0, metavar="N", help="not the first N launches")
    add("--launch-count", type=options.at_least(1), metavar="N", help="at most N launches")
    add("--kill", action="store_true", help="end the program after those")

    add = parser.add_argument_group("the report").add_argument
    add("--json", type=Path, metavar="FILE", help="also save the findings as JSON")
    add("--sarif", type=Path, metavar="FILE", help="also save them as SARIF, for code scanning")


def run(args: argparse.Namespace) -> int:
    from warpglass.checks.launch import LIBRARY
    from warpglass.checks.options import Options
    from warpglass.cli import subject
    from warpglass.runtime.checker import Checker
    from warpglass.runtime.launcher import Choice, Finished

    if args.kill and args.launch_count is None:
        raise Error("--kill needs --launch-count, which says when")
    tools = [each for named in args.tool for each in named.split(",")] if args.tool else None
    chosen = Options.of(tools, args.seed, args.allow_same_value, args.suppress)
    what = subject.identify(args)
    options.check_outputs(args, [*what.files, *map(Path, args.arg or ()), Path(args.gpu)], "json", "sarif")
    gpu = subject.open_gpu(args, timing=False)
    LIBRARY.prepare()
    choice = Choice(args.kernel_name, args.launch_skip, args.launch_count, args.kill)
    checker = Checker(gpu, chosen, choice, lambda finding: messages.note(finding.headline))
    # A script's framework frees its arrays when it likes.
    checker.memory_log.finds_leaks = args.leak_check == "full" if args.leak_check else not what.is_script
    is_complete = False
    try:
        status = subject.execute(what, args, checker)
        if not status and not args.kill:  # A program that gave up had no chance to tidy.
            checker.log.resetting()
        is_complete = not status
    except Finished:
        status, is_complete = 0, True
    except KernelFault as fault:  # It is among the findings.
        status = fault.exit_code
    finally:  # Whatever ended the program, the findings so far are good.
        has_findings = _deliver(checker, args, is_complete and checker.checked > 0)
    if has_findings or checker.checked:
        for complaint in chosen.complaints():
            messages.note(f"{complaint}.")
        return KernelFault.exit_code if has_findings else status
    messages.error(_why_none(checker, what.has_own_gpus))
    return status or Error.exit_code


def _deliver(checker: Checker, args: argparse.Namespace, is_complete: bool) -> bool:
    from warpglass.report import findings as formats

    findings = checker.take_findings()
    if findings or checker.checked:
        print(f"\n{formats.as_text(findings, checker.checked, is_complete)}")
    if args.json:
        args.json.write_text(formats.as_json(findings, checker.checked, is_complete))
    if args.sarif:
        from importlib.metadata import version

        args.sarif.write_text(formats.as_sarif(findings, is_complete, version("warpglass")))
    return bool(findings)


def _why_none(checker: Checker, has_own_gpus: bool) -> str:
    if has_own_gpus:
        return "nothing was checked: a script that makes its own wg.GPU must call kernel.check itself."
    if not checker.started:
        return "no kernel ran, so nothing was checked."
    return f"nothing was checked: --kernel-name and --launch-skip leave out all {checker.started} launches."
