"""Fetches, writes through random access targets (RATs), and the local data share (LDS)."""

import operator
import re
from collections.abc import Callable, Sequence

from warpglass.errors import Unsupported
from warpglass.isa.amd.terascale.alu import is_chosen
from warpglass.isa.amd.terascale.listing import Bundle
from warpglass.isa.amd.terascale.steps import (
    PREDICATE,
    RETURNED,
    SCRATCH,
    Call,
    Source,
    Step,
    gpr,
    literal,
    read,
    register,
)
from warpglass.lanes.machine import Address, Machine
from warpglass.lanes.values import S32, U32, U64, Value, maximum, minimum, select
from warpglass.lanes.warp import ballot
from warpglass.records.counters import Space
from warpglass.records.execution import Outcome, Policy, Role

# The compiler's headers read this address for the old value of an atomic, which hardware puts in a buffer.
_RETURN_BUFFER = 0xFFFF_FFFC
_PARAMETERS = "3"  # The number of their vertex buffer.

_FETCH = re.compile(r"VTX_READ_(8|16|32|64|128) T(\d+)\.X\w*, T(\d+)\.X, (-?\d+), #([123])")
_WRITE = re.compile(r"MEM_RAT(?:_CACHELESS)? (\w+) T(\d+)(?:\.([XYZW]+))?, T(\d+)\.X(?:, [01])?")
_LOCAL_ACCESS = re.compile(r"LDS_(U?)(BYTE_|SHORT_|)(READ_RET|WRITE)")
_SIZES = {"BYTE_": 1, "SHORT_": 2, "": 4}

_COMBINE: dict[str, Callable[..., Value]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "RSUB": lambda old, value: value - old,
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "MIN_INT": lambda old, value: minimum(old.view(S32), value.view(S32)).view(U32),
    "MAX_INT": lambda old, value: maximum(old.view(S32), value.view(S32)).view(U32),
    "MIN_UINT": minimum,
    "MAX_UINT": maximum,
    "INC_UINT": lambda old, limit: select(old >= limit, 0, old + 1),
    "DEC_UINT": lambda old, limit: select((old == 0) | (old > limit), limit, old - 1),
    "XCHG_INT": lambda old, value: value,
    "CMPXCHG_INT": lambda old, wanted, value: select(old == wanted, value, old),
}
_COMBINE |= {"WRXCHG": _COMBINE["XCHG_INT"], "CMPST": _COMBINE["CMPXCHG_INT"]}  # As the LDS calls them.


def _address(space: Space, low: Value, size: int = 4) -> Address:
    return Address(space, low.constant(0, U64), low, alignment=min(size, 4))


def _fetch(machine: Machine, space: Space, size: int, skips_returned: bool) -> None:
    low = machine.read_register(machine.word(1)) + machine.word(2)
    if skips_returned:
        machine.exclude(ballot(low == _RETURN_BUFFER, machine.width), machine.sink(), 0)
    machine.load(_address(space, low, size), size, False, machine.word(0), Policy.CACHED, uniform=False)


def _take_returned(machine: Machine) -> None:
    """The address is copied, since the destination is usually its register."""
    target, base = machine.word(0), machine.read_register(machine.word(1))
    returned, old = machine.read_register(machine.word(3)), machine.read_register(target)
    machine.write_register(machine.word(4), 0, base)
    machine.write_register(target, 0, select(base + machine.word(2) == _RETURN_BUFFER, returned, old))


def names_return_buffer(bundle: Bundle) -> bool:
    return any(each in (_RETURN_BUFFER, _RETURN_BUFFER - (1 << 32)) for each in bundle.literals)


def fetch(text: str, reads_returned: bool) -> list[Step]:
    match = _FETCH.fullmatch(text)
    if match is None:
        raise Unsupported(text.split()[0])
    size, space = int(match[1]) // 8, Space.CONSTANT if match[5] == _PARAMETERS else Space.GLOBAL
    target, base, offset = register(gpr(int(match[2]))), register(gpr(int(match[3]))), literal(int(match[4]))
    if not (reads_returned and size == 4 and space == Space.GLOBAL):
        return [Step(Call(_fetch, (space, size, False)), (target, base, offset), Role.MEMORY)]
    return [
        Step(Call(_take_returned), (target, base, offset, register(RETURNED), register(SCRATCH))),
        Step(Call(_fetch, (space, size, True)), (target, register(SCRATCH), offset), Role.MEMORY),
    ]


