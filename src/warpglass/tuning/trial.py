"""One variant on one GPU. This is the part that runs on a worker."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from warpglass.api.arguments import Local
from warpglass.api.gpu import GPU
from warpglass.api.kernel import Kernel
from warpglass.errors import Error
from warpglass.tuning.results import Outcome
from warpglass.tuning.space import Variant

Expected = Mapping[int | str, np.ndarray]  # By an argument's place or name.


@dataclass(frozen=True)
class Problem:
    """What all the variants of a sweep share."""

    source: str | Path
    language: str
    options: tuple[str, ...]
    compiler: str | None
    route: str | None
    template_parameters: frozenset[str]
    args: Sequence[Any]
    symbols: Mapping[str, np.ndarray]
    expected: Expected
    tolerance: float
    in_full: bool
    timeout: float | None


_held: dict[str, Problem] = {}  # The last one, by its digest.


def attempt(digest: str, problem: Problem | None, gpu: str, variant: Variant) -> Outcome | None:
    """Arrays can be large, so a task comes without its problem. None asks for the task again, with it."""
    problem = problem or _held.get(digest)
    if problem is None:
        return None
    _held.clear()
    _held[digest] = problem
    try:
        return _measure(problem, gpu, variant)
    except Error as error:
        return Outcome(failure=type(error).__name__, message=str(error))


def outputs(problem: Problem, gpu: str, variant: Variant) -> dict[int | str, np.ndarray]:
    """The arrays among the arguments, after a run."""
    args = _run(_kernel(problem, gpu, variant), problem, variant)
    return {place: each for place, each in enumerate(args) if isinstance(each, np.ndarray)}


def _kernel(problem: Problem, gpu: str, variant: Variant) -> Kernel:
    macros = [
        f"-D{name}={value}"
        for name, value in variant.parameters.items()
        if name not in problem.template_parameters and problem.language not in ("ptx", "cubin")
    ]
    language = None if problem.language == "cubin" else problem.language
    module = GPU(gpu, threads=1, route=problem.route).compile(
        problem.source, language=language, options=[*problem.options, *macros], compiler=problem.compiler
    )
    for name, values in problem.symbols.items():
        module.symbol(name)[...] = values
    return module.kernel(variant.kernel)


def _arguments(problem: Problem, variant: Variant) -> Sequence[Any]:
    """Copies: other threads may be using the same arrays, and even a prediction writes before it undoes."""
    sizes = iter(variant.local_bytes)
    return [Local(next(sizes)) if isinstance(each, Local) else each for each in copy.deepcopy(problem.args)]


def _run(kernel: Kernel, problem: Problem, variant: Variant) -> Sequence[Any]:
    args = _arguments(problem, variant)
    kernel.run(variant.grid, variant.block, args, variant.shared_bytes, problem.timeout)
    return args


def _measure(problem: Problem, gpu: str, variant: Variant) -> Outcome:
    kernel = _kernel(problem, gpu, variant)
    args = _arguments(problem, variant)
    time = kernel.profile if problem.in_full else kernel.predict
    profile = time(variant.grid, variant.block, args, variant.shared_bytes, problem.timeout, advise=False)
    if problem.expected:
        args = args if problem.in_full else _run(kernel, problem, variant)
        if wrong := _first_difference(problem, [field.name for field in kernel.parameters], args):
            return Outcome(failure="WrongResult", message=wrong)
    return Outcome(
        seconds=profile.seconds,
        uncertainty=profile.sample.uncertainty if profile.sample else 0.0,
        registers=kernel.info.registers,
        occupancy=profile.occupancy.theoretical,
        limited_by=profile.limited_by,
        is_verified=bool(problem.expected),
    )


def _first_difference(problem: Problem, names: list[str], args: Sequence[Any]) -> str | None:
    for key, expected in problem.expected.items():
        place = names.index(key) if key in names else key
        if (
            not isinstance(place, int)
            or not 0 <= place < len(args)
            or not isinstance(args[place], np.ndarray)
        ):
            raise Error(f"{key!r} is not an array among the arguments, which are {', '.join(names)}")
        found, wanted = args[place].reshape(-1), np.asarray(expected).reshape(-1)
        if found.size != wanted.size:
            raise Error(f"{names[place]} has {found.size:,} elements, and its expected value {wanted.size:,}")
        wrong = np.flatnonzero(~_agrees(found, wanted, problem.tolerance))
        if wrong.size:
            first = f"{names[place]}[{wrong[0]}] is {found[wrong[0]]!s}, not {wanted[wrong[0]]!s}"
            return f"{first} ({wrong.size:,} of {found.size:,} differ)"
    return None


def _agrees(found: np.ndarray, wanted: np.ndarray, tolerance: float) -> np.ndarray:
    if found.dtype.names:
        fields = (_agrees(found[name], wanted[name], tolerance) for name in found.dtype.names)
        return np.asarray(np.all([each.reshape(len(found), -1).all(axis=1) for each in fields], axis=0))
    if found.dtype.kind in "iub":
        return np.asarray(found == wanted)
    wide = np.complex128 if found.dtype.kind == "c" else np.float64
    found, wanted = found.astype(wide), wanted.astype(wide)
    # Sums in another order differ by a share of their terms, which can be far larger than one small result.
    finite = np.abs(wanted[np.isfinite(wanted)])
    typical = np.median(finite) if finite.size else 0
    return np.asarray(np.isclose(found, wanted, tolerance, tolerance * typical, equal_nan=True))
