"""Device printf's format strings."""

import ctypes
import re
import struct
import sys
from collections.abc import Callable

_SPECIFIER = re.compile(rb"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t)?([diouxXcpeEfFgGaAs%])")
_WIDEST_FIELD = 1 << 16
_libc = ctypes.CDLL(None)


def to_standard_output(text: bytes) -> None:
    sys.stdout.write(text.decode(errors="replace"))
    sys.stdout.flush()


def render(
    template: bytes, read: Callable[[int, int], bytes], read_string: Callable[[int], bytes]
) -> tuple[bytes, int]:
    """The text and the number of arguments. `read(offset, size)` reads the buffer that holds them."""
    offset = count = 0

    def take(code: str) -> int | float:
        nonlocal offset, count
        size = struct.calcsize(code)
        offset += -offset % size + size
        count += 1
        value: int | float = struct.unpack(code, read(offset - size, size))[0]
        return value

    def number(text: bytes) -> int:
        return max(-_WIDEST_FIELD, min(int(take("i") if text == b"*" else text or 0), _WIDEST_FIELD))

    def expand(match: re.Match[bytes]) -> bytes:
        flags, width, precision, length, conversion = match.groups()
        if conversion == b"%":
            return b"%"
        sizes = number(width), -1 if precision is None else number(precision)
        length = length or b""
        value: object
        if conversion == b"s":
            pointer = int(take("q"))
            value, length = read_string(pointer) if pointer else b"(null)", b""
        elif conversion in b"eEfFgGaA":
            value, length = ctypes.c_double(take("d")), b""
        elif conversion == b"p" or (length[:1] not in b"h" and conversion != b"c"):
            value = ctypes.c_int64(int(take("q")))
        else:
            value, length = int(take("i")), b"" if conversion == b"c" else length
        # The driver also leaves the formatting to the host's C library.
        specifier = b"%" + flags + b"*.*" + length + conversion
        buffer = ctypes.create_string_buffer(_libc.snprintf(None, 0, specifier, *sizes, value) + 1)
        _libc.snprintf(buffer, len(buffer), specifier, *sizes, value)
        return buffer.raw[:-1]

    return _SPECIFIER.sub(expand, template), count
