"""A kernel, and the ways to launch it."""

import logging
import numbers
import operator
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from warpglass.analysis.advice.trials import Trials
from warpglass.api import arguments, launch_rules
from warpglass.api.supplied import Supplier
from warpglass.devices.limits import check_launch
from warpglass.devices.occupancy import occupancy
from warpglass.engine.image import Executable, Image
from warpglass.engine.launch import Execution
from warpglass.engine.runner import Runner
from warpglass.engine.warming import Warming
from warpglass.errors import KernelFault, LaunchError
from warpglass.records.binary import Field, KernelInfo
from warpglass.records.counters import Measurement
from warpglass.records.findings import Findings
from warpglass.records.launch import Dim3, LaunchShape, Watch
from warpglass.records.window import DEFAULT_WINDOW, Window
from warpglass.sampling.predictor import Predictor, size_estimator
from warpglass.timing.assembly import WarmCaches
from warpglass.timing.schedule import Timetable
from warpglass.timing.simulator import Simulator

if TYPE_CHECKING:
    from warpglass.analysis.profile import Profile
    from warpglass.api.checking import Examiner
    from warpglass.api.module import Module
    from warpglass.checks.options import Options

Extent = int | Sequence[int]
_UNWATCHED = Watch()


def dimensions(what: str, extent: Extent) -> Dim3:
    """A grid, a block or a cluster with all three dimensions."""
    try:
        sizes = [operator.index(size) for size in (extent if isinstance(extent, Sequence) else [extent])]
        x, y, z = (*sizes, *[1] * (3 - len(sizes))) if sizes else ()
    except (TypeError, ValueError):
        raise LaunchError(f"{what} must be an int or a tuple of up to three, not {extent!r}") from None
    return x, y, z


def _shape(grid: Extent, block: Extent, shared_bytes: int, cluster: Extent, cooperative: bool) -> LaunchShape:
    return LaunchShape(
        dimensions("grid", grid),
        dimensions("block", block),
        shared_bytes,
        dimensions("cluster", cluster),
        bool(cooperative),
    )


def _watch(timeout: float | None, detail: Window | None = None) -> Watch:
    if timeout is not None and not (isinstance(timeout, int | float | np.number) and timeout > 0):
        raise LaunchError(f"timeout must be a positive number of seconds, not {timeout!r}")
    if not isinstance(detail, Window | None):
        raise LaunchError(f"detail must be a warpglass.Window, or None for no detail, not {detail!r}")
    return Watch(timeout, window=detail)


