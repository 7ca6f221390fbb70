"""Branches, calls, convergence and barriers."""

from warpglass.isa.ptx.code import FIRST_WITH_INDEPENDENT_THREADS
from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.lanes.values import U32, U64, Value, select
from warpglass.lanes.warp import holds_for
from warpglass.records.execution import INSTRUCTION_BYTES, BarrierMode, Event, Role, SyncMode


@opcode("bra", role=Role.BRANCH)
def branch(op: Operation) -> None:
    op.machine.jump(op.machine.enabled, op.place(0))


@opcode("brx", role=Role.BRANCH)
def branch_by_index(op: Operation) -> None:
    """To one of the branches that follow it. The second operand is their number."""
    index = op.read(0)
    target = op.machine.code_address() + (index.to(U64) + 1) * INSTRUCTION_BYTES
    op.machine.leave(Event.INDIRECT, values=select(index < op.read(1), target, 0))


@opcode("call", role=Role.BRANCH)
def call(op: Operation) -> None:
    op.has("direct", "recursive", "external")
    op.put(op.machine.code_address() + INSTRUCTION_BYTES)
    if op.has("indirect"):
        op.machine.leave(Event.INDIRECT, values=op.get(1, U64))
    else:
        op.machine.jump(op.machine.enabled, op.place(1))


@opcode("ret", role=Role.BRANCH)
def return_(op: Operation) -> None:
    op.machine.leave(Event.INDIRECT, values=op.get(0, U64))


@opcode("exit", role=Role.BRANCH)
@opcode("trap", "hostcall", "part")
def leave(op: Operation) -> None:
    """The last two are not PTX's: a function of the driver's, and the end of a collective's detour."""
    events = {
        "exit": Event.EXIT,
        "trap": Event.TRAP,
        "hostcall": Event.HOST_CALL,
        "part": Event.END_COLLECTIVE,
    }
    op.machine.leave(events[op.opcode])


@opcode("fork", "join", "withdraw", "yield")
def converge(op: Operation) -> None:
    """Not PTX's: see passes.convergence."""
    op.borrow({"fork": "BSSY", "join": "BSYNC", "withdraw": "BREAK", "yield": "YIELD"}[op.opcode], *op.shapes)


@opcode("meet")
def meet(op: Operation) -> None:
    """Not PTX's: the start of a collective's detour."""
    op.borrow("WARPSYNC.COLLECTIVE", *op.shapes)


def has_absent_members(op: Operation, members: Value) -> Value:
    absent = members & op.machine.read_state("live") & ~op.machine.enabled
    return ~holds_for(op.machine.enabled, absent == 0)


@opcode("bar", "barrier", by_generation=True)
def barrier(op: Operation) -> None:
    machine = op.machine
    has_independent_threads = op.numerics.version >= FIRST_WITH_INDEPENDENT_THREADS
    op.has("aligned", "cta", "collective")
    if op.has("cluster"):
        op.has("release", "acquire", "relaxed")
        machine.leave(op.choose({"arrive": Event.CLUSTER_ARRIVE, "wait": Event.CLUSTER_WAIT}))
    elif op.has("warp") and op.has("sync"):
        if op.has("observed"):
            machine.leave(Event.SYNC_LANES, SyncMode.PLAIN, values=op.read(0))
        elif has_independent_threads:
            machine.leave(
                Event.SYNC_LANES, SyncMode.PLAIN, values=op.read(0), when=has_absent_members(op, op.read(0))
            )
    elif op.has("result"):
        count = machine.read_state("barrier_result").to(U32)
        op.put(count != 0 if op.is_predicate(0) else count)
    else:
        mode = op.choose({"sync": BarrierMode.WAIT, "red": BarrierMode.WAIT, "arrive": BarrierMode.ARRIVE})
        votes = op.constant(0)
        if op.has("red"):  # .and is counted as "no lane is false".
            op.types()
            inverts = op.choose({"popc": False, "or": False, "and": True})
            votes = machine.enabled & (~op.mask(-1) if inverts else op.mask(-1))
            mode = BarrierMode.WAIT_INVERTED if inverts else mode
        number = op.in_first_lane(op.read(0))
        threads = op.in_first_lane(op.read(1)) if len(op) > 1 + op.has("red") else op.constant(0)
        # Before Volta a barrier counts warps: any lane that comes to it stands for all.
        lanes = machine.enabled if has_independent_threads else machine.read_state("live")
        machine.leave(Event.BARRIER, number & 0xF, threads & 0xFFF, mode, votes, lanes=lanes)


@opcode("nanosleep")
def sleep(op: Operation) -> None:
    op.types()
    op.machine.leave(Event.SLEEP, op.in_first_lane(op.read(0)))


@opcode("setmaxnreg")
def resize(op: Operation) -> None:
    op.has("sync", "aligned", "inc", "dec", *op.types())
    op.machine.leave(Event.RESIZE, op.read(1), op.place(0))


@opcode("pmevent", "griddepcontrol")
def signal(op: Operation) -> None:
    """For a profiler, or for the next grid, which here starts when this one has ended."""
    op.has("mask", "launch_dependents", "wait")
