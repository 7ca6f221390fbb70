"""C-like structs, declared once and shared by Python, the Numba drivers and the generated handlers.

A field is annotated with one of:

    int, float, I32, U64, U32, ...    a number; integers of every width read as int
    SomeStruct                        a pointer to one
    Ptr[T]                            a pointer to an array of numbers or structs
    Annotated[Ptr[T], n]              an array of n, in place
    Annotated[SomeStruct, IN_PLACE]   a struct, in place
"""

import contextlib
import ctypes
import mmap
import sys
from dataclasses import dataclass
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Self,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
)

import numpy as np

I32: TypeAlias = Annotated[int, ctypes.c_int32]
U64: TypeAlias = Annotated[int, ctypes.c_uint64]  # Compiled code reads it as signed.
U32: TypeAlias = Annotated[int, ctypes.c_uint32]
U16: TypeAlias = Annotated[int, ctypes.c_uint16]
U8: TypeAlias = Annotated[int, ctypes.c_uint8]
IN_PLACE = 1
CACHE_LINE = 64
_HUGE_PAGE = 1 << 21
_MAPPED_FROM = 1 << 18
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # Python names it only from 3.13.

T = TypeVar("T")


class Ptr(Generic[T]):
    """The address of an array. Indexes are not checked."""

    def __init__(self, element: Any, address: int) -> None:
        self._element = element
        self.address = address

    def __getitem__(self, index: int) -> T:
        place = self.address + index * size_of(self._element)
        item: T = (
            self._element(place) if is_struct(self._element) else self._element.from_address(place).value
        )
        return item

    def __setitem__(self, index: int, value: T) -> None:
        self._element.from_address(self.address + index * size_of(self._element)).value = value


@dataclass(frozen=True)
class Member:
    offset: int
    element: Any  # A ctypes number or a Struct.
    is_array: bool
    count: int  # Elements in place; 0 for a number or a pointer.

    @property
    def in_place(self) -> bool:
        return self.count > 0


class Struct:
    """A view of native memory. `Kind(address)` views it, `Kind.new()` also owns it."""

    address: int

    def __init__(self, address: int) -> None:
        self.__dict__.update(address=address, _kept={})

    @classmethod
    def new(cls, **values: Any) -> Self:
        """A zeroed struct with some fields set."""
        storage = zeroed(size_of(cls))
        struct = cls(storage.ctypes.data)
        struct.__dict__["_kept"][None] = storage
        struct.fill(**values)
        return struct

    def but(self, **values: Any) -> Self:
        """A copy with some fields changed."""
        size = size_of(type(self))
        struct = self.new()
        bytes_at(struct.address, size)[:] = bytes_at(self.address, size)
        struct.__dict__["_kept"][""] = self
        struct.fill(**values)
        return struct

    def fill(self, **values: Any) -> None:
        """Set fields. Pointers take structs, arrays or addresses, which live as long as this view."""
        members = members_of(type(self))
        for name, value in values.items():
            member = members[name]
            kind = member.element
            if member.in_place:
                self.array(name)[: len(value)] = value
                continue
            if member.is_array or is_struct(kind) or isinstance(value, np.ndarray):
                self.__dict__["_kept"][name] = value
                kind = ctypes.c_int64
                value = (
                    value.ctypes.data if isinstance(value, np.ndarray) else getattr(value, "address", value)
                )
            kind.from_address(self.address + member.offset).value = value

    def array(self, name: str) -> np.ndarray:
        """A view of a field of numbers that lie in place."""
        member = members_of(type(self))[name]
        size = member.count * size_of(member.element)
        return np.asarray(bytes_at(self.address + member.offset, size).view(member.element))

    if not TYPE_CHECKING:  # Hidden, so that mypy still catches a misspelt field.

        def __getattr__(self, name):
            member = members_of(type(self)).get(name)
            if member is None:
                raise AttributeError(name)
            place = self.address + member.offset
            if not member.is_array and not is_struct(member.element):
                return member.element.from_address(place).value
            if not member.in_place:
                place = ctypes.c_int64.from_address(place).value
            return Ptr(member.element, place) if member.is_array else member.element(place)

        def __setattr__(self, name, value):
            self.fill(**{name: value})


