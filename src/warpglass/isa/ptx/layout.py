"""Where a module's variables and parameters lie, and what they hold at the start."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from warpglass.errors import CompileError
from warpglass.isa.ptx.operands import Group, Name, Real, Term, parse_terms
from warpglass.isa.ptx.syntax import Declaration, Module
from warpglass.isa.ptx.types import round_up
from warpglass.isa.sass.driver_constants import driver_constants
from warpglass.records.binary import Relocation, Segment, Variable
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_WINDOW

# Bank 0 is laid out as on Hopper, for every target.
DRIVER_CONSTANTS = driver_constants(90)
PARAMETER_BASE = 0x280
VARIABLE_BANK = 3
VARIABLE_WINDOW = CONSTANT_WINDOW + VARIABLE_BANK * CONSTANT_BANK_BYTES
_MOVED_NAME = re.compile(r"\bmov\.[bsu]64\s[^,;]+,\s*([A-Za-z_$][\w$]*)")


def offsets_of(declarations: Sequence[Declaration], start: int = 0) -> tuple[list[int], int]:
    """Where each lies if they follow one another from `start`, and where the last ends."""
    offsets = []
    for each in declarations:
        offsets.append(round_up(start, each.alignment))
        start = offsets[-1] + each.size
    return offsets, start


class Layout:
    def __init__(self, module: Module) -> None:
        self._module = module
        defined = [each for each in module.variables.values() if not each.is_external]
        # A function's own get names that no other has.
        self.renamed = {
            each: replace(each, name=f"${function.name}${index}${each.name}")
            for function in module.functions.values()
            for index, each in enumerate(function.static_variables)
        }
        defined += self.renamed.values()
        constants = [each for each in defined if each.space == "const"]
        self._stored = constants + [each for each in defined if each.space == "global"]
        offsets, self.constant_bytes = offsets_of(constants)
        self.constant_offsets = {each.name: offset for each, offset in zip(constants, offsets, strict=True)}
        if self.constant_bytes > CONSTANT_BANK_BYTES:
            raise CompileError(
                f"{module.name} has {self.constant_bytes:,} bytes of constant data; "
                f"the limit is {CONSTANT_BANK_BYTES:,}"
            )

    @cached_property
    def variables(self) -> dict[str, Variable]:
        found = {}
        for each in self._stored:
            bank = VARIABLE_BANK if each.space == "const" else None
            found[each.name] = Variable(
                each.name, self._contents(each), bank, self.constant_offsets.get(each.name, 0)
            )
        return found

    @cached_property
    def banks(self) -> dict[int, Segment]:
        data = bytearray(round_up(self.constant_bytes, 4))
        relocations: list[Relocation] = []
        for name, start in self.constant_offsets.items():
            contents = self.variables[name].contents
            data[start : start + len(contents.data)] = contents.data
            relocations += [
                Relocation(start + at.offset, at.symbol, at.addend) for at in contents.relocations
            ]
        return {VARIABLE_BANK: Segment(len(data), bytes(data), tuple(relocations))} if data else {}

    @cached_property
    def pointed_to(self) -> list[str]:
        """The functions whose address is taken, which are all that an indirect call can reach."""
        named = set(_MOVED_NAME.findall(self._module.text))
        named.update(at.symbol for each in self.variables.values() for at in each.contents.relocations)
        return [name for name in self._module.functions if name in named]

    def _contents(self, declared: Declaration) -> Segment:
        size = declared.element_bytes
        shape = (*declared.dimensions, *([declared.vector] if declared.vector > 1 else []))
        data = bytearray()
        relocations = []
        for index, term in _elements(declared.initial, shape, 0, declared.name):
            if isinstance(term, Name) and term.text in self.constant_offsets:
                address = self.constant_offsets[term.text] + term.offset + VARIABLE_WINDOW * term.is_generic
                term = address >> 8 * (term.byte or 0)
            elif isinstance(term, Name):
                if term.text not in self._module.variables and term.text not in self._module.functions:
                    raise CompileError(f"{declared.name} is set to {term.text}, which is not declared")
                relocations += [] if term.byte else [Relocation(index * size, term.text, term.offset)]
                term = 0
            elif isinstance(term, Real) or declared.type in ("f16", "f32", "f64"):
                term = (term if isinstance(term, Real) else Real(term)).bits(8 * size)
            data += bytes(index * size - len(data)) + (term % 256**size).to_bytes(size, "little")
        return Segment(declared.size, bytes(data), tuple(relocations))


def _elements(
    term: Term | None, shape: tuple[int, ...], first: int, name: str
) -> Iterator[tuple[int, int | Real | Name]]:
    """Each initial value with its index in the flat array."""
    if not isinstance(term, Group):
        yield from [] if term is None else [(first, term)]
        return
    is_nested = any(isinstance(part, Group) for part in term.parts)
    step = math.prod(shape[1:]) if is_nested else 1
    if len(term.parts) * step > math.prod(shape):
        raise CompileError(f"{name} has more initial values than elements")
    for at, part in enumerate(term.parts):
        yield from _elements(part, shape[1:], first + at * step, name)


def callee_in(operands: str) -> str | None:
    """What a call names: a function, or a register that points to one."""
    return next((term.text for term in parse_terms(operands, True) if isinstance(term, Name)), None)
