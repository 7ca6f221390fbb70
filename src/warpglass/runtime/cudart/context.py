"""All that the runtime remembers about one program."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from warpglass.errors import Error
from warpglass.records.launch import Watch
from warpglass.runtime.cudart import properties, status
from warpglass.runtime.cudart.images import Images
from warpglass.runtime.cudart.modules import Modules
from warpglass.runtime.cudart.order import Job, Order, invalidate
from warpglass.runtime.cudart.regions import Pool, Regions
from warpglass.runtime.cudart.status import Refusal, Status, require
from warpglass.runtime.cudart.work import Capture, Graph, Stream
from warpglass.runtime.launcher import Duration, Launcher
from warpglass.runtime.process import Process

# Gives the Watch for one launch of the named kernel, for as long as the launch lasts.
Watcher = Callable[[str], AbstractContextManager[Watch]]

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2
RELAXED_CAPTURE = 2  # The last cudaStreamCaptureMode.
_FIRST_HANDLE = 0x1000
_PLACEHOLDER_SECONDS = 1e-3
# The link to the host is not modelled. Events see about what PCIe 4.0 x16 sustains.
_LINK_BYTES_PER_SECOND = 25e9


@dataclass
class Thread:
    last_error: Status = Status.SUCCESS
    stream: Stream = field(default_factory=Stream)
    capture_mode: int = 0


@dataclass(frozen=True)
class Clock:
    """The GPU's time, and how many of the steps that led to it were not modelled."""

    seconds: float = 0
    placeholders: int = 0
    estimates: int = 0


@dataclass
class Event:
    timed: bool
    recorded: Clock | None = None
    job: Job | None = None  # Its last record, if that had to be queued.
    captured: tuple[Capture, list[int]] | None = None  # Or if it was captured, the nodes that it follows.


@dataclass
class DeviceState:
    """What cudaDeviceReset forgets, besides memory and modules."""

    streams: dict[int, Stream] = field(default_factory=lambda: {LEGACY_STREAM: Stream(is_legacy=True)})
    graphs: dict[int, Graph] = field(default_factory=dict)
    executables: dict[int, Graph] = field(default_factory=dict)
    graph_memory: dict[int, bool] = field(default_factory=dict)  # By address: whether it is allocated now.
    events: dict[int, Event] = field(default_factory=dict)
    images: Images = field(default_factory=Images)
    limits: dict[str, int] = field(default_factory=dict)
    flags: int = 0
    cache_config: int = 0
    fault: Status | None = None
    fault_returned: bool = False


class Context:
    def __init__(self, process: Process, launcher: Launcher, watcher: Watcher) -> None:
        self.process = process
        self.launcher = launcher
        self.watcher = watcher
        self.device = launcher.gpu.device
        self.regions = Regions(launcher.gpu, process, launcher.log)
        self.log = launcher.log
        self.log.process = process
        self.handles = count(_FIRST_HANDLE, 16)
        self.modules = Modules(launcher.gpu, process, self.regions)
        self.state = DeviceState()
        self.order = Order(self.handles)
        self.default_stream = LEGACY_STREAM  # What stream 0 means in the call that is being served.
        self.default_pool = self.current_pool = next(self.handles)
        self.pools = {self.default_pool: Pool()}
        self.library_handles: dict[int, dict[str, int]] = {}  # Of cuBLAS and cuDNN, with their settings.
        self.meanwhile: Callable[[bool], bool] | None = None  # As in Watch, where the program can go on.
        self.offered_ptx: dict[bytes, Callable[[], str]] = {}  # By the cubin that it was assembled to.
        self.clock = Clock()
        self.failure: Error | None = None
        self._threads: dict[int, Thread] = defaultdict(Thread)
        self._topics: set[Hashable] = set()

    @cached_property
    def attributes(self) -> dict[str, int]:
        return properties.attributes(self.device)

    @property
    def thread(self) -> Thread:
        return self._threads[self.process.thread]

    def stream(self, handle: int) -> Stream:
        handle = handle or self.default_stream
        if handle == PER_THREAD_STREAM:
            return self.thread.stream
        require(handle in self.state.streams, Status.INVALID_RESOURCE_HANDLE, "there is no such stream")
        return self.state.streams[handle]

    def all_streams(self) -> list[Stream]:
        return [*self.state.streams.values(), *(thread.stream for thread in self._threads.values())]

    def check_not_capturing(self) -> None:
        """For calls that a graph could not repeat, which a thread may not make while it captures."""
        if self.order.captures and self.thread.capture_mode != RELAXED_CAPTURE:
            own = [each for each in self.order.captures if each.thread == self.process.thread]
            invalidate(own, Status.STREAM_CAPTURE_UNSUPPORTED, "the thread is capturing a stream")

    def fail_late(self, code: int, reason: str = "") -> None:
        """Work has failed after its call returned, so later calls must tell."""
        self.state.fault = self.state.fault or Status(code)
        self.note(f"Queued work failed with {status.name(code)}{': ' * bool(reason)}{reason}.")

    def check_healthy(self) -> None:
        """A kernel's fault is sticky: every later use of the device returns it."""
        if self.state.fault:
            self.state.fault_returned = True
            raise Refusal(self.state.fault)

    def advance(self, seconds: float, placeholder: bool = False, estimate: bool = False) -> None:
        clock = self.clock
        self.clock = Clock(
            clock.seconds + seconds, clock.placeholders + placeholder, clock.estimates + estimate
        )

    def advance_by_launch(self, duration: Duration | None) -> None:
        if duration is None:
            self.advance(_PLACEHOLDER_SECONDS, placeholder=True)
        else:
            self.advance(duration.seconds, estimate=not duration.modelled)

    def advance_by_copy(self, size: int, device_accesses: int, over_link: bool) -> None:
        rate = self.device.memory_bandwidth_gbs * 1e9 * self.device.dram_efficiency
        self.advance(size / (_LINK_BYTES_PER_SECOND if over_link else rate / device_accesses), estimate=True)

    def explain_times(self, start: Clock, end: Clock) -> None:
        """Says what the time between two events is, unless all of it was modelled."""
        if start.placeholders != end.placeholders:
            self.note("Event times are placeholders: a launch that is not profiled counts as 1 ms.")
        elif start.estimates != end.estimates:
            self.note(
                "Event times are partly estimated: they include copies, or launches that were not modelled."
            )

    def watching(self, watch: Watch, meanwhile: Callable[[bool], bool] | None = None) -> Watch:
        """A watch that also looks after the program, and prints through it."""

        def progress(share: float) -> None:
            self.process.check_alive()
            self.process.flush()  # The launch is long, and may be interrupted.
            if watch.progress:
                watch.progress(share)

        return Watch(watch.timeout, progress, self.process.print, meanwhile=meanwhile)

    def note(self, text: str, topic: Hashable = None, level: int = logging.WARNING) -> None:
        """Tell the user. A loop gets one note on each topic."""
        topic = topic or text
        if topic not in self._topics:
            self._topics.add(topic)
            logging.getLogger("warpglass").log(level, "%s", text)

    def fail(self, error: Error, text: str, topic: Hashable = None) -> None:
        """Note an error that decides the exit code if the program ignores it."""
        self.failure = self.failure or error
        self.note(text, topic, logging.ERROR)
