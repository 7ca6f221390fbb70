"""Memory accesses lane by lane: what the vector paths leave, and what the cycle model defers."""

from warpglass.engine.clusters import peer
from warpglass.engine.state import (
    HALF_WORDS,
    HINT_WORD,
    NARROW,
    Context,
    Instruction,
    Launch,
    Request,
    Warp,
)
from warpglass.native.primitives import (
    call,
    clear_bytes,
    compare_exchange,
    compiled,
    copy_bytes,
    int64s,
    lowest_bit,
    skip,
    store_release,
    uint8s,
    uint16s,
    uint32s,
    view,
)
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Access, Space
from warpglass.records.execution import (
    CONSTANT_BANK_BYTES,
    CONSTANT_BANKS,
    CONSTANT_WINDOW,
    LOCAL_WINDOW,
    SHARED_WINDOW,
    Event,
    Outcome,
    Policy,
)

_LOW_HALF = 0xFFFFFFFF


@compiled
def find_region(launch: Launch, address: int) -> int:
    """The index of the last region that starts at or before an address. The first is an empty one at 0."""
    low, high = 0, launch.region_count
    while high - low > 1:
        middle = (low + high) >> 1
        if launch.regions[middle].start <= address:
            low = middle
        else:
            high = middle
    return low


@compiled
def _locate_in_window(launch: Launch, warp: Warp, request: Request, lane: int, window: int) -> int:
    """The host address of a lane's shared, local or constant access, or 0 if it is out of bounds."""
    offset = request.values[lane] & _LOW_HALF
    end = offset + request.size
    if window == SHARED_WINDOW:
        request.shared_lanes |= 1 << lane
        block, rank = warp.block, offset >> RANK_SHIFT
        # Cooperative groups give no rank when they reach into the driver's part, which is the block's own.
        if rank != block.rank and request.space == Space.GENERIC and offset >= launch.shared_base:
            if rank >= launch.cluster_blocks:
                return 0
            request.remote_lanes |= 1 << lane
            block = peer(launch, block, rank)
        offset &= OFFSET_MASK
        # The compiler reads a float3 with 16 bytes, even at the very end. The slot has room for that.
        needed = min(request.size, 4) if request.access == Access.LOAD else request.size
        return block.shared + offset if offset + needed <= launch.shared_bytes else 0
    if window == LOCAL_WINDOW:
        request.local_lanes |= 1 << lane
        allowed = end <= launch.local_bytes and request.access <= Access.STORE
        return warp.local + (offset & ~3) * launch.width + lane * 4 + (offset & 3) if allowed else 0
    request.constant_lanes |= 1 << lane
    bank = offset // CONSTANT_BANK_BYTES
    if bank >= CONSTANT_BANKS or request.access != Access.LOAD:
        return 0
    start = bank * CONSTANT_BANK_BYTES
    return launch.banks[bank] + offset - start if end - start <= launch.bank_sizes[bank] else 0


@compiled
def _open_copy(context: Context, warp: Warp) -> int:
    """Checks where a cp.async goes, and zeroes what it does not read. Only lanes that read stay."""
    request = context.request
    lanes = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        offset, length = request.data[lane] & OFFSET_MASK, request.data[request.width + lane]
        is_inside = offset + request.size <= context.launch.shared_bytes
        if not is_inside or offset & (request.size - 1):
            context.stopped_lane = lane
            request.values[lane] = offset
            request.space = Space.SHARED
            request.alignment = request.size
            request.access = Access.STORE
            return Event.MISALIGNED if is_inside else Event.OUT_OF_BOUNDS
        if length < request.size:
            clear_bytes(warp.block.shared + offset + length, request.size - length)
            request.lanes &= ~(int(length == 0) << lane)
    return Event.NONE


