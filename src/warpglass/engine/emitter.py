"""Low-level help for writing a handler: struct fields, raw memory and loops."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from warpglass.lanes.values import BOOL, F64, S32, U8, U16, U32, U64, Type, Value, constant, declare, suffix
from warpglass.lanes.warp import first_lane, lanes_of
from warpglass.native.structs import CACHE_LINE, Member, Struct, is_struct, members_of, size_of

POINTER = ir.PointerType()
_FIELD_TYPES = {
    ctypes.c_int64: U64,
    ctypes.c_uint64: U64,
    ctypes.c_double: F64,
    ctypes.c_int32: S32,
    ctypes.c_uint32: U32,
    ctypes.c_uint16: U16,
    ctypes.c_uint8: U8,
}


class Memory:
    """A place in host memory."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self.builder = builder
        self.pointer = pointer

    @staticmethod
    def at(address: Value) -> "Memory":
        return Memory(address.builder, address.builder.inttoptr(address.ir, POINTER))

    @property
    def address(self) -> Value:
        return Value(self.builder, self.builder.ptrtoint(self.pointer, U64.llvm()), U64)

    def __add__(self, offset: Value | int) -> "Memory":
        distance = offset.to(U64) if isinstance(offset, Value) else constant(self.builder, offset, U64)
        return Memory(self.builder, self.builder.gep(self.pointer, [distance.ir], source_etype=U8.llvm()))

    def load(self, type: Type, lanes: int | None = None) -> Value:
        return Value(self.builder, self.builder.load(self.pointer, typ=type.llvm(lanes), align=1), type)

    def load_fixed(self, type: Type) -> Value:
        """Of what does not change while a handler runs."""
        value = self.load(type)
        value.ir.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return value

    def store(self, value: Value) -> None:
        self.builder.store(value.ir, self.pointer, align=1)

    def prefetch(self, size: int) -> None:
        for offset in range(0, size, CACHE_LINE):
            arguments = [(self + offset).pointer, *map(U32.llvm(), (0, 3, 1))]
            declare(self.builder, "llvm.prefetch.p0", ir.VoidType(), arguments)

    def load_masked(self, type: Type, flags: Value) -> Value:
        """Touches only the elements whose flag is set."""
        kind = type.llvm(flags.lanes)
        name = f"llvm.masked.load.{suffix(type, flags.lanes)}.p0"
        arguments = [self.pointer, U32.llvm()(1), flags.ir, ir.Constant(kind, None)]
        return Value(self.builder, declare(self.builder, name, kind, arguments), type)

    def gather(self, offsets: Value) -> Value:
        """The U32 at each lane's offset, which is below 2 GiB."""
        pointers = self.builder.gep(self.pointer, [offsets.ir], source_etype=U8.llvm())
        pointers.type = ir.VectorType(POINTER, offsets.lanes)  # llvmlite does not expect a vector of indexes.
        kind, every = offsets.ir.type, offsets.constant(1, BOOL).spread(offsets.lanes)
        name = f"llvm.masked.gather.{suffix(U32, offsets.lanes)}.v{offsets.lanes}p0"
        arguments = [pointers, U32.llvm()(1), every.ir, ir.Constant(kind, None)]
        return offsets.like(declare(self.builder, name, kind, arguments))

    def store_masked(self, value: Value, flags: Value) -> None:
        name = f"llvm.masked.store.{suffix(value.type, value.lanes)}.p0"
        declare(self.builder, name, ir.VoidType(), [value.ir, self.pointer, U32.llvm()(1), flags.ir])


class Cell:
    """A variable that branches and loops can change."""

    def __init__(self, initial: Value) -> None:
        self._like = initial
        with initial.builder.goto_entry_block():
            self._place = initial.builder.alloca(initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return self._like.like(self._like.builder.load(self._place))

    @value.setter
    def value(self, value: Value) -> None:
        value.builder.store(value.ir, self._place)


def type_of(member: Member) -> Type:
    is_pointer = not member.in_place and (member.is_array or is_struct(member.element))
    return U64 if is_pointer else _FIELD_TYPES[member.element]


class Fields:
    """A struct in host memory."""

    def __init__(self, kind: type[Struct], memory: Memory) -> None:
        self.memory = memory
        self.members = members_of(kind)

    def place(self, name: str) -> Memory:
        return self.memory + self.members[name].offset

    def __getitem__(self, name: str) -> Value:
        return self.place(name).load(type_of(self.members[name]))

    def __setitem__(self, name: str, value: Value | int) -> None:
        type = type_of(self.members[name])
        self.place(name).store(
            value.to(type) if isinstance(value, Value) else constant(self.memory.builder, value, type)
        )

    def follow(self, name: str, index: Value | None = None) -> "Fields":
        """The struct that a field holds or points to, or an element of the array that it points to."""
        member = self.members[name]
        memory = self.place(name) if member.in_place else Memory.at(self[name])
        return Fields(
            member.element, memory if index is None else memory + index.to(U64) * size_of(member.element)
        )


@contextmanager
def when(condition: Value, likely: bool | None = None) -> Iterator[None]:
    with condition.builder.if_then(condition.ir, likely=likely):
        yield


@contextmanager
def each_lane(mask: Value) -> Iterator[Value]:
    """Loops over the lanes of a mask that is not empty."""
    builder = mask.builder
    before = builder.block
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    rest = mask.like(builder.phi(mask.ir.type))
    yield first_lane(rest)
    remaining = rest & (rest - 1)
    rest.ir.add_incoming(mask.ir, before)
    rest.ir.add_incoming(remaining.ir, builder.block)
    builder.cbranch((remaining != 0).ir, body, after)
    builder.position_at_end(after)


def repeat_flags(mask: Value, times: int) -> Value:
    """A flag for each of a lane's `times` elements."""
    return lanes_of(mask).pick([lane for lane in range(mask.type.bits) for _ in range(times)])
