"""warpglass compare: one program on several GPUs, or several versions on one."""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.cli import messages, options
from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.report.results import Group

_INTERRUPTED = 130
_FOR_ONE_REPORT = ("saved", "csv", "section", "metrics", "all_reports", "perfetto", "view")


@dataclass(frozen=True)
class _Side:
    """A saved file, or what `warpglass profile` is to run."""

    label: str
    files: tuple[str, ...]
    gpu: str | None
    options: tuple[str, ...]
    kernel_arguments: tuple[str, ...]
    program_arguments: tuple[str, ...]

    @property
    def is_saved(self) -> bool:
        return _is_saved(self.files[0])


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="compare GPUs on one program, or versions of a program on one GPU",
        usage="%(prog)s PROGRAM... --gpu A --gpu B [options] [-- program arguments]\n"
        "       %(prog)s OLD NEW [--gpu NAME] [options] [-- program arguments]\n"
        "       %(prog)s PROGRAM... --versus='CHANGES' [options] [-- program arguments]",
        description="Profile each side, and say which is faster and why. PROGRAM is as for `profile`. "
        "OLD and NEW are programs of one file each, or files saved by profile --json.",
        epilog="Other options, such as --kernel, --kernel-name, --sample and -D, are those of `profile`.",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run, compiler_words=[], perfetto=None)
    add = parser.add_argument
    add("--gpu", action="append", default=[], metavar="NAME", help="a board or a TOML file; it repeats")
    add(
        "--versus",
        action="append",
        default=[],
        metavar="CHANGES",
        help="another side: the first with these files and options, as in --versus=-DTILE=32",
    )
    add("--arg", action="append", default=[], help=argparse.SUPPRESS)  # A side's own replace the first's.
    add("--json", type=Path, metavar="FILE", help="also save the comparison")
    add("--html", type=Path, metavar="FILE", help="also write it as one offline page")


def run(args: argparse.Namespace) -> int:
    from warpglass.report import json, matches, terminal

    sides = _sides(args)
    inputs = [Path(each) for side in sides for each in (*side.files, *side.kernel_arguments, side.gpu or "")]
    options.check_outputs(args, inputs, "json", "html")
    profiled, status = _profile_all(sides, () if args.html else ("--no-advice",))
    if len(profiled) < 2:
        messages.error("fewer than two sides have a profile, so there is nothing to compare.")
        return status or Error.exit_code
    comparison = matches.compare(profiled)
    try:
        if args.json:
            json.write_document(args.json, matches.FORMAT, matches.VERSION, {"comparison": comparison})
        if args.html:
            from warpglass.report import html

            html.render_comparison(comparison).save(args.html)
            messages.note(f"Wrote {args.html}")
    finally:
        print(f"\n{terminal.render_comparison(comparison)}")
    return status


def _is_saved(file: str) -> bool:
    return file.lower().endswith(".json")


def _as_written(args: argparse.Namespace, label: str = "") -> _Side:
    """Only `profile` knows which of the words are values of its options, and which are files."""
    from warpglass.cli.main import parse
    from warpglass.toolchain.options import parsed

    words = list(args.compiler_words)
    asked = parse(["profile", *words])
    if any(getattr(asked, name) for name in _FOR_ONE_REPORT):
        raise Error("options that choose a report, such as --csv, --section and --view, are for profile only")
    files = [name for name, _, _ in parsed(asked.compiler_words) if not name.startswith("-")]
    for file in files:
        if not Path(file).is_file():
            raise Error(
                f"{file} is a folder, not a file" if Path(file).is_dir() else f"there is no file {file}"
            )
        words.remove(file)
    gpu = args.gpu[0] if args.gpu else None
    return _Side(label, tuple(files), gpu, tuple(words), tuple(args.arg), tuple(args.program_arguments))


def _changed(first: _Side, changes: str) -> _Side:
    from warpglass.cli.main import parse

    try:
        args = parse(["compare", *shlex.split(changes)])
    except ValueError as error:
        raise Error(f"cannot split --versus {changes!r} into words: {error}") from None
    if args.versus or args.json or args.html or len(args.gpu) > 1:
        raise Error("--versus describes one side, so it cannot hold --versus, an output or a second --gpu")
    own = _as_written(args, changes.strip())
    return _Side(
        own.label or "unchanged",
        own.files or first.files,
        own.gpu or first.gpu,
        first.options + own.options,
        own.kernel_arguments or first.kernel_arguments,
        own.program_arguments or first.program_arguments,
    )


