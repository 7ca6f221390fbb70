"""Finds a board by name or path, and resolves its inheritance and overrides into a Device."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from warpglass.devices.files import LABELS, Figures, Layer, figures_of, read_layer, read_toml
from warpglass.devices.schema import Device, Isa, Origin
from warpglass.devices.validation import check_consistent, missing_fields, suggestion
from warpglass.errors import Error

_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Source:
    """What an origin's key stands for."""

    citation: str
    measured_on: Sequence[str] = ()  # Boards and chips. On any other, its figures count as estimates.


@cache
def sources() -> Mapping[str, Source]:
    """The sources of the catalogue's figures, by key."""
    return {key: Source(**entry) for key, entry in read_toml(_DATA / "sources.toml").items()}


def names() -> list[str]:
    """The catalogue's boards."""
    return sorted(path.stem for path in _files("boards").values())


@cache
def boards(*isas: Isa) -> tuple[Device, ...]:
    """Those of them that run one of these instruction sets."""
    return tuple(device for device in map(load, names()) if device.isa in isas)


def load(name_or_path: str | os.PathLike[str], /, **overrides: Any) -> Device:
    """A board of the catalogue, or the one in a TOML file, with any figures replaced by `overrides`."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise Error(f"A GPU is given by a name or the path of a TOML file, not by {name_or_path!r}.")
    text = os.fspath(name_or_path)
    path = Path(text) if isinstance(name_or_path, os.PathLike) or _is_path(text) else _find(text, "boards")
    lineage = _lineage(path)
    figures: Figures = {}
    for file, layer in reversed(lineage.items()):
        # A file never goes by its parent's name.
        figures.update(figures_of({"name": file.stem, "title": file.stem}, "documented", "device-file"))
        figures.update(layer.figures)
    changes = dict(figures_of(overrides, "estimated", "override"))
    figures.update(changes)
    device = _assemble(figures, {file.stem for file in lineage if file.is_relative_to(_DATA)})
    check_consistent(device)
    for key in changes if path.is_relative_to(_DATA) else changes | lineage[path].figures:
        if key.startswith("pipes.") and key not in device.origins:
            raise Error(
                f"{device.name}: no route uses {key}. The pipes in use are {', '.join(device.pipes)}."
            )
    return device


def _is_path(text: str) -> bool:
    return text.lower().endswith(".toml") or os.sep in text


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


@cache
def _files(*folders: str) -> dict[str, Path]:
    return {_key(path.stem): path for folder in folders for path in (_DATA / folder).glob("*.toml")}


def _find(name: str, *folders: str) -> Path:
    if path := _files(*folders).get(_key(name)):
        return path
    hint = suggestion(_key(name), names())
    raise Error(f"There is no GPU named {name!r}.{hint} `warpglass gpus` lists them all.")


def _lineage(path: Path) -> dict[Path, Layer]:
    """A file and its ancestors, the nearest first."""
    lineage = {path: read_layer(path)}
    while (parent := lineage[path].inherits) is not None:
        path = path.parent / parent if _is_path(parent) else _find(parent, "boards", "chips", "architectures")
        layer = read_layer(path)
        if any(path.samefile(heir) for heir in lineage):
            raise Error(f"{path} inherits from itself.")
        lineage[path] = layer
    return lineage


def _assemble(figures: Figures, ancestors: set[str]) -> Device:
    values: dict[str, Any] = {"pipes": {}, "routes": {}, "caches": {}, "origins": {}}
    for key, (value, _) in figures.items():
        table, _, entry = key.partition(".")
        if entry:
            values[table][entry] = value
        else:
            values[key] = value
    if missing := missing_fields(Device, values):
        raise Error(
            f"{values['name']} lacks {', '.join(missing[:3])}{' and more' if missing[3:] else ''}. "
            'To start from a board of the catalogue, add a line such as `inherits = "h100"`.'
        )
    # An heir drops a pipe by routing its opcodes elsewhere.
    used = {pipe for route in values["routes"].values() for pipe in route.pipes}
    unused = {f"pipes.{name}" for name in values["pipes"].keys() - used}
    values["pipes"] = {name: pipe for name, pipe in values["pipes"].items() if name in used}
    values["origins"] = {
        key: _origin_on(ancestors, origin)
        for key, (_, origin) in figures.items()
        if key not in LABELS and key not in unused
    }
    return Device(**values)


def _origin_on(ancestors: set[str], origin: Origin) -> Origin:
    source = sources().get(origin.source)
    if source and source.measured_on and ancestors.isdisjoint(source.measured_on):
        return replace(origin, kind="estimated")
    return origin
