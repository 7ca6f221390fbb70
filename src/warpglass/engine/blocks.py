"""Block slots and their barriers."""

from warpglass.engine.masks import first_lanes
from warpglass.engine.state import BARRIERS, BLOCK_SIZE, Block, Context, Launch, Warp
from warpglass.native.primitives import call_chained, clear_bytes, compiled, count_bits, lowest_bit, view
from warpglass.records.execution import BarrierMode


@compiled
def warp_of(launch: Launch, block: Block, index: int) -> Warp:
    return view(Warp, block.address + BLOCK_SIZE + index * launch.warp_stride)


@compiled
def run_alone(handler: int, warp: Warp, context: Context) -> int:
    """Enters the chain of handlers with a warp that is in no gang."""
    return call_chained(handler, warp.address, warp.pc, warp.address, context.address)


@compiled
def open_slot(launch: Launch, slot: int) -> Block:
    """Sets what stays the same for every block that runs in a slot."""
    block = view(Block, launch.slots + slot * launch.slot_stride)
    block.shared = block.address + launch.shared_offset
    block.live_warps = 0
    block.has_used_barriers = 1  # The memory may hold another launch's.
    x = y = z = 0
    for index in range(launch.block_warps):
        warp = warp_of(launch, block, index)
        warp.block = block
        warp.follower = view(Warp, 0)
        warp.index = index
        warp.slot = index
        warp.local = block.address + launch.local_offset + index * launch.width * launch.local_bytes
        for lane in range(launch.width):
            warp.thread_x[lane] = x
            warp.thread_y[lane] = y
            warp.thread_z[lane] = z
            x += 1
            if x == launch.block_x:
                x = 0
                y += 1
                if y == launch.block_y:
                    y = 0
                    z += 1
    return block


@compiled
def _place_in_grid(launch: Launch, block: Block) -> None:
    if launch.cluster_blocks == 1 and block.number < launch.grid_x:  # Dividing is slow.
        block.x = block.number
        block.rank = block.y = block.z = 0
        return
    if launch.cluster_blocks == 1:
        row = block.number // launch.grid_x
        block.rank = 0
        block.x = block.number - row * launch.grid_x
        block.z = row // launch.grid_y
        block.y = row - block.z * launch.grid_y
        return
    wide, high = launch.cluster_x, launch.cluster_y
    columns, rows = launch.grid_x // wide, launch.grid_y // high
    cluster, rank = block.number // launch.cluster_blocks, block.number % launch.cluster_blocks
    block.rank = rank
    block.x = cluster % columns * wide + rank % wide
    block.y = cluster // columns % rows * high + rank // wide % high
    block.z = cluster // (columns * rows) * launch.cluster_z + rank // (wide * high)


@compiled
def start_block(launch: Launch, block: Block, position: int, sm: int) -> None:
    block.number = launch.order[position] if launch.order.address else position
    _place_in_grid(launch, block)
    block.sm = sm
    block.running = launch.cluster_blocks
    block.live_warps = (1 << launch.block_warps) - 1
    block.released = block.cluster_sent = block.cluster_heard = block.cluster_released = 0
    if block.has_used_barriers:
        block.has_used_barriers = 0
        clear_bytes(block.barriers.address, block.barriers[BARRIERS].address - block.barriers.address)
    # Hardware leaves the last block's data here. Zeros keep results the same at any number of host threads.
    clear_bytes(block.shared, launch.shared_bytes)
    # In variables, or each store to a warp would have them read again.
    entry, stride, width, threads = launch.entry, launch.warp_stride, launch.width, launch.block_threads
    warp, lanes = warp_of(launch, block, 0), first_lanes(width)
    while threads > 0:
        if threads < width:
            lanes = first_lanes(threads)
        warp.pc = entry
        warp.live = warp.active = warp.lane_mask = lanes
        warp.path_count = 0
        warp.at_barrier = 0
        warp.clock = warp.cluster_arrivals = warp.extra_registers = 0
        warp.barrier_votes = 0
        warp, threads = view(Warp, warp.address + stride), threads - width


@compiled
def _release_if_complete(launch: Launch, block: Block, number: int) -> None:
    """A warp counts as full however many threads it has, and one that has ended is not waited for."""
    barrier = block.barriers[number]
    is_met = 0 < barrier.threads <= barrier.arrived * launch.width
    if barrier.arrived < count_bits(block.live_warps) and not is_met:
        return
    waiting = barrier.waiting
    block.released |= waiting
    while waiting:
        warp = warp_of(launch, block, lowest_bit(waiting))
        waiting &= waiting - 1
        warp.at_barrier = 0
        inverted = warp.barrier_mode == BarrierMode.WAIT_INVERTED
        warp.barrier_result = int(barrier.votes == 0) if inverted else barrier.votes
    barrier.arrived = barrier.waiting = barrier.votes = 0


@compiled
def arrive(launch: Launch, warp: Warp, number: int) -> None:
    """All the warp's live lanes have reached a barrier."""
    barrier = warp.block.barriers[number]
    warp.block.has_used_barriers = 1
    barrier.threads = warp.barrier_threads
    barrier.arrived += 1
    barrier.votes += count_bits(warp.barrier_votes)
    warp.barrier_votes = 0
    if warp.barrier_mode != BarrierMode.ARRIVE:
        barrier.waiting |= 1 << warp.index
        warp.at_barrier = 1
    _release_if_complete(launch, warp.block, number)


@compiled
def retire(launch: Launch, block: Block, warps: int) -> None:
    """A mask of warps has ended."""
    block.live_warps &= ~warps
    if block.has_used_barriers:
        for number in range(BARRIERS):
            if block.barriers[number].waiting:
                _release_if_complete(launch, block, number)
