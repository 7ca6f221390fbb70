"""What each PTX opcode means, by family."""

from warpglass.isa.families import import_families


def register() -> None:
    import_families(__name__, __path__)