class Kernel:
    def __init__(self, module: "Module", image: Image, info: KernelInfo) -> None:
        self.module = module
        self.info = info
        self._image = image
        self._gpu = module.gpu
        self._supplier = Supplier(info, self._gpu.memory, image.binary.target)
        # As cudaFuncSetAttribute sets them. `run` and `profile` opt in by themselves.
        self.max_dynamic_shared_bytes = max(self._gpu.device.shared_bytes_per_block - info.shared_bytes, 0)
        self.allows_large_clusters = False
        self.preferred_carveout: int | None = None
        self._last_launch: tuple[object, Runner] | None = None  # With all that its set-up depended on.

    def __repr__(self) -> str:
        return f"<Kernel {self.info.readable_name} on {self._gpu.device.name}>"

    def run(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Any] = (),
        shared_bytes: int = 0,
        timeout: float | None = None,
        *,
        cluster: Extent = 1,
        cooperative: bool = False,
    ) -> None:
        """Runs the kernel for its results only. Arrays are updated in place."""
        shape = _shape(grid, block, shared_bytes, cluster, cooperative)
        with self._packed(args) as parameters:
            self._run(self._execution, shape, parameters, _watch(timeout))

    def profile(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Any] = (),
        shared_bytes: int = 0,
        timeout: float | None = None,
        *,
        cluster: Extent = 1,
        cooperative: bool = False,
        advise: bool = True,
        detail: Window | None = DEFAULT_WINDOW,
    ) -> "Profile":
        """Runs the kernel on the cycle model, from cold caches: results, counters, time and advice."""
        shape = _shape(grid, block, shared_bytes, cluster, cooperative)
        with self._packed(args) as parameters:
            return self._simulate(self._execution(shape, parameters), _watch(timeout, detail), False, advise)

    def predict(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Any] = (),
        shared_bytes: int = 0,
        timeout: float | None = None,
        *,
        cluster: Extent = 1,
        cooperative: bool = False,
        advise: bool = False,
        detail: Window | None = DEFAULT_WINDOW,
    ) -> "Profile":
        """A profile from a sample of the blocks. The arguments are left as they were."""
        shape = _shape(grid, block, shared_bytes, cluster, cooperative)
        with self._packed(args) as parameters:
            return self._predict(self._execution(shape, parameters), _watch(timeout, detail), advise)

    def check(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Any] = (),
        shared_bytes: int = 0,
        timeout: float | None = None,
        *,
        cluster: Extent = 1,
        cooperative: bool = False,
        seed: int | None = None,
        tools: str | Iterable[str] | None = None,
        suppress: str | int | Iterable[str | int] = (),
        allow_same_value: bool = False,
        uninitialized: Sequence[np.ndarray] = (),
    ) -> Findings:
        """Runs the kernel and looks for its bugs. The list is empty for a correct kernel."""
        from warpglass.api.checking import leave_unwritten
        from warpglass.checks.options import Options

        shape = _shape(grid, block, shared_bytes, cluster, cooperative)
        options, ledger = Options.of(tools, seed, allow_same_value, suppress), self._gpu.ledger
        with self._packed(args) as parameters, ledger.for_one_launch():
            leave_unwritten(self._gpu.memory, ledger, uninitialized)
            findings, fault = self._examiner.examine(
                self._execution, shape, parameters, _watch(timeout), options
            )
        if fault and fault.kind == "timeout" and len(findings) == 1:
            raise fault
        warn = logging.getLogger("warpglass").warning
        if findings.unchecked:
            text = "%s has no PTX, so these were not looked for: %s."
            warn(text, self.info.readable_name, "; ".join(findings.unchecked))
        for complaint in options.complaints():
            warn("%s.", complaint)
        return findings

    def examine(
        self, shape: LaunchShape, parameters: bytes, watch: Watch, options: "Options"
    ) -> tuple[Findings, KernelFault | None]:
        """`check`, with parameters that are already packed. It also gives a fault that ended the launch."""
        with self._gpu.lock:
            return self._examiner.examine(self._opted_in, shape, parameters, watch, options)

    def launch(self, shape: LaunchShape, parameters: bytes, watch: Watch = _UNWATCHED) -> None:
        """`run`, with parameters that are already packed."""
        with self._gpu.lock:
            self._run(self._opted_in, shape, parameters, watch)

    def measure(
        self,
        shape: LaunchShape,
        parameters: bytes,
        watch: Watch = _UNWATCHED,
        keep_caches: bool = False,
        advise: bool = False,
    ) -> "Profile":
        """`profile`, with parameters that are already packed."""
        with self._gpu.lock:
            return self._simulate(self._opted_in(shape, parameters), watch, keep_caches, advise)

    def estimate(
        self, shape: LaunchShape, parameters: bytes, watch: Watch = _UNWATCHED, advise: bool = False
    ) -> "Profile":
        """`predict`, with parameters that are already packed."""
        with self._gpu.lock:
            return self._predict(self._opted_in(shape, parameters), watch, advise)

    @cached_property
    def parameters(self) -> tuple[Field, ...]:
        return self.module.parameters(self.info)

    @cached_property
    def executable(self) -> Executable:
        return Executable(self._image, self.info)

    @cached_property
    def warming(self) -> Warming:
        return Warming(self.executable)

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable(self.executable, self._gpu.device)

    @cached_property
    def _examiner(self) -> "Examiner":
        from warpglass.api.checking import Examiner

        return Examiner(self)

    @contextmanager
    def _packed(self, args: Sequence[Any]) -> Iterator[bytes]:
        """Holds the GPU, with the arrays mapped."""
        fields = self.parameters
        arrays = arguments.arrays_in(fields, args)
        names = {id(value): field.name for field, value in reversed(list(zip(fields, args, strict=True)))}
        labels = [
            f"the argument {names[id(array)]}" if id(array) in names else "an array in a struct"
            for array in arrays
        ]
        with self._gpu.lock, self._gpu.memory.lent(arrays, labels) as addresses:
            yield arguments.pack(fields, self.info.parameter_bytes, args, lambda array: addresses[id(array)])

    def _run(
        self,
        set_up: Callable[[LaunchShape, bytes], Execution],
        shape: LaunchShape,
        parameters: bytes,
        watch: Watch,
    ) -> None:
        """A launch like the last one reuses its set-up."""
        # It is taken out while it runs, since a kernel that waits can be launched again meanwhile.
        last, self._last_launch = self._last_launch, None
        limits = self.max_dynamic_shared_bytes, self.allows_large_clusters, self._gpu.workspace.stack_limit
        key = set_up.__name__, shape, self.preferred_carveout, limits
        is_repeat = last and last[0] == key and last[1].repeat(parameters, watch)
        runner = last[1] if last and is_repeat else Runner(set_up(shape, parameters), watch)
        runner.execution.use_executable(self.warming.executable_for(shape))
        try:
            started = time.perf_counter()
            runner.run()
            self.warming.seconds += time.perf_counter() - started
        finally:
            self._supplier.finish(watch.output)
        if runner.execution.is_worth_keeping and not self._supplier.is_needed:
            self._last_launch = key, runner

    def _opted_in(self, shape: LaunchShape, parameters: bytes) -> Execution:
        execution = self._execution(shape, parameters, is_portable=not self.allows_large_clusters)
        if shape.shared_bytes > self.max_dynamic_shared_bytes:
            raise LaunchError(
                f"{shape.shared_bytes:,} bytes of dynamic shared memory exceed the kernel's limit of "
                f"{self.max_dynamic_shared_bytes:,}; raise it with "
                "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)"
            )
        return execution

    def _execution(self, shape: LaunchShape, parameters: bytes, is_portable: bool = False) -> Execution:
        info, device = self.info, self._gpu.device
        if not isinstance(shape.shared_bytes, numbers.Integral) or shape.shared_bytes < 0:
            raise LaunchError(f"shared_bytes must be a whole number from 0 up, not {shape.shared_bytes!r}")
        shape = launch_rules.as_declared(replace(shape, shared_bytes=int(shape.shared_bytes)), info)
        shape, parameters = self._supplier.complete(shape, parameters)
        shared = info.shared_bytes + shape.shared_bytes
        check_launch(device, shape.grid, shape.block, info.registers, shared, info.max_threads)
        fit = occupancy(
            device,
            shape.block_threads,
            info.registers,
            shared,
            info.barriers,
            self.preferred_carveout,
            info.scalar_registers,
        )
        launch_rules.check_groups(device, info, shape, fit, is_portable)
        return Execution(self.executable, device, self._gpu.workspace, shape, fit, parameters)

    def _simulate(self, execution: Execution, watch: Watch, keep_caches: bool, advise: bool) -> "Profile":
        trials = Trials(execution, self._timetable, watch, is_cold=not keep_caches) if advise else None
        watch = trials.follow(watch) if trials else watch
        if not keep_caches:
            self._gpu.caches = WarmCaches()
        simulator = Simulator(execution, watch, self._timetable, self._gpu.caches)
        if watch.progress:
            simulator.expected_instructions = size_estimator(execution)
        try:
            simulator.run()
        finally:
            self._supplier.finish(watch.output)
        return self._report(execution, simulator.measurement(), trials)

    def _predict(self, execution: Execution, watch: Watch, advise: bool) -> "Profile":
        trials = Trials(execution, self._timetable, watch) if advise else None
        return self._report(execution, Predictor(execution, self._timetable, watch).predict(), trials)

    def _report(self, execution: Execution, measurement: Measurement, trials: Trials | None) -> "Profile":
        from warpglass.analysis.build import build_profile

        return build_profile(
            execution.device,
            self.info,
            execution.shape,
            execution.occupancy,
            measurement,
            self.module.source_text,
            self._image.binary.isa,
            trials,
        )
