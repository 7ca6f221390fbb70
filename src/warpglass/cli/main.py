"""The warpglass command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any

from warpglass.cli import (
    check,
    compare,
    gpus,
    messages,
    occupancy,
    probe,
    profile,
    record,
    run,
    throughput,
    tune,
)
from warpglass.errors import Error

_BY_SIGNAL = 128  # A shell reports a process that signal N ended as 128 + N.


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version  # Slow to import.

        print(f"warpglass {version('warpglass')}")
        parser.exit()


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="warpglass", description="Run and profile CUDA, HIP and OpenCL programs on a CPU model of a GPU."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in (profile, run, check, compare, tune, throughput, occupancy, gpus, probe, record):
        command.add_parser(subparsers)

    end = words.index("--") if "--" in words else len(words)
    args, others = parser.parse_known_args(words[:end])
    args.parser = subparsers.choices[args.command]
    if "compiler_words" in args:  # PROGRAM's files and nvcc's options, in their order.
        args.compiler_words, args.program_arguments = others, list(words[end + 1 :])
    elif others or words[end + 1 :]:
        args.parser.error(f"unrecognized arguments: {' '.join([*others, *words[end + 1 :]])}")
    return args


def _terminate(number: int, frame: FrameType | None) -> None:
    raise SystemExit(_BY_SIGNAL + number)  # Unwinds, so that the program and the scratch files go too.


def main(words: Sequence[str] | None = None) -> int:
    try:
        signal.signal(signal.SIGTERM, _terminate)
        messages.show_on_stderr()
        args = parse(sys.argv[1:] if words is None else words)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except Error as error:
        messages.error(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        messages.note("Interrupted.")
        return _BY_SIGNAL + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        return _BY_SIGNAL + signal.SIGPIPE
    except (OSError, MemoryError) as error:
        messages.error(str(error) or "this machine is out of memory")
        return Error.exit_code
