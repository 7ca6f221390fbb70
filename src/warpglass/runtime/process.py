"""The user's program as a child process: its calls, its memory and its C library."""

import ctypes
import errno
import os
import signal
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from select import POLLIN, poll
from typing import TypeVar

from warpglass.errors import Error, Unsupported
from warpglass.runtime import protocol
from warpglass.runtime.protocol import Action

Span = tuple[int, int]  # An address and a number of bytes.
# An offset in a buffer of ours, an address in the program and a number of bytes.
Piece = tuple[int, int, int]
Struct = TypeVar("Struct", bound=ctypes.Structure)

_REQUEST_HEADER = struct.Struct(f"{protocol.REQUEST_HEADER_WORDS}Q")
_REQUEST_BYTES = 8 * (protocol.REQUEST_HEADER_WORDS + protocol.ARGUMENT_WORDS)
_REPLY = struct.Struct(f"{protocol.REPLY_HEADER_WORDS + protocol.INVOKE_WORDS}Q")
_CHECK_ALIVE_MS = 100
_PR_SET_PDEATHSIG = 1
_MFD_CLOEXEC = 1
_OUTPUT_BYTES = 1 << 16
_MAX_SPANS = 1024  # IOV_MAX.
_MAX_TRANSFER_BYTES = 1 << 30  # Linux moves less than 2 GiB in one call.

_libc = ctypes.CDLL(None, use_errno=True)
for _function in (_libc.process_vm_readv, _libc.process_vm_writev):
    _function.restype = ctypes.c_ssize_t
    _function.argtypes = (ctypes.c_int, *(ctypes.c_char_p, ctypes.c_ulong) * 2, ctypes.c_ulong)


