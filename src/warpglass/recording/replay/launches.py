"""Replays one workload at one size: outputs, counts and cycles."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from warpglass.analysis.profile import Profile
from warpglass.api.gpu import GPU
from warpglass.devices.schema import Device
from warpglass.errors import Error, KernelFault, Unsupported
from warpglass.probes.bench import Card
from warpglass.recording import code, metrics, results, split
from warpglass.recording.files import Entry
from warpglass.recording.nsight import CYCLES
from warpglass.recording.plan import Stage
from warpglass.recording.replay.verdicts import Cycles, Status, Verdict, compared, newest, stopped
from warpglass.recording.results import Counters, Run, Written
from warpglass.workloads import WORKLOADS, Case, Workload

WAVEFRONT_TOLERANCE = 0.02
_MOST_IN_DETAIL = 5_000_000  # Warp instructions: a few seconds. A longer launch is predicted from a sample.
_CHECKS = {
    Stage.WORKLOADS: "outputs",
    Stage.COUNTERS: "counts",
    Stage.DETAILS: "counts",
    Stage.PATCHED: "counts",
}


@dataclass(frozen=True)
class _Recorded:
    run: Run | None
    passes: Sequence[Mapping[str, float]]  # The metrics of each of Nsight Compute's stages.

    def metric(self, name: str) -> float | None:
        values = [each[name] for each in self.passes if name in each]
        return statistics.median(values) if values else None

    def sm_clock_mhz(self, card: Card) -> float:
        hertz = self.metric(metrics.SM_CLOCK)
        return hertz / 1e6 if hertz else self.run.sm_clock_mhz if self.run else card.sm_clock_mhz

    def memory_bandwidth_gbs(self, card: Card) -> float:
        hertz = self.metric(metrics.MEMORY_CLOCK) or 1e6 * ((self.run and self.run.memory_clock_mhz) or 0)
        # A pin moves two bits in each clock.
        return 2 * hertz * card.memory_bus_bits / 8e9 if hertz else card.memory_bandwidth_gbs


def replay(
    name: str, stages: Mapping[Stage, list[Entry]], card: Card, board: str, device: Device
) -> Iterator[Verdict | Cycles]:
    kernel, _, size = name.partition("/")
    workload = WORKLOADS.get(kernel)
    if workload is None or size not in map(str, workload.sizes):
        yield Verdict(_CHECKS[next(iter(stages))], name, Status.STALE, "warpglass no longer has it")
        return
    compiled = code.of_workload(device.target, workload)
    case = workload.prepare(int(size))
    inputs = results.inputs_digest(case)
    run, passes = None, []
    for stage, entries in stages.items():
        found: Run | Counters | Verdict
        if stage is Stage.WORKLOADS:
            found = newest(_CHECKS[stage], entries, compiled, Run)
        else:
            found = newest(_CHECKS[stage], entries, compiled, Counters)
        if isinstance(found, Verdict):
            yield found
        elif found.inputs != inputs:
            yield Verdict(_CHECKS[stage], name, Status.STALE, "the GPU's machine built other inputs")
        elif isinstance(found, Run):
            run = found
        else:
            passes.append(found.metrics)
    if run or passes:
        recorded = _Recorded(run, passes)
        gpu = GPU(
            board,
            sm_clock_mhz=recorded.sm_clock_mhz(card),
            memory_bandwidth_gbs=recorded.memory_bandwidth_gbs(card),
        )
        is_approximate = any(each.startswith("MUFU") for each in compiled.mnemonics())
        try:
            yield from _Launch(name, workload, case, recorded, is_approximate).judge(gpu)
        except (Unsupported, KernelFault) as error:
            yield stopped("outputs", name, error)


class _Launch:
    def __init__(
        self, name: str, workload: Workload, case: Case, recorded: _Recorded, is_approximate: bool
    ) -> None:
        self._name, self._workload, self._case, self._recorded = name, workload, case, recorded
        self._is_approximate = is_approximate
        self._is_small = name == results.launch_name(workload, workload.test_size)
        self._arrays = {at: each for at, each in enumerate(case.args) if isinstance(each, np.ndarray)}

    def judge(self, gpu: GPU) -> Iterator[Verdict | Cycles]:
        workload, case, recorded = self._workload, self._case, self._recorded
        kernel = workload.bind(gpu.compile(workload.source, options=workload.options), case)
        launch = case.grid, case.block, case.args, case.shared_bytes
        before = {at: results.digest(array) for at, array in self._arrays.items()}
        executed = recorded.metric("smsp__inst_executed.sum")
        in_detail = self._is_small or (executed is not None and executed <= _MOST_IN_DETAIL)
        profile = kernel.profile(*launch, advise=False) if in_detail else kernel.predict(*launch)
        yield from self._cycles(profile)
        # Who wins an atomic decides which lanes go on, and where they write.
        if profile.sample is None and not (workload.spins or workload.order_dependent):
            yield from self._counters("counts", metrics.COUNTS, 0, profile)
            yield from self._counters("wavefronts", metrics.WAVEFRONTS, WAVEFRONT_TOLERANCE, profile)
        if recorded.run and (self._is_small or not workload.order_dependent):
            if not in_detail:
                kernel.run(*launch)
            written = (results.written(at, array, self._is_small) for at, array in self._arrays.items())
            ours = [each for each in written if each.digest != before[each.argument]]
            yield self._outputs(ours, recorded.run.outputs)

    def _cycles(self, profile: Profile) -> Iterator[Cycles]:
        workload, run = self._workload, self._recorded.run
        cycles, group = self._recorded.metric(CYCLES), "small" if self._is_small else "realistic"
        if cycles is None and run and run.seconds:
            cycles, group = statistics.median(run.seconds) * run.sm_clock_mhz * 1e6, "events"
        if cycles:
            where = self._name, workload.kind, split.set_of(workload.name), group
            yield Cycles(
                *where, cycles, profile.cycles, profile.board.sm_clock_mhz, profile.sample is not None
            )

    def _counters(
        self, check: str, names: Sequence[str], tolerance: float, profile: Profile
    ) -> Iterator[Verdict]:
        theirs = {name: value for name in names if (value := self._recorded.metric(name)) is not None}
        if theirs:
            differences = (
                f"{name} is {profile.metrics[name]:,} on the model and {value:,} on the card"
                for name, value in theirs.items()
                if abs(profile.metrics[name] - value) > tolerance * value
            )
            yield compared(check, self._name, differences)

    def _outputs(self, ours: Sequence[Written], theirs: Sequence[Written]) -> Verdict:
        if ours == theirs:
            return Verdict("outputs", self._name, Status.AGREES)
        if not self._may_differ():
            return compared("outputs", self._name, self._differences(ours, theirs))
        differences = [f"on the model, {each}" for each in self._case.mismatches()]
        if [each.argument for each in ours] != [each.argument for each in theirs]:
            differences.append("they write different arguments")
        for each in theirs:
            flat = self._flat(each)
            flat[results.sampled(flat, self._is_small)] = self._sample(each)
        differences += [f"on the card, {each}" for each in self._case.mismatches()]
        return compared("outputs", self._name, differences)

    def _may_differ(self) -> bool:
        """Then each side is held to the workload's reference, and not to the other's bits."""
        return self._workload.order_dependent or (
            self._is_approximate
            and any(each.relative or np.any(each.absolute) for each in self._case.outputs())
        )

    def _differences(self, ours: Sequence[Written], theirs: Sequence[Written]) -> Iterator[str]:
        for argument in sorted({each.argument for each in ours} - {each.argument for each in theirs}):
            yield f"only the model writes argument {argument}"
        for each in theirs:
            if each in ours:
                continue
            flat, sample = self._flat(each), self._sample(each)
            places, bits = results.sampled(flat, self._is_small), f"u{flat.itemsize}"
            wrong = np.flatnonzero(flat[places].view(bits) != sample.view(bits))
            if len(wrong) == 0:
                yield f"the hashes of argument {each.argument} differ, though the saved elements agree"
                continue
            first = places[wrong[0]]
            yield (
                f"{len(wrong)} of {len(places)} saved elements of argument {each.argument} differ: "
                f"[{first}] is {flat[first]!s} ({flat.view(bits)[first]:#x}) on the model "
                f"and {sample[wrong[0]]!s} ({sample.view(bits)[wrong[0]]:#x}) on the card"
            )

    def _flat(self, written: Written) -> np.ndarray:
        if written.argument not in self._arrays:
            raise Error(f"the recording of {self._name} is damaged: argument {written.argument} is no array")
        return self._arrays[written.argument].reshape(-1)

    def _sample(self, written: Written) -> np.ndarray:
        flat = self._flat(written)
        return results.from_hex(
            written.sample, flat.dtype, len(results.sampled(flat, self._is_small)), self._name
        )
