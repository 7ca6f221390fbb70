"""What happens to a launch: under `run` it executes, and under `profile` some launches are modelled."""

import logging
import re
import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from math import log
from typing import TYPE_CHECKING

from warpglass.errors import KernelFault
from warpglass.records.launch import LaunchShape, Watch
from warpglass.records.window import DEFAULT_WINDOW, Window
from warpglass.runtime.host_log import HostLog

if TYPE_CHECKING:
    from warpglass.analysis.profile import LaunchGroup, Profile
    from warpglass.api.gpu import GPU
    from warpglass.api.kernel import Kernel

_log = logging.getLogger("warpglass")


class Finished(Exception):
    """The launches that were asked for are done, and the rest of the program is not wanted."""


@dataclass(frozen=True)
class Duration:
    seconds: float
    modelled: bool


class Launcher:
    """Executes launches for their results."""

    def __init__(self, gpu: "GPU") -> None:
        self.gpu = gpu
        self.log = HostLog()
        self.finished = 0  # Launches that ran to their end.
        self.faulted = 0
        self.profiling = True  # The program's own switch: cudaProfilerStart and cudaProfilerStop.

    @property
    def started(self) -> int:
        return self.finished + self.faulted

    def launch(
        self, kernel: "Kernel", shape: LaunchShape, parameters: bytes, watch: Watch
    ) -> Duration | None:
        """Run a launch to its end. Returns its time on the GPU, if anything is known about that."""
        try:
            duration = self._execute(kernel, shape, parameters, watch)
        except KernelFault:
            self.faulted += 1
            raise
        self.finished += 1
        return duration

    def _execute(
        self, kernel: "Kernel", shape: LaunchShape, parameters: bytes, watch: Watch
    ) -> Duration | None:
        kernel.launch(shape, parameters, watch)
        return None


@dataclass(frozen=True)
class Choice:
    """Which launches are profiled, and how."""

    kernel_name: re.Pattern[str] | None = None
    skip: int = 0
    count: int | None = None  # If given, each of these launches is modelled, repeated or not.
    kill: bool = False
    models_per_kernel: int = 8
    keep_caches: bool = False
    from_start: bool = True
    sample: bool = False  # Predict from a sample, and then run.
    advise: bool = False
    window: Window | None = DEFAULT_WINDOW  # What each profile records in detail.

    def names(self, mangled: str, readable: str) -> bool:
        plain = readable.partition("<")[0]
        spellings = (mangled, readable, plain, plain.rpartition("::")[2])
        return self.kernel_name is None or any(map(self.kernel_name.search, spellings))


@dataclass
class _Group:
    profile: "Profile"
    shape: LaunchShape
    launches: int = 1
    excess_seconds: float = 0  # Of launches with another shape, over the profile's time.


@dataclass
class _History:
    """One kernel's launches so far."""

    named: bool
    groups: dict[Hashable, _Group] = field(default_factory=dict)
    full: bool = False


class Profiler(Launcher):
    """Models the first launch of each kernel, shape and set of scalar arguments, and runs the others."""

    def __init__(self, gpu: "GPU", choice: Choice, on_profile: Callable[["Profile"], None]) -> None:
        super().__init__(gpu)
        self.profiling = choice.from_start
        self.matched = 0  # Launches that --kernel-name and the program's switch let through.
        self._choice = choice
        self._on_profile = on_profile
        self._histories: dict[Kernel, _History] = {}
        self._groups: list[_Group] = []

    def groups(self) -> "list[LaunchGroup]":
        """In the order of their first launches."""
        from warpglass.analysis.profile import LaunchGroup

        return [
            LaunchGroup(
                each.profile,
                each.launches,
                total_seconds=each.profile.seconds * each.launches + each.excess_seconds
                if each.excess_seconds
                else None,
            )
            for each in self._groups
        ]

    def kernel_names(self) -> list[str]:
        return sorted({kernel.info.readable_name for kernel in self._histories})

    def _execute(
        self, kernel: "Kernel", shape: LaunchShape, parameters: bytes, watch: Watch
    ) -> Duration | None:
        choice = self._choice
        if kernel not in self._histories:
            self._histories[kernel] = _History(choice.names(kernel.info.name, kernel.info.readable_name))
        history = self._histories[kernel]
        matches = history.named and self.profiling
        place = self.matched - choice.skip
        chosen = matches and place >= 0 and (choice.count is None or place < choice.count)
        key = (shape, self._scalars(parameters)) if choice.count is None else place

        room = choice.count is not None or len(history.groups) < choice.models_per_kernel
        if chosen and room and key not in history.groups:
            watch = replace(watch, window=choice.window)
            if choice.sample:
                profile = kernel.estimate(shape, parameters, watch, choice.advise)
            else:
                profile = kernel.measure(shape, parameters, watch, choice.keep_caches, choice.advise)
            self.matched += 1
            history.groups[key] = _Group(profile, shape)
            self._groups.append(history.groups[key])
            self._on_profile(profile)
            if choice.kill and place + 1 == choice.count:
                raise Finished
            if choice.sample:
                kernel.launch(shape, parameters, watch)
            return Duration(profile.seconds, modelled=True)

        kernel.launch(shape, parameters, watch)
        self.matched += matches
        if not history.groups:
            return None
        group = history.groups.get(key) or _nearest(history, shape)
        seconds = self._scaled(group, shape)
        if chosen:
            group.launches += 1
            group.excess_seconds += seconds - group.profile.seconds
            if key not in history.groups and not history.full:
                history.full = True
                _log.info(
                    "%s has been modelled with %d shapes or sets of scalar arguments (--models-per-kernel). "
                    "Further ones only run, and count under the nearest profile, scaled by their threads.",
                    kernel.info.readable_name,
                    choice.models_per_kernel,
                )
        return Duration(seconds, modelled=False)

    def _scalars(self, parameters: bytes) -> Hashable:
        """The arguments, with every pointer made alike. A binary does not say which they are."""
        size, find = self.gpu.memory.pointer_bytes, self.gpu.memory.find
        count = len(parameters) // size
        words = struct.unpack_from(f"{count}{'Q' if size == 8 else 'I'}", parameters)
        return *(None if find(word) else word for word in words), parameters[size * count :]

    def _scaled(self, group: _Group, shape: LaunchShape) -> float:
        """The group's time for another shape. Leaving SMs idle does not make a launch faster."""
        if shape == group.shape:
            return group.profile.seconds
        device = self.gpu.device
        new, old = (max(each.blocks, device.sm_count) * each.block_threads for each in (shape, group.shape))
        overhead = min(device.launch_overhead_ns * 1e-9, group.profile.seconds)
        return overhead + (group.profile.seconds - overhead) * new / old


def _nearest(history: _History, shape: LaunchShape) -> _Group:
    def distance(group: _Group) -> tuple[bool, float]:
        other = group.shape
        return other != shape, abs(
            log(other.blocks * other.block_threads / (shape.blocks * shape.block_threads))
        )

    return min(history.groups.values(), key=distance)
