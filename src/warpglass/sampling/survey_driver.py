"""Steps through instructions with no model of time, to count a block's work and see what it touches."""

from typing import Annotated

from warpglass.engine.access import locate, transfer
from warpglass.engine.blocks import run_alone
from warpglass.engine.bulk import open_box, place_row
from warpglass.engine.journal import save_pages
from warpglass.engine.run_driver import Worker
from warpglass.engine.state import INSTRUCTION_SIZE, NARROW, WIDEST, Box, Instruction, Request
from warpglass.engine.texture_state import TAPS
from warpglass.native.primitives import compiled, entry_point, skip
from warpglass.native.structs import Ptr, Struct
from warpglass.records.asynchronous import Route
from warpglass.records.counters import Access, Space
from warpglass.records.execution import CODE_WINDOW, Event, Policy
from warpglass.timing.patterns import cover
from warpglass.timing.quads import coalesce_loosely
from warpglass.timing.relief import Relief, rearrange
from warpglass.timing.state import LINE_SHIFT, SM_WARPS, Line, Timed
from warpglass.timing.textures import texel_lines


class Tally(Struct):
    instructions: int
    lines: int


class Observer(Struct):
    worker: Worker
    handlers: Ptr[Instruction]
    timed: Ptr[Timed]  # If given, for the reliefs of a what-if run.
    tally: Ptr[Tally]  # It moves on with each block, or cluster.
    cluster: int
    exchanges: int
    is_tracing: int
    # A hash table of lines and their sectors, and the places in it that are taken.
    most_lines: int  # Half its size.
    keys: Ptr[int]
    masks: Ptr[int]
    touched: Ptr[int]  # The fewest instructions that any warp had behind it when it touched the line.
    taken: Ptr[int]
    taken_count: int
    age: int  # The running warp's instructions so far,
    ages: Annotated[Ptr[int], SM_WARPS]  # and the others'.
    lines: Annotated[Ptr[Line], TAPS * NARROW]
    addresses: Annotated[Ptr[int], WIDEST]


@compiled
def _trace(observer: Observer, part: Line) -> None:
    place = (part.line * 0x9E3779B1 >> 12) & (2 * observer.most_lines - 1)
    while observer.keys[place] != part.line:
        if not observer.keys[place]:
            if observer.taken_count == observer.most_lines:
                return
            observer.keys[place] = part.line
            observer.touched[place] = observer.age
            observer.taken[observer.taken_count] = place
            observer.taken_count += 1
        else:
            place = (place + 1) & (2 * observer.most_lines - 1)
    observer.masks[place] |= part.sectors
    observer.touched[place] = min(observer.touched[place], observer.age)


@compiled
def _observe(observer: Observer, request: Request, relief: int) -> None:
    lanes = 0
    for lane in range(request.width):  # Where there are windows, allocations lie above them.
        lanes |= int(request.values[lane] > CODE_WINDOW or request.space == Space.GLOBAL) << lane
    lanes &= request.lanes
    is_answered = request.access == Access.ATOMIC or request.access == Access.LOAD
    observer.exchanges += int(lanes != 0 and is_answered and request.policy == Policy.COHERENT)
    if request.space == Space.TEXTURE:
        count = texel_lines(observer.worker.context.footprint, observer.lines)
    elif relief == Relief.COALESCED and lanes:
        rearrange(observer.worker.context.launch, request, lanes, observer.addresses, False)
        count = coalesce_loosely(observer.addresses, lanes, request.size, observer.lines)
    else:
        count = coalesce_loosely(request.values, lanes, request.size, observer.lines)
    for index in range(count):
        observer.tally[0].lines += 1
        if observer.is_tracing:
            _trace(observer, observer.lines[index])


@compiled
def _observe_box(observer: Observer, box: Box) -> None:
    for row in range(0 if box.route == Route.BETWEEN_BLOCKS else box.rows):
        place_row(box, row)
        for line in range(box.far >> LINE_SHIFT, ((box.far + box.length - 1) >> LINE_SHIFT) + 1):
            observer.tally[0].lines += int(box.length > 0)
            if observer.is_tracing and box.length and box.route != Route.TO_L2:
                cover(observer.lines[0], line, box.far, box.length)
                _trace(observer, observer.lines[0])


@entry_point
def step(observer: Observer) -> int:
    """Runs the worker's warp up to its next event other than a memory access."""
    context, warp = observer.worker.context, observer.worker.warp
    request = context.request
    if warp.block.number // context.launch.cluster_blocks != observer.cluster:
        observer.cluster = warp.block.number // context.launch.cluster_blocks
        observer.tally = skip(observer.tally, 1)
    own = (warp.block.rank * context.launch.block_warps + warp.index) % SM_WARPS
    while context.budget >= 0:
        index = (warp.pc - context.launch.program) // INSTRUCTION_SIZE
        handler = observer.handlers[index].entry
        event = run_alone(handler, warp, context)
        observer.tally[0].instructions += 1
        observer.age = observer.ages[own] = observer.ages[own] + 1
        if request.is_described:
            request.is_described = 0
            if request.space == Space.GLOBAL or request.space >= Space.GENERIC:
                _observe(observer, request, observer.timed[index].relief if observer.timed.address else 0)
        if event == Event.BULK:
            fault = open_box(context)
            if fault:
                return fault
            _observe_box(observer, context.box)
        if event == Event.ACCESS:
            event = locate(context, warp)
            if event == Event.NONE:
                if request.access != Access.LOAD:
                    save_pages(context.launch, request, request.lanes)
                transfer(warp, request, request.lanes, False)
                warp.pc += INSTRUCTION_SIZE
        if event != Event.NONE:
            return event
    return Event.BUDGET
