"""Bulk copies. One is a box of rows: a plain copy has one, and a tensor map describes many."""

from warpglass.engine.access import find_region, read_bytes, write_bytes
from warpglass.engine.clusters import peer
from warpglass.engine.journal import save_range
from warpglass.engine.mbarriers import check_barrier, refuse
from warpglass.engine.state import NARROW, Box, Context, Warp
from warpglass.native.primitives import (
    call,
    compare_exchange,
    compiled,
    copy_bytes,
    int64s,
    lowest_bit,
    uint8s,
    uint32s,
)
from warpglass.records.asynchronous import ELEMENT_BYTES, OFFSET_MASK, RANK_SHIFT, BulkWord, Element, Route
from warpglass.records.counters import Access, Space
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_BANKS, CONSTANT_WINDOW, Event
from warpglass.records.tensor_maps import (
    BOX_AT,
    ELEMENT_SHIFT,
    FORMAT_AT,
    INTERLEAVE_SHIFT,
    MAP_ALIGNMENT,
    MAP_BYTES,
    MOST_DIMENSIONS,
    NAN_FILL,
    RANK_BITS_SHIFT,
    SIZES_AT,
    STEPS_AT,
    STRIDE_TOPS_AT,
    STRIDES_AT,
    SWIZZLE_SHIFT,
    TF32,
    WIDE_ATOMS,
)

CHUNK = 16  # What addresses and sizes are multiples of, and what a swizzle moves.
_TENSOR_ALIGNMENT = 128  # In shared memory.
_MOST_PREFETCHED_ROWS = 1 << 14  # As many as shared memory could take.
_NAN = 0x7FF77FF77FF77FF7  # In every floating-point format.


@compiled
def _word(context: Context, index: int) -> int:
    return context.request.data[index * NARROW]


