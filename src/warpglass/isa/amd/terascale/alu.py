"""The forms of ALU operations. Word 0 is the destination, and the sources follow."""

from warpglass.isa.amd.terascale.arithmetic import MEANINGS
from warpglass.isa.amd.terascale.steps import read, write_mask
from warpglass.lanes.floats import saturate
from warpglass.lanes.loops import fold
from warpglass.lanes.machine import Machine
from warpglass.lanes.values import F32, U32, Value, minimum, patch, select
from warpglass.lanes.warp import ballot, first_lane, lanes_of
from warpglass.records.execution import BarrierMode, Event


def _result(machine: Machine, opcode: str, kinds: tuple[str, ...]) -> Value:
    meaning = MEANINGS[opcode]
    sources = (read(machine, kind, 1 + index).view(meaning.type) for index, kind in enumerate(kinds))
    return meaning.compute(*sources)


def is_chosen(machine: Machine, index: int, predicate: bool) -> Value:
    """Whether each lane's predicate, in the register of that word, has that value."""
    bits = machine.read_register(machine.word(index))
    return bits != 0 if predicate else bits == 0


def compute(
    machine: Machine, opcode: str, kinds: tuple[str, ...], scale: float, clamps: bool, predicate: bool | None
) -> None:
    """With a predicate, two more words name it and the register that the other lanes take."""
    result = _result(machine, opcode, kinds)
    result = result if scale == 1 else result.view(F32) * scale
    result = (saturate(result.view(F32)) if clamps else result).view(U32)
    if predicate is not None:
        old = machine.read_register(machine.word(len(kinds) + 2))
        result = select(is_chosen(machine, len(kinds) + 1, predicate), result, old)
    machine.write_register(machine.word(0), 0, result)


def narrow_mask(machine: Machine, opcode: str, kinds: tuple[str, ...]) -> None:
    write_mask(machine, 0, machine.enabled & ballot(_result(machine, opcode, kinds) != 0, machine.width))


def _indexes(machine: Machine, predicate: bool | None) -> tuple[Value, Value]:
    """Each lane's index, and the lanes that use it. Words 1 to 5: the base, AR, its range, the predicate."""
    indexes, lanes = machine.read_register(machine.word(2)), machine.enabled
    lanes &= -1 if predicate is None else ballot(is_chosen(machine, 5, predicate), machine.width)
    wrong = lanes & ballot((indexes < machine.word(3)) | (indexes >= machine.word(4)), machine.width)
    machine.leave(Event.BAD_REGISTER, lanes=wrong, when=wrong != 0)
    return indexes, lanes


def read_indexed(machine: Machine, count: int, predicate: bool | None) -> None:
    indexes, lanes = _indexes(machine, predicate)

    def at(index: Value) -> Value:
        return machine.read_register(machine.word(1), 4 * index)

    def each_in_turn() -> Value:
        return fold(range(count), at(usual), lambda index, found: select(indexes == index, at(index), found))

    usual = minimum(indexes.lane(first_lane(lanes | 1 << machine.width - 1)), count - 1)
    result = patch(at(usual), lanes_of(lanes) & (indexes != usual), each_in_turn)
    machine.write_register(machine.word(0), 0, result)


def write_indexed(machine: Machine, count: int, predicate: bool | None) -> None:
    """Word 0 is the register to copy."""
    indexes, lanes = _indexes(machine, predicate)
    place, value = machine.word(1), machine.read_register(machine.word(0))

    def update(index: Value) -> None:
        old = machine.read_register(place, 4 * index)
        machine.write_register(place, 4 * index, select(lanes_of(lanes) & (indexes == index), value, old))

    machine.repeat(count, update)


def barrier(machine: Machine) -> None:
    machine.leave(Event.BARRIER, 0, 0, BarrierMode.WAIT, 0)
