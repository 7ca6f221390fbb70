"""Opcodes declare themselves when their family's module is imported."""

import importlib
import pkgutil
from collections.abc import Iterable


def import_families(package: str, path: Iterable[str]) -> None:
    for family in pkgutil.iter_modules(path):
        importlib.import_module(f"{package}.{family.name}")
