"""Operands from part of a register (SDWA), and from another lane (DPP)."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from warpglass.lanes.values import BOOL, S32, U32, Value, per_lane, select
from warpglass.lanes.warp import lanes_of

if TYPE_CHECKING:
    from warpglass.isa.amd.gcn.operation import Operation

ROW = 16
_BANK = 4
_FIELDS = {
    "DWORD": (0, 32),
    "WORD_0": (0, 16),
    "WORD_1": (16, 16),
    **{f"BYTE_{n}": (8 * n, 8) for n in range(4)},
}
# The lane that a lane reads, from its number and the control's. One outside the wavefront means none.
_CONTROLS: dict[str, Callable[[int, int], int]] = {
    "row_shl": lambda lane, n: lane + n if lane % ROW + n < ROW else -1,
    "row_shr": lambda lane, n: lane - n if lane % ROW >= n else -1,
    "row_ror": lambda lane, n: lane & -ROW | (lane - n) % ROW,
    "wave_shl": lambda lane, n: lane + 1,
    "wave_shr": lambda lane, n: lane - 1,
    "wave_rol": lambda lane, n: (lane + 1) % 64,
    "wave_ror": lambda lane, n: (lane - 1) % 64,
    "row_mirror": lambda lane, n: lane ^ 15,
    "row_half_mirror": lambda lane, n: lane ^ 7,
    "row_bcast": lambda lane, n: (lane & -ROW) - 1 if n == 15 else 31 if lane > 31 else -1,
    "row_newbcast": lambda lane, n: lane & -ROW | n,
    "row_share": lambda lane, n: lane & -ROW | n,
    "row_xmask": lambda lane, n: lane ^ n,
}


def _field(op: "Operation", name: str) -> tuple[int, int]:
    if (field := op.setting(name, "")) not in _FIELDS:
        raise op.refuse(f"{name}:{field}")
    return _FIELDS[field]


def extracted(op: "Operation", word: Value, name: str, is_signed: bool) -> Value:
    start, length = _field(op, name)
    on_top = word << 32 - start - length
    return ((on_top.view(S32) if is_signed else on_top) >> 32 - length).view(U32)


def placed(op: "Operation", bits: Value) -> Value:
    start, length = _field(op, "dst_sel")
    field, rest = (1 << length) - 1 << start, op.setting("dst_unused", "UNUSED_PAD")
    if rest == "UNUSED_SEXT":
        return ((bits << 32 - length).view(S32) >> 32 - length).view(U32) << start
    return bits << start & field | (op.word(0) & ~field if rest == "UNUSED_PRESERVE" else 0)


def in_groups(choices: tuple[int, ...], width: int) -> list[int]:
    """The sources, where each group of lanes picks among its own."""
    return [lane - lane % len(choices) + choices[lane % len(choices)] % len(choices) for lane in range(width)]


def _sources(op: "Operation") -> list[int] | None:
    for name in ("quad_perm", "dpp8"):
        if choices := op.setting(name, ()):
            return in_groups(choices, op.width)
    for name, source in _CONTROLS.items():
        if op.has(name):
            return [source(lane, op.setting(name, 0)) for lane in range(op.width)]
    return None


def exchanged(op: "Operation", word: Value) -> tuple[Value, Value] | None:
    """With DPP: each lane's first source, and whether it writes a result."""
    sources = _sources(op)
    if sources is None:
        return None
    builder, order = word.builder, [source % op.width for source in sources]
    is_there = per_lane(builder, [int(0 <= source < op.width) for source in sources], BOOL)
    if not op.has("fi"):
        is_there &= lanes_of(op.machine.enabled).pick(order)
    rows, banks = op.setting("row_mask", 15), op.setting("bank_mask", 15)
    chosen = [rows >> lane // ROW & banks >> lane % ROW // _BANK & 1 for lane in range(op.width)]
    writes = per_lane(builder, chosen, BOOL)
    reads_zeros = op.has("bound_ctrl") or op.has("dpp8")
    return select(
        is_there, word.spread(op.width).pick(order), 0
    ), writes if reads_zeros else writes & is_there
