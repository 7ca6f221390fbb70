"""Branches, calls, convergence and barriers."""

from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes.values import U32, U64, Value, select
from warpglass.lanes.warp import first_lane
from warpglass.records.execution import INSTRUCTION_BYTES, BarrierMode, Event, Role, SyncMode

# Promises about convergence that the compiler makes to the hardware. Results do not depend on them.
_CONVERGENCE_HINTS = ("RECONVERGENT", "RELIABLE")


def _chosen(op: Operation) -> tuple[Value, int]:
    """The lanes that act, which a leading predicate operand narrows; and the index of the next operand."""
    if op.is_predicate(0):
        return op.machine.enabled & op.mask(0), 1
    return op.machine.enabled, 0


@opcode("BRA", "JMP", role=Role.BRANCH)
def branch(op: Operation) -> None:
    machine = op.machine
    lanes, index = _chosen(op)
    if op.has("DIV", "CONV"):
        while op.is_predicate(index):
            lanes, index = lanes & op.mask(index), index + 1
        members = machine.read_state("live")
        if op.shapes[index].kind == "UR":
            members &= op.read(index)
        together = (members == lanes) & (lanes == machine.active)
        lanes = select(together if op.has("CONV") else ~together, machine.active, 0)
    elif op.has("U"):  # All lanes go, or none.
        lanes = select(lanes != 0 if op.has("ANY") else lanes == machine.active, machine.active, 0)
    _jump(op, lanes)


def _jump(op: Operation, lanes: Value) -> None:
    if op.shapes[-1].kind != "label":
        raise op.refuse("a numeric target")
    op.machine.jump(lanes, op.place(-1))


@opcode("CALL", "RET", "BRX", "BRXU", "JMX", "JMXU", role=Role.BRANCH)
def transfer(op: Operation) -> None:
    """Return addresses live in registers, so a call is a jump and a return an indirect one."""
    machine = op.machine
    op.has("REL", "NOINC", "NODEC")
    absolute = op.has("ABS") or op.opcode.startswith("JMX")
    lanes, index = _chosen(op)
    if op.shapes[index].kind == "label":
        _jump(op, lanes)
        return
    target = op.read(index, U64)
    if op.shapes[-1].kind == "label":
        target += machine.code_address(op.place(-1))
    elif index + 1 < len(op):
        target += op.read(-1, U64) + (0 if absolute else machine.code_address() + INSTRUCTION_BYTES)
    elif not absolute:
        raise op.refuse("no base")
    machine.leave(Event.INDIRECT, lanes=lanes, values=target, when=lanes != 0)


@opcode("LEPC", "ULEPC")
def load_program_counter(op: Operation) -> None:
    op.write(0, op.machine.code_address(op.place(1) if len(op) > 1 else None))


@opcode("EXIT", role=Role.BRANCH)
def exit_(op: Operation) -> None:
    lanes, _ = _chosen(op)
    op.machine.leave(Event.EXIT, lanes=lanes, when=lanes != 0)


@opcode("BPT")
def breakpoint_(op: Operation) -> None:
    op.choose({"TRAP": True})
    op.machine.leave(Event.TRAP)


@opcode("HOSTCALL")
def host_call(op: Operation) -> None:
    """Not NVIDIA's: the body that the linker gives to a function that the driver supplies."""
    op.machine.leave(Event.HOST_CALL)


@opcode("BSSY")
def open_convergence(op: Operation) -> None:
    """Each lane notes whom it will wait for."""
    op.has(*_CONVERGENCE_HINTS)
    lanes, index = _chosen(op)
    op.write(index, lanes)


@opcode("BSYNC")
def converge(op: Operation) -> None:
    op.has(*_CONVERGENCE_HINTS)
    machine = op.machine
    awaited = op.read(0).lane(first_lane(machine.enabled)) & machine.read_state("live")
    machine.leave(Event.CONVERGE, op.place(0), when=awaited & ~machine.enabled != 0)


