"""Teaches Numba the structs and the primitives. Only the build process imports this."""

import ctypes
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.typing import templates

from warpglass.native import primitives
from warpglass.native.structs import is_struct, layout, resolve, size_of

I64 = ir.IntType(64)
I32 = ir.IntType(32)
BYTE = ir.IntType(8)
POINTER = BYTE.as_pointer()


class Reference(types.Type):  # type: ignore[misc]
    """A pointer to one struct, or to an array of structs or numbers."""

    def __init__(self, element: Any, is_array: bool) -> None:
        self.element = element
        self.is_array = is_array
        super().__init__(f"{element.__name__}{'Array' if is_array else ''}")


class StructClass(types.Type):  # type: ignore[misc]
    """The class itself, as `view` takes it."""

    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element.__name__}Class")


extending.register_model(Reference)(extending.models.OpaqueModel)
extending.register_model(StructClass)(extending.models.OpaqueModel)
_typeof_class = extending.typeof_impl.dispatch(type)
extending.typeof_impl.register(type)(
    lambda value, context: StructClass(value) if is_struct(value) else _typeof_class(value, context)
)
imputils.lower_constant(StructClass)(lambda context, builder, kind, value: context.get_dummy_value())


def numba_type(element: Any, is_array: bool = False) -> Any:
    """A value's type in compiled code. Widening every integer avoids Numba's int-to-float mixing."""
    if is_array or is_struct(element):
        return Reference(element, is_array)
    return {ctypes.c_double: types.float64, bool: types.boolean, None: types.void}.get(element, types.int64)


def signature_of(function: Any) -> Any:
    *arguments, result = (
        numba_type(*resolve(annotation, function.__module__)[:2])
        for annotation in function.__annotations__.values()
    )
    return result(*arguments)


def machine_type(kind: Any) -> Any:
    """How a value passes between functions. One that has no result returns a byte of nothing."""
    if isinstance(kind, Reference):
        return POINTER
    return {types.int64: I64, types.float64: ir.DoubleType()}.get(kind, BYTE)


def _typed(builder: Any, place: Any, element: Any) -> Any:
    stored = ir.DoubleType() if element is ctypes.c_double else ir.IntType(8 * size_of(element))
    return builder.bitcast(place, stored.as_pointer())


def _load(builder: Any, place: Any, element: Any) -> Any:
    value = builder.load(_typed(builder, place, element), align=1)
    if size_of(element) == 8:
        return value
    return builder.sext(value, I64) if element is ctypes.c_int32 else builder.zext(value, I64)


def _store(builder: Any, place: Any, element: Any, value: Any) -> None:
    place = _typed(builder, place, element)
    builder.store(
        value if size_of(element) == 8 else builder.trunc(value, place.type.pointee), place, align=1
    )


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        if name == "address":
            return types.int64
        member = layout(reference.element)[0].get(name)
        return member and numba_type(member.element, member.is_array)


def _get_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    if name == "address":
        return builder.ptrtoint(pointer, I64)
    member = layout(reference.element)[0][name]
    place = builder.gep(pointer, [I64(member.offset)], inbounds=True)
    if member.in_place:
        return place
    if member.is_array or is_struct(member.element):
        return builder.load(builder.bitcast(place, POINTER.as_pointer()))
    return _load(builder, place, member.element)


def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    member = layout(signature.args[0].element)[0][name]
    place = builder.gep(arguments[0], [I64(member.offset)], inbounds=True)
    kind = numba_type(member.element, member.is_array)
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    if isinstance(kind, Reference):
        builder.store(value, builder.bitcast(place, POINTER.as_pointer()))
    else:
        _store(builder, place, member.element, value)


extending.lower_getattr_generic(Reference)(_get_field)
extending.lower_setattr_generic(Reference)(_set_field)


