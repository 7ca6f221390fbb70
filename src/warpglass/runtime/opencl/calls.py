"""Declaring OpenCL's functions, and serving a call to one.

A handler takes the Runtime and then the C function's parameters. Their annotations say how they are passed:
`int` for a pointer, a size_t or a bit field, `Uint` or `Int` for 32 bits, a kind of Object for its handle,
and `Query` or `After` for the parameters that all queries and all commands end with.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from warpglass.errors import KernelFault, LaunchError, OutOfMemory, Unsupported
from warpglass.runtime import protocol
from warpglass.runtime.opencl import icd
from warpglass.runtime.opencl.state import Event, Object, Runtime
from warpglass.runtime.opencl.status import Refusal, Status, require
from warpglass.runtime.process import BadAddress

# The upper half of a word that holds a 32-bit argument is garbage.
Uint = Annotated[int, "unsigned"]
Int = Annotated[int, "signed"]
Handler = TypeVar("Handler", bound=Callable[..., Any])

_WORDS = struct.Struct(f"{protocol.ARGUMENT_WORDS}Q")
_UINT_MASK = 0xFFFF_FFFF
_NAP_MICROSECONDS = 200


def uint(value: int) -> bytes:
    return struct.pack("I", value & _UINT_MASK)


def words(*values: int) -> bytes:
    """Values of size_t, cl_ulong, a bit field or a handle."""
    return struct.pack(f"{len(values)}Q", *values)


def text(value: str) -> bytes:
    return value.encode(errors="surrogateescape") + b"\0"


@dataclass(frozen=True)
class Query:
    cl: Runtime
    name: int
    room: int
    value: int
    size_out: int

    def answer(self, first: int, **values: bytes | None) -> None:
        """The keywords are the parameter names from the number `first` on, in order."""
        found = dict(enumerate(values.values(), first)).get(self.name)
        if found is None:
            raise Refusal(Status.INVALID_VALUE)
        if self.value:
            require(self.room >= len(found), reason=f"the answer needs {len(found)} bytes, not {self.room}")
            self.cl.process.write(self.value, found)
        self.cl.put(self.size_out, "Q", len(found))


@dataclass(frozen=True)
class After:
    """What a command waits for, and where its own event goes."""

    events: Sequence[Event] = ()
    event_out: int = 0


@dataclass(frozen=True)
class Outcome:
    """What a call returns, once the events that it blocks for have ended."""

    result: int | None = None  # For a call that returns a handle or a pointer.
    status: int = Status.SUCCESS
    blocks_for: Sequence[Event] = ()
    if_failed: Status = Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    status_out: int = 0


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., Outcome | Object | int | None]
    status_word: int | None = None  # Where errcode_ret is, if the call returns a handle or a pointer.

    @cached_property
    def _kinds(self) -> list[Any]:
        return [kind for name, kind in self.function.__annotations__.items() if name != "return"][1:]

    def __call__(self, cl: Runtime, packed: bytes) -> int:
        if self.name == protocol.RESUME_FUNCTION:
            return _conclude(cl, cl.open_calls[cl.process.thread].pop())
        given = _WORDS.unpack(packed)
        remaining = iter(given)
        try:
            result = self.function(cl, *[_argument(cl, kind, remaining) for kind in self._kinds])
        except Refusal as refusal:
            result = self._refuse(cl, refusal)
        except BadAddress:
            reason = "a host pointer does not lead to enough accessible memory"
            result = self._refuse(cl, Refusal(Status.INVALID_VALUE, reason))
        except OutOfMemory as error:
            result = self._refuse(cl, Refusal(Status.MEM_OBJECT_ALLOCATION_FAILURE, str(error).rstrip(".")))
        if not isinstance(result, Outcome):
            result = Outcome(result.handle if isinstance(result, Object) else result)
        if self.status_word is not None:
            out = given[self.status_word]
            result = Outcome(result.result or 0, result.status, result.blocks_for, result.if_failed, out)
        return _conclude(cl, result)

    def turn_away(self, cl: Runtime, packed: bytes) -> int:
        """Fails the call, in a script that warpglass has stopped but cannot end from here."""
        if "Release" in self.name or "FunctionAddress" in self.name:
            return 0
        if self.status_word is None:
            return Status.INVALID_OPERATION & _UINT_MASK
        cl.put(_WORDS.unpack(packed)[self.status_word], "i", Status.INVALID_OPERATION)
        return 0

    def _refuse(self, cl: Runtime, refusal: Refusal) -> Outcome:
        if refusal.reason:
            cl.host.log.refused(self.name, refusal.reason)
            message = f"{self.name} returned CL_{refusal.status.name}: {refusal.reason}."
            cl.host.note(message, topic=(self.name, refusal.status))
        # A kernel that never ran must not pass for one that ran well.
        if self.name in ("clEnqueueNDRangeKernel", "clEnqueueTask"):
            cl.host.failure = cl.host.failure or LaunchError(f"{self.name} returned CL_{refusal.status.name}")
        return Outcome(refusal.result or None, refusal.status)


def _argument(cl: Runtime, kind: Any, given: Iterator[int]) -> object:
    word = next(given)
    if kind is int:
        return word
    if kind is Uint:
        return word & _UINT_MASK
    if kind is Int:
        return (word + (1 << 31) & _UINT_MASK) - (1 << 31)
    if kind is Query:
        return Query(cl, word & _UINT_MASK, next(given), next(given), next(given))
    if kind is After:
        count, address, status = word & _UINT_MASK, next(given), Status.INVALID_EVENT_WAIT_LIST
        require(bool(count) == bool(address), status)
        return After([cl.find(Event, each, status) for each in cl.words(address, count)], next(given))
    return cl.find(kind, word)


def _conclude(cl: Runtime, outcome: Outcome) -> int:
    """Callbacks and naps happen outside the channel's lock, and then the thread resumes the call."""
    is_blocked = not all(event.has_ended for event in outcome.blocks_for)
    is_in_callback = bool(cl.open_calls[cl.process.thread])  # The next one waits for its end.
    if is_blocked or (cl.callbacks and not is_in_callback):
        if not cl.callbacks and not cl.process.has_other_threads():
            raise KernelFault(
                "deadlock: the program waits for a user event, and has no other thread that could set it",
                "deadlock",
            )
        cl.process.call_back(
            *(cl.callbacks.popleft() if cl.callbacks else (cl.symbol("usleep"), _NAP_MICROSECONDS))
        )
        cl.open_calls[cl.process.thread].append(outcome)
        return protocol.UNFINISHED
    has_failed = any(event.status < 0 for event in outcome.blocks_for)
    status = outcome.if_failed if has_failed else outcome.status
    if outcome.result is None:
        return status & _UINT_MASK
    cl.put(outcome.status_out, "i", status)
    return 0 if has_failed else outcome.result


