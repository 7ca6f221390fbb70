"""Which variable or pointer parameter each access's address was computed from, where that is certain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from warpglass.isa.ptx.layout import PARAMETER_BASE
from warpglass.isa.ptx.operands import Group, Name, Term, parse_terms
from warpglass.isa.ptx.reading.builder import WINDOWS, Builder, Placed
from warpglass.isa.ptx.syntax import Declaration, Function, Instruction, Statement
from warpglass.records.execution import Extent

_ACCESSES = ("ld", "st", "atom", "red", "ldmatrix", "stmatrix")
_WRITING_NOTHING = ("bra", "bar", "barrier", "nanosleep")  # Or nothing that could be an address.
_MOST_SOURCES = 2


class Source(NamedTuple):
    name: str
    offset: int = 0  # In a parameter.
    is_address: bool = True  # A parameter's value counts as a number until it is converted to an address.


_NUMBER, _MIXED = Source("", is_address=False), Source("?")


def extent_of(builder: Builder, instruction: Instruction) -> Extent | None:
    source = _origins(builder.activations[-1].function).get(instruction) if builder.unit.is_checked else None
    placed = builder.find(source.name) if source else None
    if source is None or not isinstance(placed, Placed):
        return None
    if placed.space == "param":
        return Extent(placed.offset + source.offset - PARAMETER_BASE, 0, is_parameter=True)
    # Global variables lie far apart, and the frame of a function that is called has no fixed place.
    if placed.space == "global" or (placed.space == "local" and placed.base):
        return None
    return Extent(WINDOWS[placed.space] + placed.offset, 0 if placed.symbol else placed.declared.size)


@lru_cache(maxsize=64)
def _origins(function: Function) -> dict[Instruction, Source]:
    """A register may hold whatever any instruction puts there, in any order."""
    variables = {*function.module.variables, *_declared(function.body)}
    parameters = {each.name for each in function.parameters} if function.is_kernel else set()
    parsed = [(each, _terms(each)) for each in function.instructions if each.opcode not in _WRITING_NOTHING]
    held: defaultdict[str, set[Source]] = defaultdict(set)
    written = {name for _, terms in parsed for name in _results(terms)}

    def sources_of(term: Term) -> set[Source]:
        if isinstance(term, Group):
            return {_mixed(each) for each in product(*map(sources_of, term.parts[:_MOST_SOURCES]))}
        if isinstance(term, Name) and term.text in variables:
            return {Source(term.text)}
        return held[term.text] if isinstance(term, Name) and term.text in written else {_NUMBER}

    has_changed = True
    while has_changed:
        has_changed = False
        for instruction, terms in parsed:
            if instruction.opcode in _ACCESSES:
                found = {_loaded(instruction, terms, parameters)}
            else:
                found = {_result(instruction, each) for each in product(*map(sources_of, terms[1:4]))}
            for name in _results(terms):
                if _MIXED not in held[name] and not found <= held[name]:
                    has_changed = True
                    held[name] = held[name] | found if len(held[name] | found) <= _MOST_SOURCES else {_MIXED}
    addresses = {each: _address(terms) for each, terms in parsed if each.opcode in _ACCESSES}
    reaching = {each: sources_of(address) for each, address in addresses.items() if address}
    certain = {each: sources.copy().pop() for each, sources in reaching.items() if len(sources) == 1}
    return {each: source for each, source in certain.items() if source.is_address and source != _MIXED}


def _terms(instruction: Instruction) -> Sequence[Term]:
    try:
        return parse_terms(instruction.operands, instruction.opcode == "call")
    except ValueError:  # Reading the instruction will say so.
        return ()


def _declared(statements: Sequence[Statement]) -> Iterator[str]:
    for each in statements:
        if isinstance(each, list):
            yield from _declared(each)
        elif isinstance(each, Declaration) and each.space in ("shared", "local"):
            yield each.name


def _results(terms: Sequence[Term]) -> list[str]:
    first = terms[0] if terms else None
    parts = first.parts if isinstance(first, Group) and first.bracket != "[" else [first]
    return [each.text for each in parts if isinstance(each, Name)]


def _address(terms: Sequence[Term]) -> Name | None:
    inner = (
        each.parts[0] for each in terms if isinstance(each, Group) and each.bracket == "[" and each.parts
    )
    return next((each for each in inner if isinstance(each, Name)), None)


def _loaded(instruction: Instruction, terms: Sequence[Term], parameters: set[str]) -> Source:
    address = _address(terms)
    is_wide = instruction.modifiers[-1:] in (("u64",), ("b64",))
    if is_wide and address and address.text in parameters and isinstance(terms[0], Name):
        return Source(address.text, address.offset, is_address=False)
    return _NUMBER


def _mixed(sources: Sequence[Source]) -> Source:
    return _MIXED if any(each.is_address for each in sources) else _NUMBER


def _result(instruction: Instruction, sources: Sequence[Source]) -> Source:
    opcode, addresses = instruction.opcode, [each for each in sources if each.is_address]
    if opcode == "cvta" and "global" in instruction.modifiers and sources and sources[0].name:
        return sources[0]._replace(is_address=True)
    if opcode in ("mov", "cvt", "cvta") and len(sources) == 1:
        return sources[0]
    if opcode == "selp" and len(sources) == 3 and sources[0] == sources[1]:
        return sources[0]
    if opcode == "sub" and len(sources) == 2 and sources[0].name and sources[1].name:
        return _MIXED  # The distance between two pointers leads from one's array to the other's.
    kept = {"add": sources, "sub": sources[:1], "mad": sources[2:]}.get(opcode, ())
    if len(addresses) == 1 and addresses[0] in kept:
        return addresses[0]
    return _NUMBER if opcode in ("setp", "set") else _mixed(sources)
