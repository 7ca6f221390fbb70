"""A cache for compiler output that also depends on files that only the build can name: its headers."""

import os
import pickle
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from warpglass import cache
from warpglass.toolchain import wheels

_FORMAT = "1"


def cached(section: str, key: str, build: Callable[[], tuple[bytes, Iterable[Path]]]) -> bytes:
    """The output for `key`, built again if any file that the last build named has changed.

    `build` returns its output and the files it read. It may also name files that it looked for in vain:
    their appearance is a change too.
    """
    key = cache.digest(_FORMAT, key)
    stored = cache.read(section, key)
    if stored is not None:
        states, output = pickle.loads(stored)
        if all(_state(file) == state for file, state in states.items()):
            return bytes(output)
    started = time.time_ns()
    output, files = build()
    states = {file: _state(file) for file in map(os.path.abspath, files)}
    # After an edit during the build, the states may describe text that the compiler never saw.
    if not any(
        state and started <= os.stat(file).st_mtime_ns <= time.time_ns() for file, state in states.items()
    ):
        cache.write(section, key, pickle.dumps((states, output)))
    return output


def _state(file: str) -> str | None:
    path = Path(file)
    try:
        # NVIDIA's headers run to megabytes, and only pip changes them.
        if wheels.are_installed() and file.startswith(f"{wheels.root()}{os.sep}"):
            return wheels.fingerprint(path)
        return cache.digest(path.read_bytes())
    except OSError:
        return None