def _sides(args: argparse.Namespace) -> list[_Side]:
    from warpglass.devices import catalogue

    first = _as_written(args)
    if not first.files:
        raise Error("name what to compare, such as: warpglass compare main.cu --gpu gtx460 --gpu gtx470")
    if args.versus and len(args.gpu) > 1:
        raise Error("--versus takes one --gpu at most; for a side on another, write --versus='--gpu NAME'")
    if args.versus:
        others = [_changed(first, each) for each in args.versus]
        is_one_program = all(side.files == first.files for side in others)
        sides = [replace(first, label="baseline" if is_one_program else Path(first.files[0]).name), *others]
    elif len(args.gpu) > 1:
        if any(map(_is_saved, first.files)):
            raise Error("a saved profile cannot be run again on other GPUs; name its program")
        sides = [replace(first, label=_unicode(catalogue.load(gpu).name), gpu=gpu) for gpu in args.gpu]
    elif len(first.files) > 1:
        names = [Path(file).name for file in first.files]
        labels = names if len(set(names)) == len(names) else first.files
        sides = [
            replace(first, label=label, files=(file,))
            for label, file in zip(labels, first.files, strict=True)
        ]
    else:
        raise Error("there is only one side: give a second --gpu, a second file, or --versus")
    if any(len(side.files) > 1 and any(map(_is_saved, side.files)) for side in sides):
        raise Error("a saved profile is a side by itself, and cannot be one of a program's files")
    if all(side.is_saved for side in sides) and (first.options or first.gpu or first.program_arguments):
        raise Error("saved profiles are compared as they are, so no option for running them applies")
    for side in sides:  # A misspelt name is better found before the first side has run.
        catalogue.load(side.gpu or "h100")
    labels = [_unicode(side.label) for side in sides]
    return [
        replace(side, label=label if labels.count(label) == 1 else f"{label} ({place})")
        for place, (side, label) in enumerate(zip(sides, labels, strict=True), 1)
    ]


def _unicode(text: str) -> str:
    return text.encode(errors="replace").decode()


def _profile_all(sides: Sequence[_Side], options: Sequence[str]) -> tuple[dict[str, Sequence[Group]], int]:
    """The sides that gave profiles, and the first exit code that was not 0."""
    from warpglass.analysis.storage import load_groups
    from warpglass.devices import catalogue

    saved = {side.label: load_groups(side.files[0]) for side in sides if side.is_saved}
    # A new version is run on the board of the saved one that it is compared with.
    boards = (groups[0].profile.gpu for groups in saved.values() if groups)
    usual = next((board for board in boards if board in catalogue.names()), None)
    profiled: dict[str, Sequence[Group]] = {}
    status = 0
    for place, side in enumerate(sides):
        if len(profiled) + len(sides) - place < 2:
            break
        groups, code = (
            (saved[side.label], 0)
            if side.is_saved
            else _profile(replace(side, gpu=side.gpu or usual), options)
        )
        if groups:
            profiled[side.label] = groups
        if code:
            doubt = ", so some of its launches may be missing" * bool(groups)
            messages.error(f"{side.label} ended with exit code {code}{doubt}.")
        status = status or code
    return profiled, status


def _profile(side: _Side, options: Sequence[str]) -> tuple[Sequence[Group], int]:
    """In a process of its own, because a script's CUDA libraries can be started on one GPU only."""
    from warpglass.analysis.storage import load_groups

    messages.note(f"Profiling {side.label}")
    with tempfile.TemporaryDirectory(prefix="warpglass-") as folder:
        saved = Path(folder, "profile.json")
        words = [*side.files, *side.options, *(f"--arg={each}" for each in side.kernel_arguments)]
        words += [f"--gpu={side.gpu}"] if side.gpu else []
        words += [*options, "--quiet", "--json", str(saved), "--", *side.program_arguments]
        with subprocess.Popen([sys.executable, "-P", "-m", "warpglass", "profile", *words]) as child:
            try:
                code = child.wait()
            finally:
                child.terminate()  # Unlike a kill, this lets it end the program too.
                child.wait()
        if code == _INTERRUPTED:
            raise KeyboardInterrupt
        return load_groups(saved) if saved.exists() else [], code if code >= 0 else 128 - code
