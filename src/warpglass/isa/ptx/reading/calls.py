"""Branches, calls and whole functions. Most calls are inlined; the others pass words in fixed registers."""

import math
import re
from collections.abc import Sequence

from warpglass.errors import Unsupported
from warpglass.isa.ptx import features
from warpglass.isa.ptx.code import (
    PREDICATE,
    RETURN_ADDRESS,
    STACK_TOP,
    ZERO,
    Address,
    Block,
    Literal,
    Origin,
    Register,
    Routine,
    Scalar,
    argument_register,
    negation,
    word_of,
)
from warpglass.isa.ptx.layout import PARAMETER_BASE, callee_in, offsets_of
from warpglass.isa.ptx.operands import Group, Name, Term
from warpglass.isa.ptx.reading.builder import Activation, Builder, Held, Placed, Scope, Unit, words_of
from warpglass.isa.ptx.reading.statements import Parsed, plainly, read_scope, rewrite
from warpglass.isa.ptx.syntax import Declaration, Function
from warpglass.isa.ptx.types import round_up

FRAME_ALIGNMENT = 16
_LARGEST_INLINED = 2000  # Instructions, in one function with all that it calls.
_MOST_INLINED = 20_000  # In one routine.
_DEEPEST_INLINED = 40
_MOST_ARGUMENT_WORDS = 1024


def read_routine(unit: Unit, function: Function) -> Routine:
    routine = Routine(function.name, function.is_kernel)
    builder = Builder(unit, routine)
    first = next((each for each in function.instructions if each.file), None)
    origin = builder.origin = Origin(
        f"the start of {function.name}", first and first.file, first and first.line
    )
    builder.start(Block())
    top = Register(STACK_TOP)
    if function.is_kernel:
        offsets, _ = offsets_of(function.parameters)
        pairs = zip(function.parameters, offsets, strict=True)
        scope = Scope({each.name: Placed(each, "param", PARAMETER_BASE + offset) for each, offset in pairs})
        builder.activations.append(Activation(function, [scope], None, None))
        read_scope(builder, function.body)
        builder.guard = None
        builder.emit("exit")
    else:
        assert builder.frame_base is not None
        way_back = builder.gathered([Register(RETURN_ADDRESS, 2)])
        results = _read_body(builder, function, _received(builder, function.parameters), None)
        _hand_over(builder, results)
        builder.set_stack_top(builder.frame_base)
        builder.emit("ret", [], way_back)
    routine.frame_bytes = round_up(routine.frame_bytes, FRAME_ALIGNMENT)
    builder.block, builder.origin = builder.prologue, origin
    if builder.frame_base:
        builder.move(builder.frame_base, top)
        builder.emit("add.s32", [top], builder.frame_base, Literal(routine.frame_bytes))
    elif unit.called or unit.has_open_stack:
        builder.set_stack_top(Literal(routine.frame_bytes))
    return routine


def _read_body(
    builder: Builder, function: Function, arguments: Sequence[Scalar], call: Origin | None
) -> list[Register]:
    """Returns the registers of its results."""
    end, frame_top = Block(), builder.frame_top
    builder.activations.append(Activation(function, [Scope()], end, call))
    moved = " ".join(each.operands for each in function.instructions if each.opcode in ("mov", "cvta"))
    addressed = set(re.findall(r"[%$\w]+", moved))
    for declared, argument in zip(function.parameters, arguments, strict=True):
        meaning = builder.declare(declared, declared.name in addressed)
        if isinstance(meaning, Held):
            builder.move(meaning.register, argument)
        elif isinstance(meaning, Placed):
            for at in range(words_of(declared)):
                word = builder.gathered([word_of(argument, at)])
                builder.emit("st.local.b32", [], _word_in(meaning, at), word).is_own = True
    meanings = [builder.declare(declared, declared.name in addressed) for declared in function.results]
    read_scope(builder, function.body)
    builder.start(end)
    builder.begin_statement(call or builder.origin)
    results = []
    for meaning in meanings:
        if isinstance(meaning, Placed):
            results.append(builder.temporary(words_of(meaning.declared)))
            for at in range(results[-1].count):
                builder.emit("ld.local.b32", [results[-1].part(at)], _word_in(meaning, at)).is_own = True
        elif isinstance(meaning, Held):
            results.append(meaning.register)
    builder.activations.pop()
    builder.frame_top = frame_top
    return results


def _word_in(placed: Placed, at: int) -> Address:
    return Address(placed.base or ZERO, placed.offset + 4 * at)


def _hand_over(builder: Builder, values: Sequence[Register]) -> None:
    words = [value.part(at) for value in values for at in range(value.count)]
    if len(words) > _MOST_ARGUMENT_WORDS:
        raise Unsupported(f"a call with more than {4 * _MOST_ARGUMENT_WORDS:,} bytes of arguments or results")
    for index, word in enumerate(words):
        if word.file == PREDICATE:
            builder.emit("selp.b32", [argument_register(index)], Literal(1), ZERO, word)
        else:
            builder.move(argument_register(index), word)


def _take_over(builder: Builder, registers: Sequence[Register]) -> None:
    words = [register.part(at) for register in registers for at in range(register.count)]
    for index, word in enumerate(words[:_MOST_ARGUMENT_WORDS]):
        if word.file == PREDICATE:
            builder.emit("setp.ne.b32", [word], argument_register(index), ZERO)
        else:
            builder.move(word, argument_register(index))


def _received(builder: Builder, parameters: Sequence[Declaration]) -> list[Register]:
    registers = [builder.held(each).register for each in parameters]
    _take_over(builder, registers)
    return registers


