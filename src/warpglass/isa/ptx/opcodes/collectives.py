"""Shuffles, votes and the other operations across a warp. Each lane may name members of its own."""

from collections.abc import Callable

from warpglass.isa.ptx.opcodes.control import has_absent_members
from warpglass.isa.ptx.operation import FLAG, RESULT, Operation, modifiers_if, opcode
from warpglass.lanes.loops import fold
from warpglass.lanes.values import U32, Value, intrinsic, patch, select
from warpglass.lanes.warp import first_lane, lane_numbers, lanes_of, reduce


def _members(op: Operation, index: int) -> Value:
    """The lanes that take part. If some are elsewhere, the instruction goes by its detour."""
    machine = op.machine
    op.types()
    if not op.has("sync"):
        return machine.enabled
    if op.count > index + 1:
        is_incomplete = has_absent_members(op, op.read(index))
        machine.jump(select(is_incomplete, machine.active, 0), op.place(index + 1))
    return op.read(index) & machine.enabled


def _deliver(op: Operation, value: Value, flag: Value) -> None:
    op.put(value)
    if op.has_second_result:
        op.put(flag, -1)


@opcode("shfl", static=(2, 3))
def shuffle(op: Operation) -> None:
    _members(op, 4)
    mnemonic = "SHFL" + modifiers_if(op, "up", "down", "bfly", "idx")
    is_valid, value = op.borrow(mnemonic, FLAG, RESULT, *op.shapes[1:4])
    _deliver(op, value, is_valid)


@opcode("vote")
def vote(op: Operation) -> None:
    members = _members(op, 2)
    votes = op.mask(1) & members
    results = {"ballot": votes, "any": votes != 0, "all": votes == members}
    op.put(op.choose(results | {"uni": (votes == 0) | (votes == members)}))


@opcode("match")
def match(op: Operation) -> None:
    members = _members(op, 2)
    (peers,) = op.borrow("MATCH.ANY" + ".U64" * (op.type().bits == 64), RESULT, op.get(1, op.type()))
    agree = peers & members == members
    if op.choose({"any": True, "all": False}):
        op.put(peers & members)
    else:
        _deliver(op, select(agree, members, 0), agree)


def _for_each_group(op: Operation, members: Value, compute: Callable[[Value], Value]) -> Value:
    """Usually all lanes name the same members."""
    first = op.in_first_lane(members)
    if members.lanes is None:
        return compute(first)

    def one_by_one() -> Value:
        def step(lane: Value, results: Value) -> Value:
            return select(lane_numbers(lane, op.width) == lane, compute(members.lane(lane)), results)

        return fold(range(op.width), op.constant(0).spread(op.width), step)

    differs = (members != first) & lanes_of(op.machine.enabled)
    return patch(compute(first).spread(op.width), differs, one_by_one)


@opcode("redux")
def reduce_lanes(op: Operation) -> None:
    members = _members(op, 2)
    value = op.get(1, op.type()).spread(op.width)
    name = op.choose({name: name for name in ("add", "min", "max", "and", "or", "xor")})

    def compute(lanes: Value) -> Value:
        if not value.type.is_float:
            return reduce(name, value, lanes).view(U32)
        mnemonic = f"REDUX.F32.{name.upper()}{'ABS' * op.has('abs')}{modifiers_if(op, 'NaN')}"
        of_a_member = value.lane(first_lane(lanes | 1 << 31))
        return op.borrow(mnemonic, RESULT, select(lanes_of(lanes), value, of_a_member))[0]

    op.put(_for_each_group(op, members, compute))


@opcode("elect")
def elect(op: Operation) -> None:
    leader = intrinsic("cttz", _members(op, 1), flag=False)
    _deliver(op, leader, lane_numbers(leader, op.width) == leader)


@opcode("activemask")
def active_mask(op: Operation) -> None:
    op.types()
    op.put(op.machine.enabled)
