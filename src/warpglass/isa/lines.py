"""What line information means in every instruction set."""

import re
from functools import cache

_TOOLKIT_HEADER = re.compile(r"/nvidia/cu\d+/|/cuda[-\d.]*/(\S+/)?include/|/warpglass/(\w+/)+include/")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")


@cache
def is_toolkit_header(file: str) -> bool:
    """Its lines are charged to the code that called it."""
    return _TOOLKIT_HEADER.search(file) is not None


def unescaped(text: str) -> str:
    """A file name from an assembler's string, which spells bytes outside ASCII in octal."""
    data = text.encode(errors="surrogateescape")
    data = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1], data)
    return data.decode(errors="replace")