def _word_address(machine: Machine) -> Value:
    """A RAT is indexed by words."""
    return machine.read_register(machine.word(1)) << 2


def _store(machine: Machine, count: int) -> None:
    data = [machine.read_register(machine.word(0), index) for index in range(count)]
    machine.store(_address(Space.GLOBAL, _word_address(machine)), 4 * count, data, Policy.CACHED)


def _store_part(machine: Machine, size: int) -> None:
    """MSKOR replaces the bits of a word that a mask names. The compiler uses it for bytes and shorts.

    As a store of just those, it neither overruns a buffer's last word nor races with its neighbours.
    """
    value, mask = (machine.read_register(machine.word(0), channel) for channel in (0, 3))
    offset = select(mask & 0xFFFF == 0, mask.constant(2), 0) + (mask & 0x00FF_00FF == 0).to(U32)
    is_byte = mask >> 8 * offset == 0xFF
    machine.exclude(ballot(~is_byte if size == 1 else is_byte, machine.width), machine.sink(), 0)
    address = _address(Space.GLOBAL, _word_address(machine) + offset, size)
    machine.store(address, size, [value >> 8 * offset], Policy.CACHED)


def _update(machine: Machine, name: str, outcome: int) -> None:
    """For these, the compiler leaves the address in bytes."""
    channels = (3, 0) if name == "CMPXCHG_INT" else (0,)
    operands = [machine.read_register(machine.word(0), channel) for channel in channels]
    address = _address(Space.GLOBAL, machine.read_register(machine.word(1)))
    machine.atomic(address, 4, operands, _COMBINE[name], outcome, machine.word(2))


def write(text: str, reads_returned: bool) -> list[Step]:
    """Each step is an access of its own."""
    match = _WRITE.fullmatch(text)
    if match is None:
        raise Unsupported(" ".join(text.split()[:2]))
    name, words = match[1], (register(gpr(int(match[2]))), register(gpr(int(match[4]))), register(RETURNED))
    if name in ("STORE_RAW", "STORE_DWORD") and match[3]:
        return [Step(Call(_store, (len(match[3]),)), words, Role.MEMORY)]
    if name == "MSKOR":
        return [Step(Call(_store_part, (size,)), words, Role.MEMORY) for size in (1, 2)]
    if name.removeprefix("ATOMIC_") not in _COMBINE:
        raise Unsupported(name)
    outcome = Outcome.OLD_VALUE if reads_returned else Outcome.NOTHING
    return [Step(Call(_update, (name.removeprefix("ATOMIC_"), int(outcome))), words, Role.MEMORY)]


def _local(machine: Machine, opcode: str, kinds: tuple[str, ...], predicate: bool | None) -> None:
    where, *data = (read(machine, kind, 1 + index) for index, kind in enumerate(kinds))
    if predicate is not None:
        others = ballot(~is_chosen(machine, 1 + len(kinds), predicate), machine.width)
        machine.exclude(others, machine.sink(), 0)
    access = _LOCAL_ACCESS.fullmatch(opcode)
    size = _SIZES[access[2]] if access else 4
    address, target = _address(Space.SHARED, where, size), machine.word(0)
    if not access:
        machine.atomic(address, 4, data, _COMBINE[_atomic_name(opcode)], Outcome.OLD_VALUE, target)
    elif data:
        machine.store(address, size, data, Policy.CACHED)
    else:
        machine.load(address, size, size < 4 and not access[1], target, Policy.CACHED, uniform=False)


def _atomic_name(opcode: str) -> str:
    return opcode.removeprefix("LDS_").removesuffix("_RET")


def local(opcode: str, target: int, sources: Sequence[Source], predicate: bool | None) -> Step:
    """The first source is the address."""
    name = _atomic_name(opcode)
    is_known = name in _COMBINE or _LOCAL_ACCESS.fullmatch(opcode)
    if not is_known or len(sources) != (1 if "READ" in name else 3 if name == "CMPST" else 2):
        raise Unsupported(opcode)
    form = Call(_local, (opcode, tuple(each.kind for each in sources), predicate))
    return Step(form, (register(target), *(each.word for each in sources), register(PREDICATE)), Role.MEMORY)
