"""The objects that a program holds handles to, and all that the driver remembers about one program."""

from __future__ import annotations

import struct
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, TypeVar

from warpglass.runtime.cudart.context import Clock
from warpglass.runtime.cudart.context import Context as Host
from warpglass.runtime.opencl import icd
from warpglass.runtime.opencl.status import Refusal, Status

if TYPE_CHECKING:
    from warpglass.runtime.opencl.calls import Call, Outcome

COMPLETE, RUNNING, SUBMITTED, QUEUED = range(4)  # An event's status. A negative one is an error code.
_HANDLES_AT_ONCE = 4096

Kind = TypeVar("Kind", bound="Object")


@dataclass(eq=False, kw_only=True)
class Object:
    """It lasts until neither the program nor another object or a command holds it."""

    INVALID: ClassVar[Status]  # The error for a handle that is not one of this kind.
    handle: int = 0
    references: int = 1
    holders: int = 0
    held: list[Object] = field(default_factory=list)

    def destroy(self, cl: Runtime) -> None:
        """Most kinds own nothing."""


class Platform(Object):
    INVALID = Status.INVALID_PLATFORM


class Device(Object):
    INVALID = Status.INVALID_DEVICE


@dataclass(eq=False)
class Context(Object):
    INVALID = Status.INVALID_CONTEXT
    properties: tuple[int, ...]
    notify: int
    user_data: int


@dataclass(eq=False)
class Queue(Object):
    INVALID = Status.INVALID_COMMAND_QUEUE
    context: Context
    properties: int
    unfinished: list[Event] = field(default_factory=list)
    barrier: Event | None = None


@dataclass(eq=False)
class Event(Object):
    INVALID = Status.INVALID_EVENT
    context: Context
    queue: Queue | None  # A user event has none.
    command: int
    status: int = QUEUED
    after: list[Event] = field(default_factory=list)
    action: Callable[[], None] | None = None
    uses: tuple[Object, ...] = ()
    times: list[Clock] = field(default_factory=list)  # When it was queued, submitted, started and ended.
    callbacks: list[tuple[int, int, int]] = field(default_factory=list)  # Status, function and user data.

    @property
    def has_ended(self) -> bool:
        return self.status <= COMPLETE


class Runtime:
    def __init__(self, host: Host, calls: Mapping[str, Call]) -> None:
        self.host = host
        self.calls = calls
        self.process = host.process
        self.gpu = host.launcher.gpu
        self.has_faulted = False  # After a kernel's fault, no command runs.
        self.waiting: list[Event] = []  # Commands that a user event holds up, oldest first.
        self.callbacks: deque[tuple[int, ...]] = deque()  # Functions that are due, with their arguments.
        self.open_calls: dict[int, list[Outcome]] = defaultdict(list)  # By thread, innermost last.
        self._objects: dict[int, Object] = {}
        self._free_handles: list[int] = []
        self._symbols: dict[str, int] = {}

    @cached_property
    def platform(self) -> Platform:
        return self.add(Platform())

    @cached_property
    def device(self) -> Device:
        return self.add(Device())

    def add(self, new: Kind, *holds: Object) -> Kind:
        """Gives it a handle: a word of the program's memory that points to the dispatch table.

        No handle is used twice, so a stale one gets its error code.
        """
        if not self._free_handles:
            first = self.process.keep(struct.pack("Q", self._dispatch_table) * _HANDLES_AT_ONCE)
            self._free_handles = list(range(first + 8 * (_HANDLES_AT_ONCE - 1), first - 1, -8))
        new.handle, new.held = self._free_handles.pop(), list(holds)
        self.hold(*holds)
        self._objects[new.handle] = new
        return new

    def find(self, kind: type[Kind], handle: int, status: Status | None = None) -> Kind:
        found = self._objects.get(handle)
        if not isinstance(found, kind):
            raise Refusal(status or kind.INVALID)
        return found

    def hold(self, *objects: Object) -> None:
        for each in objects:
            each.holders += 1

    def let_go(self, *objects: Object) -> None:
        for each in objects:
            each.holders -= 1
            self.collect(each)

    def collect(self, unwanted: Object) -> None:
        if not unwanted.references and not unwanted.holders and unwanted.handle in self._objects:
            del self._objects[unwanted.handle]
            unwanted.destroy(self)
            self.let_go(*unwanted.held)

    def symbol(self, name: str) -> int:
        """The address of a function in the program."""
        if name not in self._symbols:
            self._symbols[name] = self.process.invoke("dlsym", 0, self.process.string(name))
        return self._symbols[name]

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """An array of pointers or of size_t."""
        return self.process.get(address, f"{count}Q")

    def put(self, address: int, layout: str, *values: int) -> None:
        """Writes a result that the program may have declined with a null pointer."""
        if address:
            self.process.put(address, layout, *values)

    @cached_property
    def _dispatch_table(self) -> int:
        entries = [self.symbol(icd.PREFIX + name) if name else 0 for name in icd.DISPATCH_TABLE]
        return self.process.keep(struct.pack(f"{len(entries)}Q", *entries))
