"""A language and its options, in clang's words."""

from dataclasses import dataclass

from warpglass.toolchain.clang.machines import Machine


@dataclass(frozen=True)
class Dialect:
    machine: Machine  # With the options that bear on generating code.
    words: tuple[str, ...]  # For reading the source.
    assembler: tuple[str, ...] = ()  # ptxas's options.
