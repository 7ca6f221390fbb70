"""Turns the events that stop a kernel into errors that say what happened and where."""

from collections import Counter
from collections.abc import Iterator

from warpglass.engine import texture_faults
from warpglass.engine.launch import Execution
from warpglass.engine.state import INSTRUCTION_SIZE, Block, PathState, Request, Warp
from warpglass.errors import Error, KernelFault, Unsupported
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Access, Listed, Space
from warpglass.records.execution import (
    CONSTANT_BANK_BYTES,
    CONSTANT_WINDOW,
    LOCAL_WINDOW,
    SHARED_WINDOW,
    Event,
)

_VERBS = {Access.LOAD: "read", Access.STORE: "wrote"}
_WINDOWS = {Space.SHARED: SHARED_WINDOW, Space.LOCAL: LOCAL_WINDOW}
_HOST_ADDRESSES = range(0x55 << 40, 1 << 48)  # Where Linux puts a program's heap, mappings and stack.
_MOST_PLACES = 6
_UNSUPPORTED_MAP = (
    "a tensor map with a packed type, interleaving, wide swizzle atoms or rows shorter than its swizzle"
)
_BAD_MAP = (
    "illegal tensor copy: the map must have the instruction's dimensions, the box must start "
    "a multiple of 16 bytes into a row, and a store's coordinates cannot be negative"
)


def fault_at(
    execution: Execution, warp: Warp, lane: int, kind: str, what: str, pc: int | None = None
) -> KernelFault:
    listed = execution.listed_at(warp.pc if pc is None else pc)
    block = warp.block.x, warp.block.y, warp.block.z
    thread = warp.thread_x[lane], warp.thread_y[lane], warp.thread_z[lane]
    name = execution.executable.info.readable_name
    message = f"{what}\n  in {name} at {_place(listed)}, block {block}, thread {thread}"
    return KernelFault(message, kind, listed.file, listed.line, block, thread)


def error_for(execution: Execution, event: int, warp: Warp, lane: int, request: Request) -> Error:
    listed = execution.listed_at(warp.pc)
    is_texture = event in (Event.BAD_TEXTURE, Event.BAD_SURFACE_ACCESS)
    if is_texture and (found := texture_faults.explain(execution.memory.textures, event, request, lane)):
        return fault_at(execution, warp, lane, *found)
    if is_texture or event in (Event.UNSUPPORTED, Event.UNSUPPORTED_MAP):
        feature = texture_faults.ANISOTROPY if is_texture else _UNSUPPORTED_MAP
        reason = execution.refusals.get(execution.index_at(warp.pc), feature)
        name = execution.executable.info.readable_name
        return Unsupported(f"warpglass cannot run {reason}\n  in {name} at {_place(listed)}: {listed.text}")
    if event == Event.DEADLOCK:
        return deadlock(execution, [warp.block])
    if event == Event.TRAP:
        return fault_at(execution, warp, lane, "trap", "the kernel executed a trap")
    if event == Event.BAD_REGISTER:
        what = "out-of-bounds access: a private array's index leads outside the registers that hold it"
        return fault_at(execution, warp, lane, "out-of-bounds", what)
    if event == Event.BAD_MAP:
        return fault_at(execution, warp, lane, "trap", _BAD_MAP)
    if event == Event.BAD_JUMP:
        return fault_at(
            execution, warp, lane, "bad-jump", "a call or a return went to an address that is not code"
        )
    verb = _VERBS.get(Access(request.access), "atomically updated")
    access = f"{verb} {request.size} byte{'s' * (request.size > 1)}"
    where = _describe_address(
        execution, request.values[lane] + _WINDOWS.get(Space(request.space), 0), request
    )
    if event == Event.MISALIGNED:
        what = f"misaligned access: {access} {where}; the address must be a multiple of {request.alignment}"
        return fault_at(execution, warp, lane, "misaligned", what)
    return fault_at(execution, warp, lane, "out-of-bounds", f"out-of-bounds access: {access} {where}")


