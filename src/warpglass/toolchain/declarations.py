"""Finds where C++ declarations begin and end, from their brackets alone."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>//(?:\\\n|[^\n])*|/\*.*?\*/)
    |(?P<directive>\#(?:\\\n|/\*.*?\*/|//[^\n]*|"[^"\n]*"|[^\n])*)
    |(?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\(.*?\)(?P=fence)"
    |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'
    |\d[\w']*|\w+|::|->|\S""",
    re.DOTALL | re.VERBOSE,
)
_CLASS_KEYS = frozenset({"class", "struct", "union", "enum"})
_ATTRIBUTES = frozenset({"__align__", "alignas", "__attribute__", "__declspec"})


class Token(NamedTuple):
    text: str
    start: int
    depth: int  # Round and curly brackets around it; a bracket lies outside itself.


class Declaration(NamedTuple):
    tokens: list[Token]
    head: list[Token]  # What comes before the body or the constructor's initialisers.
    is_class: bool
    is_function: bool  # A definition, with a body.

    def members(self) -> Iterator["Declaration"]:
        """The declarations inside a class."""
        depth = self.tokens[0].depth
        return split([token for token in self.tokens[len(self.head) :] if token.depth > depth])


def tokens(text: str) -> list[Token]:
    """The tokens outside comments and preprocessor directives."""
    found = []
    depth = 0
    depth_at_if: list[int] = []
    for match in _TOKEN.finditer(text):
        word = match[0]
        if match["directive"]:
            # Each branch of an #if may open the same brace.
            directive = word[1:].lstrip()
            if directive.startswith("if"):
                depth_at_if.append(depth)
            elif depth_at_if and directive.startswith("el"):
                depth = depth_at_if[-1]
            elif depth_at_if and directive.startswith("endif"):
                depth_at_if.pop()
        elif not match["comment"]:
            depth -= word in (")", "}")
            found.append(Token(word, match.start(), depth))
            depth += word in ("(", "{")
    return found


def split(stream: list[Token]) -> Iterator[Declaration]:
    """The declarations in a scope, and in the namespaces and linkage blocks within it."""
    current: list[Token] = []
    top: list[str] = []  # The words of `current` outside all brackets.
    for token, following in zip(stream, [*stream[1:], None], strict=False):
        if not current and token.text in ("}", ";"):
            continue
        current.append(token)
        if token.depth > current[0].depth:
            continue
        top.append(token.text)
        opens_scope = token.text == "{" and ("namespace" in top or top[-3:-2] == ["extern"])
        is_access_label = token.text == ":" and top[0] in ("public", "protected", "private")
        if opens_scope or is_access_label:
            current, top = [], []
        elif token.text == ";" or (token.text == "}" and _ends_function(top, following)):
            yield _declaration(current, top)
            current, top = [], []
    if current:
        yield _declaration(current, top)


def _has_parameters(top: list[str]) -> bool:
    before_body = top[: top.index("{")] if "{" in top else top
    return any(
        word == "(" and before not in _ATTRIBUTES for before, word in zip(top, before_body[1:], strict=False)
    )


def _ends_function(top: list[str], following: Token | None) -> bool:
    # Braces also close a member's initialiser, a lambda or a try block, and then more follows.
    return _has_parameters(top) and (following is None or following.text not in (",", "{", "(", "catch"))


def _declaration(found: list[Token], top: list[str]) -> Declaration:
    has_body = "{" in top
    is_function = has_body and _has_parameters(top)
    outer = (index for index, token in enumerate(found) if token.depth == found[0].depth)
    end = next(
        (index for index in outer if found[index].text in (("{", ":") if is_function else ("{",))), None
    )
    return Declaration(
        found, found[:end], has_body and not is_function and not _CLASS_KEYS.isdisjoint(top), is_function
    )


def parameter_names(text: str, kernel: str) -> Iterator[list[str]]:
    """For each definition of a kernel of this name, without its namespace and its template arguments."""
    name = kernel.partition("<")[0].rpartition("::")[2]
    for declaration in split(tokens(text)):
        words = [token.text for token in declaration.head]
        starts = [at for at in range(1, len(words)) if words[at - 1 : at + 1] == [name, "("]]
        if not declaration.is_function or "__global__" not in words or not starts:
            continue
        depth = declaration.head[starts[0]].depth
        inner = takewhile(lambda token: token.depth > depth, declaration.head[starts[0] + 1 :])  # noqa: B023
        flat = " ".join(token.text for token in inner if token.depth == depth + 1)
        while flat != (shorter := re.sub(r"<[^<>]*>|\[[^\[\]]*\]", "", flat)):
            flat = shorter
        yield [found[-1] for part in flat.split(",") if (found := re.findall(r"\w+", part.partition("=")[0]))]
