"""From a kernel's PTX to what one generation would issue for it. The result is cached by content."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import prod

from warpglass import cache
from warpglass.isa.ptx import syntax, tables
from warpglass.isa.ptx.code import (
    DATA,
    FIRST_WITH_INDEPENDENT_THREADS,
    Address,
    Literal,
    Op,
    Operand,
    Routine,
    make,
    number_in,
)
from warpglass.isa.ptx.layout import Layout
from warpglass.isa.ptx.passes import effects
from warpglass.isa.ptx.passes.allocation import allocate
from warpglass.isa.ptx.passes.assembly import Code, assemble
from warpglass.isa.ptx.passes.convergence import reconverge
from warpglass.isa.ptx.passes.expansion import by_generation, expand
from warpglass.isa.ptx.passes.flow import tidy
from warpglass.isa.ptx.passes.folding import fold
from warpglass.isa.ptx.passes.predication import exit_early, predicate
from warpglass.isa.ptx.passes.pruning import prune, split_extensions
from warpglass.isa.ptx.passes.scheduling import schedule
from warpglass.isa.ptx.passes.widening import widen_loads
from warpglass.isa.ptx.reading import data, fragments, tensor_maps, units  # noqa: F401  # They register their rewrites.
from warpglass.isa.ptx.reading.builder import DYNAMIC_SHARED, Unit
from warpglass.isa.ptx.reading.calls import read_routine
from warpglass.isa.ptx.types import round_up
from warpglass.isa.sass.driver_constants import shared_base
from warpglass.records.execution import NAMED_BARRIERS

SOURCE_NAME = "--source-name="
_UNOPTIMISED = frozenset({"-O0", "-g", "--device-debug", "--opt-level=0"})
_CLUSTER_ADDRESSES = re.compile(r"shared::cluster|\bmapa\b|\bgetctarank\b")
_WARP_SIZE = 32
_FIRST_WITH_WIDE_SHARED_LOADS = 20
_FIRST_WITH_TRUTH_TABLES = 50


@dataclass(frozen=True)
class Lowered:
    routines: list[Code]  # The kernel's is the first.
    external: list[str]  # The functions that it calls and the driver must supply.
    calls_indirectly: bool
    registers: int  # What an assembler would be likely to report.
    shared_bytes: int
    shared_variables: list[tuple[str, int, int]]  # Names, offsets and sizes.
    has_open_stack: bool
    barriers: int
    uses_reserve: bool


@lru_cache(maxsize=8)
def assembler_for(image: bytes, target: str, options: tuple[str, ...]) -> "Assembler":
    return Assembler(image, target, options)


class Assembler:
    """`options` are spelt as ptxas has them."""

    def __init__(self, image: bytes, target: str, options: Sequence[str]) -> None:
        name = next(
            (each.removeprefix(SOURCE_NAME) for each in options if each.startswith(SOURCE_NAME)), "PTX"
        )
        self.module = syntax.parse(image.decode(errors="surrogateescape"), name)
        self.layout = Layout(self.module)
        self.version = int(re.sub(r"\D", "", target))
        self.optimises = _UNOPTIMISED.isdisjoint(options)
        words = " ".join(each for each in options if not each.startswith(SOURCE_NAME))
        self._fuses_floats = not re.search(r"-fmad[= ]false", words)
        self._asked_registers = [int(each) for each in re.findall(r"-maxrregcount[= ](\d+)", words)]
        self._registers = {
            name: int(str(figure)) for name, figure in by_generation("registers", self.version)
        }
        self._key: tuple[str | bytes, ...] = image, target, *options
        self._lowered: dict[str, Lowered] = {}

    @cached_property
    def _digest(self) -> str:
        return cache.digest(
            cache.source_digest("isa"),
            repr([tables.load(name) for name in ("instructions", "features")]),
            *self._key,
        )

    def lowered(self, kernel: str) -> Lowered:
        if kernel not in self._lowered:
            key = cache.digest(self._digest, kernel)
            self._lowered[kernel] = pickle.loads(
                cache.cached("lowered", key, lambda: pickle.dumps(self._lower(kernel)))
            )
        return self._lowered[kernel]

    def _lower(self, name: str) -> Lowered:
        functions = self.module.functions
        has_ranks = self.version >= 90 and _CLUSTER_ADDRESSES.search(self.module.text) is not None
        unit = Unit(self.module, self.layout, self.version, not self.optimises, has_ranks)
        routines = {name: read_routine(unit, functions[name])}
        while True:
            targets = (
                [each for each in self.layout.pointed_to if not functions[each].is_kernel]
                if unit.calls_indirectly
                else []
            )
            reachable = list(dict.fromkeys([*unit.called, *targets]))
            missing = [each for each in reachable if each not in routines and functions[each].span]
            if not missing:
                break
            routines.update(
                {each: replace(read_routine(unit, functions[each]), name=each) for each in missing}
            )
        if unit.dynamic_shared:
            unit.shared_bytes = round_up(
                unit.shared_bytes, max(16, *(each.alignment for each in unit.dynamic_shared))
            )
        limit = self._register_limit(functions[name])
        codes = [
            self._assemble(each, shared_base(self.version) + unit.shared_bytes, limit)
            for each in routines.values()
        ]
        used = max(code.counts[DATA] for code in codes) + self._registers["reserved"]
        is_resized = any(op.opcode == "setmaxnreg" for op in codes[0].ops)  # Its warps share out the most.
        numbers = [number_in(op.sources[0]) for code in codes for op in code.ops if _is_block_barrier(op)]
        variables = [(each.name, offset, each.size) for each, offset in unit.shared.items()]
        return Lowered(
            routines=codes,
            external=[each for each in reachable if not functions[each].span],
            calls_indirectly=unit.calls_indirectly,
            registers=limit if is_resized else min(used, limit),
            shared_bytes=unit.shared_bytes,
            shared_variables=variables + [(each.name, unit.shared_bytes, 0) for each in unit.dynamic_shared],
            has_open_stack=unit.has_open_stack,
            barriers=max(
                (NAMED_BARRIERS if each is None else each % NAMED_BARRIERS + 1 for each in numbers), default=0
            ),
            uses_reserve=unit.uses_reserve,
        )

    def _register_limit(self, kernel: syntax.Function) -> int:
        tuning, figures = kernel.tuning, self._registers
        limits = [figures["most"], *tuning.get("maxnreg", self._asked_registers)]
        if threads := tuning.get("maxntid") or tuning.get("reqntid"):
            resident = round_up(prod(threads), _WARP_SIZE) * max(tuning.get("minnctapersm", (1,))[0], 1)
            limits.append(figures["per_sm"] // max(resident, 1) // figures["unit"] * figures["unit"])
        return max(min(limits), figures["least"])

    def _simplify(self, routine: Routine) -> None:
        """Operations are fused only once the moves are gone, which would count as further uses."""
        fold(routine, fuses_floats=False, fuses_logic=False)
        prune(routine)
        fold(routine, self._fuses_floats, fuses_logic=False)
        split_extensions(routine)
        if self.version >= _FIRST_WITH_WIDE_SHARED_LOADS:
            widen_loads(routine)
        fold(routine, self._fuses_floats, fuses_logic=self.version >= _FIRST_WITH_TRUTH_TABLES)
        prune(routine)
        tidy(routine)
        predicate(routine)

    def _assemble(self, routine: Routine, dynamic_shared: int, register_limit: int) -> Code:
        has_independent_threads = self.version >= FIRST_WITH_INDEPENDENT_THREADS
        for op in routine.ops():
            op.sources = [_placed(source, dynamic_shared) for source in op.sources]
        tidy(routine)
        exit_early(routine)
        if self.optimises:
            self._simplify(routine)
        else:
            _make_observable(routine)
        reconverge(routine, has_independent_threads)
        if self.optimises:
            expand(routine, self.version)
            schedule(routine, self.version, register_limit - self._registers["reserved"])
        return assemble(routine, allocate(routine), self.version, has_independent_threads)


def _is_block_barrier(op: Op) -> bool:
    return op.opcode in ("bar", "barrier") and not op.has("warp", "cluster") and bool(op.sources)


def _placed(operand: Operand, dynamic_shared: int) -> Operand:
    inner = operand.base if isinstance(operand, Address) else operand
    if not isinstance(inner, Literal) or inner.symbol != DYNAMIC_SHARED:
        return operand
    place = Literal((inner.value + dynamic_shared) % 2**64)
    return replace(operand, base=place) if isinstance(operand, Address) else place


def _make_observable(routine: Routine) -> None:
    """So that a driver sees every fence and every member mask, and which atomics tell a thread nothing."""
    read = {word for op in routine.ops() for word in op.reads()}
    for block in routine.blocks:
        ops = []
        for op in block.ops:
            if effects.has_members(op):
                ops.append(make("bar.warp.sync.observed.collective", [], op.sources[-1:], op.origin))
            elif (op.opcode in ("fence", "membar") or op.has("warp")) and not op.is_own:
                op.modifiers += ("observed",)
            elif op.opcode == "atom" and read.isdisjoint(op.writes()) and not op.has("acquire", "acq_rel"):
                op.opcode, op.results = "red", []
            ops.append(op)
        block.ops = ops