def memory_file(name: str) -> int:
    """os.memfd_create, which Pythons built against an old C library, such as conda's, do not have."""
    descriptor: int = _libc.memfd_create(name.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class Ended(Exception):
    """The program is gone."""


class BadAddress(Exception):
    """The program has no such memory, or may not write it."""


@dataclass(frozen=True)
class Program:
    name: str  # argv[0].
    code: Path | bytes  # An executable, or the contents of one.
    # NVIDIA's other libraries that it is linked with, and the functions that it takes from each.
    imports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@contextmanager
def started(program: Program, arguments: Sequence[str], libraries: Sequence[bytes]) -> Iterator["Process"]:
    """Run a program with stand-in libraries. It does not outlive the block."""
    with ExitStack() as stack:

        def as_path(data: bytes) -> str:
            # A file that is open for writing cannot be executed everywhere, so reopen it.
            with open(memory_file("warpglass"), "wb") as file:
                file.write(data)
                reader = stack.enter_context(open(f"/proc/self/fd/{file.fileno()}", "rb"))
            return f"/proc/{os.getpid()}/fd/{reader.fileno()}"

        ours, theirs = map(stack.enter_context, socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        shared = memory_file("warpglass-shared")
        stack.callback(os.close, shared)
        environment = os.environ | {
            **protocol.OPENCL_ENVIRONMENT,
            protocol.CHANNEL_VARIABLE: str(theirs.fileno()),
            # Preloading wins over any search path that leads to NVIDIA's library.
            "LD_PRELOAD": " ".join([os.environ.get("LD_PRELOAD", ""), *map(as_path, libraries)]).strip(),
            "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
        }
        try:
            child = subprocess.Popen(
                [program.name, *arguments],
                executable=as_path(program.code)
                if isinstance(program.code, bytes)
                else program.code.absolute(),
                env=environment,
                pass_fds=(theirs.fileno(), shared),
            )
        except OSError as error:
            raise Error(f"{program.name} cannot be started: {error.strerror}") from None
        stack.callback(child.wait)
        stack.callback(child.kill)
        theirs.close()
        yield Process(child, ours, shared)


class Process:
    """Functions in the program are called by the thread whose call is being served."""

    def __init__(self, child: subprocess.Popen[bytes], channel: socket.socket, shared_file: int) -> None:
        self.shared_file = shared_file  # Open under this number in both processes.
        self.thread = 0  # 0 between calls.
        self._child = child
        self._channel = channel
        self._readable = poll()
        self._readable.register(channel, POLLIN)
        self._threads: set[int] = set()
        self._services: dict[str, int] = {}
        self._strings: dict[str, int] = {}
        self._output_buffer = 0
        self._unprinted = b""
        self._callback: tuple[int, ...] = ()

    def next_call(self) -> tuple[int, bytes]:
        """Wait for a call, and return the function's index and the argument words."""
        request = self._receive()
        index, self.thread, services = _REQUEST_HEADER.unpack_from(request)
        if self.thread not in self._threads:
            self._meet_thread(services)
        if self._unprinted:
            text, self._unprinted = self._unprinted, b""
            self.print(text)
        return index, request[_REQUEST_HEADER.size :]

    def has_call(self, wait_ms: int) -> bool:
        return bool(self._readable.poll(wait_ms))

    def has_other_threads(self) -> bool:
        return len(os.listdir(f"/proc/{self._child.pid}/task")) > 1

    def finish_call(self, result: int) -> None:
        callback, self._callback = self._callback, ()
        self.thread = 0
        self._send(Action.CALL_BACK if callback else Action.RETURN, result, *callback)

    def call_back(self, function: int, *arguments: int) -> None:
        """Have the thread call one of the program's functions before its call returns."""
        self._callback = (function, *arguments)

    def invoke(self, function: str | int, *arguments: int) -> int:
        """Call a function of the program's C library by name, or one at an address. It must not call CUDA."""
        address = self._services[function] if isinstance(function, str) else function
        self._send(Action.INVOKE, 0, address, *arguments)
        return int.from_bytes(self._receive(), "little")

    def check_alive(self) -> None:
        if self._child.poll() is not None:
            raise Ended

    def wait(self) -> int:
        """The exit code, or minus the signal that ended the program."""
        return self._child.wait()

    def print(self, text: bytes) -> None:
        """Write through the program's own `stdout`, which keeps the text in order with the program's."""
        if not self.thread:
            self._unprinted += text
            return
        self._output_buffer = self._output_buffer or self.invoke("malloc", _OUTPUT_BYTES)
        for start in range(0, len(text), _OUTPUT_BYTES):
            piece = text[start : start + _OUTPUT_BYTES]
            self.write(self._output_buffer, piece)
            self.invoke("fwrite", self._output_buffer, 1, len(piece), self._stdout())
        self.flush()

    def flush(self) -> None:
        if self.thread in self._threads:
            with suppress(Ended):
                self.invoke("fflush", self._stdout())

    def string(self, text: str) -> int:
        """The address of a C string that lasts as long as the program."""
        if text not in self._strings:
            self._strings[text] = self.keep(text.encode() + b"\0")
        return self._strings[text]

    def keep(self, data: bytes) -> int:
        """The address of a copy that lasts as long as the program."""
        address = self.invoke("malloc", len(data))
        self.write(address, data)
        return address

    def gather(self, size: int, pieces: Sequence[Piece]) -> bytes:
        """So many bytes, of which some come from the program and the others are zero."""
        buffer = ctypes.create_string_buffer(size)
        self._move(ctypes.addressof(buffer), pieces, to_program=False)
        return buffer.raw

    def scatter(self, data: bytes, pieces: Sequence[Piece]) -> None:
        buffer = ctypes.create_string_buffer(data)
        self._move(ctypes.addressof(buffer), pieces, to_program=True)

    def read(self, address: int, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        self.transfer([(ctypes.addressof(buffer), size)], [(address, size)], to_program=False)
        return buffer.raw

    def write(self, address: int, data: bytes) -> None:
        self.scatter(data, [(0, address, len(data))])

    def read_struct(self, address: int, kind: type[Struct]) -> Struct:
        return kind.from_buffer_copy(self.read(address, ctypes.sizeof(kind)))

    def get(self, address: int, layout: str) -> tuple[int, ...]:
        """Read integers in the `struct` module's layout."""
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def put(self, address: int, layout: str, *values: float) -> None:
        self.write(address, struct.pack(layout, *values))

    def read_string(self, address: int) -> str:
        text = bytearray()
        while b"\0" not in text[-256:]:
            here = address + len(text)
            text += self.read(here, 256 - here % 256)  # Never across a page, since the next may be absent.
        return text.partition(b"\0")[0].decode(errors="replace")

    def transfer(self, ours: Sequence[Span], theirs: Sequence[Span], to_program: bool) -> None:
        """Copy between pairs of equally long spans, in this process and in the program."""
        total = ours[0][1] if len(ours) == 1 else sum(size for _, size in ours)
        if len(ours) > 1 and (len(ours) > _MAX_SPANS or total > _MAX_TRANSFER_BYTES):
            half = len(ours) // 2
            self.transfer(ours[:half], theirs[:half], to_program)
            self.transfer(ours[half:], theirs[half:], to_program)
        elif total > _MAX_TRANSFER_BYTES:
            for start in range(0, total, _MAX_TRANSFER_BYTES):
                size = min(total - start, _MAX_TRANSFER_BYTES)
                self.transfer([(ours[0][0] + start, size)], [(theirs[0][0] + start, size)], to_program)
        elif total:
            self._transfer(ours, theirs, total, to_program)

    def _move(self, base: int, pieces: Sequence[Piece], to_program: bool) -> None:
        ours = [(base + offset, size) for offset, _, size in pieces]
        self.transfer(ours, [piece[1:] for piece in pieces], to_program)

    def _transfer(self, ours: Sequence[Span], theirs: Sequence[Span], total: int, to_program: bool) -> None:
        function = _libc.process_vm_writev if to_program else _libc.process_vm_readv
        count = len(ours)
        layout = f"{2 * count}Q"
        try:
            local, remote = struct.pack(layout, *chain(*ours)), struct.pack(layout, *chain(*theirs))
        except struct.error:  # An address has run past 64 bits.
            raise BadAddress from None
        moved = function(self.thread or self._child.pid, local, count, remote, count, 0)
        if moved == total:
            return
        cause = ctypes.get_errno()
        if moved >= 0 or cause in (errno.EFAULT, errno.EINVAL):
            raise BadAddress
        if cause == errno.ESRCH:
            raise Ended
        raise Error(
            f"this system does not let warpglass read the program's memory ({function.__name__}: "
            f"{os.strerror(cause)}). It needs the permission that a debugger has over its own child."
        )

    def _stdout(self) -> int:
        return self.get(self._services["stdout"], "Q")[0]

    def _meet_thread(self, services: int) -> None:
        if not os.path.exists(f"/proc/{self._child.pid}/task/{self.thread}"):
            self.check_alive()
            raise Unsupported(
                "the program started a second process that uses the GPU, which is not supported"
            )
        self._threads.add(self.thread)
        if not self._services:
            addresses = self.get(services, f"{len(protocol.SERVICES)}Q")
            self._services = dict(zip(protocol.SERVICES, addresses, strict=True))
            self.invoke("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL)

    def _send(self, *words: int) -> None:
        try:
            self._channel.send(_REPLY.pack(*words, *(0,) * (_REPLY.size // 8 - len(words))))
        except ConnectionError:
            raise Ended from None

    def _receive(self) -> bytes:
        for _ in range(protocol.POLLS):
            if self._readable.poll(0):
                break
        else:
            # A process that the program started may hold the socket open after the program's end.
            while not self._readable.poll(_CHECK_ALIVE_MS):
                self.check_alive()
        with suppress(ConnectionError):
            if message := self._channel.recv(_REQUEST_BYTES):
                return message
        raise Ended
