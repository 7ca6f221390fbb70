"""What an instruction can do to a warp. Opcodes are declared against this, and the engine implements it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from warpglass.lanes.textures import TextureUnit
from warpglass.lanes.values import U64, Value, join


@dataclass(frozen=True)
class Address:
    """base + (high:low). Keeping the parts apart lets the engine test a warp's pattern in 32 bits."""

    space: int
    base: Value  # U64, warp-wide.
    low: Value  # U32.
    high: Value | None = None
    bank: int = 0
    alignment: int | None = None  # In bytes, if less than the access's size will do.

    def full(self) -> Value:
        return self.base + (self.low.to(U64) if self.high is None else join(self.low, self.high))


class Machine(ABC):
    """Registers are named by places: warp-wide U32 values that come from the instruction's words.

    Writes take effect after the last read, and only in enabled lanes. Unless it is masked, a declaration runs
    only if at least one lane is enabled. `jump`, `leave` and the memory accesses come last in a declaration.
    """

    builder: Any
    width: int
    active: Value  # Masks, one bit per lane: U32 or U64.
    enabled: Value  # Active, with a true guard; or, for a masked instruction, the warp's lane mask.

    @abstractmethod
    def word(self, index: int) -> Value:
        """One of the instruction's U32 words."""

    @abstractmethod
    def sink(self) -> Value:
        """The place of registers that nobody reads."""

    @abstractmethod
    def read_register(self, place: Value, index: Value | int = 0) -> Value:
        """The U32 of each lane in the `index`th register from `place`."""

    @abstractmethod
    def read_scalar(self, place: Value, index: int = 0) -> Value:
        """A warp-wide U32: a uniform register, or a predicate's mask."""

    @abstractmethod
    def read_constant(self, bank: int, offset: Value) -> Value:
        """The U32 at an offset that is known to lie in the bank."""

    @abstractmethod
    def read_state(self, name: str) -> Value:
        """A field of the warp or of its block, such as `live`, `clock` or `thread_x`."""

    @abstractmethod
    def code_address(self, distance: Value | None = None) -> Value:
        """The address, as the kernel sees it, of this instruction or of one at a distance from a word."""

    @abstractmethod
    def write_register(self, place: Value, index: Value | int, value: Value) -> None: ...

    @abstractmethod
    def write_scalar(self, place: Value, index: int, value: Value) -> None: ...

    @abstractmethod
    def write_predicate(self, place: Value, index: int, mask: Value) -> None: ...

    @abstractmethod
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
        """Fills the registers from `place` on. With `uniform` they are uniform registers.

        The second half of a load of 32 bytes goes to the registers from `upper` on. A narrow load can go to
        one `half` of its register, and leave the other.
        """

    @abstractmethod
    def load_scalars(self, address: Value, count: int, place: Value) -> None:
        """Fills uniform registers from one U64 address, in global memory or in constant bank 0's window."""

    @abstractmethod
    def exclude(self, lanes: Value, place: Value, count: int) -> None:
        """A mask's lanes sit out the access that follows, and get zeros in `count` registers instead."""

    @abstractmethod
    def store(self, address: Address, size: int, data: Sequence[Value], policy: int) -> None: ...

    @abstractmethod
    def atomic(
        self,
        address: Address,
        size: int,
        operands: Sequence[Value],
        combine: Callable[..., Value] | None,
        outcome: int,
        place: Value,
    ) -> None:
        """Replaces each lane's location with combine(old, *operands), all unsigned and `size` bytes wide.

        Operands of 16 bytes come as two halves each. `combine` then takes one half at a time; without it, the
        whole is exchanged for the last operand, if it equals any before that.
        """

    @abstractmethod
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
        """Hands the driver an event that reaches memory, with U32 words of data for each lane."""

    @abstractmethod
    def load_tiles(self, addresses: Value, count: int, is_request: bool) -> list[Value]:
        """Tiles as in lanes.fragments, whose rows lie at the lanes' addresses in shared memory.

        With `is_request`, this is the instruction's one memory access, for a driver to observe.
        """

    @abstractmethod
    def store_tiles(self, addresses: Value, tiles: Sequence[Value]) -> None: ...

    @abstractmethod
    def textures(self) -> TextureUnit: ...

    @abstractmethod
    def repeat(self, count: int, body: Callable[[Value], None]) -> None:
        """Loops over a U32 index. The writes of each round take effect at its end."""

    @abstractmethod
    def jump(self, lanes: Value, distance: Value) -> None:
        """The lanes of a mask branch, by a distance that comes from a word."""

    @abstractmethod
    def leave(
        self,
        event: int,
        *arguments: Value | int,
        lanes: Value | None = None,
        values: Value | None = None,
        when: Value | None = None,
    ) -> None:
        """Hands an event to the driver, for `lanes` (the enabled ones by default), with a value for each."""
