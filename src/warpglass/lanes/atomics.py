"""What integer atomics make of the old value."""

from collections.abc import Callable

from warpglass.lanes.values import Value, maximum, minimum, select

INTEGER_OPERATIONS: dict[str, Callable[..., Value]] = {
    "ADD": lambda old, value: old + value,
    "MIN": minimum,
    "MAX": maximum,
    "AND": lambda old, value: old & value,
    "OR": lambda old, value: old | value,
    "XOR": lambda old, value: old ^ value,
    "EXCH": lambda old, value: value,
    "INC": lambda old, limit: select(old >= limit, 0, old + 1),
    "DEC": lambda old, limit: select((old == 0) | (old > limit), limit, old - 1),
    "CAS": lambda old, expected, new: select(old == expected, new, old),
}
