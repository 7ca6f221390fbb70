"""Turns Python values into the bytes of a kernel's parameters, refusing whatever does not fit their types."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from warpglass.api.tensor_map import TensorMap
from warpglass.api.textures import Image
from warpglass.errors import LaunchError
from warpglass.records.binary import DataType, Field
from warpglass.toolchain.datatypes import is_constant

AddressOf = Callable[[np.ndarray], int]

_FLOATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}
_NUMPY_KINDS = {"int": "i", "uint": "u", "pointer": "u", "bool": "b", "float": "f"}
_RAW_BYTES = frozenset({"char", "const char"})
_POINTER_BYTES = 8


@dataclass(frozen=True)
class Local:
    """The argument for a __local pointer: so many bytes for each work-group."""

    size: int | str | Callable[..., int]  # In a sweep it may be an expression.


class _Misfit(Exception):
    """Why a value does not fit its type. `path` gathers the way to it as the exception rises."""

    def __init__(self, type: DataType, reason: str) -> None:
        super().__init__(reason)
        self.type = type
        self.path = ""


def pack(
    parameters: tuple[Field, ...], parameter_bytes: int, args: Sequence[Any], address_of: AddressOf
) -> bytes:
    """The parameter block of a launch. `address_of` gives an array's address on the device."""
    if not isinstance(args, tuple | list):
        raise LaunchError(f"args must be a tuple, not {_describe(args)}; write a single argument as (x,)")
    if len(args) != len(parameters):
        signature = ", ".join(
            f"{field.type.spelling} {field.name}".replace("* ", "*") for field in parameters
        )
        missing = ", ".join(field.name for field in parameters[len(args) :])
        raise LaunchError(
            f"the kernel takes {len(parameters)} argument{'s' * (len(parameters) != 1)} ({signature}), "
            f"but got {len(args)}" + (f"; missing: {missing}" if missing else "")
        )
    try:
        return _record(parameters, parameter_bytes, args, address_of)
    except _Misfit as misfit:
        raise LaunchError(f"parameter '{misfit.path[1:]}' ({misfit.type.spelling}): {misfit}") from None


def arrays_in(parameters: tuple[Field, ...], args: Sequence[Any]) -> list[np.ndarray]:
    """Every array that `pack` will pass by pointer, in order. Raises what `pack` would."""
    arrays: list[np.ndarray] = []

    def note(array: np.ndarray) -> int:
        arrays.append(array)
        return 0

    pack(parameters, 0, args, note)
    return arrays


