"""Branches, calls, barriers, waits, clocks and caches."""

from warpglass.isa.amd.gcn.operation import Operation, opcode
from warpglass.lanes.values import F64, U32, U64, Value, select
from warpglass.records.execution import INSTRUCTION_BYTES, BarrierMode, Event, Role

_SLEEP_CLOCKS = 64
_REAL_TIME_NANOSECONDS = 10  # A tick of the 100 MHz counter.
_SHADER_CYCLES_MASK = (1 << 20) - 1


@opcode(
    "s_nop s_waitcnt s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_expcnt s_waitcnt_depctr "
    "s_delay_alu s_clause s_setprio s_set_inst_prefetch_distance s_inst_prefetch s_code_end s_icache_inv "
    "s_wakeup s_sendmsg s_incperflevel s_decperflevel",
    "WAIT",
)
@opcode("s_set_gpr_idx_off s_setreg_imm32_b32 s_denorm_mode", "SALU")
@opcode("v_nop")
@opcode("s_dcache_inv s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol s_gl1_inv", "WAIT")
@opcode("buffer_wbl2 buffer_invl2 buffer_gl1_inv", "WAIT")
@opcode(
    "buffer_wbinvl1 buffer_wbinvl1_vol buffer_wbinvl1_sc buffer_inv buffer_gl0_inv",
    "WAIT",
    Role.CACHE_CONTROL,
)
def nothing(op: Operation) -> None:
    """These matter only to the cycle model, or to the decoding of what follows."""


def _branch(op: Operation, is_taken: Value) -> None:
    if op.shapes[0].kind != "label":
        raise op.refuse("this target")
    op.machine.jump(select(is_taken, op.machine.active, 0), op.machine.word(op.shapes[0].word))


@opcode("s_branch", "BRANCH", Role.BRANCH)
def branch(op: Operation) -> None:
    _branch(op, op.constant(0) == 0)


@opcode("s_cbranch_scc0 s_cbranch_scc1", "BRANCH", Role.BRANCH)
def branch_on_scc(op: Operation) -> None:
    _branch(op, op.scc if op.opcode.endswith("1") else ~op.scc)


@opcode("s_cbranch_vccz s_cbranch_vccnz", "BRANCH", Role.BRANCH, implicit=("vcc",))
@opcode("s_cbranch_execz s_cbranch_execnz", "BRANCH", Role.BRANCH, implicit=("exec",))
def branch_on_mask(op: Operation) -> None:
    mask = op.read(1, op.machine.active.type)
    _branch(op, mask != 0 if op.opcode.endswith("nz") else mask == 0)


@opcode("s_getpc_b64", "SALU")
def next_address(op: Operation) -> None:
    op.write(op.machine.code_address() + INSTRUCTION_BYTES)


@opcode("s_setpc_b64 s_swappc_b64", "BRANCH", Role.BRANCH)
def jump(op: Operation) -> None:
    target = op.read(-1, U64)
    if op.opcode == "s_swappc_b64":
        next_address(op)
    op.machine.leave(Event.INDIRECT, values=target)


@opcode("s_endpgm", "BRANCH")
def end(op: Operation) -> None:
    op.machine.leave(Event.EXIT)


@opcode("s_trap s_sethalt", "BRANCH")
def trap(op: Operation) -> None:
    op.machine.leave(Event.TRAP)


@opcode("s_barrier", "WAIT")
def barrier(op: Operation) -> None:
    """The whole wavefront arrives, whatever EXEC holds."""
    op.machine.leave(Event.BARRIER, 0, 0, BarrierMode.WAIT, 0)


@opcode("s_sleep", "WAIT")
def sleep(op: Operation) -> None:
    clocks = (op.read(0) & 0x7F) * _SLEEP_CLOCKS
    op.machine.leave(Event.SLEEP, (clocks.to(F64) * op.machine.read_state("nanoseconds_per_clock")).to(U32))


@opcode("s_memtime", "SMEM")
def clock(op: Operation) -> None:
    op.write(op.machine.read_state("clock"))


@opcode("s_memrealtime s_sendmsg_rtn_b64", "SMEM")
def real_time(op: Operation) -> None:
    if len(op) > 1 and "REALTIME" not in op.shapes[1].name:
        raise op.refuse(op.shapes[1].name)
    op.write(op.machine.read_state("nanoseconds") / _REAL_TIME_NANOSECONDS)


@opcode("s_getreg_b32", "SALU")
def hardware_register(op: Operation) -> None:
    if op.shapes[1].name not in ("hwreg(HW_REG_SHADER_CYCLES, 0, 20)", "hwreg(HW_REG_SHADER_CYCLES)"):
        raise op.refuse(op.shapes[1].name)
    op.write(op.machine.read_state("clock").to(U32) & _SHADER_CYCLES_MASK)
