"""Loads and stores: scalar, buffer, global, flat, scratch and LDS. The offset is always the last operand."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from warpglass.isa.amd.gcn.operation import Operation, opcode
from warpglass.isa.amd.gcn.start import SWIZZLED
from warpglass.lanes.machine import Address
from warpglass.lanes.values import S16, S32, U32, U64, Value, join, select, split
from warpglass.lanes.warp import ballot
from warpglass.records.counters import Space
from warpglass.records.execution import Policy, Role


class Piece(NamedTuple):
    size: int
    is_signed: bool = False
    half: int | None = None


_WHOLE = {"dword b32": Piece(4), "dwordx2 b64": Piece(8), "dwordx3 b96": Piece(12), "dwordx4 b128": Piece(16)}
_LOADS = _WHOLE | {
    "ubyte u8": Piece(1),
    "sbyte i8": Piece(1, True),
    "ushort u16": Piece(2),
    "sshort i16": Piece(2, True),
    "ubyte_d16 u8_d16 d16_u8": Piece(1, False, 0),
    "sbyte_d16 i8_d16 d16_i8": Piece(1, True, 0),
    "short_d16 u16_d16 d16_b16": Piece(2, False, 0),
    "ubyte_d16_hi u8_d16_hi d16_hi_u8": Piece(1, False, 1),
    "sbyte_d16_hi i8_d16_hi d16_hi_i8": Piece(1, True, 1),
    "short_d16_hi u16_d16_hi d16_hi_b16": Piece(2, False, 1),
}
_STORES = _WHOLE | {
    "byte b8": Piece(1),
    "short b16": Piece(2),
    "byte_d16_hi b8_d16_hi d16_hi_b8": Piece(1, False, 1),
    "short_d16_hi b16_d16_hi d16_hi_b16": Piece(2, False, 1),
}
FAMILIES = {"buffer": "VMEM", "global": "VMEM", "flat": "VMEM", "scratch": "VMEM", "ds": "LDS"}


def address_of(op: Operation, index: int, alignment: int | None) -> Address:
    """For all but buffers. `index` is the operand with each lane's part."""
    family, zero, offset = op.opcode.partition("_")[0], op.constant(0, U64), op.read(-1, S32)
    low = op.word(index)
    if family == "ds":
        return Address(Space.SHARED, zero, low + offset.view(U32), alignment=alignment)
    if family == "scratch":
        return Address(Space.LOCAL, zero, low + op.read(-2) + offset.view(U32), alignment=alignment)
    if family == "global" and op.shapes[-2].kind == "s":
        return Address(Space.GLOBAL, op.read(-2, U64) + offset.to(U64), low, alignment=alignment)
    space = Space.GLOBAL if family == "global" else Space.GENERIC
    return Address(space, offset.to(U64), low, op.word(index, 1), alignment=alignment)


def access_buffer(
    op: Operation, size: int, alignment: int | None, results: int, access: Callable[[Address], None]
) -> None:
    """A raw buffer, or scratch. Lanes past a buffer's end store nothing, and load zeros."""
    (low, high), length = split(op.uniform(2, U64)), op.word(2, 2)
    # Addresses have 48 bits, and the compiler may put a negative distance where the base should be.
    base = join(low, high.to(S16).to(S32)) + op.uniform(3).to(U64)
    if op.has("addr64"):
        access(
            Address(Space.GLOBAL, base + op.read(-1).to(U64), op.word(1), op.word(1, 1), alignment=alignment)
        )
        return
    op.has("offen")
    offsets, is_scratch = op.word(1) + op.read(-1), high & SWIZZLED != 0
    outside = ballot((offsets >= length) | (length - offsets < size), op.width)
    op.machine.exclude(select(is_scratch, 0, outside), op.place(0), results)
    if "atomic" not in op.opcode:
        with op.machine.builder.if_then(is_scratch.ir):  # Its scalar offset counts the bytes of all lanes.
            access(
                Address(
                    Space.LOCAL, op.constant(0, U64), offsets + op.read(3) / op.width, alignment=alignment
                )
            )
    access(Address(Space.GLOBAL, base, offsets, alignment=alignment))


def _alignment(op: Operation, piece: Piece) -> int | None:
    if op.has("unaligned"):
        return 1
    return min(piece.size, 4) if not op.opcode.startswith("ds") else 16 if piece.size == 12 else None


def _load(piece: Piece, op: Operation) -> None:
    policy = Policy.COHERENT if op.has("coherent") else Policy.CACHED
    if op.shapes[0].kind != "v":
        raise op.refuse("these operands")

    def access(address: Address) -> None:
        # Scratch is a lane's own, so a volatile load of it waits for nobody.
        own = Policy.CACHED if address.space == Space.LOCAL else policy
        op.machine.load(address, piece.size, piece.is_signed, op.place(0), own, False, half=piece.half)

    if op.opcode.startswith("buffer"):
        access_buffer(op, piece.size, _alignment(op, piece), max(piece.size // 4, 1), access)
    else:
        access(address_of(op, 1, _alignment(op, piece)))


def _store(piece: Piece, op: Operation) -> None:
    is_buffer = op.opcode.startswith("buffer")
    data = [
        word >> 16 if piece.half else word for word in op.words(int(not is_buffer), max(piece.size // 4, 1))
    ]

    def access(address: Address) -> None:
        op.machine.store(address, piece.size, data, Policy.CACHED)

    if is_buffer:
        access_buffer(op, piece.size, _alignment(op, piece), 0, access)
    else:
        access(address_of(op, 0, _alignment(op, piece)))


def _load_scalars(count: int, op: Operation) -> None:
    if op.shapes[0].kind != "s":
        raise op.refuse("these operands")
    address: Value = op.read(1, U64) + op.read(2).to(U64) + op.read(3, S32).to(U64)
    op.machine.load_scalars(address & -4, count, op.place(0))


for _family, _route in FAMILIES.items():
    for _verbs, _emit, _pieces in ((("load", "read"), _load, _LOADS), (("store", "write"), _store, _STORES)):
        for _suffixes, _piece in _pieces.items():
            _names = (f"{_family}_{verb}_{suffix}" for verb in _verbs for suffix in _suffixes.split())
            opcode(" ".join(_names), _route, Role.MEMORY)(partial(_emit, _piece))
for _count in (1, 2, 4, 8, 16):
    _older = f"s_load_dword{f'x{_count}' * (_count > 1)}"
    opcode(f"{_older} s_load_b{32 * _count}", "SMEM", Role.MEMORY)(partial(_load_scalars, _count))