def _size(unit: Unit, function: Function) -> float:
    """Infinite if it can recurse."""
    if function.name not in unit.sizes:
        unit.sizes[function.name] = math.inf
        names = [callee_in(each.operands) for each in function.instructions if each.opcode == "call"]
        callees = [unit.module.functions[name] for name in names if name and name in unit.module.functions]
        unit.sizes[function.name] = len(function.instructions) + sum(_size(unit, each) for each in callees)
    return unit.sizes[function.name]


def _listed(terms: Sequence[Term]) -> Sequence[Term]:
    return terms[0].parts if terms and isinstance(terms[0], Group) else ()


@rewrite("call")
def call(builder: Builder, parsed: Parsed) -> None:
    unit = builder.unit
    at = next(index for index in range(3) if isinstance(parsed.terms[index], Name))
    results = [builder.result(term, 32) for term in _listed(parsed.terms[:at])]
    terms = _listed(parsed.terms[at + 1 :])
    function = unit.module.functions.get(callee_in(parsed.text) or "")
    widths = [32 * words_of(each) for each in function.parameters] if function else [64] * len(terms)
    if len(widths) != len(terms) or (function and len(results) > len(function.results)):
        raise ValueError("the call does not fit the function's parameters")
    arguments = [builder.source(term, bits) for term, bits in zip(terms, widths, strict=True)]
    if function and function.is_kernel:
        raise Unsupported("a call of a kernel")
    size = _size(unit, function) if function and function.span else math.inf
    has_room = builder.inlined < _MOST_INLINED and len(builder.activations) < _DEEPEST_INLINED
    if function and size <= _LARGEST_INLINED and has_room:
        builder.inlined += len(function.instructions)
        for result, value in zip(
            results, _read_body(builder, function, arguments, builder.origin), strict=False
        ):
            builder.move(result, value)
        return
    kind = "recursive" if size == math.inf else "direct"
    kind = "indirect" if function is None else kind if function.span else "external"
    features.require("call", (kind,), unit.version)
    pointer = [] if function else [builder.source(parsed.terms[at], 64)]
    pairs = zip(arguments, widths, strict=True)
    _hand_over(
        builder,
        [
            each if isinstance(each, Register) else builder.gathered([each], bits // 32)
            for each, bits in pairs
        ],
    )
    builder.emit(f"call.{kind}", [Register(RETURN_ADDRESS, 2)], *pointer).callee = (
        function.name if function else None
    )
    unit.calls_indirectly |= function is None
    unit.has_open_stack |= kind in ("indirect", "recursive")
    unit.called.update({function.name: None} if function else {})
    _take_over(builder, results)


@rewrite("ret")
def return_(builder: Builder, parsed: Parsed) -> None:
    if end := builder.activations[-1].end:
        builder.jump(end)
    else:
        leave(builder, parsed._replace(opcode="exit"))


@rewrite("exit", "trap", "brkpt")
def leave(builder: Builder, parsed: Parsed) -> None:
    builder.emit("exit" if parsed.opcode == "exit" else "trap")
    if builder.guard is None:
        builder.start(Block(), is_reached=False)


@rewrite("bra")
def branch(builder: Builder, parsed: Parsed) -> None:
    builder.jump(builder.label(parsed.terms[0]))


@rewrite("brx")
def branch_by_index(builder: Builder, parsed: Parsed) -> None:
    index, table = parsed.terms
    labels = builder.find(table.text) if isinstance(table, Name) else None
    if not isinstance(labels, tuple):
        raise ValueError("the list of targets is missing")
    builder.emit("brx", [], builder.source(index, 32)).targets = [
        builder.label(Name(each)) for each in labels
    ]
    builder.start(Block(), is_reached=False)


@rewrite("alloca", "stacksave", "stackrestore")
def use_stack(builder: Builder, parsed: Parsed) -> None:
    builder.unit.has_open_stack = True
    top: Scalar = Register(STACK_TOP)
    if parsed.opcode == "stackrestore":
        builder.set_stack_top(word_of(builder.source(parsed.terms[0], 64), 0))
        return
    if parsed.opcode == "alloca":
        wanted = parsed.terms[2] if len(parsed.terms) > 2 and isinstance(parsed.terms[2], int) else 0
        top = _aligned(builder, top, max(wanted, FRAME_ALIGNMENT))
        end = builder.compute("add.s32", top, word_of(builder.source(parsed.terms[1], 64), 0))
        builder.set_stack_top(_aligned(builder, end, FRAME_ALIGNMENT))
    builder.move(builder.result(parsed.terms[0], 64), top)


def _aligned(builder: Builder, address: Scalar, unit: int) -> Register:
    return builder.compute(
        "and.b32", builder.compute("add.s32", address, Literal(unit - 1)), Literal(2**32 - unit)
    )


@rewrite("bar", "barrier")
def barrier(builder: Builder, parsed: Parsed) -> None:
    """A barrier's count is there only once the warp has waited, so a second instruction takes it."""
    if parsed.has("cluster"):  # That barrier counts warps.
        builder.emit("bar.warp.sync", [], Literal(0xFFFFFFFF)).is_own = True
    op = plainly(builder, parsed)
    if op.results:
        builder.emit("bar.result", op.results).is_own = True
        op.results = []


@rewrite("setmaxnreg")
def resize(builder: Builder, parsed: Parsed) -> None:
    """It asks until the registers are granted."""
    again, is_granted = Block(), builder.temporary(1, PREDICATE)
    builder.start(again)
    builder.emit(parsed.mnemonic, [is_granted], builder.source(parsed.terms[0], 32))
    builder.guard = negation(is_granted)
    builder.jump(again)
