"""What each opcode means, by family."""

import importlib
import pkgutil


def register() -> None:
    """Imports every family, which declares its opcodes."""
    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")