@opcode("BREAK")
def break_convergence(op: Operation) -> None:
    op.has(*_CONVERGENCE_HINTS)
    lanes, index = _chosen(op)
    op.machine.leave(Event.BREAK, op.place(index), lanes=lanes, when=lanes != 0)


@opcode("BMOV", "RPCMOV")
def move_convergence(op: Operation) -> None:
    op.has("32")
    op.write(0, op.read(1))
    if op.has("CLEAR"):
        op.write(1, op.constant(0))


@opcode("WARPSYNC")
def synchronise_lanes(op: Operation) -> None:
    machine = op.machine
    mode = op.choose({"EXCLUSIVE": SyncMode.EXCLUSIVE, "COLLECTIVE": SyncMode.COLLECTIVE}, SyncMode.PLAIN)
    members = (op.constant(-1) if op.has("ALL") else op.read(0)) & machine.read_state("live")
    if mode == SyncMode.COLLECTIVE:
        machine.leave(Event.SYNC_LANES, mode, op.place(-1), values=members)
    else:
        # With no other path in the warp there is nobody to wait for.
        alone = machine.enabled == machine.read_state("live")
        machine.leave(Event.SYNC_LANES, mode, values=members, when=~alone if mode == SyncMode.PLAIN else None)


@opcode("ENDCOLLECTIVE")
def end_collective(op: Operation) -> None:
    op.machine.leave(Event.END_COLLECTIVE)


@opcode("YIELD")
def yield_(op: Operation) -> None:
    op.machine.leave(Event.YIELD, when=op.machine.active != op.machine.read_state("live"))


@opcode("NANOSLEEP")
def sleep(op: Operation) -> None:
    """.SYNCS ends early when an mbarrier changes; the try_wait before it has done that waiting."""
    op.has("WARP")
    op.machine.leave(Event.SLEEP, 0 if op.has("SYNCS") else op.read(-1).lane(first_lane(op.machine.enabled)))


@opcode("USETMAXREG")
def resize(op: Operation) -> None:
    op.has("CTAPOOL")
    granted = op.place(0) if op.choose({"TRY_ALLOC": True, "DEALLOC": False}) else op.machine.sink()
    op.machine.leave(Event.RESIZE, op.read(-1), granted)


@opcode("BAR")
def barrier(op: Operation) -> None:
    op.has("DEFER_BLOCKING")
    machine = op.machine
    mode = op.choose({"SYNC": BarrierMode.WAIT, "RED": BarrierMode.WAIT, "ARV": BarrierMode.ARRIVE})
    lane = first_lane(machine.enabled)
    threads = op.constant(0)
    if len(op) > 1 and not op.is_predicate(1):
        threads = op.read(1).lane(lane)
        if op.shapes[0].kind == op.shapes[1].kind == "R":  # One register holds both, the count above.
            threads >>= 16
    votes = op.constant(0)
    if op.has("RED"):
        # AND is counted as "no lane is false".
        invert = op.choose({"POPC": False, "OR": False, "AND": True})
        votes = machine.enabled & (~op.mask(-1) if invert else op.mask(-1))
        mode = BarrierMode.WAIT_INVERTED if invert else mode
    machine.leave(Event.BARRIER, op.read(0).lane(lane) & 0xF, threads & 0xFFF, mode, votes)


@opcode("B2R")
def read_barrier_result(op: Operation) -> None:
    op.choose({"RESULT": True})
    result = op.machine.read_state("barrier_result").to(U32)
    op.write(0, result)
    if len(op) > 1:
        op.write(1, result != 0)


@opcode("NOP", "ERRBAR", "CGAERRBAR", "PMTRIG", "PREEXIT", "ACQBULK")
def no_effect(op: Operation) -> None:
    """These only wait or signal. The last two let grids overlap, but here one runs at a time."""
    op.has("ALL")
