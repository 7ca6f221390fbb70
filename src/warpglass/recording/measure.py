"""Does one job on a bench."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from warpglass.errors import Error, KernelFault
from warpglass.probes.bench import Bench, Buffer, Launch, Program
from warpglass.probes.clock import Clock
from warpglass.probes.kit import Kit
from warpglass.probes.measure import Outcome, outcomes
from warpglass.recording import results, smi
from warpglass.recording.bugs import SPECIMENS, Specimen
from warpglass.recording.instructions import FORMS, Form
from warpglass.recording.instructions.form import BLOCK
from warpglass.recording.instructions.values import type_named
from warpglass.recording.plan import CLOCK_CUBIN, CUBINS, PROBE_KIT, TRIAL, Job, Stage
from warpglass.workloads import WORKLOADS, Case, Workload
from warpglass.workloads.arrays import Array

_REPEATS = 5
_MEMORY_CLOCK_SECONDS = 5  # How long a reading serves: nvidia-smi is slower than most jobs.


class Station:
    """A bench, with a kit's cubins."""

    def __init__(self, bench: Bench, kit: Path) -> None:
        self._bench = bench
        self._cubins = kit / CUBINS
        self._program: Callable[[str], Program] = cache(
            lambda name: bench.load((self._cubins / name).read_bytes())
        )
        self._memory_clock: Callable[[float], str | None] = cache(
            lambda period: smi.query(bench.card.title, "clocks.mem")
        )

    def do(self, job: Job) -> dict[str, Any]:
        """The job's result. For a tool's job, what the tool's own findings need beside them."""
        stage, name = job.subject.stage, job.subject.name
        if stage is Stage.PROBES:
            return asdict(self._probe(name))
        program = self._program(job.cubin)
        clock = self._clock if stage is Stage.WORKLOADS else None  # Its memory must outlive the job.
        with self._bench.scope():
            if name == TRIAL:
                return self._shown_to_profiler(Launch(program.function(TRIAL), 1, 1), "")
            if stage is Stage.INSTRUCTIONS:
                return asdict(
                    results.Applied([row.tobytes().hex() for row in apply(self._bench, program, FORMS[name])])
                )
            if stage is Stage.SANITIZER:
                return {"fault": provoke(self._bench, program, SPECIMENS[name])}
            kernel, size = name.split("/")
            workload = WORKLOADS[kernel]
            case = workload.prepare(int(size))
            launch = self._placed(program, workload, case)
            if clock:
                return asdict(self._run(launch, case, clock, is_whole=int(size) == workload.test_size))
            return self._shown_to_profiler(launch, results.inputs_digest(case))

    @cached_property
    def _clock(self) -> Clock:
        return Clock(self._bench, (self._cubins / CLOCK_CUBIN).read_bytes())

    @cached_property
    def _probes(self) -> Kit:
        return Kit.load(self._cubins / PROBE_KIT)

    def _probe(self, name: str) -> Outcome:
        # Alone: the probes that it needs are jobs of their own.
        alone = replace(self._probes, probes={name: self._probes.probes[name]})
        outcome = dict(outcomes(self._bench, alone))[name]
        if outcome.failure:
            raise Error(outcome.failure)
        return outcome

    def _placed(self, program: Program, workload: Workload, case: Case) -> Launch:
        for name, values in case.symbols.items():
            self._bench.upload(program.variable(name), values)
        given = cast("Sequence[Array | np.generic]", case.args)  # Only OpenCL's have local arguments.
        args = [self._bench.place(each) if isinstance(each, np.ndarray) else each for each in given]
        return Launch(program.function(workload.kernel), case.grid, case.block, args, case.shared_bytes)

    def _shown_to_profiler(self, launch: Launch, inputs: str) -> dict[str, Any]:
        """The job's one and only launch, and how Nsight Compute will name it."""
        self._bench.launch(launch)
        shape = launch.shape
        return {"inputs": inputs, "launch": [launch.function.name, str(shape.grid), str(shape.block)]}

    def _run(self, launch: Launch, case: Case, clock: Clock, is_whole: bool) -> results.Run:
        bench, is_real = self._bench, self._bench.card.driver is not None
        bench.launch(launch)
        outputs, originals = [], {}
        for argument, (buffer, before) in enumerate(zip(launch.args, case.args, strict=True)):
            if isinstance(buffer, Buffer) and isinstance(before, np.ndarray):
                after = bench.download(buffer)
                if not np.array_equal(after, results.raw(before)):
                    outputs.append(results.written(argument, after.view(before.dtype), is_whole))
                    originals[buffer] = before
        timings = []
        for _ in range(_REPEATS if is_real else 1):
            for buffer, before in originals.items():
                bench.upload(buffer, before)
            bench.evict_caches()
            timings.append(clock.time([launch]))
        memory_clock = self._memory_clock(time.monotonic() // _MEMORY_CLOCK_SECONDS) if is_real else None
        return results.Run(
            results.inputs_digest(case),
            outputs,
            [round(timing.seconds, 9) for timing in timings],
            round(statistics.median(timing.sm_clock_mhz for timing in timings), 1),
            float(memory_clock) if memory_clock and memory_clock.isdecimal() else None,
        )


def apply(bench: Bench, program: Program, form: Form) -> list[Array]:
    """A row of lanes for each of an instruction's results, as wide as its register."""
    types = [type_named(name) for name in form.results.split()]
    sink = bench.allocate(8 * form.lanes * len(types))
    args = (bench.place(form.inputs()), sink)
    bench.launch(Launch(program.function(form.kernel), form.lanes // BLOCK, BLOCK, args))
    rows = bench.download(sink, np.uint64).reshape(len(types), form.lanes)
    return [row.astype(f"u{each.register_bits // 8}") for row, each in zip(rows, types, strict=True)]


def provoke(bench: Bench, program: Program, specimen: Specimen) -> str | None:
    """Launches a specimen, and gives the kind of fault that ended it, if one did."""
    source, sink = bench.allocate(4 * specimen.n), bench.place(np.zeros(specimen.n, np.int32))
    bench.upload(source, specimen.known_inputs())
    try:
        args = (source, sink, np.int32(specimen.n))
        bench.launch(Launch(program.function(specimen.kernel), specimen.blocks, specimen.threads, args))
    except KernelFault as fault:
        return fault.kind
    return None