def numpy_dtype(type: DataType) -> np.dtype:
    """The dtype with the same layout. An array gives a sub-array dtype, and a pointer is a uint64."""
    if type.kind == "bfloat":
        import ml_dtypes

        bfloat16: np.dtype = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    if type.kind == "array" and type.element is not None and type.size:
        element = numpy_dtype(type.element)
        return np.dtype((element.base, (type.size // type.element.size, *element.shape)))
    if type.kind == "struct":
        names = [field.name for field in type.fields]
        return np.dtype(
            {
                # A member may hide one of a base class.
                "names": [
                    f"{name}#{at}" if name in names[at + 1 :] else name for at, name in enumerate(names)
                ],
                "formats": [numpy_dtype(field.type) for field in type.fields],
                "offsets": [field.offset for field in type.fields],
                "itemsize": type.size,
            }
        )
    return np.dtype(f"{_NUMPY_KINDS.get(type.kind, 'V') if type.size <= 8 else 'V'}{type.size}")


def _record(fields: Sequence[Field], size: int, values: Sequence[Any], address_of: AddressOf) -> bytes:
    block = bytearray(size)
    for field, value in zip(fields, values, strict=True):
        type = field.type
        if isinstance(value, TensorMap):
            value = value.encode(address_of(value.array))
        elif isinstance(value, Image):
            value = value.handle
        try:
            block[field.offset : field.offset + type.size] = _ENCODERS[type.kind](type, value, address_of)
        except _Misfit as misfit:
            misfit.path = f"{'' if field.name.startswith('[') else '.'}{field.name}{misfit.path}"
            raise
    return bytes(block)


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    if isinstance(value, int | float | np.number):
        return f"{type(value).__name__} {value}"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _scalar(value: Any) -> Any:
    """The Python number in a NumPy scalar or a 0-d array; anything else as it is."""
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 and value.dtype.kind not in "mM":
        return float(value) if isinstance(value, np.floating) else value.item()
    return value


def _whole(type: DataType, number: int, low: int, high: int) -> bytes:
    if not low <= number <= high:
        raise _Misfit(type, f"{number} is outside the range {low} to {high}")
    return number.to_bytes(type.size, "little", signed=number < 0)


def _integer(type: DataType, value: Any, _: AddressOf) -> bytes:
    number = value if isinstance(value, int) else _scalar(value)
    if not isinstance(number, int):
        raise _Misfit(
            type, f"expected {'a bool' if type.kind == 'bool' else 'an integer'}, got {_describe(value)}"
        )
    span = 2 if type.kind == "bool" else 1 << 8 * type.size
    low = -span // 2 if type.kind == "int" else 0
    return _whole(type, number, low, low + span - 1)


def _real(type: DataType, value: Any, _: AddressOf) -> bytes:
    number = value if isinstance(value, int) else _scalar(value)
    if not isinstance(number, int | float):
        raise _Misfit(type, f"expected a number, got {_describe(value)}")
    if type.size not in _FLOATS:
        raise _Misfit(type, "floating-point values of this size cannot be passed")
    try:
        if type.kind == "float":
            return _FLOATS[type.size].pack(float(number))
        with np.errstate(over="ignore"):
            rounded = numpy_dtype(type).type(float(number))
        if math.isinf(rounded) == math.isinf(number):
            return bytes(rounded.tobytes())
    except OverflowError:
        pass
    raise _Misfit(type, f"{number} is too large for this type")


def _pointer(type: DataType, value: Any, address_of: AddressOf) -> bytes:
    if type.space == "local":  # The launch puts an address in the place of the size.
        if not isinstance(value, Local) or not isinstance(value.size, int | np.integer):
            raise _Misfit(type, f"expected warpglass.local(bytes), got {_describe(value)}")
        return _whole(type, int(value.size), 1, (1 << 31) - 1)
    if isinstance(value, np.ndarray):
        _check_array(type, value)
        return address_of(value).to_bytes(type.size, "little")
    if value is None:
        return bytes(type.size)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return _whole(type, int(value), 0, (1 << 8 * type.size) - 1)
    raise _Misfit(type, f"expected a NumPy array, an address or None, got {_describe(value)}")


def _check_array(type: DataType, array: np.ndarray) -> None:
    element, dtype, flags = type.element, array.dtype, array.flags
    if not flags.c_contiguous:
        raise _Misfit(type, "the array is not contiguous in C order; pass np.ascontiguousarray(array)")
    if not flags.writeable and not (element and is_constant(element)):
        raise _Misfit(type, "the array is read-only, but the kernel may write to it; pass a copy")
    if dtype.hasobject:
        raise _Misfit(type, "the array holds Python objects")
    if not dtype.isnative:
        raise _Misfit(type, f"the array's dtype {dtype} has the wrong byte order")
    if element is None or element.kind == "opaque" or element.spelling in _RAW_BYTES:
        return
    if not (_same_scalar(element, dtype) or _same_layout(element, dtype)):
        raise _Misfit(type, f"expected an array of {numpy_dtype(element).base}, got one of {dtype}")
    if array.nbytes % element.size:
        raise _Misfit(
            type, f"the array's {array.nbytes} bytes are no whole number of {element.size}-byte elements"
        )


def _same_scalar(type: DataType, dtype: np.dtype) -> bool:
    """Signedness may differ, as C++ lets such types alias."""
    if type.size != dtype.itemsize:
        return False
    if type.kind == "bfloat":  # NumPy has none of its own, so uint16 commonly stands in.
        return dtype.type.__name__ in ("bfloat16", "uint16")
    if type.kind == "float":
        return issubclass(dtype.type, np.floating)
    return type.kind in _NUMPY_KINDS and dtype.kind in "iubS"


@lru_cache(maxsize=256)
def _same_layout(type: DataType, dtype: np.dtype) -> bool:
    """Whether elements of `dtype` can make up a vector, a struct or a row."""
    wanted, given = list(_leaves(type, 0)), list(_dtype_leaves(dtype, 0))
    if dtype.names is None:
        if type.kind == "struct" and dtype in (np.dtype(np.uint8), np.dtype(f"V{type.size}")):
            return True
        # ml_dtypes' 8-bit floats, for CUDA's structs around one byte.
        if type.kind == "struct" and dtype.itemsize == 1 and dtype.type.__module__ == "ml_dtypes":
            return all(leaf.size == 1 for _, leaf in wanted)
        return all(leaf.kind == "opaque" or _same_scalar(leaf, given[0][1]) for _, leaf in wanted)
    at = dict(given)
    return dtype.itemsize == type.size and all(
        leaf.kind == "opaque" or (offset in at and _same_scalar(leaf, at[offset])) for offset, leaf in wanted
    )


def _leaves(type: DataType, offset: int) -> Iterator[tuple[int, DataType]]:
    if type.kind in ("struct", "array"):
        for field in _parts(type):
            yield from _leaves(field.type, offset + field.offset)
    else:
        yield offset, type


def _dtype_leaves(dtype: np.dtype, offset: int) -> Iterator[tuple[int, np.dtype]]:
    if dtype.fields is not None:
        for member, start, *_ in dtype.fields.values():
            yield from _dtype_leaves(member, offset + start)
    elif dtype.shape or dtype.kind in "cS":
        part = (
            dtype.base if dtype.shape else np.dtype("i1" if dtype.kind == "S" else f"f{dtype.itemsize // 2}")
        )
        for start in range(offset, offset + dtype.itemsize, part.itemsize):
            yield from _dtype_leaves(part, start)
    else:
        yield offset, dtype


def _parts(type: DataType) -> Sequence[Field]:
    """A struct's members, or an array's elements."""
    if type.element is None or not type.size:
        return type.fields
    step = type.element.size
    return [Field(f"[{index}]", index * step, type.element) for index in range(type.size // step)]


def _aggregate(type: DataType, value: Any, address_of: AddressOf) -> bytes:
    if isinstance(value, bytes):
        return _raw(type, value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.void) and (names := value.dtype.names):
        unnamed = names == tuple(f"f{index}" for index in range(len(names)))
        value = [value[name] for name in names] if unnamed else {name: value[name] for name in names}
    elif isinstance(value, complex | np.complexfloating):
        value = (value.real, value.imag)
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    fields = _parts(type)
    if isinstance(value, Mapping) and type.kind == "struct":
        members = [field.name for field in fields]
        if value.keys() != set(members):
            raise _Misfit(
                type, f"expected the members {', '.join(members)}; got {', '.join(map(str, value))}"
            )
        value = [value[name] for name in members]
    elif not isinstance(value, tuple | list | np.ndarray):
        forms = "a dict, a tuple or a structured scalar" if type.kind == "struct" else "a sequence"
        raise _Misfit(type, f"expected {forms}, got {_describe(value)}")
    if len(value) != len(fields):
        raise _Misfit(type, f"expected {len(fields)} values, got {len(value)}")
    return _record(fields, type.size, value, address_of)


def _raw(type: DataType, data: bytes) -> bytes:
    if len(data) != type.size:
        raise _Misfit(type, f"expected {type.size} bytes, got a value of {len(data)}")
    return data


def _opaque(type: DataType, value: Any, address_of: AddressOf) -> bytes:
    """Only the size is known, so the value has to say what it is."""
    if type.size == _POINTER_BYTES and (value is None or isinstance(value, np.ndarray)):
        return _pointer(type, value, address_of)
    if isinstance(value, bytes):
        return _raw(type, value)
    if isinstance(value, np.generic) and not value.dtype.hasobject:
        return _raw(type, value.tobytes())
    if isinstance(value, int):
        return _whole(type, value, -(1 << 8 * type.size - 1), (1 << 8 * type.size) - 1)
    raise _Misfit(
        type,
        f"only its size is known; pass a NumPy scalar of {type.size} bytes (np.float32(x) for a float), "
        f"not {_describe(value)}",
    )


_ENCODERS: dict[str, Callable[[DataType, Any, AddressOf], bytes]] = {
    "int": _integer,
    "uint": _integer,
    "bool": _integer,
    "float": _real,
    "bfloat": _real,
    "pointer": _pointer,
    "struct": _aggregate,
    "array": _aggregate,
    "opaque": _opaque,
}
