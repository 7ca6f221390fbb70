"""The vector paths of loads and stores: all lanes aligned and inside one region."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from warpglass.engine.emitter import Fields, Memory, each_lane, repeat_flags, when
from warpglass.engine.state import HINT_WORD
from warpglass.lanes.machine import Address
from warpglass.lanes.values import S32, S64, U32, U64, Type, Value, maximum, minimum, per_lane, select
from warpglass.lanes.warp import ballot, concatenate, first_lane, holds_for
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Space
from warpglass.records.execution import CONSTANT_WINDOW, SHARED_WINDOW

_GROUP = 8  # Blocks that are 8, 16 or 32 threads wide give patterns that repeat in groups of this many lanes.
_WIDE_SPACES = (Space.GLOBAL, Space.GENERIC)
_REGION_ALIGNMENT = 32  # Only registered host memory can have less, and is left to the driver.
# Neighbouring warps run next, and usually want the memory that follows. The nearer serves short rows.
_PREFETCH_DISTANCES = (512, 2048)


@contextmanager
def scalar_source(instruction: Fields, context: Fields, address: Value, size: int) -> Iterator[Memory]:
    """Enters with the host memory, if it lies in constant bank 0 or where this instruction went last time."""
    launch = context.follow("launch")
    region = _last_region(instruction, launch)
    is_constant = address >> 32 == CONSTANT_WINDOW >> 32
    offset = address - select(is_constant, CONSTANT_WINDOW, region["start"])
    length = select(is_constant, launch["bank_sizes"], region["size"])
    with when((offset < length) & (offset + size <= length), likely=True):
        yield Memory.at(select(is_constant, launch["banks"], region["start"] + region["to_host"])) + offset


def _last_region(instruction: Fields, launch: Fields) -> Fields:
    return launch.follow("regions", (instruction.place("words") + 4 * HINT_WORD).load(U32))


class FastAccess:
    """Each method emits paths that end in its callback, and falls through where none applies.

    The quick paths are for a full warp in a regular pattern; the general ones take any mask and pattern.
    """

    def __init__(
        self,
        warp: Fields,
        instruction: Fields,
        context: Fields,
        enabled: Value,
        address: Address,
        size: int,
        is_quick: bool,
    ) -> None:
        self._warp = warp
        self._instruction = instruction
        self._context = context
        self._enabled = enabled
        self._address = address
        self._size = size
        self._is_quick = is_quick
        least = min(size, 4) if address.space == Space.LOCAL else 1
        self._misaligned = max(address.alignment or size, least) - 1
        self._width = enabled.type.bits
        self._register_bytes = 4 * self._width
        self._lane = per_lane(enabled.builder, range(self._width))
        # Local memory interleaves lanes word by word, so a wide access is several narrow ones.
        self._step = min(size, 4) if address.space == Space.LOCAL else size
        self._pieces = size // self._step
        self._element = Type("unsigned", 8 * min(size, 4))
        self._count = max(self._step // 4, 1)  # Elements per lane and piece.

    def load(self, signed: bool, deliver: Callable[[Sequence[Value]], None]) -> None:
        def read(pattern: Callable[[Memory], list[Value]]) -> None:
            words = [
                word
                for piece in range(self._pieces)
                for word in pattern(memory + piece * self._register_bytes)
            ]
            deliver(
                [word.view(word.type.signed).to(S32).view(U32) if signed else word.to(U32) for word in words]
            )

        elements = self._width * self._count
        if self._is_quick:
            with self._whole_run(writing=False) as memory:
                read(lambda at: self._to_registers(at.load(self._element, elements)))
            with self._whole_groups(step=0) as (memory, starts):
                read(lambda at: self._broadcast([at + start for start in starts]))
            with self._whole_groups(step=self._step) as (memory, starts):
                length = _GROUP * self._count
                read(
                    lambda at: self._to_registers(
                        concatenate([(at + s).load(self._element, length) for s in starts])
                    )
                )
            return
        with self._located(writing=False) as (memory, offsets, first):
            leader = self._of_first(offsets, first)
            with when(self._is_consecutive(offsets, leader, first)):
                start = leader.to(U64) - first.to(U64) * self._step
                flags = repeat_flags(self._enabled, self._count)
                read(lambda at: self._to_registers((at + start).load_masked(self._element, flags)))
            with when(holds_for(self._enabled, offsets == leader)):
                read(lambda at: self._broadcast([at + leader] * (self._width // _GROUP)))
            read(lambda at: self._gather(at, offsets))

    def store(self, data: Sequence[Value], done: Callable[[], None]) -> None:
        words = [word.to(self._element).spread(self._width) for word in data]
        pieces = [self._to_memory(words[at : at + self._count]) for at in range(0, len(words), self._count)]
        if self._is_quick:
            with self._whole_run(writing=True) as memory:
                for index, piece in enumerate(pieces):
                    (memory + index * self._register_bytes).store(piece)
                done()
            with self._whole_groups(self._step, writing=True) as (memory, starts):
                length = _GROUP * self._count
                for index, start in enumerate(starts):
                    (memory + start).store(pieces[0].pick(range(index * length, (index + 1) * length)))
                done()
            return
        with self._located(writing=True) as (memory, offsets, first):
            leader = self._of_first(offsets, first)
            with when(self._is_consecutive(offsets, leader, first)):
                run = memory + (leader.to(U64) - first.to(U64) * self._step)
                for index, piece in enumerate(pieces):
                    (run + index * self._register_bytes).store_masked(
                        piece, repeat_flags(self._enabled, self._count)
                    )
                done()

            table, staged = self._scratch(offsets)
            for index, piece in enumerate(pieces):
                staged.store(piece)
                with each_lane(self._enabled) as lane:
                    target = memory + index * self._register_bytes + (table + lane * 4).load(U32)
                    target.store((staged + lane * self._step).load(self._element, self._count))
            done()

    def update(
        self, operands: Sequence[Value], combine: Callable[..., Value], deliver: Callable[[Value], None]
    ) -> None:
        """An atomic that no other host thread can disturb, lane after lane. It delivers the old values."""
        type = Type("unsigned", 8 * self._size)
        with self._located(writing=True) as (memory, offsets, _):
            table, staged = self._scratch(offsets)
            olds, *rows = (staged + index * self._width * self._size for index in range(1 + len(operands)))
            for row, operand in zip(rows, operands, strict=True):
                row.store(operand.to(type).spread(self._width))
            with each_lane(self._enabled) as lane:
                target = memory + (table + lane * 4).load(U32)
                old = target.load(type)
                target.store(combine(old, *((row + lane * self._size).load(type) for row in rows)).to(type))
                (olds + lane * self._size).store(old)
            deliver(olds.load(type, self._width))

    @contextmanager
    def _whole_run(self, writing: bool) -> Iterator[Memory]:
        """Enters if the warp covers one run of host memory, which one check of its ends can vouch for."""
        low = self._address.low
        is_local = self._address.space == Space.LOCAL
        if (is_local and self._size < 4) or (low.lanes is None and not is_local):
            is_run = self._enabled != self._enabled
        else:
            is_run = self._is_everywhere(low - self._lane * (0 if is_local else self._size), low.lane(0))
        with when(is_run):
            memory, length, offset = self._space(low.lane(0), writing)
            with when(
                self._fits(offset, low.lane(0), self._size * (1 if is_local else self._width), length),
                likely=True,
            ):
                place = memory + offset * (self._width if is_local else 1)
                self._prefetch(place, self._size * self._width)
                yield place

    def _prefetch(self, place: Memory, size: int) -> None:
        if self._address.space == Space.GLOBAL:
            for distance in _PREFETCH_DISTANCES:
                (place + distance).prefetch(size)

    @contextmanager
    def _whole_groups(self, step: int, writing: bool = False) -> Iterator[tuple[Memory, list[Value]]]:
        """Enters if each group's lanes are `step` apart, with the host memory and the groups' offsets."""
        low = self._address.low.spread(self._width)
        heads = low.pick([lane - lane % _GROUP for lane in range(self._width)])
        is_grouped = self._is_everywhere(low - (self._lane & (_GROUP - 1)) * step, heads)
        with when(is_grouped & (self._address.space != Space.LOCAL)):
            memory, length, first = self._space(low.lane(0), writing)
            lows = [low.lane(lane) for lane in range(0, self._width, _GROUP)]
            starts = [first + (each.to(U64) - lows[0].to(U64)) for each in lows]
            span = self._size + step * (_GROUP - 1)
            fits = [self._fits(start, each, span, length) for start, each in zip(starts, lows, strict=True)]
            with when(reduce(operator.and_, fits), likely=True):
                for start in starts if step else ():
                    self._prefetch(memory + start, span)
                yield memory, starts

    def _is_everywhere(self, low: Value, expected: Value) -> Value:
        """Whether all lanes have the expected low half, and one high half."""
        differences = low ^ expected
        if (high := self._address.high) is not None:
            differences |= high ^ high.lane(0)
        return ballot(differences != 0, self._width) == 0

    def _fits(self, offset: Value, low: Value, span: int, length: Value) -> Value:
        inside = (offset < length) & (offset + span <= length) & (offset & self._misaligned == 0)
        return inside if self._address.space not in _WIDE_SPACES else inside & (low <= (1 << 32) - span)

    def _space(self, low: Value, writing: bool, high: Value | None = None) -> tuple[Memory, Value, Value]:
        """The host memory that a lane's address should lie in, its length, and the address's offset."""
        address, launch = self._address, self._context.follow("launch")
        if address.space == Space.SHARED:
            return (
                Memory.at(self._warp.follow("block")["shared"]),
                launch["shared_bytes"],
                (low & OFFSET_MASK).to(U64),
            )
        if address.space == Space.LOCAL:
            return Memory.at(self._warp["local"]), launch["local_bytes"], low.to(U64)
        if address.space == Space.CONSTANT:
            start, length = (
                (launch.place(name) + 8 * address.bank).load(U64) for name in ("banks", "bank_sizes")
            )
            return Memory.at(start), length, low.to(U64)
        full = address.base + low.to(U64)
        if address.high is not None:
            full += (address.high.lane(0) if high is None else high).to(U64) << 32
        # Most likely it lies where this instruction went last time.
        region = _last_region(self._instruction, launch)
        start = region["start"] & -_REGION_ALIGNMENT
        host, length = start + region["to_host"], region["writable_size" if writing else "size"]
        length = select(start == region["start"], length, 0)
        if address.space == Space.GENERIC:
            shared = full >> 32 == SHARED_WINDOW >> 32
            start = select(shared, SHARED_WINDOW + (self._warp.follow("block")["rank"] << RANK_SHIFT), start)
            length = select(shared, launch["shared_bytes"], length)
            host = select(shared, self._warp.follow("block")["shared"], host)
        return Memory.at(host), length, full - start

    @contextmanager
    def _located(self, writing: bool) -> Iterator[tuple[Memory, Value, Value]]:
        """Enters if every lane is in bounds, with the host memory, each lane's offset and the first lane."""
        address, enabled = self._address, self._enabled
        first = first_lane(enabled)
        offsets = address.low.spread(self._width)
        if address.space == Space.SHARED:
            offsets &= OFFSET_MASK
        low = self._of_first(offsets, first)
        high = None if address.high is None else self._of_first(address.high, first)
        memory, length, offset = self._space(low, writing, high)
        fine = (
            enabled == enabled
            if address.high is None or high is None
            else holds_for(enabled, address.high == high)
        )
        if address.space in _WIDE_SPACES:
            # Offsets have 32 bits. They count from the region's start, or from where the low half is zero.
            origin = (offset - low.to(U64)).view(S64)
            before, after = maximum(-origin, 0), maximum(origin, 0)
            fine &= (before < 1 << 32) & (after & self._misaligned == 0)
            length = minimum(length.view(S64) - after, (1 << 32) - before)
            memory += after
            offsets -= before.to(U32)
        last = length.view(S64) - self._size
        inside = (offsets <= last.to(U32)) & (offsets & self._misaligned == 0)
        with when(fine & (last >= 0) & holds_for(enabled, inside), likely=True):
            if address.space == Space.LOCAL:
                offsets = (offsets & ~3) * self._width + self._lane * 4 + (offsets & 3)
            yield memory, offsets, first

    def _of_first(self, value: Value, first: Value) -> Value:
        if value.lanes is None:
            return value
        table = self._context.place("scratch")
        table.store(value)
        return (table + first * 4).load(U32)

    def _is_consecutive(self, offsets: Value, leader: Value, first: Value) -> Value:
        in_step = holds_for(self._enabled, offsets - self._lane * self._step == leader - first * self._step)
        return in_step & (leader < (1 << 32) - self._width * self._step)

    def _scratch(self, offsets: Value) -> tuple[Memory, Memory]:
        table = self._context.place("scratch")
        table.store(offsets)
        return table, table + self._register_bytes

    def _gather(self, memory: Memory, offsets: Value) -> list[Value]:
        table, staged = self._scratch(offsets)
        with each_lane(self._enabled) as lane:
            source = memory + (table + lane * 4).load(U32)
            (staged + lane * self._step).store(source.load(self._element, self._count))
        return self._to_registers(staged.load(self._element, self._width * self._count))

    def _broadcast(self, groups: Sequence[Memory]) -> list[Value]:
        return [
            concatenate([(group + 4 * index).load(self._element).spread(_GROUP) for group in groups])
            for index in range(self._count)
        ]

    def _to_registers(self, flat: Value) -> list[Value]:
        return [
            flat.pick(range(index, self._width * self._count, self._count)) for index in range(self._count)
        ]

    def _to_memory(self, words: Sequence[Value]) -> Value:
        return concatenate([*words, *words[: len(words) == 3]]).pick(
            [index * self._width + lane for lane in range(self._width) for index in range(len(words))]
        )
