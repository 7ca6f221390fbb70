"""What a workload is, and how a launch is compared with its reference."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from warpglass.workloads.arrays import Array

if TYPE_CHECKING:
    from warpglass.api.arguments import Local
    from warpglass.api.kernel import Kernel
    from warpglass.api.module import Module


class Kind(StrEnum):
    """What mostly decides a kernel's time."""

    MEMORY = auto()
    LATENCY = auto()
    ARITHMETIC = auto()
    SHARED = auto()
    ATOMIC = auto()
    DIVERGENT = auto()
    TINY = auto()
    TENSOR = auto()


@dataclass(frozen=True)
class Output:
    """What a kernel left, beside what it should have left.

    With no tolerance the two must agree bit for bit, except that any NaN matches any other.
    """

    actual: Array
    expected: Array
    relative: float = 0.0
    absolute: float | Array = 0.0

    def mismatch(self) -> str | None:
        """A sentence on how the two differ, or None if they agree."""
        if self.actual.shape != self.expected.shape:
            return f"the shape is {self.actual.shape}, not {self.expected.shape}"
        wrong = np.argwhere(~self._agreement())
        if len(wrong) == 0:
            return None
        first = tuple(wrong[0].tolist())
        return (
            f"{len(wrong)} of {self.actual.size} elements differ; "
            f"{list(first)} is {self.actual[first]!s}, not {self.expected[first]!s}"
        )

    def _agreement(self) -> Array:
        if self.relative or np.any(self.absolute):
            return np.isclose(self.actual, self.expected, rtol=self.relative, atol=self.absolute)
        agrees: Array = self.actual == self.expected
        if self.actual.dtype.kind == "f":
            agrees &= np.signbit(self.actual) == np.signbit(self.expected)
            agrees |= np.isnan(self.actual) & np.isnan(self.expected)
        return agrees


@dataclass(frozen=True)
class Case:
    """One launch, ready to go. Kernels update `args` in place, so a case serves once."""

    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: "tuple[Array | np.generic | Local, ...]"  # Scalars have exactly the parameter's type.
    outputs: Callable[[], Iterable[Output]]  # Computes the reference; call it after the launch.
    shared_bytes: int = 0
    symbols: Mapping[str, Array] = field(default_factory=dict)  # __constant__ variables to set first.
    # What still holds under --use_fast_math, if that is less.
    fast_outputs: Callable[[], Iterable[Output]] | None = None

    def mismatches(self, fast_math: bool = False) -> list[str]:
        """How the arrays differ from the reference: empty after a correct launch."""
        outputs = self.fast_outputs if fast_math and self.fast_outputs else self.outputs
        differences = (output.mismatch() for output in outputs())
        return [f"output {index}: {text}" for index, text in enumerate(differences) if text]


Builder = Callable[[int, Generator], Case]


@dataclass(frozen=True)
class Workload:
    """A kernel, and the way to launch and check it at any of its sizes."""

    name: str
    kind: Kind
    source: Path
    kernel: str  # Declared extern "C".
    # A small one for tests, awkward where the kernel allows; then ones meant to take an H100 5 us to 5 ms.
    sizes: tuple[int, ...]
    build: Builder
    options: tuple[str, ...] = ()  # For the compiler; the same for every workload in `source`.
    order_dependent: bool = False  # The bytes that it leaves depend on the order of atomics.
    spins: bool = False  # It waits or retries, so its instruction count depends on timing.
    minimum_sm: int = 75  # The oldest target that has the kernel: 80 for sm_80.
    maximum_sm: int | None = None

    @property
    def test_size(self) -> int:
        return self.sizes[0]

    @property
    def realistic_sizes(self) -> tuple[int, ...]:
        return self.sizes[1:]

    def exists_on(self, sm: int) -> bool:
        return self.minimum_sm <= sm <= (self.maximum_sm or sm)

    def prepare(self, size: int) -> Case:
        """Fresh arrays, with the same contents on every call."""
        return self.build(size, np.random.default_rng([zlib.crc32(self.name.encode()), size]))

    def bind(self, module: "Module", case: Case) -> "Kernel":
        """The kernel in the compiled `source`, with the case's symbols set."""
        for name, values in case.symbols.items():
            module.symbol(name)[:] = values
        return module.kernel(self.kernel)


class Family:
    """The workloads whose kernels share a source file."""

    def __init__(self, name: str, options: tuple[str, ...] = (), suffix: str = ".cu") -> None:
        self.options = options
        self.source = Path(__file__).parent / "kernels" / f"{name}{suffix}"
        self.workloads: list[Workload] = []

    def workload(
        self, kind: Kind, sizes: tuple[int, ...], name: str | None = None, **flags: Any
    ) -> Callable[[Builder], Builder]:
        """Declare the kernel called `name`, or called as the decorated builder is."""

        def declare(build: Builder) -> Builder:
            kernel = name or build.__name__
            self.workloads.append(
                Workload(kernel, kind, self.source, kernel, sizes, build, self.options, **flags)
            )
            return build

        return declare
