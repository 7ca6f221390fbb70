"""Replays single instructions, and the kernels that Compute Sanitizer checked."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from warpglass.api.gpu import GPU
from warpglass.api.module import Module
from warpglass.errors import Error, KernelFault, Unsupported
from warpglass.probes.bench import Program
from warpglass.probes.model import ModelBench
from warpglass.recording import code, measure, results
from warpglass.recording.bugs import SPECIMENS
from warpglass.recording.files import Entry
from warpglass.recording.instructions import FORMS, Form
from warpglass.recording.instructions.values import Float, type_named
from warpglass.recording.replay.verdicts import Status, Verdict, compared, newest, stopped
from warpglass.records.findings import KINDS
from warpglass.workloads.arrays import Array


class Replayer:
    def __init__(self, board: str) -> None:
        self._bench = ModelBench(GPU(board, exact_tensor_sums=True), clocked=False)
        self._target = self._bench.gpu.device.target
        self._program: Callable[[bytes], Program] = cache(self._bench.load)
        self._module: Callable[[Path], Module] = cache(self._bench.gpu.compile)

    def instruction(self, name: str, entries: list[Entry]) -> Verdict:
        form = FORMS.get(name)
        compiled = code.of_form(self._target, form) if form and code.has_form(self._target, form) else None
        recorded = newest("instructions", entries, compiled, results.Applied)
        if isinstance(recorded, Verdict):
            return recorded
        assert form and compiled
        try:
            with self._bench.scope():
                ours = measure.apply(self._bench, self._program(compiled.binary.image), form)
        except (Unsupported, KernelFault) as error:
            return stopped("instructions", name, error)
        if len(recorded.rows) != len(ours):
            raise Error(f"the recording of {name} is damaged: it has {len(recorded.rows)} results")
        theirs = [
            results.from_hex(text, row.dtype, len(row), name)
            for text, row in zip(recorded.rows, ours, strict=True)
        ]
        return compared("instructions", name, _differences(form, ours, theirs))

    def specimen(self, name: str, entries: list[Entry]) -> Verdict:
        specimen = SPECIMENS.get(name)
        compiled = code.of_specimen(self._target, specimen) if specimen else None
        recorded = newest("sanitizer", entries, compiled, results.Checked)
        if isinstance(recorded, Verdict):
            return recorded
        assert specimen and compiled
        said = f"{specimen.tool} found {', '.join(recorded.reports) if recorded.findings else 'nothing'}"
        try:
            found = specimen.check(self._module(specimen.source))
        except Unsupported as error:
            return stopped("sanitizer", name, error)
        kinds = dict.fromkeys(each.kind for each in found)
        # Compute Sanitizer misses some bugs, and warpglass owes those too.
        is_owed = bool(recorded.findings or specimen.bug)
        is_found = any(KINDS[kind] == specimen.tool for kind in kinds)
        if is_found if is_owed else not found:
            missed = f"{said}, and only warpglass finds the bug" * (is_owed and not recorded.findings)
            return Verdict("sanitizer", name, Status.AGREES, missed)
        return compared("sanitizer", name, [f"{said}, and warpglass found {', '.join(kinds) or 'nothing'}"])


def _differences(form: Form, ours: list[Array], theirs: list[Array]) -> Iterator[str]:
    operands = form.inputs()
    for number, (model, card) in enumerate(zip(ours, theirs, strict=True)):
        wrong = np.flatnonzero(~agreement(form, operands[0], model, card))
        if len(wrong):
            lane = wrong[0]
            given = ", ".join(f"{value:#x}" for value in operands[:, lane])
            yield (
                f"result {number} differs in {len(wrong)} of {form.lanes} lanes: "
                f"{given} gives {model[lane]:#x} on the model and {card[lane]:#x} on the card"
            )


def agreement(form: Form, first_operands: Array, model: Array, card: Array) -> Array:
    """By lane: the same bits, or for an approximate instruction finite values within its documented error."""
    kind = type_named(form.results.split()[0])
    element = kind.element
    if form.allowance is None or not isinstance(element, Float):
        return np.equal(model, card)
    bits = [kind.unpacked(row.astype(np.uint64)) for row in (first_operands, model, card)]
    operand, ours, theirs = map(element.numbers, bits)
    with np.errstate(invalid="ignore", over="ignore"):
        ulp = element.ulp(np.maximum(abs(ours), abs(theirs)))
        # The documented error is from the exact value, which the model can only give rounded.
        is_near = abs(ours - theirs) <= form.allowance(operand, theirs, ulp) + ulp / 2
    # The manual gives exact results for zeros, infinities and NaNs.
    is_ordinary = np.isfinite(ours) & np.isfinite(theirs) & np.isfinite(operand) & (operand != 0)
    agrees: Array = ((bits[1] == bits[2]) | (is_near & is_ordinary)).all(axis=0)
    return agrees
