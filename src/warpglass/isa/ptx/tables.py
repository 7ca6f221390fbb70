"""Tables that are looked up by an opcode and its modifiers."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from importlib import resources
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("data", f"{name}.toml").read_text("utf-8"))


class Patterns(Generic[T]):
    """A key holds patterns such as `div.rn.f32`. Each fits an opcode (`*` for any) with those tags."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._by_opcode: defaultdict[str, dict[frozenset[str], T]] = defaultdict(dict)
        for key, value in entries:
            for pattern in key.split():
                opcode, *tags = pattern.split(".")
                self._by_opcode[opcode][frozenset(tags)] = value

    def fitting(self, opcode: str, tags: Collection[str]) -> list[T]:
        """From the least specific to the most."""
        entries = [*self._by_opcode["*"].items(), *self._by_opcode[opcode].items()]
        return [
            value
            for wanted, value in sorted(entries, key=lambda entry: len(entry[0]))
            if wanted.issubset(tags)
        ]
