"""Moves between lanes, and between a lane and the scalar unit."""

import re

from warpglass.isa.amd.gcn.operation import Operation, lanewise, opcode
from warpglass.isa.amd.gcn.selection import ROW, in_groups
from warpglass.lanes.integers import count_ones, low_bits
from warpglass.lanes.loops import fold
from warpglass.lanes.values import U32, Value, maximum, select
from warpglass.lanes.warp import first_lane, lane_numbers, lanes_of, permute

_HALF = 32
_SWIZZLE = re.compile(r'swizzle\((\w+),"?([\w,]+)"?\)')


def _lane_place(op: Operation, index: int, lane: Value) -> Value:
    if op.shapes[index].kind != "v":
        raise op.refuse("these operands")
    return op.place(index) + 4 * (lane & op.width - 1)


@opcode("v_readlane_b32 v_readfirstlane_b32")
def read_lane(op: Operation) -> None:
    """With no lane enabled, the first is lane 0."""
    lane = first_lane(op.machine.enabled) if "first" in op.opcode else op.uniform(2)
    op.write(op.machine.read_scalar(_lane_place(op, 1, lane)))


@opcode("v_writelane_b32")
def write_lane(op: Operation) -> None:
    """It ignores EXEC: this is how scalar registers spill."""
    op.machine.write_scalar(_lane_place(op, 0, op.uniform(2)), 0, op.uniform(1))


@opcode("v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32")
def count_lower_lanes(op: Operation) -> None:
    mask, total = op.sources(U32, U32)
    lanes = lane_numbers(mask, op.width)
    op.write(
        count_ones(mask & low_bits(maximum(lanes, _HALF) - _HALF if "hi" in op.opcode else lanes)) + total
    )


def _enabled_values(op: Operation, index: int) -> Value:
    return select(lanes_of(op.machine.enabled), op.read(index), 0)


def _named_lanes(op: Operation) -> Value:
    lanes = op.read(1) + op.setting("offset", 0) >> 2
    own = lane_numbers(lanes, op.width)
    return own & _HALF | lanes & _HALF - 1 if op.has("by_halves") else lanes.spread(op.width) & op.width - 1


@opcode("ds_bpermute_b32", "LDS")
def pull(op: Operation) -> None:
    op.write(permute(_enabled_values(op, 2), _named_lanes(op), op.width))


@opcode("ds_permute_b32", "LDS")
def push(op: Operation) -> None:
    """Of several lanes that name the same one, the highest wins."""
    values = op.read(2).spread(op.width)
    targets, own = select(lanes_of(op.machine.enabled), _named_lanes(op), -1), lane_numbers(values, op.width)
    nothing = op.constant(0).spread(op.width)
    op.write(
        fold(range(op.width), nothing, lambda at, got: select(own == targets.lane(at), values.lane(at), got))
    )


def _swizzled(op: Operation) -> list[int]:
    found = _SWIZZLE.fullmatch(op.setting("offset", "swizzle(BITMASK_PERM,00000)"))
    mode, text = found.groups() if found else ("", "")
    lanes = range(op.width)
    if mode == "BITMASK_PERM":  # For each bit of the lane's number: clear, set, preserve or invert.
        kept, flipped = (
            int("".join(str(int(each in chosen)) for each in text), 2) for chosen in ("pi", "1i")
        )
        return [(lane & _HALF | lane & kept ^ flipped) % op.width for lane in lanes]
    numbers = tuple(int(each) for each in text.split(",") if each.isdecimal())
    if mode == "QUAD_PERM" and len(numbers) == 4:
        return in_groups(numbers, op.width)
    if mode == "BROADCAST" and len(numbers) == 2 and 0 < numbers[0] <= _HALF:
        return [each % op.width for each in in_groups((numbers[1],) * numbers[0], op.width)]
    if mode in ("SWAP", "REVERSE") and len(numbers) == 1:
        return [(lane ^ numbers[0] - (mode == "REVERSE")) % op.width for lane in lanes]
    raise op.refuse("this swizzle")


@opcode("ds_swizzle_b32", "LDS")
def swizzle(op: Operation) -> None:
    op.write(_enabled_values(op, 1).pick(_swizzled(op)))


@opcode("v_permlane16_b32 v_permlanex16_b32")
def permute_rows(op: Operation) -> None:
    """op_sel says whether disabled lanes can be read, and whether they otherwise read as zero."""
    own = lane_numbers(op.constant(0), op.width)
    choices = select(own & 8 == 0, op.read(2), op.read(3)) >> 4 * (own & 7) & 15
    sources = (own ^ ROW if "x16" in op.opcode else own) & -ROW | choices
    moved = permute(op.read(1), sources, op.width)
    if not op.flag("op_sel", 0):
        is_enabled = op.machine.enabled >> sources.to(op.machine.enabled.type) & 1 != 0
        moved = select(is_enabled, moved, 0 if op.flag("op_sel", 1) else op.word(0))
    op.write_words([moved])


def _other_half(value: Value) -> Value:
    width = value.lanes
    return value.pick([(lane ^ _HALF) % width for lane in range(width)]) if width else value


lanewise("v_permlane64_b32", U32, (U32,), _other_half)
