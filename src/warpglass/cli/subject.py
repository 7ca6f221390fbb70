"""What the command line asks to run: a whole program, or one launch of a kernel."""

from __future__ import annotations

import argparse
import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages
from warpglass.cli.progress import Progress
from warpglass.errors import Error
from warpglass.toolchain import wheels
from warpglass.toolchain.options import parsed as parsed_options

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.runtime.launcher import Launcher
    from warpglass.runtime.process import Program

_KERNEL_ONLY = (".ptx", ".cubin", ".cl", ".cuh", ".h")


@dataclass(frozen=True)
class Subject:
    files: list[Path]
    compiler_options: list[str]

    @property
    def is_script(self) -> bool:
        return self.files[0].suffix.lower() == ".py"

    @property
    def has_own_gpus(self) -> bool:
        """Whether it may launch kernels through the kernel API, which the command does not see."""
        if not self.is_script:
            return False
        from warpglass.runtime.python import script

        return script.imports_warpglass(self.files[0])


def identify(args: argparse.Namespace) -> Subject:
    """Tell PROGRAM from the compiler's options, and refuse what cannot work before any work starts."""
    files, options = [], []
    for name, _, words in parsed_options(args.compiler_words):
        if name.startswith("--"):
            _check_known(name.partition("=")[0], args.parser)
        if name.startswith("-"):
            options += words
        else:
            files.append(Path(name))
    if not files:
        raise Error(f"name a program to {args.command}, such as: warpglass {args.command} vector_add.cu")
    for file in files:
        if not file.is_file():
            hint = "; the program's own arguments go after --" if file is not files[0] else ""
            raise Error(
                f"{file} is a folder, not a file" if file.is_dir() else f"there is no file {file}{hint}"
            )
    subject = Subject(files, options)
    if subject.is_script and (len(files) > 1 or options or args.kernel is not None):
        raise Error(
            f"{files[0]} is a Python script, so takes no compiler options; its own arguments go after --"
        )
    if args.kernel is not None:
        if args.grid is None or args.block is None:
            raise Error("--kernel needs --grid and --block")
        if len(files) > 1 or args.program_arguments:
            raise Error("--kernel takes one file, and its arguments come from --arg")
    elif any(getattr(args, name) is not None for name in ("grid", "block", "shared", "arg")):
        raise Error("--grid, --block, --shared and --arg need --kernel NAME")
    elif files[0].suffix.lower() in _KERNEL_ONLY:
        raise Error(
            f"{files[0]} is not a whole program; name a launch with --kernel, --grid, --block and --arg"
        )
    return subject


def _profile_help() -> str:
    from warpglass.cli import profile

    commands = argparse.ArgumentParser().add_subparsers()
    profile.add_parser(commands)
    return commands.choices["profile"].format_help()


def _check_known(option: str, parser: argparse.ArgumentParser) -> None:
    if not wheels.are_installed():  # clang's side refuses what it does not know.
        return
    ours = re.findall(r"--[\w-]+", parser.format_help())
    theirs = re.findall(r"^--[\w-]+", wheels.run("nvcc", ["--help"]), re.MULTILINE)
    if option not in theirs:
        if option in re.findall(r"--[\w-]+", _profile_help()):
            raise Error(f"{option} is an option of warpglass profile, not of {parser.prog}")
        close = get_close_matches(option, {*ours, *theirs}, n=1, cutoff=0.75)
        advice = f"; did you mean {close[0]}?" if close else ". The program's own arguments go after --"
        raise Error(f"neither {parser.prog} nor nvcc has an option {option}{advice}")


def open_gpu(args: argparse.Namespace, timing: bool) -> GPU:
    from warpglass.api import warm_up
    from warpglass.api.gpu import GPU

    gpu = GPU(args.gpu, threads=args.threads, route=args.route)
    warm_up(timing)
    return gpu


def execute(subject: Subject, args: argparse.Namespace, launcher: Launcher) -> int:
    """Run it, and return the exit code."""
    is_in_full = args.command == "profile" and not args.sample
    progress = Progress(args.timeout, "--sample predicts its time in seconds." * is_in_full)
    if args.kernel is not None:
        from warpglass.cli import single_launch

        single_launch.execute(subject.files[0], subject.compiler_options, args, launcher, progress)
        return 0

    from warpglass.runtime import session
    from warpglass.toolchain import compilers

    if subject.is_script:
        from warpglass.runtime.python import script

        start = partial(script.run, subject.files[0])
    else:
        target = launcher.gpu.device.compiler_target
        launcher.gpu.route = compilers.route_for(args.compiler, launcher.gpu.route, target)
        program = _program(subject.files, subject.compiler_options, target, args.compiler)
        start = partial(session.run, program)
    if not subject.has_own_gpus:
        board = launcher.gpu.device.name
        messages.note(f"Running on a model of {board}. Host timers measure the simulator, not the GPU.")
    outcome = start(args.program_arguments, launcher, progress.watch)
    if outcome.status < 0:
        return _report_signal(-outcome.status)
    return outcome.status or (outcome.failure.exit_code if outcome.failure else 0)


def _program(files: Sequence[Path], options: Sequence[str], target: str, compiler: str | None) -> Program:
    from warpglass.runtime import build, executable
    from warpglass.runtime.opencl import build as opencl_build
    from warpglass.toolchain import compilers

    if build.is_input(files[0]) or "-x" in options:
        for file in files:
            if not build.is_input(file) and "-x" not in options:
                raise Error(
                    f"{file} is not source or an object file; the program's own arguments go after --"
                )
        if opencl_build.is_host_program(files, options):
            return opencl_build.build(files, options)
        language = "hip" if any(file.suffix.lower() == ".hip" for file in files) else "cuda"
        if compilers.choose(compiler, language, target) == "clang":
            from warpglass.runtime import clang_build

            return clang_build.build(files, options, target)
        return build.build(files, options, target)
    program = executable.load(files[0])
    if len(files) > 1 or options:
        raise Error(
            f"{files[0]} is already built, so takes no compiler options; its own arguments go after --"
        )
    return program


def _report_signal(number: int) -> int:
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    if number != signal.SIGPIPE:
        cause = " Did it read or write through a device pointer?" if number == signal.SIGSEGV else ""
        messages.error(
            f"the program's host code was ended by signal {number} ({signal.strsignal(number)}).{cause}"
        )
    return 128 + number
