"""A kernel, its parameters and its launch; and the sweep over them."""

import hashlib
import logging
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from warpglass import cache
from warpglass.api.arguments import Local
from warpglass.devices import catalogue
from warpglass.errors import Error
from warpglass.toolchain import kernels, staging
from warpglass.toolchain.options import parsed
from warpglass.tuning import dispatch, results, trial
from warpglass.tuning.results import Outcome, Row, Sweep
from warpglass.tuning.space import Expression, Launches, Space, Value, Variant

_MODEL = ("engine", "isa", "lanes", "sampling", "timing", "toolchain")
_REFERENCE_TRIES = 20
FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Tuner:
    """Each parameter is a macro, unless the kernel's name passes it to a template parameter of that name.

    `verify` maps arguments, by name or place, to what they must hold afterwards. True holds every variant to
    the first one that runs.
    """

    source: str | Path
    kernel: str
    parameters: Mapping[str, Iterable[Value]]
    grid: Expression
    block: Expression
    args: Sequence[Any] = ()
    _: KW_ONLY
    shared_bytes: Expression = 0
    restrict: Sequence[Expression] = ()
    language: str | None = None
    options: Sequence[str] = ()
    compiler: str | None = None
    route: str | None = None
    symbols: Mapping[str, np.ndarray] = field(default_factory=dict)
    verify: bool | trial.Expected = False
    tolerance: float = 1e-4
    sample: bool = True
    timeout: float | None = 600

    @cached_property
    def space(self) -> Space:
        is_one = isinstance(self.restrict, str) or callable(self.restrict)
        return Space(self.parameters, [self.restrict] if is_one else self.restrict)

    def variants(self, budget: int | None = None) -> list[Variant]:
        """All that the restrictions allow, or a fixed random choice of `budget` of them."""
        return [self._launches.variant(values) for values in self.space.drawn(budget)]

    def run(
        self,
        gpus: FilePath | Sequence[FilePath] = "h100",
        *,
        budget: int | None = None,
        file: FilePath | None = None,
        executor: Executor | int | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Sweep:
        """Times each variant on each GPU. Rows go to `file` as they arrive; those in it are kept.

        `executor` may be a number of local processes. By default there is one for each core.
        """
        names, boards = _boards([gpus] if isinstance(gpus, str | os.PathLike) else gpus)
        texts = self._texts()
        problem = self._problem(texts)
        digest = self._digest(problem, texts)
        variants = self.variants(budget)
        planned = [Row(digest, boards[gpu], gpu, each, Outcome()) for gpu in names for each in variants]
        path = None if file is None else Path(file)
        done = {row.key: row for row in _finished(path)}
        waiting = [row for row in planned if row.key not in done]
        if len(waiting) < len(planned):
            kept = len(planned) - len(waiting)
            logging.getLogger("warpglass").info("%d of %d rows are already in %s", kept, len(planned), path)
        # Closing it ends the workers at once, also on Ctrl-C.
        with closing(self._outcomes(problem, names, waiting, executor)) as arrivals:
            for count, row in enumerate(arrivals, 1):
                if isinstance(problem.source, Path) and self._texts() != texts:
                    raise Error(f"{self.source} or one of its headers was changed during the sweep")
                if path:
                    results.append(path, [row])
                done[row.key] = row
                if progress:
                    progress(count / len(waiting))
        return Sweep([done[row.key] for row in planned])

    @cached_property
    def _launches(self) -> Launches:
        local_bytes = [each.size for each in self.args if isinstance(each, Local)]
        return Launches(self.kernel, self.grid, self.block, self.shared_bytes, local_bytes)

    def _outcomes(
        self,
        problem: trial.Problem,
        gpus: dict[str, str],
        waiting: list[Row],
        executor: Executor | int | None,
    ) -> Generator[Row, None, None]:
        for row in waiting:
            if row.variant.flaw:
                outcome = Outcome(failure="LaunchError", message=row.variant.flaw)
                yield Row(row.problem, row.board, row.gpu, row.variant, outcome)
        sound = [row for row in waiting if not row.variant.flaw]
        if sound and self.verify is True:
            problem = replace(problem, expected=self._reference(problem, next(iter(gpus.values()))))
        if isinstance(executor, Executor):
            yield from dispatch.on_executor(executor, problem, gpus, sound)
        elif sound:
            yield from dispatch.on_processes(executor, problem, gpus, sound)

    def _texts(self) -> list[str]:
        """The source, and then the user's headers that it may include."""
        file, language = kernels.identify(self.source, self.language)
        if language == "cubin":
            return [cache.digest(file.read_bytes())]
        is_text = isinstance(self.source, str)
        text, folder = (str(self.source), Path.cwd()) if is_text else (staging.read_text(file), file.parent)
        given = [(name, value or "") for name, value, _ in parsed(self.options)]
        with tempfile.TemporaryDirectory() as scratch:
            tree = staging.Tree(
                Path(scratch), [Path(value).resolve() for name, value in given if name == "-I"]
            )
            tree.add(file, text, folder)
            for header in (value for name, value in given if name == "-include"):
                tree.include(header, Path.cwd())
        return list(tree.texts.values())

    def _problem(self, texts: list[str]) -> trial.Problem:
        file, language = kernels.identify(self.source, self.language)
        source, options = self.source, tuple(self.options)
        if not isinstance(source, str):
            # A file that includes none of the user's travels as text, so workers need no shared disk for it.
            is_alone = len(texts) == 1 and language in ("cuda", "opencl", "hip")
            is_alone &= not re.search(r"#\s*include\s+\w", texts[0])
            source = f'#line 1 "{staging.label(Path(file.name))}"\n{texts[0]}' if is_alone else file
        templates = self._launches.template_parameters("\n".join(texts))
        expected = {} if isinstance(self.verify, bool) else self.verify
        # The sizes of __local arguments travel with each variant.
        args = tuple(Local(0) if isinstance(each, Local) else each for each in self.args)
        shared = args, self.symbols, expected, self.tolerance, not self.sample, self.timeout
        return trial.Problem(
            source, language, options, self.compiler, self.route, frozenset(templates), *shared
        )

    def _digest(self, problem: trial.Problem, texts: list[str]) -> str:
        """Of all that a row depends on, but for its GPU and its variant."""
        contents = hashlib.sha256()
        try:
            described = pickle.dumps(
                (problem.args, problem.symbols, problem.expected),
                protocol=5,
                buffer_callback=lambda buffer: contents.update(buffer.raw()),
            )
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise Error(
                f"the arguments of a sweep are arrays, numbers and structs of those: {error}"
            ) from None
        reference = self.space.allowed[:_REFERENCE_TRIES] if self.verify is True else None
        building = problem.options, problem.language, self.compiler, self.route
        settings = building, self.tolerance, self.sample, self.timeout, reference
        return cache.digest(
            cache.source_digest(*_MODEL), described, contents.digest(), repr(settings), *texts
        )

    def _reference(self, problem: trial.Problem, gpu: str) -> trial.Expected:
        errors = []
        for variant in map(self._launches.variant, self.space.allowed[:_REFERENCE_TRIES]):
            try:
                if not variant.flaw:
                    return trial.outputs(problem, gpu, variant)
            except Error as error:
                errors.append(error)
        cause = f": {errors[0]}" if errors else ""
        raise Error(f"none of the first variants runs, so there is nothing to verify the others by{cause}")


def _boards(gpus: Sequence[FilePath]) -> tuple[dict[str, str], dict[str, str]]:
    """By each GPU's name: what a worker opens it by, and a digest of its figures."""
    names: dict[str, str] = {}
    boards = {}
    for gpu in gpus:
        device = catalogue.load(gpu)
        opened = os.path.abspath(gpu) if os.path.isfile(gpu) else device.name
        name = device.name if names.get(device.name, opened) == opened else os.fspath(gpu)
        names[name], boards[name] = opened, cache.digest(repr(device))
    if not names:
        raise Error("a sweep needs a GPU")
    return names, boards


def _finished(path: Path | None) -> Iterator[Row]:
    if path and path.exists():
        yield from (row for row in results.stored_rows(path) if row.outcome.failure != dispatch.LOST)
    if path:
        results.append(path, [])  # A file that cannot be written is better found now.
