"""Asynchronous copies: cp.async, st.async and the bulk copies of the tensor memory accelerator."""

from collections.abc import Callable, Mapping

from warpglass.isa.sass.opcodes.atomics import combiner
from warpglass.isa.sass.opcodes.memory import access_size, memory_policy
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes.atomics import INTEGER_OPERATIONS
from warpglass.lanes.floats import bits_of, extreme, flush
from warpglass.lanes.machine import Address
from warpglass.lanes.minifloats import BF16, F16, Format, narrow, widen
from warpglass.lanes.values import F32, F64, S32, S64, U8, U16, U32, U64, Type, Value, join, select, split
from warpglass.records.asynchronous import Element, Route
from warpglass.records.counters import Access, Space
from warpglass.records.execution import SHARED_WINDOW, SIGNAL_WORD, Event, Policy, Role

_CHUNK = 16
_DIMENSIONS = {f"{count}D": count for count in range(1, 6)}
_ROUTES = {("S", "G"): Route.TO_SHARED, ("G", "S"): Route.TO_GLOBAL, ("S", "S"): Route.BETWEEN_BLOCKS}
_REDUCTIONS = {name: name for name in ("ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR")}
_ELEMENTS: Mapping[Element, Type | Format] = dict(
    zip(Element, (U8, U16, U32, S32, U64, S64, F16, F32, F32, F64, BF16), strict=True)
)


@opcode("LDGSTS", role=Role.MEMORY)
def copy(op: Operation) -> None:
    """With .ZFILL the address's low bits count the bytes at the end that are zeroed and not read."""
    size, _ = access_size(op)
    memory_policy(op, Space.GLOBAL)
    source = op.address(1, Space.GLOBAL).full().spread(op.width)
    length = op.constant(size)
    if op.has("ZFILL"):
        length -= source.to(U32) & size - 1
        source &= -size
    if len(op) > 2:
        length, source = select(op.predicate(2), length, 0), select(op.predicate(2), source, 0)
    op.machine.request(
        Event.ACCESS,
        Address(Space.GLOBAL, op.constant(0, U64), *split(source)),
        size,
        Access.LOAD,
        data=[op.address(0, Space.SHARED).low, length],
        policy=Policy.COPY_PAST_L1 if op.has("BYPASS") else Policy.COPY,
    )


@opcode("LDGDEPBAR", "UTMACMDFLUSH")
def commit_group(op: Operation) -> None:
    op.machine.leave(Event.COMMIT_GROUP, op.opcode == "UTMACMDFLUSH")


@opcode("DEPBAR", static=(1,))
def wait_for_counters(op: Operation) -> None:
    """Waiting for all that a counter counts is part of the instruction's schedule."""
    if op.has("LE") and (allowed := op.static(1)):
        op.machine.leave(Event.WAIT_GROUPS, int(str(op.shapes[0].detail).removeprefix("SB")), allowed)