def zeroed(size: int, is_dense: bool = False) -> np.ndarray:
    """Zero bytes that start on a cache line. Large ones cost memory only where they are touched.

    Memory that `is_dense` will be used all over and at random, which huge pages make much quicker.
    """
    if size >= _MAPPED_FROM:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
        if not is_dense or sys.platform != "linux":
            return np.frombuffer(mmap.mmap(-1, size, flags), np.uint8)
        mapping = mmap.mmap(-1, size + 2 * _HUGE_PAGE, flags)
        with contextlib.suppress(OSError):  # A kernel built without them.
            mapping.madvise(mmap.MADV_HUGEPAGE)
        return _aligned(np.frombuffer(mapping, np.uint8), size, _HUGE_PAGE)
    return _aligned(np.zeros(size + CACHE_LINE, np.uint8), size, CACHE_LINE)


def _aligned(storage: np.ndarray, size: int, alignment: int) -> np.ndarray:
    skip = -storage.ctypes.data % alignment
    return storage[skip : skip + size]


class _Exposed:
    def __init__(self, address: int, size: int, writable: bool) -> None:
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, not writable),
        }


def bytes_at(address: int, size: int, writable: bool = True) -> np.ndarray:
    """A view of memory that something else keeps alive."""
    return np.asarray(_Exposed(address, size, writable))


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def size_of(kind: Any) -> int:
    return layout(kind)[1] if is_struct(kind) else ctypes.sizeof(kind)


def members_of(kind: type) -> dict[str, Member]:
    return layout(kind)[0]


def offset_of(kind: type, name: str) -> int:
    return layout(kind)[0][name].offset


@cache
def dtype_of(kind: type) -> np.dtype:
    """For filling and reading arrays of a struct of numbers with NumPy."""
    members, size = layout(kind)
    formats = [
        (member.element, (member.count,))
        if member.in_place
        else np.int64
        if member.is_array
        else member.element
        for member in members.values()
    ]
    offsets = [member.offset for member in members.values()]
    return np.dtype({"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size})


def table_of(kind: type, count: int) -> np.ndarray:
    return zeroed(count * size_of(kind)).view(dtype_of(kind))


def aligned_copy(table: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line."""
    copy = zeroed(table.nbytes)
    copy[:] = table.view(np.uint8)
    return copy.view(table.dtype)


def resolve(annotation: Any, module: str) -> tuple[Any, bool, int]:
    """An annotation's element type, whether it is an array, and how many elements lie in place."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        annotation = getattr(sys.modules[module], annotation)
    if get_origin(annotation) is Annotated:
        inner, extra = get_args(annotation)
        return (*resolve(inner, module)[:2], extra) if isinstance(extra, int) else (extra, False, 0)
    if get_origin(annotation) is Ptr:
        return resolve(get_args(annotation)[0], module)[0], True, 0
    return {int: ctypes.c_int64, float: ctypes.c_double}.get(annotation, annotation), False, 0


@cache
def layout(kind: type) -> tuple[dict[str, Member], int]:
    """The members and the size. Anything of a cache line or more starts on one, for vector access."""
    members = {}
    end = 0
    for name, annotation in kind.__annotations__.items():
        element, is_array, count = resolve(annotation, kind.__module__)
        is_pointer = not count and (is_array or is_struct(element))
        size = 8 if is_pointer else size_of(element) * max(count, 1)
        end += -end % _alignment(size)
        members[name] = Member(end, element, is_array, count)
        end += size
    return members, end + -end % _alignment(end)


def _alignment(size: int) -> int:
    return CACHE_LINE if size > CACHE_LINE else min(8, 1 << (size - 1).bit_length())
