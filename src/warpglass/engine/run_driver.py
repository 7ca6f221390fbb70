"""The driver behind `run`: results only, as fast as the handlers go."""

from typing import Annotated

from warpglass.engine.blocks import open_slot, start_block, warp_of
from warpglass.engine.clusters import peer
from warpglass.engine.gangs import form_gang, run_gang, serve
from warpglass.engine.state import Block, Context, Warp
from warpglass.native.primitives import (
    call,
    compiled,
    count_bits,
    entry_point,
    fetch_add,
    load_acquire,
    lowest_bit,
    view,
)
from warpglass.native.structs import IN_PLACE, Ptr, Struct
from warpglass.records.execution import Event

_TURN = 1024  # Backward branches before a warp makes way for the next.
_ROUNDS_ALONE = (
    8  # Spent turns after which a block makes way: it may be waiting for one that has not started.
)
_LONGEST_STINT = 1 << 18  # The same in fuel, for a block whose warps meet barriers before a turn is spent.


class Queue(Struct):
    """What the host threads of one launch share."""

    next_block: Annotated[Ptr[int], 8]
    next_slot: Annotated[Ptr[int], 8]
    is_pausing: int  # Set by the first thread to spend its fuel, so that all return together.
    batch: int  # Blocks claimed at a time.
    is_eager: int  # Start more blocks even for one that does not seem to wait for them.


class Worker(Struct):
    """One host thread. Its resident blocks form a ring."""

    context: Annotated[Context, IN_PLACE]
    queue: Queue
    # If set, step(observer) runs `warp` in place of the chain of handlers, and makes the accesses itself.
    step: int
    observer: int
    warp: Warp
    fuel: int  # Work left before it returns to Python.
    current: Block
    previous: Block
    resident: int
    spare: Block  # A list of slots whose cluster has ended.
    claimed: int
    claimed_end: int
    finished: int
    visits: int  # Times that a block made way.
    # What the current block has had since it last made way. They outlast a return to Python, whose moment
    # depends on the host's clock and so must not change the order of anything.
    stint: int  # In fuel.
    rounds: int


@compiled
def _step_warp(worker: Worker, warp: Warp) -> int:
    """Runs a warp by `worker.step` until it waits, ends or has spent its turn."""
    context = worker.context
    worker.warp = warp
    while warp.active and not warp.at_barrier:
        event = serve(context, warp, call(worker.step, worker.observer, 0, 0, 0))
        if event != Event.NONE:
            context.stopped_warp = warp
            return event
        if context.budget < 0:
            return Event.BUDGET
    return Event.NONE


@compiled
def _should_make_way(worker: Worker) -> bool:
    return worker.rounds >= _ROUNDS_ALONE or worker.stint >= _LONGEST_STINT


@compiled
def _run_block(worker: Worker, block: Block) -> int:
    """Returns Event.NONE when the block has ended, and Event.BUDGET when it should make way or pause."""
    context = worker.context
    while block.live_warps:
        pending = block.live_warps
        ran = spent = False
        while pending:
            warp = warp_of(context.launch, block, lowest_bit(pending))
            pending &= pending - 1
            if warp.active and not warp.at_barrier:
                ran = True
                followers = 0 if worker.step else form_gang(context.launch, warp, pending)
                warps = 1 + count_bits(followers)
                context.budget = warps * _TURN
                context.parted = 0
                event = _step_warp(worker, warp) if worker.step else run_gang(context, warp, _TURN)
                pending = pending & ~followers | context.parted
                used = (warps - count_bits(context.parted)) * (_TURN + 1) - context.budget
                worker.fuel -= used
                worker.stint += used
                if event == Event.BUDGET:
                    spent = True
                elif event != Event.NONE:
                    return event
        if not ran:
            context.stopped_warp = warp_of(context.launch, block, lowest_bit(block.live_warps))
            return Event.DEADLOCK
        worker.rounds += int(spent)
        if block.live_warps and (_should_make_way(worker) or worker.fuel < 0):
            return Event.BUDGET
    return Event.NONE


@compiled
def _admit(worker: Worker) -> bool:
    """Starts the next cluster, which is usually one block, if there is one and the GPU has room for it."""
    launch, queue = worker.context.launch, worker.queue
    if worker.claimed == worker.claimed_end and load_acquire(queue.next_block.address) >= launch.blocks:
        return False
    if not worker.spare.address:
        slot = fetch_add(queue.next_slot.address, launch.cluster_blocks)
        if slot >= launch.slot_count:
            return False
        for rank in range(1, launch.cluster_blocks):
            open_slot(launch, slot + rank)
        worker.spare = open_slot(launch, slot)
        worker.spare.next = view(Block, 0)
    if worker.claimed == worker.claimed_end:
        first = fetch_add(queue.next_block.address, queue.batch)
        if first >= launch.blocks:
            return False
        worker.claimed = first
        worker.claimed_end = min(first + queue.batch, launch.blocks)
    leader = worker.spare
    worker.spare = leader.next
    for rank in range(launch.cluster_blocks - 1, -1, -1):
        block = view(Block, leader.address + rank * launch.slot_stride)
        start_block(launch, block, worker.claimed + rank, (worker.claimed + rank) % launch.sm_count)
        if worker.resident:
            block.next = worker.current
        else:
            worker.previous = block
        worker.previous.next = block
        worker.current = block
        worker.resident += 1
    worker.claimed += launch.cluster_blocks
    return True


@entry_point
def run_blocks(worker: Worker) -> int:
    """Returns Event.NONE when nothing is left, Event.BUDGET when out of fuel, or what Python must handle."""
    while worker.resident or _admit(worker):
        block = worker.current
        event = _run_block(worker, block)
        if event == Event.BUDGET and not _should_make_way(worker):
            worker.queue.is_pausing = 1
            return Event.BUDGET
        wants_more = worker.context.has_polled != 0 or worker.queue.is_eager != 0
        if event == Event.NONE:
            worker.current = worker.previous.next = block.next
            worker.resident -= 1
            worker.finished += 1
            leader = peer(worker.context.launch, block, 0)
            leader.running -= 1
            if not leader.running:
                leader.next = worker.spare
                worker.spare = leader
                wants_more = True
        elif event == Event.BUDGET:
            worker.visits += 1
            worker.previous = block
            worker.current = block.next
        else:
            return event
        worker.stint = worker.rounds = worker.context.has_polled = 0
        if worker.resident and wants_more:
            _admit(worker)
        if worker.fuel < 0 or worker.queue.is_pausing:
            worker.queue.is_pausing = 1
            return Event.BUDGET
    return Event.NONE