@compiled
def locate(context: Context, warp: Warp) -> int:
    """Finds each lane's host address and space. Returns a fault, or Event.NONE."""
    launch, request = context.launch, context.request
    words = view(Instruction, warp.pc).words
    hint = words[HINT_WORD]
    size = request.size
    fixed_window = SHARED_WINDOW if request.space == Space.SHARED else 0
    fixed_window = LOCAL_WINDOW if request.space == Space.LOCAL else fixed_window
    request.shared_lanes = request.local_lanes = request.constant_lanes = request.remote_lanes = 0
    request.lock = launch.wide_lock.address
    is_copy = request.policy >= Policy.COPY
    fault = _open_copy(context, warp) if is_copy else 0
    if fault:
        return fault
    lanes = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        address = request.values[lane]
        window = fixed_window if fixed_window else address & ~_LOW_HALF
        # The compiler reads __constant__ data through a global load once it has lost track of the space.
        if SHARED_WINDOW <= window <= CONSTANT_WINDOW and (
            request.space != Space.GLOBAL or window == CONSTANT_WINDOW
        ):
            host = _locate_in_window(launch, warp, request, lane, window)
        else:
            if not 0 <= address - launch.regions[hint].start < launch.regions[hint].size:
                hint = find_region(launch, address)
            region = launch.regions[hint]
            limit = region.size if request.access == Access.LOAD else region.writable_size
            limit -= request.data[request.width + lane] if is_copy else size
            # A uniform byte is read as the word around it, which cannot leave its page of the host.
            limit += -region.size & 3 if request.is_scalar and not region.to_host & 3 else 0
            host = address + region.to_host if 0 <= address - region.start <= limit else 0
        if host == 0 or address & (request.alignment - 1):
            context.stopped_lane = lane
            return Event.MISALIGNED if host else Event.OUT_OF_BOUNDS
        request.hosts[lane] = host
    if words[HINT_WORD] != hint:  # Other host threads read this line.
        words[HINT_WORD] = hint
    return Event.NONE


@compiled
def copy_request(target: Request, source: Request) -> None:
    """Only as many lanes and words as it has."""
    copy_bytes(target.address, source.address, source.values.address - source.address)
    for start in range(0, source.width, NARROW):
        copy_bytes(skip(target.values, start).address, skip(source.values, start).address, 8 * NARROW)
        copy_bytes(skip(target.hosts, start).address, skip(source.hosts, start).address, 8 * NARROW)
    copy_bytes(target.data.address, source.data.address, 4 * source.width * source.words)


@compiled
def read_bytes(host: int, size: int) -> int:
    if size == 4:
        return uint32s(host)[0]
    if size == 8:
        return int64s(host)[0]
    return uint16s(host)[0] if size == 2 else uint8s(host)[0]


@compiled
def write_bytes(host: int, size: int, value: int) -> None:
    if size == 4:
        uint32s(host)[0] = value
    elif size == 8:
        int64s(host)[0] = value
    elif size == 2:
        uint16s(host)[0] = value
    else:
        uint8s(host)[0] = value


@compiled
def _load_wide(warp: Warp, request: Request, lanes: int) -> None:
    """Each lane's bytes are read at once, as a flag and its value that another host thread stores must be."""
    registers, staged, width = uint32s(warp.address + request.place), request.staged, request.width
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if request.size == 8:
            copy_bytes(staged.address, request.hosts[lane], 8)
        elif request.size == 12:
            copy_bytes(staged.address, request.hosts[lane], 12)
        else:
            copy_bytes(staged.address, request.hosts[lane], 16)
        if request.size == 32:
            copy_bytes(staged.address + 16, request.hosts[lane] + 16, 16)
        for word in range(request.size >> 2):
            registers[word * width + lane + (request.gap >> 2 if word >= HALF_WORDS else 0)] = staged[word]


@compiled
def placed(request: Request, old: int, loaded: int) -> int:
    """What a load leaves in a register."""
    if not request.half:
        return loaded
    shift = 16 * (request.half - 1)
    return old & ~(0xFFFF << shift) | (loaded & 0xFFFF) << shift


@compiled
def _load(warp: Warp, request: Request, lanes: int) -> None:
    if request.size >= 8 and not request.is_uniform:
        _load_wide(warp, request, lanes & ~request.local_lanes)
        lanes &= request.local_lanes
    size, register_bytes = min(request.size, 4), 4 * request.width
    sign = request.is_signed << (8 * size - 1)
    for word in range(max(request.size >> 2, 1)):
        register = uint32s(
            warp.address + request.place + word * (4 if request.is_uniform else register_bytes)
        )
        rest = lanes
        while rest:
            lane = lowest_bit(rest)
            rest &= rest - 1
            stride = register_bytes if request.local_lanes >> lane & 1 else 4
            value = read_bytes(request.hosts[lane] + word * stride, size)
            at = 0 if request.is_uniform else lane
            register[at] = placed(request, register[at], (value ^ sign) - sign)


@compiled
def _copy(warp: Warp, request: Request, lanes: int) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        target, length = (
            warp.block.shared + (request.data[lane] & OFFSET_MASK),
            request.data[request.width + lane],
        )
        if length == 16:  # A size that is known saves a call.
            copy_bytes(target, request.hosts[lane], 16)
        else:
            copy_bytes(target, request.hosts[lane], length)


@compiled
def _operand(request: Request, index: int, lane: int) -> int:
    low = 2 * index * request.width + lane
    return request.data[low] | request.data[low + request.width] << 32