def deadlock(
    execution: Execution, blocks: list[Block], cause: str = "every thread of a block waits for another"
) -> KernelFault:
    """Says who waits where."""
    places: Counter[str] = Counter()
    stops = [
        (warp, *stop) for block in blocks for warp in execution.live_warps(block) for stop in _stops(warp)
    ]
    for _, lanes, pc, doing in stops:
        places[f"{doing} at {_place(execution.listed_at(pc))}"] += lanes.bit_count()
    lines = [f"deadlock: {cause}"]
    lines += [
        f"  {count:,} thread{'s' * (count > 1)} {place}" for place, count in places.most_common(_MOST_PLACES)
    ]
    if execution.launch.takes_branches_first and any(warp.path_count for warp, *_ in stops):
        lines.append(
            "  Threads that spin hold up the rest of their warp, except from compute capability 7.0 on."
        )
    warp, lanes, pc, _ = next((stop for stop in stops if stop[3] == "spinning"), stops[0])
    return fault_at(execution, warp, (lanes & -lanes).bit_length() - 1, "deadlock", "\n".join(lines), pc)


def _stops(warp: Warp) -> Iterator[tuple[int, int, str]]:
    """The lanes, the instruction and the activity of each path. One that waits has passed its instruction."""
    if warp.at_barrier:
        yield warp.active, warp.pc - INSTRUCTION_SIZE, "waiting at a barrier"
    elif warp.active:
        yield warp.active, warp.pc, "spinning"
    waits = {
        PathState.AT_BARRIER: "waiting at a barrier",
        PathState.SYNCING: "waiting for other lanes of the warp",
        PathState.CONVERGING: "waiting to reconverge",
    }
    for index in range(warp.path_count):
        path = warp.paths[index]
        if path.state == PathState.READY and not warp.at_barrier:
            yield path.lanes, path.pc, "waiting for the other side of a branch"
            continue
        doing = waits.get(PathState(path.state), "waiting at a barrier" if warp.at_barrier else "spinning")
        yield path.lanes, path.pc - INSTRUCTION_SIZE * (doing != "spinning"), doing


def _place(listed: Listed) -> str:
    return f"{listed.file}:{listed.line}" if listed.line else f"instruction {listed.address:#x}"


def _describe_address(execution: Execution, address: int, request: Request) -> str:
    window, offset = address & ~0xFFFFFFFF, (address + (1 << 31)) % (1 << 32) - (1 << 31)
    is_amd = execution.device.vendor == "AMD"  # There "local memory" would be taken for LDS.
    shared, local = ("LDS", "scratch memory") if is_amd else ("shared memory", "local memory")
    if window == SHARED_WINDOW:
        base = execution.executable.program.shared_base
        size = execution.launch.shared_bytes - base
        rank, blocks = offset >> RANK_SHIFT, execution.shape.cluster_blocks
        if blocks > 1 and rank >= blocks:
            return f"in the shared memory of block {rank} of a cluster of {blocks}"
        offset = offset & OFFSET_MASK if blocks > 1 and rank > 0 else offset
        return f"at offset {offset - base:,} of the block's {size:,} bytes of {shared}"
    if window == LOCAL_WINDOW:
        overflow = " (a stack overflow?)" * (offset < 0 and execution.executable.info.recursive)
        size = execution.launch.local_bytes
        return f"at offset {offset:,} of the thread's {size:,} bytes of {local}{overflow}"
    if window == CONSTANT_WINDOW:
        return (
            f"at offset {offset % CONSTANT_BANK_BYTES:,} of constant memory"
            if offset >= 0
            else "outside constant memory"
        )
    nearest = execution.memory.nearest(address)
    if nearest is None:
        hint = " (a host pointer?)" * (address in _HOST_ADDRESSES)
        return f"at {address % (1 << 64):#x}, which is in no allocation{hint}"
    name = nearest.label or f"the allocation at {nearest.address:#x}"
    read_only = " and is read-only" * (request.access != Access.LOAD and not nearest.data.flags.writeable)
    return f"at offset {address - nearest.address:,} of {name}, which has {nearest.size:,} bytes{read_only}"
