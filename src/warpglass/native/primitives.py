"""What compiled Python may use beyond plain arithmetic. `numba_lowering` gives these their meaning."""

from collections.abc import Callable
from typing import Any, TypeVar

from warpglass.native.structs import U8, U16, U32, Ptr, Struct

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
S = TypeVar("S", bound=Struct)

NEVER = 1 << 50  # Later than any clock, with room to add and to shift.
CHAINED_CONVENTION = "preserve_nonecc"  # Functions that jump to each other then save no registers.


def compiled(function: F) -> F:
    """Marks a function for Numba. Its annotations are its signature, and all its integers are 64-bit."""
    function.__dict__["is_compiled"] = True
    return function


def entry_point(function: F) -> F:
    """Marks a compiled function that Python calls: it takes one struct and returns an int."""
    function.__dict__["is_entry_point"] = True
    return compiled(function)


def view(kind: type[S], address: int) -> S:
    return kind(address)


def skip(array: Ptr[T], count: int) -> Ptr[T]:
    """The array from its `count`th element on."""
    raise NotImplementedError


def int64s(address: int) -> Ptr[int]:
    raise NotImplementedError


def uint32s(address: int) -> Ptr[U32]:
    raise NotImplementedError


def uint16s(address: int) -> Ptr[U16]:
    raise NotImplementedError


def uint8s(address: int) -> Ptr[U8]:
    raise NotImplementedError


def call(function: int, a: int, b: int, c: int, d: int) -> int:
    """Calls a C function of up to four integer or pointer arguments."""
    raise NotImplementedError


def call_chained(function: int, a: int, b: int, c: int, d: int) -> int:
    """The same, in CHAINED_CONVENTION."""
    raise NotImplementedError


def count_bits(value: int) -> int:
    raise NotImplementedError


def lowest_bit(value: int) -> int:
    """The index of the lowest set bit."""
    raise NotImplementedError


def fetch_add(address: int, amount: int) -> int:
    """Atomically adds to 64 bits and returns what was there."""
    raise NotImplementedError


def compare_exchange(address: int, size: int, expected: int, desired: int) -> bool:
    """Atomically replaces 2, 4 or 8 bytes if they hold `expected`."""
    raise NotImplementedError


def load_acquire(address: int) -> int:
    raise NotImplementedError


def store_release(address: int, value: int) -> None:
    raise NotImplementedError


def clear_bytes(address: int, size: int) -> None:
    raise NotImplementedError


def copy_bytes(destination: int, source: int, size: int) -> None:
    raise NotImplementedError


def prefetch(address: int) -> None:
    raise NotImplementedError
