"""A PTX module as written: its variables, and its functions with their statements."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from warpglass.errors import CompileError, Unsupported
from warpglass.isa.lines import is_toolkit_header, unescaped
from warpglass.isa.ptx.operands import Group, Term, parse_terms
from warpglass.isa.ptx.types import bits_of_type, types_in, vector_length

_NAME = r"[%$A-Za-z_][\w$]*"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT_OR_STRING = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LIST = r"\((?:[^()]*)\)"
_ATTRIBUTE = r"\.attribute\s*\((?:[^()]|\([^()]*\))*\)"
_TOP_LEVEL = re.compile(
    rf"""\s*(?:
    \.(?P<header>version|target|address_size)\s+(?P<value>[\w.]+(?:\s*,\s*\w+)*)
    |\.file\s+(?P<number>\d+)\s+(?P<path>{_STRING}(?:[ \t]+{_STRING})?)[^\n]*
    |\.section\s[^{{]*\{{[^}}]*\}}|@@DWARF[^\n]*|\.pragma\s[^;]*;
    |\.alias\s+(?P<alias>{_NAME})\s*,\s*(?P<aliased>{_NAME})\s*;
    |(?:\.(?:visible|extern|weak)\s*)*\.(?P<kind>entry|func)\b\s*(?:{_ATTRIBUTE})?\s*(?P<results>{_LIST})?\s*
        (?P<name>{_NAME})\s*(?P<parameters>{_LIST})?(?P<tuning>(?:\.pragma\s[^;]*;|[^;{{])*)(?P<end>[;{{])
    |(?P<variable>\.[^;]*);
    )""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    rf"""\s*(?:
    (?P<brace>[{{}}])|;
    |\.loc\s+(?P<place>\d+\s+\d+\s+\d+)(?:\s*,\s*function_name[^,]*,\s*inlined_at\s+(?P<outer>\d+\s+\d+\s+\d+))?
    |(?P<label>{_NAME})\s*:(?!:)(?:\s*\.branchtargets(?P<targets>[^;]*);|\s*\.call(?:prototype|targets)[^;]*;)?
    |\.pragma\s[^;]*;
    |(?P<variable>\.[^;]*);
    |(?:@\s*(?P<guard>!?\s*{_NAME})\s+)?(?P<mnemonic>[a-z]\w*(?:\s*\.\w+(?:::\w+)*)*)(?P<operands>[^;]*);
    )""",
    re.VERBOSE,
)
_QUALIFIERS = re.compile(rf"\s*(?:{_ATTRIBUTE}|\.align\s+(\w+)|\.(\w+(?:::\w+)*))")
_DECLARATOR = re.compile(rf"\s*({_NAME})\s*(?:<\s*(\d+)\s*>)?((?:\s*\[[^\]]*\])*)\s*(?:,|=(.*)|$)", re.DOTALL)
_STATIC = re.compile(r"\s\.(?:global|const)\s+\.")
_BRACE = re.compile(r"[{}]")
_DEEPEST_SCOPE = 100
_SPACES = ("reg", "param", "local", "shared", "const", "global", "tex")


@dataclass(frozen=True, eq=False)
class Declaration:
    name: str
    space: str
    type: str
    vector: int = 1
    dimensions: tuple[int, ...] = ()  # The first is 0 if it is left open.
    alignment: int = 1
    family: int | None = None  # %r<9> declares %r0 to %r8.
    initial: Term | None = None
    is_external: bool = False

    @property
    def element_bytes(self) -> int:
        return -(-(bits_of_type(self.type) or 0) // 8)

    @property
    def size(self) -> int:
        return self.element_bytes * self.vector * math.prod(self.dimensions)


class Instruction(NamedTuple):
    guard: str | None
    opcode: str
    modifiers: tuple[str, ...]
    operands: str
    text_line: int  # In the PTX.
    file: str | None  # The innermost place outside the toolkit's headers, if there is one.
    line: int | None
    is_made_up: bool = False  # It has no line of its own, and keeps the one before.

    @property
    def text(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        return f"{guard}{'.'.join((self.opcode, *self.modifiers))} {self.operands}".rstrip()


class Label(NamedTuple):
    name: str
    targets: tuple[str, ...] | None = None  # Of .branchtargets.


# A list is a scope in braces.
Statement: TypeAlias = "Instruction | Label | Declaration | list[Statement]"


@dataclass(eq=False)
class Function:
    module: "Module"
    name: str
    is_kernel: bool
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    tuning: dict[str, tuple[int, ...]]  # Such as maxntid.
    span: tuple[int, int] | None  # Of its body in the module's text.
    first_line: int

    @cached_property
    def body(self) -> "list[Statement]":
        return _body(self.module, *self.span, self.first_line) if self.span else []

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for each in _flattened(self.body) if isinstance(each, Instruction)]

    @property
    def static_variables(self) -> list[Declaration]:
        """Those in its body that outlive it."""
        if not self.span or not _STATIC.search(self.module.text, self.span[0] - 1, self.span[1]):
            return []
        declared = [each for each in _flattened(self.body) if isinstance(each, Declaration)]
        return [each for each in declared if each.space in ("global", "const")]


@dataclass(eq=False)
class Module:
    name: str  # What messages call it.
    text: str  # Without its comments.
    target: str = ""
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, Declaration] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)

    def error(self, line: int, what: object) -> CompileError:
        return CompileError(f"{self.name}, line {line}: {what}")


@lru_cache(maxsize=8)
def parse(text: str, name: str) -> Module:
    """Bodies are parsed when they are first needed."""
    text = _COMMENT_OR_STRING.sub(_without_comment, text.removeprefix("\ufeff").rstrip("\0")).rstrip()
    module = Module(name, text)
    aliases = {}
    position, line = 0, 1
    while position < len(text):
        match = _TOP_LEVEL.match(text, position)
        line, start = _next_line(text, position, line)
        if match is None:
            raise _unexpected(module, start, line)
        end = match.end()
        try:
            if match["kind"]:
                end = _add_function(module, match, line + text.count("\n", start, end))
            elif match["variable"]:
                for each in _declarations(match["variable"]):
                    if not each.is_external or each.name not in module.variables:
                        module.variables[each.name] = each
        except ValueError as error:
            raise module.error(line, error) from None
        if match["header"] == "target":
            module.target = match["value"].split(",")[0].strip()
        elif match["header"] == "address_size" and match["value"] != "64":
            raise Unsupported(f"{name} has 32-bit addresses; compile it with -m64")
        elif match["path"]:
            parts = [unescaped(part[1:-1]) for part in re.findall(_STRING, match["path"])]
            module.files[match["number"]] = parts[-1] if parts[-1].startswith("/") else "/".join(parts)
        elif match["alias"]:
            aliases[match["alias"]] = match["aliased"]
        position, line = end, line + text.count("\n", start, end)
    if not module.target:
        raise CompileError(f"{name} is not PTX: it has no .target")
    module.functions.update(
        {new: module.functions[old] for new, old in aliases.items() if old in module.functions}
    )
    return module


def _without_comment(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else " " + "\n" * match[0].count("\n")


def _next_line(text: str, position: int, line: int) -> tuple[int, int]:
    """The line and the position of the next thing that is not a space."""
    while position < len(text) and text[position].isspace():
        line += text[position] == "\n"
        position += 1
    return line, position


def _unexpected(module: Module, start: int, line: int) -> CompileError:
    return module.error(line, f"cannot read {module.text[start : start + 60].splitlines()[0]!r}")


def _add_function(module: Module, match: re.Match[str], line: int) -> int:
    """Returns where it ends."""
    end, depth = match.end(), int(match["end"] == "{")
    while depth:
        brace = _BRACE.search(module.text, end)
        if brace is None:
            raise ValueError(f"the body of {match['name']} has no end")
        end, depth = brace.end(), depth + (1 if brace[0] == "{" else -1)
    results, parameters = (
        tuple(
            each for part in (listed or "()")[1:-1].split(",") if part.strip() for each in _declarations(part)
        )
        for listed in (match["results"], match["parameters"])
    )
    tuning = {
        name: tuple(int(number, 0) for number in re.findall(r"\w+", numbers))
        for name, numbers in re.findall(r"\.(\w+)((?:[\s,]+\d\w*)*)", match["tuning"])
    }
    span = (match.end(), end - 1) if match["end"] == "{" else None
    if span or match["name"] not in module.functions:
        is_kernel = match["kind"] == "entry"
        function = Function(module, match["name"], is_kernel, results, parameters, tuning, span, line)
        module.functions[function.name] = function
    return end


def _declarations(text: str) -> Iterator[Declaration]:
    words: list[str] = []
    alignment = position = 0
    while match := _QUALIFIERS.match(text, position):
        if match[1] and "ptr" not in words:  # After .ptr it is that of what the parameter points to.
            alignment = int(match[1], 0)
        words += [match[2]] if match[2] else []
        position = match.end()
    space, types = next((word for word in words if word in _SPACES), None), types_in(words)
    if space is None or not types or alignment & alignment - 1:
        raise ValueError(f"cannot read {text.strip()[:60]!r}")
    vector = vector_length(words)
    alignment = alignment or max((bits_of_type(types[0]) or 0) * vector // 8, 1)
    while position < len(text):
        match = _DECLARATOR.match(text, position)
        if match is None:
            raise ValueError(f"cannot read {text[position:].strip()[:60]!r}")
        initial = next(iter(parse_terms(match[4])), None) if match[4] and "ref" not in types[0] else None
        dimensions = [_dimension(size) for size in re.findall(r"\[([^\]]*)\]", match[3])]
        if dimensions[:1] == [0] and isinstance(initial, Group):
            dimensions[0] = len(initial.parts)
        family = int(match[2]) if match[2] else None
        yield Declaration(
            match[1],
            space,
            types[0],
            vector,
            tuple(dimensions),
            alignment,
            family,
            initial,
            "extern" in words,
        )
        position = match.end()


def _dimension(text: str) -> int:
    match parse_terms(text):
        case ():
            return 0
        case (int(size),) if size >= 0:
            return size
    raise ValueError(f"{text!r} is not the size of an array")


def _body(module: Module, position: int, end: int, line: int) -> "list[Statement]":
    text = module.text
    scopes: list[list[Statement]] = [[]]
    place: tuple[str | None, int | None] = None, None
    is_made_up = False
    places: dict[tuple[str, ...], tuple[str | None, int | None]] = {}
    while True:
        line, start = _next_line(text, position, line)
        if start >= end:
            return scopes[0]
        match = _STATEMENT.match(text, start, end)
        if len(scopes) > _DEEPEST_SCOPE:
            raise module.error(line, f"braces are nested more than {_DEEPEST_SCOPE} deep")
        if match is None or (match["brace"] == "}" and len(scopes) == 1):
            raise _unexpected(module, start, line)
        if match["mnemonic"]:
            opcode, *modifiers = "".join(match["mnemonic"].split()).split(".")
            guard = match["guard"] and "".join(match["guard"].split())
            operands = " ".join(match["operands"].split())
            source = place if module.files else (module.name, line)
            scopes[-1].append(
                Instruction(guard, opcode, tuple(modifiers), operands, line, *source, is_made_up)
            )
        elif match["place"]:
            key = tuple(match["place"].split())
            file, is_made_up = module.files.get(key[0]), key[1] == "0"
            if match["outer"] and (key[1] == "0" or is_toolkit_header(file or "")):
                outer = tuple(match["outer"].split())
                place = places.get(outer, (module.files.get(outer[0]), int(outer[1])))
            elif key[1] != "0":  # Line 0 is code that the compiler made up.
                place = file, int(key[1])
            places[key] = place
        elif match["label"]:
            targets = match["targets"] and tuple(name.strip() for name in match["targets"].split(","))
            scopes[-1].append(Label(match["label"], targets or None))
        elif match["brace"] == "{":
            scopes.append([])
            scopes[-2].append(scopes[-1])
        elif match["brace"]:
            scopes.pop()
        elif match["variable"]:
            try:
                scopes[-1].extend(_declarations(match["variable"]))
            except ValueError as error:
                raise module.error(line, error) from None
        position, line = match.end(), line + text.count("\n", start, match.end())


def _flattened(scope: "list[Statement]") -> Iterator[Instruction | Label | Declaration]:
    for statement in scope:
        if isinstance(statement, list):
            yield from _flattened(statement)
        else:
            yield statement
