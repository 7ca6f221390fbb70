"""warpglass throughput: what a listing or a kernel's hot loop sustains on one SM, and what limits it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli.options import add_toolchain, at_least
from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.api.kernel import Kernel

_KERNEL_FILES = (".cu", ".cuh", ".cl", ".hip", ".ptx", ".cubin")


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "throughput",
        help="loop a SASS listing or a kernel's hot loop on one SM",
        usage="%(prog)s LISTING [options] [nvcc options]",
        description="Loop instructions on one full SM, and show their rate, the load on each pipe, what "
        "limits them and a chart of their issue. LISTING is a file of SASS, - for standard input, or a "
        "kernel file.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--gpu", default="h100", metavar="NAME", help="a board or a TOML file (default: h100)"
    )
    parser.add_argument("--kernel", metavar="NAME", help="the kernel, if the file has several")
    parser.add_argument("--line", type=at_least(1), metavar="N", help="take the loop that holds this line")
    parser.add_argument("--warps", type=at_least(1), metavar="N", help="on the SM (default: all that fit)")
    parser.add_argument("--clocks", type=at_least(0), default=24, metavar="N", help="to chart (default: 24)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_toolchain(parser)
    parser.set_defaults(run=run, compiler_words=[])


def run(args: argparse.Namespace) -> int:
    from warpglass.api.gpu import GPU
    from warpglass.toolchain.options import parsed

    words = list(parsed(args.compiler_words))
    files = [name for name, *_ in words if name == "-" or not name.startswith("-")]
    options = [word for name, _, spelt in words if name not in files for word in spelt]
    if len(files) != 1 or args.program_arguments:
        raise Error("name one listing or kernel file, such as: warpglass throughput loop.sass --gpu gtx460")
    gpu, path = GPU(args.gpu, route=args.route), Path(files[0])
    code: str | Path | Kernel
    if path.suffix.lower() in _KERNEL_FILES:
        code = _kernel(gpu, path, options, args.compiler, args.kernel)
    elif args.compiler or args.route:
        raise Error("--compiler and --route are for kernel files, and a listing is taken as it is")
    elif options:
        args.parser.error(f"unrecognized arguments: {' '.join(options)}")
    else:
        code = sys.stdin.buffer.read().decode(errors="replace") if files == ["-"] else path
    result = gpu.throughput(code, function=args.kernel, line=args.line, warps=args.warps, clocks=args.clocks)
    if args.json:
        import msgspec

        print(msgspec.json.encode({"format": 1, **vars(result)}).decode())
    else:
        print(result)
    return 0


def _kernel(gpu: GPU, path: Path, options: list[str], compiler: str | None, name: str | None) -> Kernel:
    module = gpu.compile(path, options=options, compiler=compiler)
    if name is None and len(module.binary.kernels) != 1:
        held = ", ".join(info.readable_name for info in module.binary.kernels.values()) or "none"
        raise Error(f"name a kernel of {path} with --kernel; it has {held}")
    return module.kernel(name or next(iter(module.binary.kernels)))
