"""Lines at which the user wants no findings, and why one has had no effect."""

import os
import re
from collections.abc import Iterable
from enum import IntEnum, auto
from pathlib import PurePath

from warpglass.errors import Error
from warpglass.records.findings import Finding, printable

_COMMENT = re.compile(r"(?://|/\*|#)\s*warpglass\s*:\s*ignore\b([\w\s,-]*)", re.IGNORECASE)


class _Met(IntEnum):
    """The closest that a suppression has come to being used."""

    NOTHING = auto()
    FILE = auto()
    LINE = auto()
    FATAL_FINDING = auto()
    FINDING = auto()


_REASONS = {
    _Met.NOTHING: "no kernel that ran has code in such a file",
    _Met.FILE: "no kernel that ran has code at that line",
    _Met.LINE: "nothing was found at that line",
    _Met.FATAL_FINDING: "a finding that ends the launch cannot be suppressed",
}


class Suppression:
    def __init__(self, place: str | int) -> None:
        self._text = str(place).strip()
        file, _, line = self._text.rpartition(":")
        if not re.fullmatch(r"\s*[0-9]{1,9}", line):
            raise Error(f"a suppression is FILE:LINE or LINE, not {place!r}")
        self._parts = tuple(part for part in PurePath(file.strip()).parts if part != "..")  # A path's last.
        self._line = int(line)
        self._met = _Met.NOTHING if self._parts else _Met.FILE

    def meet_code(self, lines: Iterable[tuple[str | None, set[int | None]]]) -> None:
        """Those of a kernel that runs, by file."""
        for file, numbers in lines:
            if self._is_in(file):
                self._met = max(self._met, _Met.LINE if self._line in numbers else _Met.FILE)

    def covers(self, finding: Finding) -> bool:
        if not any(place.line == self._line and self._is_in(place.file) for place in finding.places):
            return False
        self._met = max(self._met, _Met.FATAL_FINDING if finding.is_fatal else _Met.FINDING)
        return True

    @property
    def complaint(self) -> str | None:
        reason = _REASONS.get(self._met)
        return reason and f"suppressing {printable(self._text)} had no effect: {reason}"

    def _is_in(self, file: str | None) -> bool:
        path = PurePath(os.path.abspath(file)).parts if file else ()
        return path[len(path) - len(self._parts) :] == self._parts


def is_ignored_by_comment(finding: Finding) -> bool:
    comments = (_COMMENT.search(place.excerpt or "") for place in finding.places)
    kinds = (re.findall(r"[\w-]+", comment[1].lower()) for comment in comments if comment)
    return any(not named or finding.kind in named for named in kinds)