@compiled
def _store(request: Request, lanes: int) -> None:
    staged, width = request.staged, request.width
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        host = request.hosts[lane]
        if request.size <= 4:
            write_bytes(host, request.size, request.data[lane])
        elif request.local_lanes >> lane & 1:
            for word in range(request.size >> 2):
                uint32s(host)[word * width] = request.data[word * width + lane]
        elif request.size == 8:
            write_bytes(host, 8, _operand(request, 0, lane))
        elif request.size == 12:
            write_bytes(host, 8, _operand(request, 0, lane))
            write_bytes(host + 8, 4, request.data[2 * width + lane])
        else:
            for part in range(request.size >> 4):
                for word in range(HALF_WORDS):
                    staged[word] = request.data[(part * HALF_WORDS + word) * width + lane]
                copy_bytes(host + 16 * part, staged.address, 16)


@compiled
def _combine(request: Request, host: int, size: int, first: int, second: int, is_contended: bool) -> int:
    """Returns what was there."""
    while True:
        old = read_bytes(host, size)
        new = call(request.combine, old, first, second, 0)
        if not is_contended:
            write_bytes(host, size, new)
            return old
        if compare_exchange(host, size, old, new):
            return old


@compiled
def _update_wide(warp: Warp, request: Request, lane: int, is_contended: bool) -> None:
    """A vector is atomic element by element. The host cannot exchange 16 bytes, so that takes a lock."""
    host, lock = request.hosts[lane], request.lock
    if request.combine:
        low = _combine(request, host, 8, _operand(request, 0, lane), 0, is_contended)
        high = _combine(request, host + 8, 8, _operand(request, 1, lane), 0, is_contended)
    else:
        while is_contended and not compare_exchange(lock, 8, 0, 1):
            pass
        low, high = int64s(host)[0], int64s(host)[1]
        last = request.words // 2 - 2
        if not last or (low == _operand(request, 0, lane) and high == _operand(request, 1, lane)):
            staged = int64s(request.staged.address)
            staged[0] = _operand(request, last, lane)
            staged[1] = _operand(request, last + 1, lane)
            copy_bytes(host, staged.address, 16)
        if is_contended:
            store_release(lock, 0)
    if request.outcome != Outcome.NOTHING:
        result = uint32s(warp.address + request.place)
        for word in range(HALF_WORDS):
            result[word * request.width + lane] = (high if word & 2 else low) >> 32 * (word & 1)


@compiled
def _update(warp: Warp, request: Request, lanes: int, is_contended: bool) -> None:
    size = request.size
    result = uint32s(warp.address + request.place)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        is_racing = is_contended and not request.shared_lanes >> lane & 1
        if size > 8:
            _update_wide(warp, request, lane, is_racing)
            continue
        first = _operand(request, 0, lane)
        old = _combine(request, request.hosts[lane], size, first, _operand(request, 1, lane), is_racing)
        if request.outcome == Outcome.SWAPPED_PREDICATE:
            result[0] = result[0] & ~(1 << lane) | int(old == first) << lane
        elif request.outcome != Outcome.NOTHING:
            value = old if request.outcome == Outcome.OLD_VALUE else int(old == first)
            result[lane] = value
            if size == 8:
                result[request.width + lane] = value >> 32


@compiled
def _transfer_ragged(warp: Warp, request: Request, lane: int) -> None:
    """Byte by byte, for an unaligned access to local memory, in which a lane's words do not adjoin."""
    skew, size = request.values[lane] & 3, min(request.size, 4)
    sign = request.is_signed << (8 * size - 1)
    for word in range(max(request.size >> 2, 1)):
        at, value = word * request.width + lane, 0
        for byte in range(size):
            offset = skew + 4 * word + byte
            host = uint8s(request.hosts[lane] - skew + (offset & ~3) * request.width + (offset & 3))
            if request.access == Access.STORE:
                host[0] = request.data[at] >> 8 * byte
            value |= host[0] << 8 * byte
        if request.access == Access.LOAD:
            registers = uint32s(warp.address + request.place)
            registers[at] = placed(request, registers[at], (value ^ sign) - sign)


@compiled
def transfer(warp: Warp, request: Request, lanes: int, is_contended: bool) -> None:
    """Carries out a located access for some of its lanes. `is_contended`: other host threads are running."""
    unit = min(request.size, 4)
    for lane in range(request.width if request.alignment < unit and request.local_lanes else 0):
        if (lanes & request.local_lanes) >> lane & 1 and request.values[lane] & (unit - 1):
            _transfer_ragged(warp, request, lane)
            lanes &= ~(1 << lane)
    if request.policy >= Policy.COPY:
        _copy(warp, request, lanes)
    elif request.access == Access.LOAD:
        _load(warp, request, lanes)
    elif request.access == Access.STORE:
        _store(request, lanes)
    else:
        _update(warp, request, lanes, is_contended)
