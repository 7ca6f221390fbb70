"""Asynchronous copies and mbarriers. An mbarrier has Hopper's layout on every target."""

from warpglass.isa.ptx.opcodes.memory import ORDERS, SCOPES
from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.isa.sass.opcodes.copies import bulk_reduction
from warpglass.lanes.machine import Address
from warpglass.lanes.values import U32, U64, Value, minimum, select, split
from warpglass.records.asynchronous import RANK_SHIFT, Element, Route, Update
from warpglass.records.counters import Access, Space
from warpglass.records.execution import Event, Policy, Role

GROUP_COUNTERS = {"copies": 0, "bulk": 1}
_BARRIER_BYTES = 8
_COUNT_LIMIT = 1 << 20
_DIMENSIONS = {f"{count}d": count for count in range(1, 6)}
_SPACES = {"shared": "shared", "shared::cluster": "shared", "global": "global"}
_ROUTES: dict[tuple[str, ...], Route] = {
    ("shared", "global"): Route.TO_SHARED,
    ("global", "shared"): Route.TO_GLOBAL,
    ("shared", "shared"): Route.BETWEEN_BLOCKS,
    ("global",): Route.TO_L2,
}
_ELEMENTS = {name.lower(): element for name, element in Element.__members__.items()}
_ELEMENTS |= {"b32": Element.U32, "b64": Element.U64}
_REDUCTIONS = {name: name.upper() for name in ("add", "min", "max", "inc", "dec", "and", "or", "xor")}


def _update(op: Operation, at: int, flags: int, arrivals: Value | int, size: Value | int) -> None:
    """`at` is the address's operand. The one before it, if any, takes the state."""
    is_remote = op.has("shared::cluster") or not op.has("shared")
    returns_state = at and not op.has("shared::cluster")
    flags |= (
        Update.IN_ANY_BLOCK * (is_remote and not flags & Update.AFTER_COPIES)
        | Update.RETURNS_STATE * returns_state
    )
    data = [each if isinstance(each, Value) else op.constant(each) for each in (arrivals, size)]
    place = op.place(0) if returns_state else 0
    op.machine.request(
        Event.MBARRIER, op.address(at, Space.SHARED), _BARRIER_BYTES, Access.ATOMIC, flags, place, data=data
    )


@opcode("mbarrier", role=Role.MEMORY)
def mbarrier(op: Operation) -> None:
    op.has(*ORDERS, *SCOPES, "b64", "shared", "noComplete")
    if op.has("arrive", "arrive_drop"):
        count = op.read(2) if op.count > 2 else 1
        _update(
            op, 1, Update.DROPS * op.has("arrive_drop"), *((1, count) if op.has("expect_tx") else (count, 0))
        )
    elif op.has("expect_tx", "complete_tx"):
        _update(op, 0, 0, 0, op.read(1) if op.has("expect_tx") else -op.read(1))
    elif op.has("test_wait", "try_wait"):
        token = op.read(2) << 31 if op.has("parity") else op.words(2, 2)[1]
        address, arguments = op.address(1, Space.SHARED), (op.place(0), op.has("try_wait"))
        op.machine.request(Event.TEST_PHASE, address, _BARRIER_BYTES, Access.LOAD, *arguments, data=[token])
    elif op.has("init"):
        count = _COUNT_LIMIT - op.read(1)
        op.machine.store(
            op.address(0, Space.SHARED), _BARRIER_BYTES, [count << 1, count << 11], Policy.CACHED
        )
    elif op.has("pending_count"):
        op.put(_COUNT_LIMIT - (op.words(1, 2)[1] >> 11 & _COUNT_LIMIT - 1))
    else:
        op.choose({"inval": True})


@opcode("cp", role=Role.MEMORY, static=(0, 2), static_values=range(17))
def copy(op: Operation) -> None:
    op.choose({"async": True})
    is_bulk = op.has("bulk")
    if op.has("commit_group"):
        op.machine.leave(Event.COMMIT_GROUP, is_bulk)
    elif op.has("wait_group"):  # Waiting for all is part of the instruction's schedule.
        op.has("read")
        if op.static(0) != 0:
            op.machine.leave(Event.WAIT_GROUPS, GROUP_COUNTERS["bulk" if is_bulk else "copies"], op.read(0))
    elif op.has("mbarrier"):
        op.has("arrive", "b64")
        # Without .noinc the phase waits for one more byte, which `expect_tx` has announced before this.
        _update(op, 0, Update.AFTER_COPIES, *((1, 0) if op.has("noinc") else (0, -1)))
    elif is_bulk:
        _bulk(op)
    else:
        _copy_by_lanes(op)


def _copy_by_lanes(op: Operation) -> None:
    """The last operand is the bytes to read, or a predicate that says to read none. The rest is zeroed."""
    op.has("shared", "global")
    size = op.static(2)
    if size not in (4, 8, 16):
        raise op.refuse("this size")
    length = op.constant(size)
    if op.count > 3:
        length = select(op.predicate(3), 0, length) if op.is_predicate(3) else minimum(op.read(3), size)
    source = select(length == 0, 0, op.address(1, Space.GLOBAL).full().spread(op.width))
    op.machine.request(
        Event.ACCESS,
        Address(Space.GLOBAL, op.constant(0, U64), *split(source)),
        size,
        Access.LOAD,
        data=[op.address(0, Space.SHARED).low, length],
        policy=op.choose({"ca": Policy.COPY, "cg": Policy.COPY_PAST_L1}),
    )


def _bulk(op: Operation) -> None:
    """One lane at a time comes here."""
    op.has("mbarrier::complete_tx::bytes", "bulk_group", "prefetch", "L2", "tile", "noftz")
    route = _ROUTES.get(tuple(op.choices(_SPACES)))
    if route is None:
        raise op.refuse("these spaces")
    dimensions = op.choose(_DIMENSIONS) if op.has("tensor") else 0
    is_inbound = route in (Route.TO_SHARED, Route.BETWEEN_BLOCKS)
    far_at = int(is_inbound)
    far = op.address(far_at, Space.GENERIC).full()
    far = far.to(U32).to(U64) if route == Route.BETWEEN_BLOCKS else far
    near = barrier = ranks = op.constant(0)
    if is_inbound:
        near, barrier = (op.address(index, Space.SHARED).low for index in (0, 3))
        near |= 0 if op.has("shared::cluster") else op.machine.read_state("rank").to(U32) << RANK_SHIFT
        ranks = op.read(4) & 0xFFFF if op.has("multicast::cluster") else ranks
    elif route == Route.TO_GLOBAL:
        near = op.address(2 if dimensions else 1, Space.SHARED).low
    extent = op.words(far_at + 1, dimensions) if dimensions else [op.read(1 if route == Route.TO_L2 else 2)]
    combine = bulk_reduction(op.choose(_REDUCTIONS)) if op.has("reduce") else None
    op.machine.request(
        Event.BULK,
        Address(Space.GLOBAL, op.in_first_lane(far), op.constant(0)),
        8,
        Access.STORE if combine is None else Access.REDUCTION,
        *(route, dimensions, op.choose(_ELEMENTS, Element.U32), op.has("multicast::cluster")),
        data=[op.in_first_lane(word) for word in (near, barrier, ranks, *extent)],
        combine=combine,
    )
