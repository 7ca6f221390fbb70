"""Reads the types of kernel parameters and variables from the debug metadata in LLVM IR."""

import re
from dataclasses import replace
from typing import Any

from warpglass.records.binary import DataType, Field
from warpglass.records.launch import Dim3
from warpglass.toolchain import datatypes
from warpglass.toolchain.clang import ir

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!(?!DILocation)\w*[({](.*)", re.MULTILINE)
_VARIABLE = re.compile(rf"^@({ir.NAME}) = .*!dbg (!\d+)", re.MULTILINE)
_PARAMETER = re.compile(r'!DILocalVariable\((?:name: "([^"]*)", )?arg: (\d+), scope: (!\d+),')
_KINDS: dict[str, Any] = {"boolean": "bool", "float": "float", "signed": "int", "signed_char": "int"}
_SPACES: dict[str, Any] = {"i32 1": "global", "i32 2": "constant", "i32 3": "local"}


class Metadata:
    def __init__(self, module: str) -> None:
        self._module = module
        self._nodes = dict(_NODE.findall(module))
        self._names = {(scope, int(at)): ir.unquoted(name) for name, at, scope in _PARAMETER.findall(module)}

    def parameters(self, kernel: ir.Function) -> list[tuple[str, DataType]]:
        scope = _attached(kernel, "dbg")
        types = self._list(self._fields(self._fields(scope).get("type")).get("types"))[1:]
        spaces = self._list(_attached(kernel, "kernel_arg_addr_space")) or [""] * len(types)
        spellings = self._list(_attached(kernel, "kernel_arg_type")) or [""] * len(types)
        found = []
        for index, (node, space, spelling) in enumerate(zip(types, spaces, spellings, strict=True), 1):
            type = self._type(node, 0)
            if re.match(r'!"(image\w+|sampler)_t', spelling):
                type = DataType("opaque", 0, "image")
            elif type.element is not None and _SPACES.get(space) == "constant":
                type = replace(type, element=datatypes.constant(type.element))
            name = self._names.get((scope or "", index)) or f"#{index}"
            found.append((name, replace(type, space=_SPACES.get(space, "private"))))
        return found

    def required_block(self, kernel: ir.Function) -> Dim3 | None:
        sizes = [int(size.split()[1]) for size in self._list(_attached(kernel, "reqd_work_group_size"))]
        return (sizes[0], sizes[1], sizes[2]) if sizes else None

    def variables(self) -> dict[str, DataType]:
        return {
            ir.unquoted(name): self._type(self._fields(self._fields(node)["var"]).get("type"), 0)
            for name, node in _VARIABLE.findall(self._module)
        }

    def _list(self, node: str | None) -> list[str]:
        return ir.items(self._nodes[node])[0] if node in self._nodes else []

    def _fields(self, node: str | None) -> dict[str, str]:
        return {key: value for key, _, value in (item.partition(": ") for item in self._list(node))}

    def _type(self, node: str | None, pointers: int) -> DataType:
        """The type of a node that is reached through this many pointers."""
        fields = self._fields(node)
        if not fields:
            return datatypes.VOID
        tag, base = fields.get("tag", "").removeprefix("DW_TAG_"), fields.get("baseType")
        name, size = ir.unquoted(fields.get("name", "")), int(fields.get("size", 0)) // 8
        if "encoding" in fields:
            return DataType(_KINDS.get(fields["encoding"].removeprefix("DW_ATE_"), "uint"), size, name)
        if tag in datatypes.POINTER_TAGS:
            return replace(datatypes.pointer_to(self._type(base, pointers + 1)), size=size)
        if tag == "const_type":
            return datatypes.constant(self._type(base, pointers))
        if tag in ("volatile_type", "restrict_type", "atomic_type"):
            return self._type(base, pointers)
        if tag == "typedef":
            return datatypes.renamed(self._type(base, pointers), name)
        if tag == "enumeration_type":
            return replace(self._type(base, pointers), spelling=name)
        if tag == "array_type":
            return self._array(fields, self._type(base, pointers), size)
        # Stopping behind the second pointer also ends the walk through a struct that points to itself.
        if tag in ("structure_type", "class_type") and pointers < 2 and size:
            return datatypes.BUILT_IN.get(name) or self._struct(fields, name, size, pointers)
        return DataType("opaque", size, name or "function")

    def _array(self, fields: dict[str, str], element: DataType, size: int) -> DataType:
        counts = [max(int(self._fields(each).get("count", 0)), 0) for each in self._list(fields["elements"])]
        if "DIFlagVector" not in fields.get("flags", ""):
            return datatypes.array_of(element, counts)
        members = "xyzw"[: counts[0]] if counts[0] <= 4 else [f"s{index:x}" for index in range(counts[0])]
        parts = tuple(Field(member, index * element.size, element) for index, member in enumerate(members))
        return DataType("struct", size, f"{element.spelling}{counts[0]}", fields=parts)

    def _struct(self, fields: dict[str, str], name: str, size: int, pointers: int) -> DataType:
        found: list[Field] = []
        for member in map(self._fields, self._list(fields.get("elements"))):
            flags, inherited = member.get("flags", ""), member.get("tag") == "DW_TAG_inheritance"
            if not inherited and (member.get("tag") != "DW_TAG_member" or "StaticMember" in flags):
                continue
            type, offset = self._type(member["baseType"], pointers), int(member.get("offset", 0)) // 8
            # Bit fields and virtual bases have no plain offset.
            if "BitField" in flags or "Virtual" in flags or (inherited and type.kind != "struct"):
                return DataType("opaque", size, name)
            if inherited:
                found += [replace(field, offset=offset + field.offset) for field in type.fields]
            else:
                found.append(Field(ir.unquoted(member.get("name", "")) or f"#{len(found) + 1}", offset, type))
        return DataType("struct", size, name, fields=tuple(found))


def _attached(function: ir.Function, kind: str) -> str | None:
    match = re.search(rf"!{kind} (!\d+)", function.tail)
    return match[1] if match else None