@templates.infer_global(operator.getitem)
class _GetItem(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        array = arguments[0]
        return numba_type(array.element)(array, types.int64) if isinstance(array, Reference) else None


@templates.infer_global(operator.setitem)
class _SetItem(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        array = arguments[0]
        return (
            types.void(array, types.int64, numba_type(array.element))
            if isinstance(array, Reference)
            else None
        )


@templates.infer_global(primitives.skip)
class _Skip(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return arguments[0](arguments[0], types.int64)


def _skip(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    distance = builder.mul(arguments[1], I64(size_of(signature.args[0].element)))
    return builder.gep(arguments[0], [distance], inbounds=True)


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element = signature.args[0].element
    place = _skip(context, builder, signature, arguments)
    if len(arguments) == 3:
        _store(builder, place, element, arguments[2])
        return context.get_dummy_value()
    return place if is_struct(element) else _load(builder, place, element)


extending.lower_builtin(primitives.skip, Reference, types.Integer)(_skip)
extending.lower_builtin(operator.getitem, Reference, types.Integer)(_item)
extending.lower_builtin(operator.setitem, Reference, types.Integer, types.Any)(_item)


@templates.infer_global(primitives.view)
class _View(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return Reference(arguments[0].element, False)(arguments[0], types.int64)


extending.lower_builtin(primitives.view, StructClass, types.Integer)(
    lambda context, builder, signature, arguments: builder.inttoptr(arguments[1], POINTER)
)


def _define(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Gives a primitive, all of whose arguments are integers, its type and its code."""
    _register(function, result(*[types.int64] * function.__code__.co_argcount), emit)


def declare_callee(function: Any, symbol: str) -> None:
    """Lets compiled code call a function by its symbol, so that the two can be compiled apart."""
    signature = signature_of(function)
    kind = ir.FunctionType(machine_type(signature.return_type), [*map(machine_type, signature.args)])

    def emit(builder: Any, *arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        passed = [builder.zext(value, BYTE) if each == types.boolean else value for value, each in pairs]
        result = builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), passed)
        return builder.trunc(result, ir.IntType(1)) if signature.return_type == types.boolean else result

    _register(function, signature, emit)


def _register(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    template = type(function.__name__, (templates.ConcreteTemplate,), {"cases": [signature]})
    templates.infer_global(function)(template)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.void else value

    extending.lower_builtin(function, *signature.args)(lower)


def _at(builder: Any, address: Any, pointee: Any = BYTE) -> Any:
    return builder.inttoptr(address, pointee.as_pointer())


def _compare_exchange(builder: Any, address: Any, size: Any, expected: Any, desired: Any) -> Any:
    swapped = cgutils.alloca_once_value(builder, cgutils.false_bit)
    for width in (2, 4, 8):
        kind = ir.IntType(8 * width)
        with builder.if_then(builder.icmp_signed("==", size, I64(width))):
            values = builder.trunc(expected, kind), builder.trunc(desired, kind)
            outcome = builder.cmpxchg(_at(builder, address, kind), *values, "seq_cst", "seq_cst")
            builder.store(builder.extract_value(outcome, 1), swapped)
    return builder.load(swapped)


def _call(builder: Any, function: Any, *arguments: Any, convention: str | None = None) -> Any:
    return builder.call(_at(builder, function, ir.FunctionType(I64, [I64] * 4)), arguments, cconv=convention)


def _prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [POINTER, I32, I32, I32])
    intrinsic = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(intrinsic, [_at(builder, address), I32(0), I32(3), I32(1)])


for _cast, _element in (
    (primitives.int64s, ctypes.c_int64),
    (primitives.uint32s, ctypes.c_uint32),
    (primitives.uint16s, ctypes.c_uint16),
    (primitives.uint8s, ctypes.c_uint8),
):
    _define(_cast, Reference(_element, True), _at)
_define(primitives.call, types.int64, _call)
_define(primitives.call_chained, types.int64, partial(_call, convention=primitives.CHAINED_CONVENTION))
_define(primitives.count_bits, types.int64, lambda b, value: b.ctpop(value))
_define(primitives.lowest_bit, types.int64, lambda b, value: b.cttz(value, cgutils.false_bit))
_define(primitives.fetch_add, types.int64, lambda b, a, n: b.atomic_rmw("add", _at(b, a, I64), n, "seq_cst"))
_define(primitives.compare_exchange, types.boolean, _compare_exchange)
_define(primitives.load_acquire, types.int64, lambda b, a: b.load_atomic(_at(b, a, I64), "acquire", 8))
_define(primitives.store_release, types.void, lambda b, a, v: b.store_atomic(v, _at(b, a, I64), "release", 8))
_define(primitives.clear_bytes, types.void, lambda b, a, size: cgutils.memset(b, _at(b, a), size, 0))
_define(
    primitives.copy_bytes, types.void, lambda b, d, s, n: cgutils.raw_memcpy(b, _at(b, d), _at(b, s), n, 1)
)
_define(primitives.prefetch, types.void, _prefetch)
