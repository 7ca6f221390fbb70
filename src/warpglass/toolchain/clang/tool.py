"""The clang in the ziglang wheel, and the headers that it is given."""

import importlib.util
import os
from collections.abc import Sequence
from functools import cache as memoize
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Unsupported
from warpglass.toolchain import wheels

HEADERS = Path(__file__).with_name("include")


class Crash(CompileError):
    """clang itself failed. The text is its last words."""


@memoize
def root() -> Path:
    """The folder that holds the zig program and its lib."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise Unsupported(
            "OpenCL, HIP, AMD GPUs and compiler='clang' need clang, which comes in the ziglang wheel. "
            "In a clone of warpglass, install it with: pip install '.[clang]'"
        )
    return Path(spec.origin).parent


@memoize
def fingerprint() -> str:
    """For cache keys: changes with the compiler, our headers, and the code that drives them."""
    sources = [file for file in sorted(HEADERS.parent.rglob("*")) if file.is_file() and file.suffix != ".pyc"]
    return cache.digest(
        wheels.fingerprint(root() / "zig"), cache.source_digest("records"), *map(Path.read_bytes, sources)
    )


def run(arguments: Sequence[str | Path], folder: Path) -> str:
    """Run the compiler proper, without its driver. Returns its warnings, and raises its errors."""
    import subprocess

    result = subprocess.run(
        [root() / "zig", "clang", "-cc1", *arguments],
        cwd=folder,
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    said = result.stderr.strip()
    if result.returncode:
        raise (CompileError if result.returncode == 1 and "in backend" not in said else Crash)(said)
    return said


def read(file: Path) -> str:
    return file.read_text("utf-8", "surrogateescape")


def write(file: Path, text: str) -> None:
    file.write_text(text, "utf-8", "surrogateescape")