@opcode("STAS", "REDAS", role=Role.MEMORY)
def send(op: Operation) -> None:
    """A pair of registers holds the addresses of the data and of the barrier that counts its bytes."""
    pair = op.address(0, Space.GENERIC)
    if pair.high is None:
        raise op.refuse("this address")
    window = op.constant(SHARED_WINDOW, U64)
    address = Address(Space.GENERIC, window, pair.low + pair.base.to(U32))
    size, combine = (access_size(op)[0], None) if op.opcode == "STAS" else combiner(op)
    words = op.read_words(1, size // 4)
    data = [*words, *[op.constant(0)] * (SIGNAL_WORD - len(words)), pair.high]
    access = Access.STORE if combine is None else Access.REDUCTION
    op.machine.request(Event.SEND, address, size, access, data=data, combine=combine)


def bulk_reduction(name: str) -> Callable[[Value, Value, Value], Value]:
    """combine(old, new, element), for a tensor map gives the type only as the kernel runs."""

    def of_floats(a: Value, b: Value) -> Value:
        return a + b if name == "ADD" else extreme(a, b, larger=name == "MAX")

    def as_element(element: Element, old: Value, new: Value) -> Value:
        kind = _ELEMENTS[element]
        if isinstance(kind, Format):
            return narrow(of_floats(widen(old.to(U32), kind), widen(new.to(U32), kind)), kind)
        a, b = old.to(kind.unsigned).view(kind), new.to(kind.unsigned).view(kind)
        if element == Element.F32_FTZ:
            return bits_of(flush(of_floats(flush(a), flush(b))))
        return bits_of((of_floats if kind.is_float else INTEGER_OPERATIONS[name])(a, b))

    def combine(old: Value, new: Value, element: Value) -> Value:
        result = old
        for each in Element:
            if each < Element.F16 or name in ("ADD", "MIN", "MAX"):
                result = select(element == each, as_element(each, old, new).to(U64), result)
        return result

    return combine


def _bulk(
    op: Operation, route: Route, far: Value, words: list[Value], dimensions: int = 0, element: int = 0
) -> None:
    """`far` is the global address, the tensor map's, or the source of a copy between blocks."""
    combine = bulk_reduction(op.choose(_REDUCTIONS)) if "RED" in op.opcode else None
    op.machine.request(
        Event.BULK,
        Address(Space.GLOBAL, far, op.constant(0)),
        8,
        Access.STORE if combine is None else Access.REDUCTION,
        *(route, dimensions, element, op.has("MULTICAST")),
        data=words,
        combine=combine,
    )


def _pair(op: Operation, index: int) -> Value:
    return join(*op.read_bracketed(index, 2))


@opcode("UBLKCP", "UBLKRED")
def bulk_copy(op: Operation) -> None:
    """The third operand holds the ranks of a multicast above the size in chunks."""
    spaces = tuple(op.choices({"S": "S", "G": "G"}))
    if spaces not in _ROUTES:
        raise op.refuse("these spaces")
    route = _ROUTES[spaces]
    if route == Route.TO_GLOBAL:
        far, near = _pair(op, 0), [*op.read_bracketed(1, 1), op.constant(0)]
    else:
        far = _pair(op, 1) if route == Route.TO_SHARED else op.read_bracketed(1, 1)[0].to(U64)
        near = op.read_bracketed(0, 2)
    op.has("RN")
    element = op.choose({**Element.__members__, "64": Element.U64}, Element.U32)
    element = Element.F32_FTZ if element == Element.F32 and op.has("FTZ") else element
    _bulk(op, route, far, [*near, op.read(2) >> 16, (op.read(2) & 0xFFFF) * _CHUNK], element=element)


@opcode("UBLKPF")
def bulk_prefetch(op: Operation) -> None:
    op.has("L2")
    _bulk(op, Route.TO_L2, _pair(op, 0), [*[op.constant(0)] * 3, (op.read(1) & 0xFFFF) * _CHUNK])


@opcode("UTMALDG", "UTMASTG", "UTMAREDG", "UTMAPF")
def tensor_copy(op: Operation) -> None:
    """The first operand's registers hold the shared address, the barrier's and the coordinates, as needed."""
    route, leading = {"UTMALDG": (Route.TO_SHARED, 2), "UTMAPF": (Route.TO_L2, 0)}.get(
        op.opcode, (Route.TO_GLOBAL, 1)
    )
    op.has("L2")
    dimensions = op.choose(_DIMENSIONS)
    words = op.read_bracketed(0, leading + dimensions)
    ranks = op.read(2) >> 16 if op.has("MULTICAST") else op.constant(0)
    padded = [*words[:leading], *[op.constant(0)] * (2 - leading), ranks, *words[leading:]]
    _bulk(op, route, _pair(op, 1), padded, dimensions)


@opcode("UMEMSETS")
def clear_shared(op: Operation) -> None:
    op.choose({"64": True})
    if not op.is_null(1):
        raise op.refuse("a value other than zero")
    op.machine.leave(Event.CLEAR_SHARED, op.address(0, Space.SHARED).low, op.read(2))


@opcode("FENCE", "UTMACCTL")
def order_proxies(op: Operation) -> None:
    """Copies see memory as threads do, and read their tensor map afresh each time."""
    op.has("VIEW", "ASYNC", "S", "G", "IV", "IVALL", "PF")
