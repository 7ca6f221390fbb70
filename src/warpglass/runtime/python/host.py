"""Serves the CUDA calls of this very process, for Python code that runs in it."""

import atexit
import ctypes
import gc
import os
import re
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from warpglass import cache
from warpglass.engine.memory import Allocation
from warpglass.errors import Error
from warpglass.runtime import protocol, standin
from warpglass.runtime.cuda.context import Driver
from warpglass.runtime.cudart import status
from warpglass.runtime.cudart.context import Watcher
from warpglass.runtime.cudart.status import Status
from warpglass.runtime.launcher import Launcher
from warpglass.runtime.process import Process, memory_file

_WORD = ctypes.c_uint64
_ARGUMENTS = struct.Struct(f"{protocol.ARGUMENT_WORDS}Q")
_Forward = ctypes.CFUNCTYPE(_WORD, *[_WORD] * (protocol.ARGUMENT_WORDS + 1))
# Destructors make these calls while an error unwinds, and some abort if one fails.
_TIDYING = re.compile("Current|CtxDetach|CtxRelease|Free|Destroy|Unload|Unregister|GetError")
_libc = ctypes.CDLL(None)


class _ThisProcess(Process):
    """Memory still goes through the kernel's calls, which turn a bad pointer into an error code."""

    def __init__(self) -> None:
        self.shared_file = memory_file("warpglass-shared")
        self.thread = 0
        self._strings = {}
        self._callback = ()

    def take_callback(self) -> tuple[int, ...]:
        callback, self._callback = self._callback, ()
        return callback

    def invoke(self, function: str | int, *arguments: int) -> int:
        if function in ("mmap", "munmap"):  # What warpglass maps, the program has already.
            return arguments[0]
        kind = ctypes.CFUNCTYPE(_WORD, *[_WORD] * len(arguments))
        return int((kind((function, _libc)) if isinstance(function, str) else kind(function))(*arguments))

    def check_alive(self) -> None:
        """It is, or nobody would ask."""

    def has_other_threads(self) -> bool:
        return threading.active_count() > 1

    def print(self, text: bytes) -> None:
        with open(1, "wb", closefd=False) as output:
            self.flush()
            output.write(text)

    def flush(self) -> None:
        if sys.stdout:
            sys.stdout.flush()


class Host:
    """Loads the stand-in libraries into this process. That can be done once, and lasts.

    An exception cannot pass through the caller's C code. So what would end a whole program is kept, and
    that call and later ones return CUDA_ERROR_NOT_SUPPORTED until `take_stop`.
    """

    def __init__(self, launcher: Launcher, watcher: Watcher) -> None:
        libraries = standin.libraries()
        for library in libraries:
            if _is_loaded(library.name):
                raise Error(f"{library.name} is in this process already, so warpglass cannot stand in for it")
        self._process = _ThisProcess()
        self.cuda = Driver(self._process, launcher, watcher)
        self.dropped: list[Allocation] = []  # Attached memory that is gone. The next call unmaps it first.
        self._stop: BaseException | None = None
        self.folder = cache.directory(f"libraries/{cache.digest(*(each.image for each in libraries))}")
        self._lock = threading.RLock()
        self._handlers = standin.handlers(libraries)
        self._tidying = {
            index
            for library in libraries
            for index, name in enumerate(library.functions, library.first)
            if _TIDYING.search(name)
        }
        self._when_stopped = {
            index: library.when_stopped(name)
            for library in libraries
            if library.when_stopped
            for index, name in enumerate(library.functions, library.first)
        }
        os.environ.update(protocol.OPENCL_ENVIRONMENT)
        self._owner = os.getpid()
        self._forward = _Forward(self._serve)
        for library in libraries:
            ctypes.CDLL(str(self._saved(library)), os.RTLD_GLOBAL)
        pointer = ctypes.c_void_p.in_dll(_libc, protocol.FORWARD_SYMBOL)
        server = ctypes.c_void_p.in_dll(_libc, protocol.SERVER_SYMBOL)
        server.value = ctypes.cast(self._forward, ctypes.c_void_p).value
        pointer.value = ctypes.cast(_libc[protocol.GUARD_SYMBOL], ctypes.c_void_p).value
        # Libraries make calls from their destructors, when Python is gone.
        atexit.register(
            setattr, pointer, "value", ctypes.cast(_libc[protocol.CLOSED_SYMBOL], ctypes.c_void_p).value
        )

    def take_stop(self) -> BaseException | None:
        stop, self._stop = self._stop, None
        return stop

    def start(self) -> None:
        """Start the driver and give this thread a context, as the runtime would."""
        with self._lock:
            self._process.thread = threading.get_native_id()
            self.cuda.use_runtime()

    def call(self, name: str, *arguments: object) -> None:
        self.start()
        if code := _libc[name](*arguments):
            raise RuntimeError(f"CUDA error: {status.describe(code)}")

    def attach(self, data: np.ndarray) -> Allocation:
        """Give host memory a device address."""
        with self._lock:
            self._unmap_dropped()
            return self.cuda.launcher.gpu.memory.attach(data)

    @contextmanager
    def launching_with(self, launcher: Launcher) -> Iterator[None]:
        usual, self.cuda.launcher = self.cuda.launcher, launcher
        try:
            yield
        finally:
            self.cuda.launcher = usual
            usual.log.lose_track()

    def _unmap_dropped(self) -> None:
        while self.dropped:
            self.cuda.launcher.gpu.memory.release(self.dropped.pop())

    def _saved(self, library: standin.StandIn) -> Path:
        """As a file, which Triton links its launcher with."""
        path = self.folder / library.name
        if not path.is_file() or path.read_bytes() != library.image:
            cache.replace(path, library.image)
        return path

    def _turn_away(self, words: tuple[int, ...], cuda_status: Status) -> int:
        handler = self._when_stopped.get(words[-1])
        self._process.thread = threading.get_native_id()
        return handler(self.cuda, _ARGUMENTS.pack(*words[:-1])) if handler else cuda_status

    def _serve(self, *words: int) -> int:
        if os.getpid() != self._owner:
            return self._turn_away(words, Status.INITIALIZATION_ERROR)  # CUDA does not survive a fork.
        with self._lock:
            if self._stop and words[-1] not in self._tidying:
                return self._turn_away(words, Status.NOT_SUPPORTED)
            # The collector would run finalizers, which make calls of their own, in the middle of this one.
            collects = gc.isenabled()
            gc.disable()
            try:
                self._process.thread = threading.get_native_id()
                self._unmap_dropped()
                result = self._handlers[words[-1]](self.cuda, _ARGUMENTS.pack(*words[:-1]))
                callback = self._process.take_callback()
            except BaseException as stop:
                self._stop = self._stop or stop
                return self._turn_away(words, Status.NOT_SUPPORTED)
            finally:
                if collects:
                    gc.enable()
        if callback:
            self._process.invoke(*callback)
        return result


def _is_loaded(name: str) -> bool:
    try:
        ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True
