"""The vector paths of loads and stores: all lanes aligned and inside one region."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from warpglass.engine.chain import Chain
from warpglass.engine.emitter import Fields, Memory, each_lane, repeat_flags, when
from warpglass.engine.state import HINT_WORD, Observing
from warpglass.lanes.integers import count_ones, leading_zeros
from warpglass.lanes.machine import Address
from warpglass.lanes.values import (
    S32,
    U32,
    U64,
    Type,
    Value,
    intrinsic,
    join,
    minimum,
    patch,
    per_lane,
    select,
    split,
)
from warpglass.lanes.warp import ballot, concatenate, first_lane, holds_for
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Space
from warpglass.records.execution import CONSTANT_WINDOW, SHARED_WINDOW

_GROUP = 8  # Blocks that are 8, 16 or 32 threads wide give patterns that repeat in groups of this many lanes.
_NEARBY = 4096  # In bytes.
_FEW_LANES = 8  # So many are quicker to move one by one than to test for a pattern.
_WIDE_SPACES = (Space.GLOBAL, Space.GENERIC)
_REGION_ALIGNMENT = 32  # Only registered host memory can have less, and is left to the driver.
# Neighbouring warps run next, and usually want the memory that follows. The nearer serves short rows.
_PREFETCH_DISTANCES = (512, 2048)


@contextmanager
def scalar_source(chain: Chain, address: Value, size: int) -> Iterator[Memory]:
    """Enters with the host memory, if it lies in constant bank 0 or where this instruction went last time."""
    with chain.once():
        launch = chain.context.follow("launch")
        region = _last_region(chain.instruction, launch)
        constants = address.constant(CONSTANT_WINDOW), launch["banks"], _room(launch["bank_sizes"], size)
        others = region["start"], region["start"] + region["to_host"], _room(region["size"], size)
    is_constant = address >> 32 == CONSTANT_WINDOW >> 32
    start, host, room = (select(is_constant, *pair) for pair in zip(constants, others, strict=True))
    with when(address - start < room, likely=True):
        yield Memory.at(host) + (address - start)


def _room(length: Value, span: int) -> Value:
    """The number of offsets at which so many bytes fit."""
    return intrinsic("usub.sat", length, span - 1)


def _widen(word: Value, signed: bool) -> Value:
    return word.view(word.type.signed).to(S32).view(U32) if signed else word.to(U32)


def _last_region(instruction: Fields, launch: Fields) -> Fields:
    return launch.follow("regions", (instruction.place("words") + 4 * HINT_WORD).load(U32))


class FastAccess:
    """Each method emits paths that end in its callback, and falls through where none applies.

    The quick paths are for a full warp in a regular pattern; the general ones take any mask and pattern.
    """

    def __init__(
        self,
        chain: Chain,
        enabled: Value,
        address: Address,
        size: int,
        is_quick: bool,
    ) -> None:
        self._chain = chain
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

    def load(
        self,
        signed: bool,
        deliver: Callable[[Sequence[Value]], None],
        registers: Memory | None,
        done: Callable[[], None],
    ) -> None:
        """If the words simply fill consecutive `registers`, it may put them there itself and call `done`."""

        def read(pattern: Callable[[Memory], list[Value]]) -> None:
            pieces = (pattern(memory + piece * self._register_bytes) for piece in range(self._pieces))
            deliver([_widen(word, signed) for piece in pieces for word in piece])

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
        with self._located(writing=False) as (memory, offsets):
            table, staged = self._scratch(offsets)
            with self._many_lanes(table) as (first, leader):
                with when(self._is_consecutive(offsets, leader, first)):
                    start = leader.to(U64) - first.to(U64) * self._step
                    flags = repeat_flags(self._enabled, self._count)
                    read(lambda at: self._to_registers((at + start).load_masked(self._element, flags)))
                with when(holds_for(self._enabled, offsets == leader)):
                    read(lambda at: self._broadcast([at + leader] * (self._width // _GROUP)))
            if registers is None or self._count > 2:
                read(lambda at: self._gather(at, table, staged))
                return
            ahead = self._stride_of_warps(table)
            with each_lane(self._enabled) as lane:
                source = memory + (table + lane * 4).load(U32)
                self._load_lane(source, registers + lane * 4, signed)
                if self._address.space == Space.GLOBAL:
                    (source + ahead).prefetch(1)
            done()

    def load_few(
        self, signed: bool, registers: Memory, done: Callable[[], None], give_up: Callable[[Value], None]
    ) -> None:
        """Checks and loads lane after lane. At one that does not fit, it gives up that and the rest."""
        address = self._address
        if self._is_quick or address.space != Space.GLOBAL or self._count > 2:
            return
        is_observed = self._chain.context["is_observed"] != Observing.NOT
        with when((count_ones(self._enabled) <= _FEW_LANES) & ~is_observed):
            memory, length, start = self._space(False, lambda: address.base)
            lows, highs = self._scratch(address.low.spread(self._width))
            if address.high is not None:
                highs.store(address.high.spread(self._width))

            def of_lane(half: Value) -> Value:
                return ((lows if half is address.low else highs) + lane * 4).load(U32)

            with each_lane(self._enabled) as lane:
                offset = self._address_of(of_lane) - start
                fits = (offset < _room(length, self._size)) & (offset & self._misaligned == 0)
                with when(~fits, likely=False):
                    give_up(self._enabled & -1 << lane.to(self._enabled.type))
                self._load_lane(memory + offset, registers + lane * 4, signed)
            done()

    def _load_lane(self, source: Memory, target: Memory, signed: bool) -> None:
        for piece in range(self._pieces):
            # At once, as a flag and its value that another host thread stores must be.
            whole = (source + piece * self._register_bytes).load(Type("unsigned", 8 * self._step))
            for index, word in enumerate(split(whole) if self._count == 2 else [_widen(whole, signed)]):
                (target + (piece + index) * self._register_bytes).store(word)

    def _stride_of_warps(self, offsets: Memory) -> Value:
        """How far ahead the next warps are likely to read, if this one's lanes lie close together; or 0."""
        last = self._width - 1 - leading_zeros(self._enabled)
        span = (offsets + last * 4).load(U32) - (offsets + first_lane(self._enabled) * 4).load(U32)
        return select(span < _NEARBY, span.constant(_NEARBY), 0)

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
        with self._located(writing=True) as (memory, offsets):
            table, staged = self._scratch(offsets)
            with (
                self._many_lanes(table) as (first, leader),
                when(self._is_consecutive(offsets, leader, first)),
            ):
                run = memory + (leader.to(U64) - first.to(U64) * self._step)
                for index, piece in enumerate(pieces):
                    (run + index * self._register_bytes).store_masked(
                        piece, repeat_flags(self._enabled, self._count)
                    )
                done()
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
        with self._located(writing=True) as (memory, offsets):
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
        with when(is_run, likely=True if self._address.space == Space.GLOBAL else None):
            memory, length, offset = self._lane_zero(writing)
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
            memory, length, first = self._lane_zero(writing)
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
        inside = (offset < _room(length, span)) & (offset & self._misaligned == 0)
        return inside if self._address.space not in _WIDE_SPACES else inside & (low <= (1 << 32) - span)

    def _space(self, writing: bool, sample: Callable[[], Value]) -> tuple[Memory, Value, Value]:
        """The host memory that the addresses should lie in, its length, and the address of its start.

        `sample` gives one lane's address.
        """
        address, chain = self._address, self._chain
        zero = self._enabled.constant(0, U64)
        with chain.once():
            launch, block = chain.context.follow("launch"), chain.leader.follow("block")
            if address.space == Space.CONSTANT:
                banks, sizes = (launch.place(name) + 8 * address.bank for name in ("banks", "bank_sizes"))
                return Memory.at(banks.load(U64)), sizes.load(U64), zero
            shared, shared_bytes = block["shared"], launch["shared_bytes"]
        if address.space == Space.SHARED:
            return Memory.at(shared), shared_bytes, zero
        if address.space == Space.LOCAL:
            return Memory.at(chain.warp["local"]), launch["local_bytes"], zero
        with chain.once():  # Most likely it lies where this instruction went last time.
            region = _last_region(chain.instruction, launch)
            start = region["start"] & -_REGION_ALIGNMENT
            host, length = start + region["to_host"], region["writable_size" if writing else "size"]
            length = select(start == region["start"], length, 0)
        if address.space == Space.GENERIC:
            is_shared = sample() >> 32 == SHARED_WINDOW >> 32
            start = select(is_shared, SHARED_WINDOW + (block["rank"] << RANK_SHIFT), start)
            length = select(is_shared, shared_bytes, length)
            host = select(is_shared, shared, host)
        return Memory.at(host), length, start

    def _address_of(self, pick: Callable[[Value], Value]) -> Value:
        """One lane's, as a U64."""
        address, low = self._address, pick(self._address.low)
        if address.space not in _WIDE_SPACES:
            return (low & OFFSET_MASK if address.space == Space.SHARED else low).to(U64)
        return address.base + (low.to(U64) if address.high is None else join(low, pick(address.high)))

    def _lane_zero(self, writing: bool) -> tuple[Memory, Value, Value]:
        """As `_space`, but with the offset of lane 0's address last."""
        full = self._address_of(lambda value: value.lane(0))
        memory, length, start = self._space(writing, lambda: full)
        return memory, length, full - start

    @contextmanager
    def _located(self, writing: bool) -> Iterator[tuple[Memory, Value]]:
        """Enters if every lane is in bounds, with the host memory and each lane's offset."""
        address, enabled = self._address, self._enabled

        def sample() -> Value:
            return self._address_of(self._of_first)

        memory, length, start = self._space(writing, sample)
        offsets = address.low.spread(self._width)
        fine = offsets == offsets
        if address.space == Space.SHARED:
            offsets &= OFFSET_MASK
        elif address.space in _WIDE_SPACES:
            # Offsets have 32 bits, so of a longer region only the part around the first lane counts.
            skipped = patch(
                length.constant(0),
                length >> 32 != 0,
                lambda: minimum(_room(sample() - start, 1 << 31), length) & -_REGION_ALIGNMENT,
            )
            memory, length = memory + skipped, minimum(length - skipped, (1 << 32) - 1)
            low, high = split(start + skipped - address.base)
            fine = select(offsets < low, high + 1, high) == (0 if address.high is None else address.high)
            offsets -= low
        fine &= (offsets < _room(length, self._size).to(U32)) & (offsets & self._misaligned == 0)
        with when(holds_for(enabled, fine), likely=True):
            if address.space == Space.LOCAL:
                offsets = (offsets & ~3) * self._width + self._lane * 4 + (offsets & 3)
            yield memory, offsets

    def _of_first(self, value: Value) -> Value:
        if value.lanes is None:
            return value
        table, _ = self._scratch(value)
        return (table + first_lane(self._enabled) * 4).load(U32)

    @contextmanager
    def _many_lanes(self, offsets: Memory) -> Iterator[tuple[Value, Value]]:
        """Enters if a pattern is worth looking for, with the first lane and its offset."""
        with when(count_ones(self._enabled) > _FEW_LANES):
            first = first_lane(self._enabled)
            yield first, (offsets + first * 4).load(U32)

    def _is_consecutive(self, offsets: Value, leader: Value, first: Value) -> Value:
        in_step = holds_for(self._enabled, offsets - self._lane * self._step == leader - first * self._step)
        return in_step & (leader < (1 << 32) - self._width * self._step)

    def _scratch(self, offsets: Value) -> tuple[Memory, Memory]:
        table = self._chain.context.place("scratch")
        table.store(offsets)
        return table, table + self._register_bytes

    def _gather(self, memory: Memory, table: Memory, staged: Memory) -> list[Value]:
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
