"""What the cycle model and the checker must know of an instruction."""

import re
from collections.abc import Sequence
from dataclasses import replace

from warpglass.isa.amd.gcn.operands import EXEC, SCC, VCC, Instruction, Operand
from warpglass.isa.amd.gcn.products import work_of
from warpglass.isa.amd.gcn.targets import Target
from warpglass.records.execution import Decoded, Role, Schedule, Semantics, WaitCounter

_COUNTERS = {
    "vmcnt": WaitCounter.VECTOR,
    "vscnt": WaitCounter.VECTOR_STORES,
    "lgkmcnt": WaitCounter.LOCAL_AND_SCALAR,
}
_WAIT = re.compile(r"(vmcnt|vscnt|lgkmcnt)(?:\(| null, )(0x[0-9a-f]+|[1-9][0-9]*|0)")
_FILE_STARTS = {"v": 0, "a": 256, "s": 512}
_TWO_RESULTS = re.compile(r"_co_|_div_scale|v_mad_[iu]64")
_ACCUMULATES = re.compile(r"v_(f?mac|dot\w*c_|dot2acc)")
_GLOBAL_LOAD = re.compile(r"(global|flat|buffer)_load")
_GLOBAL_STORE = re.compile(r"(global|flat|buffer)_store")
_BRANCH_TESTS = {"scc": SCC, "vcc": VCC, "exe": EXEC}


def schedule_of(text: str, parts: Sequence[Instruction], route: str, target: Target, width: int) -> Schedule:
    """`parts` has both halves of a dual instruction, and is empty for one that does nothing but wait."""
    limits = [(int(_COUNTERS[name]), int(count, 0)) for name, count in _WAIT.findall(text)]
    if text.startswith("s_endpgm") or text == "s_waitcnt 0":
        limits = [(counter, 0) for counter in WaitCounter]
    idle = re.fullmatch(r"s_nop ([0-9]{1,5})", text)
    reads, writes = [], []
    for part in parts if target.is_rdna else ():  # Elsewhere a result is ready when its pipe is free again.
        sources, results = _dependences(part, route)
        reads += sources
        writes += results
    return Schedule(
        stall=1 + int(idle[1]) if idle else 1,
        route=route.partition(".")[0],
        raises=_raised(parts[0], route, target) if parts else (),
        limits=tuple(limits) if text.startswith(("s_waitcnt", "s_endpgm")) else (),
        reads=tuple(dict.fromkeys(reads)),
        writes=tuple(writes),
        matrix=work_of(parts[0].opcode, width) if parts else None,
    )


def _raised(instruction: Instruction, route: str, target: Target) -> tuple[int, ...]:
    if route != "VMEM":
        return (WaitCounter.LOCAL_AND_SCALAR,) if route in ("LDS", "SMEM") else ()
    is_store = target.is_rdna and "load" not in instruction.opcode and not returns_old_value(instruction)
    vector = WaitCounter.VECTOR_STORES if is_store else WaitCounter.VECTOR
    # A flat access may go to LDS, so it counts as both.
    return (vector, WaitCounter.LOCAL_AND_SCALAR) if instruction.opcode.startswith("flat") else (vector,)


def returns_old_value(instruction: Instruction) -> bool:
    """Of a vector memory instruction whose offset is its last operand."""
    family, _, rest = instruction.opcode.partition("_")
    has_result = len(instruction.operands) == {"global": 5, "flat": 4}.get(family)
    return rest.startswith("atomic") and (has_result or ("returns", 1) in instruction.modifiers)


def _registers(operands: Sequence[Operand]) -> list[int]:
    named = (each for each in operands if each.kind in _FILE_STARTS)
    return [_FILE_STARTS[each.kind] + int(each.number) + part for each in named for part in range(each.span)]


def _dependences(instruction: Instruction, route: str) -> tuple[list[int], list[int]]:
    """What it reads and writes. The results of memory instructions are left to the wait counters."""
    name, operands, _ = instruction
    if name.startswith("s_cbranch"):
        return _registers([Operand("s", _BRANCH_TESTS.get(name[10:13], SCC))]), []
    if route in ("VMEM", "LDS", "SMEM", "BRANCH"):
        return _registers(operands), []
    if name.startswith(("v_cmpx", "s_cmp", "s_bitcmp")):
        return _registers(operands), _registers([Operand("s", EXEC if name.startswith("v_") else SCC)])
    results = 2 if _TWO_RESULTS.search(name) else 1
    return _registers(operands[0 if _ACCUMULATES.match(name) else results :]), _registers(operands[:results])


def semantics_of(instruction: Instruction, role: Role) -> Semantics | None:
    """The code does not tell an atomic's scope or order, so it gets the widest scope."""
    name = instruction.opcode
    if name == "s_barrier":
        return Semantics("barrier", is_aligned=True)
    if role != Role.MEMORY:
        return None
    if not re.search("load|store_[^r]|read|write", name) or "cmpst" in name:
        return Semantics("access", "relaxed", "gpu", compares="cmps" in name)
    # In the LDS, volatile and plain accesses look alike.
    may_be_volatile = name.startswith("ds_") or ("coherent", 1) in instruction.modifiers
    return Semantics("access", "volatile" if may_be_volatile else "weak")


def with_volatile_stores(instructions: Sequence[Decoded]) -> tuple[Decoded, ...]:
    """A volatile store need not differ from any other, so beside volatile loads each may be one."""
    volatile = Semantics("access", "volatile")
    polls = any(
        each.semantics == volatile and _GLOBAL_LOAD.match(each.listed.opcode) for each in instructions
    )
    return tuple(
        replace(each, semantics=volatile) if polls and _GLOBAL_STORE.match(each.listed.opcode) else each
        for each in instructions
    )
