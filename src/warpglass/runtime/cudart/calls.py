"""Declaring the runtime's functions, and serving a call to one.

A handler takes the Context and then the C function's parameters. Their annotations say how they are passed:
`int` for a pointer, a handle or a size_t, and `Int`, `Unsigned` or `Dim` for the others. It returns None for
cudaSuccess, or the C function's result, and raises Refusal for an error code.
"""

import platform
import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar

from warpglass.errors import OutOfMemory, Unsupported
from warpglass.runtime.cudart import status
from warpglass.runtime.cudart.context import LEGACY_STREAM, PER_THREAD_STREAM, Context
from warpglass.runtime.cudart.status import Refusal, Status
from warpglass.runtime.cudart.structs import Memcpy3DParms
from warpglass.runtime.cudart.work import Does, Work
from warpglass.runtime.process import BadAddress

# The upper half of a word that holds a 32-bit argument is garbage.
Int = Annotated[int, "i4x"]
Unsigned = Annotated[int, "I4x"]
Dim = Annotated[bytes, "12s4x"]  # A dim3, in two words.
Side = Annotated[int, "Q", "side"]  # A pointer that a copy reads or writes.
StreamWord = Annotated[int, "Q", "stream"]  # The stream, where it is not the last word.
Copy3D = Annotated[Memcpy3DParms, "Q"]  # A pointer, followed at once because the copy may happen later.

Handler = TypeVar("Handler", bound=Callable[..., Any])

# The forms for `--default-stream per-thread`.
_PER_THREAD = re.compile(r"_pt(sz|ds)$")


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., int | None]
    needs_device: bool
    takes_stream: bool
    default_stream: int = field(default=LEGACY_STREAM, kw_only=True)

    @cached_property
    def _kinds(self) -> list[Any]:
        return [kind for name, kind in self.function.__annotations__.items() if name != "return"][1:]

    @cached_property
    def _does(self) -> Does | None:
        """What it does in a stream. Both APIs name their copies and memsets alike."""
        if "Memcpy" in self.name:
            return None if "Graph" in self.name else Does.COPY
        if "Memset" in self.name:
            return None if "Graph" in self.name else Does.MEMSET
        return Does.NOTHING if self.takes_stream else None

    @cached_property
    def _arguments(self) -> struct.Struct:
        layout = "".join(getattr(kind, "__metadata__", "Q")[0] for kind in self._kinds)
        return struct.Struct("=" + layout + "Q" * self.takes_stream)

    def __call__(self, cuda: Context, words: bytes) -> int:
        arguments = self._arguments.unpack_from(words)
        cuda.default_stream = self.default_stream
        try:
            if self.needs_device:
                cuda.check_healthy()
            if self._does is None:
                return self.function(cuda, *arguments) or 0
            self._submit(cuda, self._does, arguments if self.takes_stream else (*arguments, 0))
            return 0
        except Refusal as refusal:
            code, reason = refusal.status, refusal.reason
        except BadAddress:
            code, reason = Status.INVALID_VALUE, "a host pointer does not lead to enough accessible memory"
        except OutOfMemory as error:
            code, reason = Status.MEMORY_ALLOCATION, str(error).rstrip(".")
        if code != cuda.state.fault:
            cuda.log.refused(self.name, reason or status.name(code))
        return self.refuse(cuda, code, reason)

    def _submit(self, cuda: Context, does: Does, arguments: tuple[Any, ...]) -> None:
        if self._kinds[:1] == [Copy3D]:
            arguments = cuda.process.read_struct(arguments[0], Memcpy3DParms), *arguments[1:]
        is_early = self.takes_stream and StreamWord in self._kinds
        stream = cuda.stream(arguments[self._kinds.index(StreamWord) if is_early else -1])
        if not self.takes_stream:
            cuda.order.check_uncaptured(stream)
        if (
            does is Does.COPY
            and cuda.order.unfinished
            and not stream.capture
            and not self._can_queue(cuda, arguments)
        ):
            cuda.order.wait_for(stream)
        cuda.order.submit(stream, Work(does, partial(self.function, cuda, *arguments[:-1])))

    def _can_queue(self, cuda: Context, arguments: tuple[int, ...]) -> bool:
        """A copy of pageable memory may block, and must have read its source when it returns."""
        sides = [each for each, kind in zip(arguments, self._kinds, strict=False) if kind == Side]
        regions = cuda.regions
        known = [regions.find(each) or regions.find_registered(each) for each in sides]
        return self.takes_stream and bool(known) and all(known)

    def refuse(self, cuda: Context, code: Status, reason: str) -> int:
        cuda.thread.last_error = code
        if reason:
            cuda.note(f"{self.name} returned {status.name(code)}: {reason}.", topic=(self.name, code))
        return code


_CALLS: dict[str, Call] = {}


def call(
    *names: str, in_stream: str | None = None, needs_device: bool = True
) -> Callable[[Handler], Handler]:
    """Declare the handler of some functions.

    `in_stream` names a form that has one more parameter, a stream, at the end. It is captured or queued
    with its arguments, so its handler must not need to answer. Calls that need the device fail
    once a kernel has faulted.
    """

    def declare(function: Handler) -> Handler:
        for name in (*names, *filter(None, [in_stream])):
            _CALLS[name] = Call(name, function, needs_device, takes_stream=name == in_stream)
        return function

    return declare


def require_x86(name: str) -> None:
    """For a call that passes or returns a large struct, which each ABI does in its own way."""
    if platform.machine() != "x86_64":
        raise Unsupported(f"the program called {name}, which warpglass supports only on x86-64")


def declared() -> dict[str, Call]:
    return _CALLS


def handler(export: str, calls: Mapping[str, Call] = _CALLS) -> Callable[[Context, bytes], int]:
    """What serves one of a library's exports."""
    name = _PER_THREAD.sub("", export)

    def refuse(cuda: Context, words: bytes) -> int:
        raise Unsupported(f"the program called {name}, which warpglass does not support")

    if name not in calls:
        return refuse
    return calls[name] if name == export else replace(calls[name], default_stream=PER_THREAD_STREAM)
