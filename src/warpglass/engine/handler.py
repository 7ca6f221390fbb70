"""Generates the handler of one instruction form. Guards and lane masks are applied here and nowhere else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from warpglass.engine.chain import Chain, new_handler
from warpglass.engine.emitter import Memory, when
from warpglass.engine.fast_access import FastAccess, scalar_source
from warpglass.engine.state import (
    CLOCK_STEP,
    GUARD_WORD,
    HALF_WORDS,
    INSTRUCTION_SIZE,
    NARROW,
    POLL_COST,
    Observing,
    Warp,
)
from warpglass.engine.texture_unit import Unit
from warpglass.engine.tile_access import ROW_BYTES, TileAccess
from warpglass.lanes.integers import with_half
from warpglass.lanes.loops import fold
from warpglass.lanes.machine import Address, Machine
from warpglass.lanes.values import F64, S32, U32, U64, Type, Value, constant, join, select, split
from warpglass.lanes.warp import ballot, first_lane, lanes_of
from warpglass.native.structs import offset_of
from warpglass.records.counters import Access, Space
from warpglass.records.execution import (
    CODE_WINDOW,
    CONSTANT_BANK_BYTES,
    CONSTANT_WINDOW,
    INSTRUCTION_BYTES,
    Event,
    Outcome,
    Policy,
)

_OBSERVER = ir.FunctionType(U64.llvm(), [U64.llvm()])


class Lanes(NamedTuple):
    """Which lanes a handler works on."""

    width: int = NARROW
    is_guarded: bool = False
    is_negated: bool = False  # A guard that is negated but absent is never true.
    is_masked: bool = False


def generate(symbol: str, declare: Callable[[Machine], None], lanes: Lanes) -> str:
    """The LLVM IR of a handler."""
    module = ir.Module()
    function = new_handler(module, symbol)
    general = HandlerBuilder(function, function, lanes).build(declare)
    if general is not None:
        HandlerBuilder(general, function, lanes).build(declare)
    return str(module)


class HandlerBuilder(Machine):
    def __init__(self, function: Any, handler: Any, lanes: Lanes) -> None:
        self._is_quick = function is handler
        self._general: Any = None
        self._is_alike = True  # So far it has done the same in any warp.
        self._chain = chain = Chain(function, handler)
        self.builder = chain.builder
        self.width = lanes.width
        self._register_bytes = 4 * lanes.width
        self._is_masked = lanes.is_masked
        self._warp, self._instruction, self._context = chain.warp, chain.instruction, chain.context
        self._request = self._context.follow("request")
        self._registers: list[tuple[Memory, Value]] = []
        self._scalars: list[tuple[Memory, Value]] = []
        self.active = self.enabled = self._warp["active"].to(Type("unsigned", lanes.width))
        if lanes.is_masked:
            self.enabled = self.read_state("lane_mask")
        elif lanes.is_guarded or lanes.is_negated:
            guard = self.read_scalar(self.word(GUARD_WORD)) if lanes.is_guarded else self._constant(-1)
            self.enabled = self.active & (~guard if lanes.is_negated else guard)
            with when(self.enabled == 0):
                self._chain.go_on()

    def build(self, declare: Callable[[Machine], None]) -> Any:
        """Returns the function for the general paths, which is still to be built, if it needs one."""
        declare(self)
        self.finish()
        self._chain.close()
        return self._general

    def word(self, index: int) -> Value:
        with self._chain.once():
            return (self._instruction.place("words") + 4 * index).load(U32)

    def sink(self) -> Value:
        return self._constant(offset_of(Warp, "sink"))

    def read_register(self, place: Value, index: Value | int = 0) -> Value:
        self._is_alike = False
        return (self._warp.memory + place + index * self._register_bytes).load(U32, self.width)

    def read_scalar(self, place: Value, index: int = 0) -> Value:
        self._is_alike = False
        return (self._warp.memory + place + 4 * index).load(U32)

    def read_constant(self, bank: int, offset: Value) -> Value:
        with self._chain.once():
            start = (self._context.follow("launch").place("banks") + 8 * bank).load(U64)
        return (Memory.at(start) + offset).load_fixed(U32)

    def read_state(self, name: str) -> Value:
        self._is_alike = False
        launch = self._context.follow("launch")
        if name == "nanoseconds":
            return (self.read_state("clock").to(F64) * launch["nanoseconds_per_clock"]).to(U64)
        if name == "clock":
            clock = self._warp["clock"]
            self._warp["clock"] = clock + CLOCK_STEP
            return clock
        if name in ("live", "lane_mask"):
            return self._warp[name].to(self.active.type)
        with self._chain.once():
            block = self._chain.leader.follow("block")
        owner = next(each for each in (self._warp, block, launch) if name in each.members)
        return owner.place(name).load(U32, self.width) if owner.members[name].is_array else owner[name]

    def code_address(self, distance: Value | None = None) -> Value:
        record = self._instruction.memory + (0 if distance is None else distance.view(S32))
        offset = record.address - self._context.follow("launch")["program"]
        return offset / (INSTRUCTION_SIZE // INSTRUCTION_BYTES) + CODE_WINDOW

    def write_register(self, place: Value, index: Value | int, value: Value) -> None:
        self._registers.append(
            (self._warp.memory + place + index * self._register_bytes, value.spread(self.width))
        )

    def write_scalar(self, place: Value, index: int, value: Value) -> None:
        self._scalars.append((self._warp.memory + place + 4 * index, value))

    def write_predicate(self, place: Value, index: int, mask: Value) -> None:
        self.write_scalar(place, index, mask & self.enabled | self.read_scalar(place, index) & ~self.enabled)

    def load(
        self,
        address: Address,
        size: int,
        signed: bool,
        place: Value,
        policy: int,
        uniform: bool,
        upper: Value | None = None,
        half: int | None = None,
    ) -> None:
        gap = {} if upper is None else {"gap": (upper - place - HALF_WORDS * self._register_bytes).view(S32)}

        def deliver(words: Sequence[Value]) -> None:
            for index, word in enumerate(words):
                if uniform:
                    self.write_scalar(place, index, word.lane(first_lane(self.enabled)))
                elif upper is not None and index >= HALF_WORDS:
                    self.write_register(upper, index - HALF_WORDS, word)
                elif half is not None:
                    self.write_register(place, 0, with_half(self.read_register(place), half, word))
                else:
                    self.write_register(place, index, word)
            self.finish()

        fields: dict[str, Value | int] = {
            "access": Access.LOAD,
            "is_signed": signed,
            "policy": policy,
            "place": place,
            "is_uniform": uniform,
            "half": 0 if half is None else half + 1,
            **gap,
        }

        def give_up(lanes: Value) -> None:
            self._describe(address, size, fields)
            self._request["lanes"] = lanes
            self._chain.stop(Event.ACCESS)

        def fast(path: FastAccess) -> None:
            is_plain = not uniform and upper is None and half is None
            registers = self._warp.memory + place if is_plain else None
            if registers is not None:
                path.load_few(signed, registers, self.finish, give_up)
            path.load(signed, deliver, registers, self.finish)

        if policy == Policy.COHERENT:
            self._note_poll()
        self._access(address, size, fields, is_timed_event=policy == Policy.COHERENT, fast=fast)

    def load_scalars(self, address: Value, count: int, place: Value) -> None:
        whole = Address(Space.GLOBAL, address, self._constant(0), alignment=4)
        is_constant = address >> 32 == CONSTANT_WINDOW >> 32
        fields: dict[str, Value | int] = {
            **dict.fromkeys(("lanes", "is_uniform", "is_scalar"), 1),
            **dict.fromkeys(("is_signed", "half"), 0),
            "space": select(is_constant, self._constant(Space.CONSTANT), Space.GLOBAL),
            "access": Access.LOAD,
            "policy": Policy.CACHED,
            "place": place,
        }
        with when(self._context["is_observed"] != 0, likely=False):
            self._describe(whole, 4 * count, fields)
        with scalar_source(self._chain, address, 4 * count) as memory:
            (self._warp.memory + place).store(memory.load(U32, count))
            self.finish()
        self._describe(whole, 4 * count, fields)
        self.leave(Event.ACCESS, lanes=self._constant(1))

    def exclude(self, lanes: Value, place: Value, count: int) -> None:
        if self._is_quick:  # Before any write, since the general paths read the operands again.
            with when(self.enabled & lanes != 0, likely=False):
                self._start_over_in_general()
            return
        enabled, self.enabled = self.enabled, self.enabled & lanes
        for index in range(count):
            self.write_register(place, index, self._constant(0))
        self._commit()
        self.enabled = enabled & ~lanes

    def store(self, address: Address, size: int, data: Sequence[Value], policy: int) -> None:
        self._access(
            address,
            size,
            {"access": Access.STORE, "policy": policy},
            data,
            is_timed_event=address.space in (Space.GLOBAL, Space.GENERIC),
            fast=lambda path: path.store(data, self.finish),
        )

    def atomic(
        self,
        address: Address,
        size: int,
        operands: Sequence[Value],
        combine: Callable[..., Value] | None,
        outcome: int,
        place: Value,
    ) -> None:
        fields: dict[str, Value | int] = {
            "access": Access.REDUCTION if outcome == Outcome.NOTHING else Access.ATOMIC,
            "policy": Policy.COHERENT,
            "outcome": outcome,
            "place": place,
            "combine": self._combine_function(combine, size, len(operands) if size <= 8 else 1),
        }
        is_plain = size in (4, 8) and address.space in (Space.GLOBAL, Space.SHARED, Space.GENERIC)
        if is_plain and self._is_quick:  # Before any write, since one may be to the guard.
            self._start_over_in_general()
            return
        data = [half for operand in operands for half in split(operand.to(U64))]

        def deliver(old: Value) -> None:
            is_swapped = old == operands[0].to(old.type)
            if outcome == Outcome.SWAPPED_PREDICATE:
                self.write_predicate(place, 0, ballot(is_swapped, self.width))
            elif outcome != Outcome.NOTHING:
                result = old if outcome == Outcome.OLD_VALUE else is_swapped.to(old.type)
                for index, word in enumerate(split(result) if size == 8 else [result]):
                    self.write_register(place, index, word)
            if outcome != Outcome.NOTHING:
                self._note_poll()
            self.finish()

        def update(path: FastAccess) -> None:
            # Only one host thread runs a block, but any may reach global memory.
            is_alone = (self._context["is_contended"] == 0) | (address.space == Space.SHARED)
            with when(is_alone & (self._context["is_observed"] == Observing.NOT) & (self.enabled != 0)):
                path.update(operands, combine, deliver)  # type: ignore[arg-type]

        self._access(address, size, fields, data, is_timed_event=True, fast=update if is_plain else None)

    def load_tiles(self, addresses: Value, count: int, is_request: bool) -> list[Value]:
        return self._tiles(addresses, count, Access.LOAD, is_request).load()

    def store_tiles(self, addresses: Value, tiles: Sequence[Value]) -> None:
        self._tiles(addresses, len(tiles), Access.STORE, is_request=True).store(tiles)

    def textures(self) -> Unit:
        return Unit(self, self._context, self._describe)

    def repeat(self, count: int, body: Callable[[Value], None]) -> None:
        def step(index: Value, nothing: Value) -> Value:
            body(index)
            self._commit()
            return nothing

        fold(range(count), self._constant(0), step)

    def request(
        self,
        event: int,
        address: Address,
        size: int,
        access: int,
        *arguments: Value | int,
        data: Sequence[Value],
        policy: int = 0,
        combine: Callable[..., Value] | None = None,
    ) -> None:
        fields: dict[str, Value | int] = {
            "access": access,
            "policy": policy,
            "outcome": Outcome.NOTHING,
            "is_described": event == Event.ACCESS,
            "combine": self._combine_function(combine, size, 2 if event == Event.BULK else 1),
        }
        self._commit()
        self._describe(address, size, fields, data)
        self.leave(event, *arguments)

    def jump(self, lanes: Value, distance: Value) -> None:
        self._commit()
        with when(lanes == self.active, likely=True):
            self._chain.branch(distance)
        self.leave(Event.DIVERGE, distance, lanes=lanes, when=lanes != 0)

    def leave(
        self,
        event: int,
        *arguments: Value | int,
        lanes: Value | None = None,
        values: Value | None = None,
        when: Value | None = None,
    ) -> None:
        self._commit()
        with self.builder.if_then((self._constant(1) == 1 if when is None else when).ir):
            if event != Event.NONE:  # A step's end must leave the access that the step described.
                self._request["lanes"] = self.enabled if lanes is None else lanes
                self._request["width"] = self.width
            if event in (Event.EXIT, Event.BARRIER):
                is_for_all = (self.enabled if lanes is None else lanes) is self.active
                self._context["is_unanimous"] = self._is_alike and is_for_all
            for index, argument in enumerate(arguments):
                number = argument.view(S32) if isinstance(argument, Value) else self._constant(argument)
                (self._request.place("arguments") + 8 * index).store(number.to(U64))
            if values is not None:
                self._request.place("values").store(values.to(U64).spread(self.width))
            self._chain.stop(event)

    def enter_prelude(self, word: int) -> None:
        self._chain.leader["pc"] = self._instruction.memory.address
        self._chain.enter(Memory.at((self._instruction.place("words") + 4 * word).load(U64)))
        self.builder.position_at_end(self.builder.append_basic_block())

    def leave_prelude(self, word: int) -> None:
        handler = (self._instruction.place("words") + 4 * word).load(U64)
        self._chain.enter(Memory.at(self._chain.leader["pc"]), handler)
        self.builder.position_at_end(self.builder.append_basic_block())

    def finish(self) -> None:
        self._commit()
        self._chain.go_on()

    def _access(
        self,
        address: Address,
        size: int,
        fields: dict[str, Value | int],
        data: Sequence[Value] = (),
        *,
        is_timed_event: bool,
        fast: Callable[[FastAccess], None] | None,
    ) -> None:
        """Tries the vector paths, and leaves anything else, faults too, to the driver."""
        self._commit()
        if self._is_masked:
            with when(self.enabled == 0, likely=False):
                self._chain.go_on()
        with self._chain.once():
            observing = self._context["is_observed"]
        if fast is not None:
            may_try = observing != Observing.SEEN_BY_OTHERS if is_timed_event else observing == observing
            if fields["access"] == Access.STORE:
                may_try &= observing != Observing.ALL_STORES
            with when(may_try & (self.enabled == -1) if self._is_quick else may_try, likely=True):
                with when(observing != Observing.NOT, likely=False):
                    self._describe(address, size, fields)
                fast(FastAccess(self._chain, self.enabled, address, size, self._is_quick))
            if self._is_quick:
                self._start_over_in_general()
                return
        self._describe(address, size, fields, data)
        self.leave(Event.ACCESS)

    def _tiles(self, addresses: Value, count: int, access: Access, is_request: bool) -> TileAccess:
        tiles = TileAccess(self._warp, self._context, addresses, count)
        wrong = tiles.outside | tiles.misaligned
        watcher = self._context["is_observed" if is_request else "on_tiles"]
        with when((wrong != 0) | (watcher != 0), likely=False):
            address = Address(Space.SHARED, self._constant(0, U64), addresses)
            self._describe(
                address, ROW_BYTES, {"access": access, "lanes": tiles.lanes, "policy": Policy.CACHED}
            )
            for event, lanes in ((Event.OUT_OF_BOUNDS, tiles.outside), (Event.MISALIGNED, tiles.misaligned)):
                with when(lanes != 0):
                    self._context["stopped_lane"] = first_lane(lanes)
                    self.leave(event, lanes=lanes)
            if not is_request:
                callee = self.builder.inttoptr(watcher.ir, _OBSERVER.as_pointer())
                self.builder.call(callee, [self._context["observer"].ir])
        return tiles

    def _note_poll(self) -> None:
        self._context["budget"] -= POLL_COST
        self._context["has_polled"] = 1

    def _start_over_in_general(self) -> None:
        """The general paths are a function of their own, which keeps the quick ones' loop tight."""
        if self._general is None:
            self._general = new_handler(self.builder.module, "general")
            self._general.linkage = "internal"
            self._general.attributes.add("noinline")
        self._chain.hand_over(self._general)
        self.builder.position_at_end(self.builder.append_basic_block())

    def _describe(
        self, address: Address, size: int, fields: dict[str, Value | int], data: Sequence[Value] = ()
    ) -> None:
        for index, word in enumerate(data):
            (self._request.place("data") + index * self._register_bytes).store(word.spread(self.width))
        self._request["words"], self._request["width"] = len(data), self.width
        common = {"lanes": self.enabled, "space": address.space, "size": size, "is_described": 1}
        common |= {"alignment": address.alignment or size, "is_scalar": 0}
        for name, value in {**common, **fields}.items():
            self._request[name] = value  # type: ignore[assignment]
        full = address.low.to(U64) if address.high is None else join(address.low, address.high)
        # As in the generic window, but far outside if it leaves its bank.
        if address.space == Space.CONSTANT:
            full += select(
                full < CONSTANT_BANK_BYTES, full.constant(address.bank * CONSTANT_BANK_BYTES), 1 << 31
            )
            full = (full & 0xFFFFFFFF) + CONSTANT_WINDOW
        self._request.place("values").store((full + address.base).spread(self.width))

    def _combine_function(self, combine: Callable[..., Value] | None, size: int, count: int) -> Value | int:
        if combine is None:
            return 0
        type = Type("unsigned", 8 * min(size, 8))
        kind = ir.FunctionType(U64.llvm(), [U64.llvm()] * (1 + count))
        function = ir.Function(self.builder.module, kind, self.builder.module.get_unique_name("combine"))
        function.linkage = "internal"
        function.attributes.add("nounwind")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(
            combine(*(Value(builder, argument, U64).to(type) for argument in function.args)).to(U64).ir
        )
        return Memory(self.builder, function).address

    def _commit(self) -> None:
        self._is_alike &= not (self._scalars or self._registers)
        for memory, value in self._scalars:
            memory.store(value)
        if self._registers:
            with self.builder.if_else((self.enabled == -1).ir, likely=True) as (whole, part):
                with whole:
                    for memory, value in self._registers:
                        memory.store(value)
                with part:
                    for memory, value in self._registers:
                        memory.store(select(lanes_of(self.enabled), value, memory.load(U32, self.width)))
        self._registers, self._scalars = [], []

    def _constant(self, number: int, type: Type = U32) -> Value:
        return constant(self.builder, number, type)
