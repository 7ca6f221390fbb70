"""The checker's side of block slots and their warps."""

from warpglass.checks.shadow.cells import CELL_BYTES
from warpglass.checks.shadow.order import is_level
from warpglass.checks.shadow.state import GROUP_RING, SCOPES, SECTOR, Checker, Strand, Team
from warpglass.engine.state import NARROW, Block
from warpglass.native.primitives import clear_bytes, compiled, skip, uint32s
from warpglass.native.structs import offset_of, size_of
from warpglass.records.asynchronous import RANK_SHIFT
from warpglass.records.execution import SHARED_WINDOW

_TEAM_BYTES, _CLEARED_BYTES = size_of(Team), offset_of(Strand, "ends")


@compiled
def _reset_strand(checker: Checker, number: int) -> None:
    strand, stride = checker.strands[number], checker.scope_stride
    if not strand.known.address:
        strand.ends = skip(checker.ends, number * 4 * GROUP_RING)
        strand.known = skip(checker.known, number * NARROW)
        strand.observed = skip(checker.scoped, number * NARROW)
        strand.released = skip(strand.observed, SCOPES * stride)
        strand.fenced = skip(strand.released, SCOPES * stride)
    if strand.is_informed:
        clear_bytes(strand.known.address, 4 * NARROW)
        for row in range(3 * SCOPES):  # Of `observed`, and of the two after it.
            if row % SCOPES and is_level(checker, row % SCOPES):
                clear_bytes(skip(strand.observed, row * stride).address, 4 * NARROW)
    clear_bytes(strand.address, _CLEARED_BYTES)


@compiled
def slot_of(checker: Checker, block: Block) -> int:
    """Its number. If the block is new there, the last one's shadow is wiped first."""
    launch = checker.worker.context.launch
    slot = (block.address - launch.slots) // launch.slot_stride
    team = checker.teams[slot]
    if team.number == block.number + 1:
        return slot
    clear_bytes(team.address, _TEAM_BYTES)
    team.number = block.number + 1
    for index in range(launch.block_warps):
        _reset_strand(checker, slot * launch.block_warps + index)
    area, pool = checker.shared_areas[slot], checker.shared_pools[slot]
    area.start, area.size = SHARED_WINDOW + (block.rank << RANK_SHIFT), launch.shared_bytes
    area.cells = skip(checker.shared_cells, slot * checker.shared_stride)
    start = area.cells.address
    area.written = uint32s(start + checker.shared_sectors * CELL_BYTES)
    pool.next, pool.list_bytes = area.written.address + 4 * checker.shared_sectors, checker.shared_list_bytes
    clear_bytes(start, pool.next - start)
    for sector in range(launch.shared_base // SECTOR):  # The driver sets up its own part.
        area.written[sector] = 0xFFFFFFFF
    return slot


@compiled
def strand_of(checker: Checker, index: int) -> Strand:
    """Of a warp of the running block."""
    return checker.strands[checker.slot * checker.worker.context.launch.block_warps + index]
