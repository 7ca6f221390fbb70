"""Turns each statement into operations. Most become one; a rewrite takes over the others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from warpglass.errors import Unsupported
from warpglass.isa.lines import is_toolkit_header
from warpglass.isa.ptx import features
from warpglass.isa.ptx.code import Block, Op, Operand, Origin, Register, negation
from warpglass.isa.ptx.operands import Group, Name, Term, parse_terms
from warpglass.isa.ptx.reading.builder import Builder, Scope
from warpglass.isa.ptx.reading.origins import extent_of
from warpglass.isa.ptx.syntax import Declaration, Instruction, Label, Statement
from warpglass.isa.ptx.types import last_bits

_WITHOUT_RESULT = frozenset(
    {"bar", "barrier", "nanosleep", "pmevent", "setmaxnreg", "stackrestore", "cp", "fence", "wgmma"}
)
_SYNONYMS = {"shared::cta": "shared", "param::entry": "param", "param::func": "param"}
_SPACES = ("global", "shared", "shared::cluster", "local", "const", "param")
_OPERAND_COUNTS = {
    opcode: counts
    for counts, opcodes in {
        (2,): "mov not neg abs cvta popc clz brev rcp sqrt rsqrt sin cos lg2 ex2",
        (3,): "add addc sub subc mul div rem and or xor shl shr",
        (4,): "mad madc fma selp prmt bfe shf",
        (5,): "bfi",
        (2, 3, 4): "cvt",
        (3, 4): "setp set min max",
    }.items()
    for opcode in opcodes.split()
}
# Lanes can wait in these, so those that skip one branch around it, and meet the others afterwards.
_WAITING = frozenset({"bar", "barrier", "call", "brx"})


class Parsed(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    terms: tuple[Term, ...]
    text: str  # Of the operands.

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def space(self) -> str | None:
        return next((name for name in self.modifiers if name in _SPACES), None)

    def has(self, *names: str) -> bool:
        return any(name in self.modifiers for name in names)

    def without(self, *names: str | None) -> "Parsed":
        return self._replace(modifiers=tuple(each for each in self.modifiers if each not in names))


Rewrite = Callable[[Builder, Parsed], object]
_REWRITES: dict[str, Rewrite] = {}


def rewrite(*opcodes: str) -> Callable[[Rewrite], Rewrite]:
    def register(function: Rewrite) -> Rewrite:
        _REWRITES.update(dict.fromkeys(opcodes, function))
        return function

    return register


def read_scope(builder: Builder, statements: Sequence[Statement]) -> None:
    scopes = builder.activations[-1].scopes
    scopes.append(Scope())
    labels = {each.name: Block() for each in statements if isinstance(each, Label)}
    builder.scope.names.update(labels)
    builder.scope.names.update(each for each in statements if isinstance(each, Label) and each.targets)  # type: ignore[misc]
    for statement in statements:
        if isinstance(statement, Instruction):
            _read_instruction(builder, statement)
        elif isinstance(statement, Declaration):
            builder.declare(statement)
        elif isinstance(statement, list):
            read_scope(builder, statement)
        elif not statement.targets:
            builder.start(labels[statement.name])
    scopes.pop()


def _read_instruction(builder: Builder, instruction: Instruction) -> None:
    call = builder.activations[-1].call
    is_foreign = call is not None and (instruction.file is None or is_toolkit_header(instruction.file))
    file, line = (call.file, call.line) if call and is_foreign else (instruction.file, instruction.line)
    within = extent_of(builder, instruction)
    builder.begin_statement(Origin(instruction.text, file, line, within, instruction.is_made_up))
    skipped = None
    try:
        if instruction.guard:
            guard = builder.source(parse_terms(instruction.guard)[0], 1)
            if not isinstance(guard, Register) or guard.file != "P":
                raise ValueError(f"{instruction.guard} is not a predicate")
            builder.guard = guard
            if instruction.opcode in _WAITING or "sync" in instruction.modifiers:
                builder.guard, skipped = negation(guard), Block()
                builder.jump(skipped)
                builder.guard = None
        features.require(instruction.opcode, instruction.modifiers, builder.unit.version)
        _REWRITES.get(instruction.opcode, plainly)(builder, _parsed(instruction))
    except Unsupported as error:
        builder.emit("refused").refusal = str(error)
    except (ValueError, IndexError) as error:
        cause = "an operand is missing" if isinstance(error, IndexError) else error
        raise builder.unit.module.error(instruction.text_line, f"{cause}, in `{instruction.text}`") from None
    if skipped:
        builder.start(skipped)


def _parsed(instruction: Instruction) -> Parsed:
    """Without the hints to caches, which change no result."""
    terms = parse_terms(instruction.operands, instruction.opcode == "call")
    modifiers = tuple(
        _SYNONYMS.get(each, each) for each in instruction.modifiers if not each.startswith(("L1::", "L2::"))
    )
    has_policy = "L2::cache_hint" in instruction.modifiers
    if len(terms) not in _OPERAND_COUNTS.get(instruction.opcode, (len(terms),)):
        raise ValueError(f"{instruction.opcode} cannot have {len(terms)} operands")
    return Parsed(instruction.opcode, modifiers, terms[:-1] if has_policy else terms, instruction.operands)


def is_address(term: Term) -> bool:
    return isinstance(term, Group) and term.bracket == "["


def plainly(builder: Builder, parsed: Parsed) -> Op:
    """One operation. Its results come first, and what follows the base in an address is spread out."""
    terms, bits = list(parsed.terms), last_bits(parsed.modifiers)
    has_result = (
        terms and not is_address(terms[0]) and (parsed.opcode not in _WITHOUT_RESULT or parsed.has("red"))
    )
    written = [terms.pop(0)] if has_result else []
    if written and isinstance(written[0], Group) and written[0].bracket == "|":
        written = list(written[0].parts)
    sources: list[Operand] = []
    for term in terms:
        if isinstance(term, Group) and term.bracket == "[":
            sources += [
                builder.address(term, None)[0],
                *(builder.source(part, 32) for part in term.parts[1:]),
            ]
        else:
            sources.append(builder.source(term, bits))
    widths = [1 if at or parsed.opcode in ("setp", "testp") else bits for at in range(len(written))]
    return emit_to(builder, parsed.mnemonic, written, widths, sources)


def emit_to(
    builder: Builder, mnemonic: str, terms: Sequence[Term], widths: Sequence[int], sources: Sequence[Operand]
) -> Op:
    """A vector of results goes through consecutive words. `widths` are for the results that are `_`."""
    results, scattered = [], []
    for term, bits in zip(terms, widths, strict=True):
        if isinstance(term, Name):
            results.append(builder.result(term, bits))
            continue
        parts = [builder.result(part, bits) for part in builder.elements(term)]
        whole, at = builder.temporary(sum(part.count for part in parts)), 0
        results.append(whole)
        for part in parts:
            scattered.append((part, whole.part(at, part.count)))
            at += part.count
    op = builder.emit(mnemonic, results, *sources)
    for part, source in scattered:
        builder.move(part, source)
    return op
