"""Special registers, but for those that are constants of the launch."""

from collections.abc import Callable

from warpglass.isa.ptx.layout import DRIVER_CONSTANTS
from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.lanes.values import U32, U64, Value, select
from warpglass.lanes.warp import lane_numbers
from warpglass.records.asynchronous import RANK_SHIFT

State = Callable[[str], Value]

_OF_LANE: dict[str, Callable[[Value], Value]] = {
    "laneid": lambda lane: lane,
    "lanemask_eq": lambda lane: 1 << lane,
    "lanemask_lt": lambda lane: (1 << lane) - 1,
    "lanemask_le": lambda lane: (2 << lane) - 1,
    "lanemask_ge": lambda lane: -1 << lane,
    "lanemask_gt": lambda lane: -2 << lane,
}
_OF_AXIS: dict[str, Callable[[State, str], Value]] = {
    "tid": lambda state, axis: state(f"thread_{axis}"),
    "ctaid": lambda state, axis: state(axis),
    "clusterid": lambda state, axis: state(axis) / state(f"cluster_{axis}").to(U32),
    "cluster_ctaid": lambda state, axis: _remainder(state(axis), state(f"cluster_{axis}").to(U32)),
}
_OTHERS: dict[str, Callable[[State], Value]] = {
    "warpid": lambda state: state("slot"),
    "nwarpid": lambda state: state("warp_slots"),
    "smid": lambda state: state("sm"),
    "clock": lambda state: state("clock"),
    "clock64": lambda state: state("clock"),
    "clock_hi": lambda state: state("clock") >> 32,
    "globaltimer": lambda state: state("nanoseconds"),
    "globaltimer_lo": lambda state: state("nanoseconds"),
    "globaltimer_hi": lambda state: state("nanoseconds") >> 32,
    "cluster_ctarank": lambda state: state("rank"),
    "rank_bits": lambda state: state("rank") << RANK_SHIFT,
    "reserved_smem_offset_cap": lambda state: select(
        state("shared_base") != 0, state("shared_base"), state("shared_allocated")
    ),
}


def _remainder(a: Value, b: Value) -> Value:
    return a - a / b * b


@opcode("special")
def read_special(op: Operation) -> None:
    name, state = op.modifiers[0], op.machine.read_state
    op.has(name)
    if name in _OF_LANE:
        value = _OF_LANE[name](lane_numbers(op.machine.active, op.width))
    elif name in _OF_AXIS:
        value = _OF_AXIS[name](state, op.choose({axis: axis for axis in "xyz"}))
    elif name in _OTHERS:
        value = _OTHERS[name](state)
    elif name in ("total_smem_size", "reserved_smem_offset_begin", "reserved_smem_offset_0"):
        reserved = op.machine.read_constant(0, op.constant(DRIVER_CONSTANTS["reserved_shared_bytes"][0]))
        value = state("shared_allocated").to(U32) - reserved
        # The driver's part comes first from Hopper on, and last before.
        value = value if name == "total_smem_size" else select(state("shared_base") != 0, 0, value)
    else:
        raise op.refuse(f"the register %{name}")
    op.put(value.to(U64 if op.length(0) == 2 else U32))
