"""The host's gcc and g++, for programs that nvcc does not build."""

import os
import re
import subprocess
from pathlib import Path

from warpglass.errors import CompileError

_WORD_OF_RULE = re.compile(r"(?:\\[ #]|\S)+")


def run(*command: str | Path) -> str:
    """Returns what the compiler said, or raises it."""
    done = subprocess.run(
        command,
        env=os.environ | {"LANGUAGE": "en"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    message = done.stdout.decode(errors="replace").strip()
    if done.returncode:
        raise CompileError(message)
    return message


def prerequisites(rules: Path) -> list[Path]:
    """The files in a make rule."""
    words = _WORD_OF_RULE.findall(os.fsdecode(rules.read_bytes()).replace("\\\n", " ").partition(": ")[2])
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")) for word in words]