@compiled
def _host_of(context: Context, address: int, size: int, access: int) -> int:
    """Of a run of global memory. If it is out of bounds: 0, with the fault described."""
    launch, box = context.launch, context.box
    if not 0 <= address - launch.regions[box.region].start < launch.regions[box.region].size:
        box.region = find_region(launch, address)
    region = launch.regions[box.region]
    room = region.start + (region.size if access == Access.LOAD else region.writable_size) - address
    if address >= region.start and size <= room:
        return address + region.to_host
    refuse(context, Event.OUT_OF_BOUNDS, Space.GLOBAL, access, address + max(room, 0) // CHUNK * CHUNK, CHUNK)
    return 0


@compiled
def _find_map(context: Context, address: int) -> int:
    bank, offset = divmod(address - CONSTANT_WINDOW, CONSTANT_BANK_BYTES)
    if 0 <= bank < CONSTANT_BANKS and offset + MAP_BYTES <= context.launch.bank_sizes[bank]:
        return context.launch.banks[bank] + offset
    return _host_of(context, address, MAP_BYTES, Access.LOAD)


@compiled
def _read_map(context: Context, box: Box, address: int) -> int:
    if address % MAP_ALIGNMENT:
        return refuse(context, Event.MISALIGNED, Space.GLOBAL, Access.LOAD, address, MAP_ALIGNMENT)
    host = _find_map(context, address)
    if not host:
        return Event.OUT_OF_BOUNDS
    form = uint32s(host + FORMAT_AT)[0]
    box.element = form >> ELEMENT_SHIFT & 15
    if form >> INTERLEAVE_SHIFT & 3 or form & WIDE_ATOMS or box.element > Element.BF16:
        return Event.UNSUPPORTED_MAP
    width = ELEMENT_BYTES[box.element]
    box.base = int64s(host)[0]
    box.swizzle = (1 << (form >> SWIZZLE_SHIFT & 3)) - 1
    box.padding = _NAN if form & NAN_FILL else 0
    box.is_rounded = form & TF32
    for axis in range(min(box.dimensions, MOST_DIMENSIONS)):
        box.starts[axis] = (_word(context, BulkWord.BYTES + axis) ^ 1 << 31) - (1 << 31)
        box.sizes[axis] = uint32s(host + SIZES_AT)[axis] + 1
        box.counts[axis] = uint8s(host + BOX_AT)[axis] + 1
        if axis:
            top = uint32s(host + STRIDE_TOPS_AT)[0] >> 4 * (axis - 1) & 15
            box.strides[axis] = (top << 32 | uint32s(host + STRIDES_AT)[axis - 1]) * CHUNK
            box.steps[axis] = (uint32s(host + STEPS_AT)[0] >> 3 * axis & 7) + 1
            box.counts[axis] = -(-box.counts[axis] // box.steps[axis])
            box.rows *= box.counts[axis]
        if box.starts[axis] < 0 and box.route == Route.TO_GLOBAL:
            return Event.BAD_MAP
    box.starts[0] *= width
    box.sizes[0] *= width
    box.counts[0] *= width
    if (form >> RANK_BITS_SHIFT & 7) + 1 != box.dimensions or (box.counts[0] | box.starts[0]) % CHUNK:
        return Event.BAD_MAP
    if box.swizzle and box.counts[0] != (box.swizzle + 1) * CHUNK:
        return Event.UNSUPPORTED_MAP
    return Event.NONE


@compiled
def _check_shared(context: Context, address: int, size: int, alignment: int, access: int) -> int:
    launch, offset = context.launch, address & OFFSET_MASK
    if address >> RANK_SHIFT >= launch.cluster_blocks or offset + size > launch.shared_bytes:
        beyond = address + min(max(launch.shared_bytes - offset, 0), size - CHUNK) // CHUNK * CHUNK
        return refuse(context, Event.OUT_OF_BOUNDS, Space.SHARED, access, beyond, CHUNK)
    if offset % alignment:
        return refuse(context, Event.MISALIGNED, Space.SHARED, access, address, alignment)
    return Event.NONE


@compiled
def open_box(context: Context) -> int:
    """Reads Event.BULK's request into `context.box`. Returns a fault, or Event.NONE."""
    request, box = context.request, context.box
    address = request.values[0]
    context.stopped_lane = lowest_bit(request.lanes)
    box.route = request.arguments[0]
    box.dimensions = request.arguments[1]
    box.rows = 1
    box.region = box.ranks = 0
    if box.dimensions:
        fault = _read_map(context, box, address)
        if fault:
            return fault
    else:
        box.element = request.arguments[2]
        box.base = address
        box.starts[0] = box.swizzle = box.is_rounded = 0
        box.sizes[0] = box.counts[0] = _word(context, BulkWord.BYTES)
    if box.route == Route.TO_L2:
        box.rows = min(box.rows, _MOST_PREFETCHED_ROWS)
        return Event.NONE
    shared, size = _word(context, BulkWord.SHARED), box.rows * box.counts[0]
    box.shared = shared & OFFSET_MASK
    alignment = _TENSOR_ALIGNMENT if box.dimensions else CHUNK
    is_outward = box.route == Route.TO_GLOBAL
    fault = _check_shared(context, shared, size, alignment, Access.LOAD if is_outward else Access.STORE)
    if not fault and box.route == Route.BETWEEN_BLOCKS:
        fault = _check_shared(context, address, size, CHUNK, Access.LOAD)
    if not fault and box.base % CHUNK:
        access = Access.STORE if is_outward else Access.LOAD
        return refuse(context, Event.MISALIGNED, Space.GLOBAL, access, box.base, CHUNK)
    if fault or is_outward:
        return fault
    box.barrier = _word(context, BulkWord.BARRIER)
    box.ranks = _word(context, BulkWord.RANKS) if request.arguments[3] else 1 << (shared >> RANK_SHIFT)
    strangers = box.ranks >> context.launch.cluster_blocks << context.launch.cluster_blocks
    return check_barrier(context, lowest_bit(strangers) << RANK_SHIFT if strangers else box.barrier)


@compiled
def _combine(context: Context, target: int, source: int, size: int, is_contended: bool) -> None:
    element = context.box.element
    width = ELEMENT_BYTES[element]
    for at in range(0, size, width):
        while True:
            old = read_bytes(target + at, width)
            new = call(context.request.combine, old, read_bytes(source + at, width), element, 0)
            if not is_contended or width == 1:
                write_bytes(target + at, width, new)
                break
            if compare_exchange(target + at, width, old, new):
                break


@compiled
def _put(context: Context, target: int, source: int, size: int, is_contended: bool) -> None:
    if context.request.access == Access.REDUCTION:
        _combine(context, target, source, size, is_contended)
    elif size == CHUNK:  # A size that is known saves a call.
        copy_bytes(target, source, CHUNK)
    else:
        copy_bytes(target, source, size)


@compiled
def _round_to_tf32(chunk: int) -> None:
    words = uint32s(chunk)
    for index in range(CHUNK // 4):
        bits = words[index]
        if bits >> 23 & 0xFF != 0xFF:
            words[index] = bits + 0xFFF + (bits >> 13 & 1) & ~0x1FFF


@compiled
def _move_chunks(context: Context, shared: int, row: int, far: int, skipped: int, is_contended: bool) -> None:
    """Between a row in `shared` and its `box.length` bytes at `far`, which start `skipped` bytes into it."""
    box = context.box
    start = box.shared + row * box.counts[0]
    for at in range(0, box.counts[0], CHUNK):
        chunk = shared + (start + at ^ (start + at >> 7 & box.swizzle) << 4)
        size = min(box.length - (at - skipped), CHUNK) if at >= skipped else 0
        if box.route == Route.TO_GLOBAL:
            if size > 0:
                _put(context, far + at - skipped, chunk, size, is_contended)
            continue
        if size < CHUNK:
            int64s(chunk)[0] = int64s(chunk)[1] = box.padding
        if size > 0:
            _put(context, chunk, far + at - skipped, size, False)
            if box.is_rounded:
                _round_to_tf32(chunk)


@compiled
def place_row(box: Box, row: int) -> int:
    """Sets `far` and `length` to a row's part inside the tensor. Returns the bytes of it before that."""
    skipped = max(-box.starts[0], 0)
    box.far = box.base + box.starts[0] + skipped
    box.length = max(min(box.counts[0], box.sizes[0] - box.starts[0]) - skipped, 0)
    for axis in range(1, box.dimensions):
        index = box.starts[axis] + row % box.counts[axis] * box.steps[axis]
        row //= box.counts[axis]
        box.far += index * box.strides[axis]
        box.length = box.length if 0 <= index < box.sizes[axis] else 0
    return skipped


@compiled
def move_row(context: Context, warp: Warp, row: int, is_contended: bool) -> int:
    """Leaves the row placed. Returns a fault, or Event.NONE."""
    launch, box = context.launch, context.box
    skipped = place_row(box, row)
    far = warp.block.shared + (box.base & OFFSET_MASK)
    if box.route != Route.BETWEEN_BLOCKS and box.length:
        far = _host_of(
            context, box.far, box.length, Access.STORE if box.route == Route.TO_GLOBAL else Access.LOAD
        )
        if not far:
            box.length = 0
            return Event.NONE if box.route == Route.TO_L2 else Event.OUT_OF_BOUNDS
    if box.route == Route.TO_GLOBAL and box.length:
        save_range(launch, box.region, box.far, box.length)
        _move_chunks(context, warp.block.shared, row, far, skipped, is_contended)
    ranks = box.ranks
    while ranks:
        _move_chunks(context, peer(launch, warp.block, lowest_bit(ranks)).shared, row, far, skipped, False)
        ranks &= ranks - 1
    return Event.NONE
