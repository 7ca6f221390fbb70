"""The statements of LLVM's assembly text, each with its place in the source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PLACE = re.compile(r"(?:^|@\[)\s*(.+?):(\d+)(?::\d+)?(?= @\[| \]|$)")
_OWN_HEADERS = "/toolchain/clang/include/"


class Statement(NamedTuple):
    text: str  # A label with its colon, a directive or an instruction; with no comment.
    file: str | None
    line: int | None


def statements(text: str) -> Iterator[Statement]:
    """The comment of a .loc names its place, and then each call that it was inlined into."""
    file = line = None
    for row in text.split("\n"):
        code, _, comment = row.partition(";")
        code = " ".join(code.split())
        if code.startswith(".loc "):
            places = (each for each in _PLACE.findall(comment.strip()) if _OWN_HEADERS not in each[0])
            name, number = next(places, ("", "0"))
            if int(number):  # Line 0 is code that several lines share.
                file, line = name, int(number)
        elif code:
            yield Statement(code, file, line)
