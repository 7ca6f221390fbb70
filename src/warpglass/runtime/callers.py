"""The line of the host's code that made the call which is being served."""

import bisect
import inspect
import io
import linecache
import os
import sysconfig
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from warpglass.isa.lines import is_toolkit_header
from warpglass.records.findings import Place
from warpglass.runtime.process import Process

_DEEPEST = 8
_LIBRARIES = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    str(Path(__file__).parents[1]),
    "<",
)
_AT_ENTRY = 9  # From <elf.h>.
_ENTRY_FIELD = slice(24, 32)  # Of an ELF's header.


class _Row(NamedTuple):
    address: int
    file: str
    line: int
    is_carried: bool  # The code is a header's, and this is the last line before it.


def _place(file: str | None, line: int | None, action: str) -> Place:
    return Place(action, file, line, (file and line and linecache.getline(file, line).strip()) or None)


class Callers:
    """Looking a line up is slow, so that waits until there is a finding."""

    def __init__(self) -> None:
        self._executable = b""
        self._base = self._backtrace = self._buffer = 0

    def current(self, process: Process | None) -> Callable[[str], Place]:
        """Takes what the host did, and gives that with its place."""
        if process is None or not process.thread:
            return Place
        if os.path.exists(f"/proc/self/task/{process.thread}"):
            frame = inspect.currentframe()
            while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
                frame = frame.f_back
            return partial(_place, frame.f_code.co_filename, frame.f_lineno) if frame else Place
        if not self._buffer:
            self._meet(process)
        count = process.invoke(self._backtrace, self._buffer, _DEEPEST) & 0xFF if self._backtrace else 0
        return partial(self._in_program, process.get(self._buffer, f"{count}Q"))

    def _meet(self, process: Process) -> None:
        self._buffer = process.invoke("malloc", 8 * _DEEPEST)
        self._backtrace = process.invoke("dlsym", 0, process.string("backtrace"))
        self._executable = Path(f"/proc/{process.thread}/exe").read_bytes()
        entry = process.invoke(process.invoke("dlsym", 0, process.string("getauxval")), _AT_ENTRY)
        self._base = entry - int.from_bytes(self._executable[_ENTRY_FIELD], "little")

    def _in_program(self, returns: Sequence[int], action: str) -> Place:
        """The innermost call outside headers; or if a header's code was inlined, the line before it."""
        lines = self._lines
        found = [
            bisect.bisect_left(lines, each - self._base, key=lambda row: row.address) - 1 for each in returns
        ]
        rows = sorted(
            (lines[at] for at in found if at >= 0 and lines[at].line), key=lambda row: row.is_carried
        )
        return _place(rows[0].file, rows[0].line, action) if rows else Place(action)

    @cached_property
    def _lines(self) -> list[_Row]:
        """Sorted by address. A gap has line 0."""
        from elftools.common.exceptions import DWARFError, ELFError
        from elftools.elf.elffile import ELFFile

        rows = []
        try:
            dwarf = ELFFile(io.BytesIO(self._executable)).get_dwarf_info()
            for unit in dwarf.iter_CUs() if dwarf.has_debug_info else ():
                program = dwarf.line_program_for_CU(unit)
                first = int(program["version"] < 5)  # Before that, files and folders count from 1.
                folders = [b""] * first + list(program["include_directory"])
                files = [
                    os.fsdecode(os.path.join(folders[each.dir_index], each.name))
                    for each in program["file_entry"]
                ]
                place = "", 0
                for state in filter(None, (each.state for each in program.get_entries())):
                    file = files[state.file - first]
                    is_own = not is_toolkit_header(file) and not file.startswith("/usr/include")
                    place = ("", 0) if state.end_sequence else (file, state.line) if is_own else place
                    rows.append(_Row(state.address, *place, is_carried=not is_own))
        except (DWARFError, ELFError):  # A finding is worth more without its line than not at all.
            return []
        return sorted(rows, key=lambda row: (row.address, bool(row.line)))
