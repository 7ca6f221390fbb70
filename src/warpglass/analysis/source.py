"""The text of a kernel's source, as a profile keeps it."""

from collections.abc import Callable
from functools import cache

SourceText = Callable[[str], str | None]  # The whole text of a file named in the listing, or None.

_LONGEST_LINE = 400  # Generated source can be one enormous line.


def unicode(text: str) -> str:
    """Undecodable bytes reach Python as lone surrogates, which JSON cannot hold."""
    return text.encode(errors="replace").decode()


class Source:
    def __init__(self, source_text: SourceText) -> None:
        # Compilers count only newlines, unlike str.splitlines.
        self._read = cache(lambda file: (source_text(file) or "").removeprefix("\ufeff").split("\n"))

    def line(self, file: str | None, number: int | None) -> str:
        """Without its indentation. Empty if it is not known."""
        if not file or not number or number > len(self._read(file)):
            return ""
        return unicode(self._read(file)[number - 1].strip()[:_LONGEST_LINE])

    def lines(self, file: str, first: int, last: int) -> tuple[str, ...]:
        return tuple(unicode(line.rstrip()[:_LONGEST_LINE]) for line in self._read(file)[first - 1 : last])
