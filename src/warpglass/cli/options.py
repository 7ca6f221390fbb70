"""The options that say what to run and on what, shared by the commands that run something."""

from __future__ import annotations

import argparse
import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from warpglass.errors import Error


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, {least} or more")
        return int(text)

    return whole_number


def seconds(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return value


def dimensions(text: str) -> tuple[int, ...]:
    """1 to 3 sizes: 256, 32,8 or 32x8."""
    sizes = re.split(r"\s*[,xX]\s*", text.strip("() "))
    if len(sizes) > 3:
        raise argparse.ArgumentTypeError(f"{text!r} has more than three sizes")
    return tuple(map(at_least(0), sizes))


def kernel_name(text: str) -> re.Pattern[str]:
    try:
        is_pattern = text.startswith("regex:")
        return re.compile(text.removeprefix("regex:") if is_pattern else f"^{re.escape(text)}$")
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def check_outputs(args: argparse.Namespace, inputs: Sequence[Path], *names: str) -> None:
    """That the files of these options can be written. Better now than after a long run."""
    files = {f"--{name}": file for name in names if (file := getattr(args, name))}
    if len({file.resolve() for file in files.values()}) < len(files):
        raise Error(f"{' and '.join(files)} each need a file of their own")
    for option, file in files.items():
        if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
            reason = "it is a folder" if file.is_dir() else "its folder is missing, or permission is denied"
            raise Error(f"{option} cannot write {file}: {reason}")
        if file.exists() and any(os.path.exists(each) and file.samefile(each) for each in inputs):
            raise Error(f"{option} would overwrite {file}, which is an input")


def add_toolchain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compiler",
        choices=["nvidia", "clang"],
        help="default: nvidia, where it is installed and can build this",
    )
    parser.add_argument(
        "--route",
        choices=["sass", "ptx"],
        help="the code to run (default: sass, where NVIDIA's assembler is installed and knows the GPU)",
    )


def add_command(
    subparsers: argparse._SubParsersAction[argparse.ArgumentParser], name: str, summary: str
) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        name,
        help=summary,
        usage="%(prog)s PROGRAM... [options] [nvcc options] [-- program arguments]",
        description=f"{summary[0].upper()}{summary[1:]}. PROGRAM is CUDA, HIP or OpenCL host source with a "
        "main function (one or more files), an executable linked with `-cudart shared` or -lOpenCL, a Python "
        "script, or a kernel file with --kernel.",
        epilog="Other options, such as -I, -D and --use_fast_math, go to the compiler.",
        allow_abbrev=False,
    )
    parser.set_defaults(compiler_words=[])
    parser.add_argument(
        "--gpu", default="h100", metavar="NAME", help="a board or a TOML file (default: h100)"
    )
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="SECONDS",
        help="stop at a launch that takes longer on this machine",
    )
    add_toolchain(parser)
    parser.add_argument("--threads", type=at_least(1), metavar="N", help="host threads (default: all cores)")

    launch = parser.add_argument_group("one kernel, with no program around it")
    launch.add_argument("--kernel", metavar="NAME", help="the kernel to launch, such as add or 'reduce<256>'")
    launch.add_argument("--grid", type=dimensions, metavar="X[,Y[,Z]]", help="blocks")
    launch.add_argument("--block", type=dimensions, metavar="X[,Y[,Z]]", help="threads per block")
    launch.add_argument("--shared", type=at_least(0), metavar="BYTES", help="dynamic shared memory")
    launch.add_argument(
        "--arg",
        action="append",
        metavar="VALUE",
        help="the next argument: a number, a .npy file, or an array such as 'f32[2000]=random'",
    )
    return parser
