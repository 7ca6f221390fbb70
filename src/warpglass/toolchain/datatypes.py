"""C++ types by their spelling, and the best description of a kernel's parameters that can be had."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from warpglass.records.binary import DataType, Field, KernelInfo
from warpglass.toolchain import names

VOID = DataType("opaque", 0, "void")
POINTER_TAGS = ("pointer_type", "reference_type", "rvalue_reference_type")  # Of DWARF.
_INTEGER_SIZES = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8, "__int128": 16}
BUILT_IN = {
    type.spelling: type
    for type in (
        VOID,
        DataType("bool", 1, "bool"),
        DataType("int", 1, "signed char"),
        *(DataType("int", size, name) for name, size in _INTEGER_SIZES.items()),
        *(DataType("uint", size, f"unsigned {name}") for name, size in _INTEGER_SIZES.items()),
        DataType("float", 2, "__half"),
        DataType("float", 4, "float"),
        DataType("float", 8, "double"),
        DataType("bfloat", 2, "__nv_bfloat16"),
    )
}


class Declared(NamedTuple):
    """What debug information says, by mangled name."""

    parameters: dict[str, tuple[tuple[str, DataType], ...]]
    variables: dict[str, DataType]


def pointer_to(element: DataType) -> DataType:
    return DataType(
        "pointer", 8, f"{element.spelling}{'' if element.spelling.endswith('*') else ' '}*", element
    )


def array_of(element: DataType, counts: Sequence[int]) -> DataType:
    for count in reversed(counts):
        base, bracket, inner = element.spelling.partition("[")
        element = DataType("array", count * element.size, f"{base}[{count}]{bracket}{inner}", element)
    return element


def renamed(meant: DataType, name: str) -> DataType:
    """The type of a typedef."""
    # These spellings carry meaning: plain char stands for raw bytes, and const allows a read-only array.
    telling = (
        meant.kind == "pointer" or meant.spelling in ("char", "void") or meant.spelling.startswith("const ")
    )
    return meant if telling else replace(meant, spelling=name)


def constant(type: DataType) -> DataType:
    if is_constant(type):
        return type
    return replace(
        type, spelling=f"{type.spelling}const" if type.kind == "pointer" else f"const {type.spelling}"
    )


def is_constant(type: DataType) -> bool:
    return type.spelling.endswith("*const") if type.kind == "pointer" else type.spelling.startswith("const ")


def from_declaration(kernel: KernelInfo, declared: Declared) -> tuple[Field, ...] | None:
    """The parameters as debug information has them, if it describes this very layout."""
    found = declared.parameters.get(kernel.name)
    if found is None or [type.size for _, type in found] != [field.type.size for field in kernel.parameters]:
        return None
    return tuple(
        Field(name or field.name, field.offset, type)
        for field, (name, type) in zip(kernel.parameters, found, strict=True)
    )


def from_signature(kernel: KernelInfo) -> tuple[Field, ...]:
    """The parameters as far as the mangled name tells: built-in types and pointers."""
    spellings = names.parameter_types(kernel.name)
    if len(spellings) != len(kernel.parameters):
        return kernel.parameters
    fields = []
    for field, spelling in zip(kernel.parameters, spellings, strict=True):
        type = _spelled(spelling)
        fields.append(
            replace(
                field, type=type if type.size == field.type.size else replace(field.type, spelling=spelling)
            )
        )
    return tuple(fields)


def _spelled(spelling: str) -> DataType:
    """From the demangler's style, in which qualifiers follow: `float const*`."""
    spelling = re.sub(r" (restrict|volatile)$", "", spelling)
    if spelling.endswith(("*", "&")):
        return pointer_to(_spelled(spelling[:-1]))
    if spelling.endswith(" const"):
        return constant(_spelled(spelling.removesuffix(" const")))
    return BUILT_IN.get(spelling, DataType("opaque", 0, spelling))
