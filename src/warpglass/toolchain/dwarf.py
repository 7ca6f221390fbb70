"""Reads the types of kernel parameters and variables from the debug information in a cubin."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from elftools.dwarf.dwarf_expr import DWARFExprParser

from warpglass.records.binary import DataType, Field
from warpglass.toolchain import elf, names
from warpglass.toolchain.datatypes import (
    BUILT_IN,
    POINTER_TAGS,
    VOID,
    Declared,
    array_of,
    constant,
    pointer_to,
    renamed,
)

# DW_ATE_ encodings.
_KINDS: dict[int, Any] = {2: "bool", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint", 16: "uint"}


def read(image: bytes) -> Declared:
    """What the cubin declares; nothing, unless it was built with -G."""
    declared = Declared({}, {})
    with elf.opened(image) as file:
        if file.get_section_by_name(".debug_info") is None:
            return declared
        for unit in file.get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
            for entry in unit.iter_DIEs():
                symbol = _text(entry, "linkage_name") or _text(entry, "MIPS_linkage_name")
                if symbol and entry.tag == "DW_TAG_variable":
                    declared.variables[symbol] = _type_of(entry, 0)
                elif (
                    symbol
                    and entry.tag == "DW_TAG_subprogram"
                    and file.get_section_by_name(f".nv.constant0.{symbol}")
                ):
                    declared.parameters[symbol] = tuple(
                        (_text(child, "name"), _type_of(child, 0))
                        for child in _children(entry, "formal_parameter")
                    )
    return declared


def _value(entry: Any, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return None if found is None else found.value


def _text(entry: Any, attribute: str) -> str:
    return (_value(entry, attribute) or b"").decode(errors="replace")


def _children(entry: Any, *tags: str) -> Iterator[Any]:
    return (child for child in entry.iter_children() if child.tag.removeprefix("DW_TAG_") in tags)


def _type_of(user: Any, pointers: int) -> DataType:
    """The type of an entry that is reached through this many pointers."""
    if "DW_AT_type" not in user.attributes:
        return VOID
    entry = user.get_DIE_from_attribute("DW_AT_type")
    tag = entry.tag.removeprefix("DW_TAG_")
    name, size = names.demangle(_text(entry, "name")), _value(entry, "byte_size") or 0
    if tag == "base_type":
        return DataType(_KINDS.get(_value(entry, "encoding"), "opaque"), size, name)
    if tag in POINTER_TAGS:
        return pointer_to(_type_of(entry, pointers + 1))
    if tag == "const_type":
        return constant(_type_of(entry, pointers))
    if tag in ("volatile_type", "restrict_type"):
        return _type_of(entry, pointers)
    if tag == "typedef":
        return renamed(_type_of(entry, pointers), name)
    if tag == "array_type":
        counts = [_value(dimension, "count") or 0 for dimension in _children(entry, "subrange_type")]
        return array_of(_type_of(entry, pointers), counts)
    if tag == "enumeration_type":
        # The compiler does not record the underlying type.
        values = [_value(child, "const_value") for child in _children(entry, "enumerator")]
        signed = min(values, default=0) < 0 or (size >= 4 and max(values, default=0) < 1 << 8 * size - 1)
        return DataType("int" if signed else "uint", size, name)
    # Stopping behind the second pointer also ends the walk through a struct that points to itself.
    if tag in ("structure_type", "class_type") and pointers < 2:
        return BUILT_IN.get(name) or _struct(entry, name, size, pointers)
    return DataType("opaque", size, name or "function")


def _struct(entry: Any, name: str, size: int, pointers: int) -> DataType:
    fields: list[Field] = []
    for member in _children(entry, "member", "inheritance"):
        location = _value(member, "data_member_location")
        if location is None:  # Static.
            continue
        steps = DWARFExprParser(member.cu.structs).parse_expr(location)
        type = _type_of(member, pointers)
        inherited = member.tag == "DW_TAG_inheritance"
        # Bit fields and virtual bases have no plain offset.
        if _value(member, "bit_size") or len(steps) != 1 or (inherited and type.kind != "struct"):
            return DataType("opaque", size, name)
        offset = steps[0].args[0]
        if inherited:
            fields += [replace(field, offset=offset + field.offset) for field in type.fields]
        else:
            fields.append(Field(_text(member, "name") or f"#{len(fields) + 1}", offset, type))
    return DataType("struct", size, name, fields=tuple(fields))