_CALLS: dict[str, Call] = {}


def call(*names: str, creates: bool = False) -> Callable[[Handler], Handler]:
    """Declares the handler of some functions. One that `creates` has errcode_ret after its parameters."""

    def declare(function: Handler) -> Handler:
        kinds = Call("", function)._kinds
        count = sum(4 if kind is Query else 3 if kind is After else 1 for kind in kinds)
        _CALLS.update({name: Call(name, function, count if creates else None) for name in names})
        return function

    return declare


def refuse(status: Status, reason: str, *names: str, **status_words: int) -> None:
    """Declares functions that always fail. Keywords name those that have errcode_ret, with its place."""

    def fail(cl: Runtime) -> None:
        if status is Status.INVALID_OPERATION:  # The device lacks a feature, and the program may not notice.
            cl.host.failure = cl.host.failure or Unsupported(reason)
        raise Refusal(status, reason)

    _CALLS.update({name: Call(name, fail, status_words.get(name)) for name in (*names, *status_words)})


def declared() -> Mapping[str, Call]:
    def unsupported(name: str) -> Call:
        def stop(cl: Runtime) -> None:
            raise Unsupported(
                f"the program called {name}. warpglass has OpenCL 1.2, without graphics sharing"
            )

        return Call(name, stop, _LATER_CREATORS.get(name))

    names = (export.removeprefix(icd.PREFIX) for export in icd.EXPORTS)
    return {name: _CALLS.get(name) or unsupported(name) for name in names}


# Unsupported functions that return a handle, with the place of errcode_ret. clSVMAlloc has none.
_LATER_CREATORS = {
    "clCreateFromGLBuffer": 3,
    "clCreateFromGLRenderbuffer": 3,
    "clCreateFromGLTexture": 5,
    "clCreateFromGLTexture2D": 5,
    "clCreateFromGLTexture3D": 5,
    "clCreateEventFromGLsyncKHR": 2,
    "clCreateFromEGLImageKHR": 5,
    "clCreateEventFromEGLSyncKHR": 3,
    "clCreatePipe": 5,
    "clCreateSamplerWithProperties": 2,
    "clCloneKernel": 1,
    "clCreateProgramWithIL": 3,
    "clCreateBufferWithProperties": 5,
    "clCreateImageWithProperties": 6,
}


def declare_counting(noun: str, kind: type[Object]) -> None:
    """clRetain and clRelease for one kind of object."""

    @call(f"clRetain{noun}")
    def retain(cl: Runtime, handle: int) -> None:
        cl.find(kind, handle).references += 1

    @call(f"clRelease{noun}")
    def release(cl: Runtime, handle: int) -> None:
        found = cl.find(kind, handle)
        require(found.references, kind.INVALID, "it has been released more often than retained")
        found.references -= 1
        cl.collect(found)
