"""An address, in the source's own terms: "z[2000]", and "z has 2000 elements"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from warpglass.checks.ledger import Ledger
from warpglass.engine.launch import Execution
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.binary import Field
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_WINDOW, LOCAL_WINDOW, SHARED_WINDOW
from warpglass.records.vocabulary import Vocabulary
from warpglass.toolchain import names

_LOW_HALF = 0xFFFFFFFF
_NULL_PAGES = 1 << 24
_HOST_ADDRESSES = range(0x55 << 40, 1 << 48)


@dataclass(frozen=True)
class Array:
    name: str
    start: int  # A generic address.
    end: int
    element: int = 0  # Its bytes, if they are known.
    is_variable: bool = True  # The name can take an index.
    is_writable: bool = True

    def at(self, address: int, size: int) -> str:
        element, offset = self.element or size, address - self.start
        if not self.is_variable:
            return f"{bytes_of(size)} at offset {offset} of {self.name}"
        if self.end - self.start == element == size and not offset and not self.element:
            return self.name
        if offset % element:
            return f"{bytes_of(size)} at byte {offset} of {self.name}"
        index = offset // element
        last = f" to {self.name}[{index + (size - 1) // element}]" if size > element else ""
        return f"{self.name}[{index}]{last}"

    def extent(self, size: int) -> str:
        element, length = self.element or size, self.end - self.start
        if not self.is_variable or length % element:
            return f"{self.name if self.is_variable else 'it'} has {bytes_of(length)}"
        return f"{self.name} has {length // element} element{'s' * (length != element)}"


def bytes_of(size: int) -> str:
    return f"{size} byte{'s' * (size != 1)}"


def pointers_in(
    fields: Sequence[Field], parameters: bytes, prefix: str = ""
) -> Iterator[tuple[str, int, int]]:
    """The name, the value and the element's bytes of each parameter or member that may be a pointer."""
    for field in fields:
        type, own = field.type, parameters[field.offset :]
        if type.fields:
            yield from pointers_in(type.fields, own, f"{prefix}{field.name}.")
        elif (type.kind == "pointer" and type.space != "local") or (type.kind == "opaque" and type.size == 8):
            element = type.element.size if type.element else 0
            yield prefix + field.name, _value(field, parameters), element


def _value(field: Field, parameters: bytes) -> int:
    return int.from_bytes(parameters[field.offset : field.offset + field.type.size], "little")


def _plain(symbol: str) -> str:
    if symbol.startswith("_Z"):
        return names.demangle(symbol).rpartition("::")[2]
    return symbol.replace("_$_", ".").rpartition(".")[2]  # In PTX, clang writes a dot as _$_.


class Namer:
    def __init__(
        self,
        execution: Execution,
        fields: Sequence[Field],
        parameters: bytes,
        ledger: Ledger,
        words: Vocabulary,
    ) -> None:
        self._execution = execution
        self._ledger = ledger
        self._words = words
        self._pointers = list(pointers_in(fields, parameters))
        self._locals = [(each, _value(each, parameters)) for each in fields if each.type.space == "local"]

    def array_at(self, address: int, origin: int = 0) -> Array | None:
        """The one that an address is in or has strayed from. `origin` lies in it, if that is known."""
        near, launch = origin or address, self._execution.launch
        window = near + (1 << 31) & ~_LOW_HALF
        if window == SHARED_WINDOW:
            start = SHARED_WINDOW + launch.shared_base
            whole = Array(
                self._words("the block's shared memory"),
                start,
                SHARED_WINDOW + launch.shared_bytes,
                is_variable=False,
            )
            return _nearest(list(self._shared_arrays(start, whole.end)), near) or whole
        if window == LOCAL_WINDOW:
            return Array(
                self._words("the thread's local memory"),
                window,
                window + launch.local_bytes,
                is_variable=False,
            )
        if window == CONSTANT_WINDOW:
            return _nearest(list(self._constants()), near)
        return self._in_global_memory(near)

    def unranked(self, address: int) -> int:
        """A shared address without its block's rank. One below the start has borrowed from the window."""
        offset = address - SHARED_WINDOW
        if 0 <= offset <= _LOW_HALF and offset >> RANK_SHIFT < self._execution.shape.cluster_blocks:
            return SHARED_WINDOW + (offset & OFFSET_MASK)
        is_negative = address & ~_LOW_HALF in (SHARED_WINDOW, LOCAL_WINDOW) and address & 1 << 31
        return address - (1 << 32) if is_negative else address

    def nowhere(self, address: int) -> str:
        """Of an address that is near no array."""
        null = [name for name, value, _ in self._pointers if not value]
        if 0 <= address < _NULL_PAGES:
            return f"that is through a null pointer{f' ({null[0]} is null)' if null else ''}"
        return "that is in no allocation" + " (a host pointer?)" * (address in _HOST_ADDRESSES)

    def _shared_arrays(self, start: int, end: int) -> Iterator[Array]:
        for each in self._execution.executable.info.shared_variables:
            first = start + each.offset
            if each.type.size or not self._locals:
                yield Array(_plain(each.name), first, first + each.type.size if each.type.size else end)
                continue
            # OpenCL's __local arguments share the dynamic part.
            bounds = pairwise([*(first + offset for _, offset in self._locals), end])
            for (field, _), (low, high) in zip(self._locals, bounds, strict=True):
                yield Array(field.name, low, high, field.type.element.size if field.type.element else 0)

    def _constants(self) -> Iterator[Array]:
        for each in self._execution.executable.image.binary.variables.values():
            if each.bank is not None:
                start = CONSTANT_WINDOW + each.bank * CONSTANT_BANK_BYTES + each.offset
                yield Array(_plain(each.name), start, start + each.contents.size, is_writable=False)

    def _in_global_memory(self, address: int) -> Array | None:
        allocation = self._execution.memory.nearest(address)
        if allocation is None or 0 <= address < _NULL_PAGES:
            return None
        start, end = allocation.address, allocation.address + allocation.size
        if allocation in self._ledger.valid:
            blocks = self._ledger.heap_blocks.items()
            return _nearest(
                [Array("a block from malloc", at, at + size, 0, False) for at, size in blocks], address
            )
        is_writable = bool(allocation.data.flags.writeable)
        named = [
            Array(name, value, end, element, True, is_writable) for name, value, element in self._pointers
        ]
        if found := _nearest([each for each in named if start <= each.start < max(end, start + 1)], address):
            return found
        label = allocation.label or f"the allocation at {start:#x}"
        variable = label.removeprefix("the variable ")
        return Array(
            _plain(variable) if variable != label else label, start, end, 0, variable != label, is_writable
        )


def _nearest(arrays: list[Array], address: int) -> Array | None:
    """The last that starts at or before an address, or else the first."""
    before = [each for each in arrays if each.start <= address]
    return min(before or arrays, key=lambda each: abs(address - each.start), default=None)
