"""The buffer in which printf collects its output, for OpenCL and on AMD GPUs.

toolchain/clang/include/common/print.h writes it.
"""

import logging
import re
import struct
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from warpglass.engine import printf
from warpglass.engine.memory import Arena, DeviceMemory

CAPACITY_BYTES = 1 << 22
_FIRST_WORD = 2
_HEADING_WORDS = 4
_KINDS = "iufsF"  # NumPy's letters, then a string and a format.
_SPECIFIER = re.compile(rb"%([-+ #0]*[*\d]*(?:\.[*\d]*)?)(v\d+)?(hh|hl|h|ll|l|z|j|t)?([diouxXcpeEfFgGaAs%])")
_LENGTHS = {1: b"hh", 2: b"h", 4: b"", 8: b"ll"}


class _Item(NamedTuple):
    before: int
    kind: str
    element_bytes: int
    data: bytes
    block: int


class PrintBuffer:
    def __init__(self, memory: DeviceMemory) -> None:
        self._allocation = memory.allocate(CAPACITY_BYTES, arena=Arena.VARIABLES)
        self._allocation.label = "printf's buffer"
        self._words = self._allocation.data.view(np.uint32)
        weakref.finalize(self, memory.abandon, [self._allocation])

    def emptied(self) -> int:
        """Its address, ready for a launch."""
        self._words[: self._words[0]] = 0
        self._words[:_FIRST_WORD] = _FIRST_WORD, len(self._words)
        return self._allocation.address

    def write_out(self, output: Callable[[bytes], None] | None) -> None:
        """Output is sorted by block, so that it does not depend on the number of host threads."""
        items = dict(self._items())
        calls = sorted((item for item in items.values() if item.kind == "F"), key=lambda item: item.block)
        if calls:
            (output or printf.to_standard_output)(b"".join(_rendered(call, items) for call in calls))
        if self._words[0] > len(self._words):
            logging.getLogger("warpglass").warning(
                "printf filled its buffer of %d MiB, and the rest of its output is lost", CAPACITY_BYTES >> 20
            )

    def _items(self) -> Iterator[tuple[int, _Item]]:
        at, end = _FIRST_WORD, min(int(self._words[0]), len(self._words))
        while at + _HEADING_WORDS <= end:
            before, description, size, block = self._words[at : at + _HEADING_WORDS].tolist()
            if description >> 8 in _LENGTHS and description & 255 < len(_KINDS):  # Else it was never written.
                data = self._allocation.data[4 * (at + _HEADING_WORDS) :][:size].tobytes()
                yield (
                    at,
                    _Item(
                        before if before < at else 0, _KINDS[description & 255], description >> 8, data, block
                    ),
                )
            at += _HEADING_WORDS + (size + 3) // 4


def _rendered(call: _Item, items: dict[int, _Item]) -> bytes:
    arguments = [call]  # The last comes first.
    while arguments[-1].before in items:
        arguments.append(items[arguments[-1].before])
    del arguments[0]

    def numbers(item: _Item) -> list[int | float]:
        return (
            [] if item.kind == "s" else np.frombuffer(item.data, f"{item.kind}{item.element_bytes}").tolist()
        )

    def expand(match: re.Match[bytes]) -> bytes:
        sizes, vector, length, conversion = match.groups(b"")
        if conversion == b"%":
            return b"%"
        if len(arguments) <= sizes.count(b"*"):
            return match[0]
        stars = b"".join(arguments.pop().data.ljust(4, b"\0")[:4] for _ in range(sizes.count(b"*")))
        item = arguments.pop()
        if (conversion == b"s") != (item.kind == "s") or (conversion in b"eEfFgGaA") != (item.kind == "f"):
            return match[0]  # The behaviour is undefined, and this shows where.
        if vector or length[:1] != b"h":
            length = _LENGTHS[item.element_bytes if vector else max(item.element_bytes, 4)]
        is_wide = conversion in b"eEfFgGaAsp" or (length == b"ll" and conversion != b"c")
        start = stars + bytes(-len(stars) % 8 * is_wide)
        values = [
            struct.pack("d", value) if isinstance(value, float) else (value % (1 << 64)).to_bytes(8, "little")
            for value in numbers(item) or [1]
        ]
        return b",".join(
            _formatted(b"%" + sizes + length + conversion, start + each, item.data) for each in values
        )

    return _SPECIFIER.sub(expand, call.data)


def _formatted(specifier: bytes, packed: bytes, string: bytes) -> bytes:
    return printf.render(specifier, lambda offset, size: packed[offset : offset + size], lambda _: string)[0]
