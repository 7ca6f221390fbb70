"""Reads one device file: a layer of figures, each with its origin, over the layer that it inherits."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from warpglass import inputs
from warpglass.devices.schema import CacheLevel, Device, Origin, Pipe, Route
from warpglass.devices.validation import checked_field, field_types, missing_fields
from warpglass.errors import Error

FORMAT = 1
# Not figures, so they have no origin.
LABELS = ("name", "title", "chip", "architecture", "vendor", "isa", "target")

Kind = Literal["documented", "measured", "estimated"]
_KINDS: tuple[Kind, ...] = ("documented", "measured", "estimated")

# The tables of a file: the record that an entry becomes, what it may leave out, and its unit.
_TABLES: dict[str, tuple[type, dict[str, Any], str]] = {
    "pipes": (Pipe, {}, "lanes"),
    "routes": (Route, {"passes": 1, "latency": 1}, "clocks"),
    "caches": (CacheLevel, {}, "bytes"),
}

Figures = dict[str, tuple[Any, Origin]]  # By field name, or by "pipes.alu" and "routes.IMAD".


@dataclass(frozen=True)
class Layer:
    inherits: str | None
    figures: Figures


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(inputs.read_bytes(path).decode("utf-8-sig"))
    except OSError as error:
        raise Error(f"Cannot read the device file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text, as TOML must be.") from None
    except tomllib.TOMLDecodeError as error:
        raise Error(f"{path} is not valid TOML: {error}.") from None


def read_layer(path: Path) -> Layer:
    table = read_toml(path)
    try:
        return _layer(table)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _layer(table: dict[str, Any]) -> Layer:
    version = table.pop("format", None)
    if version is None:
        raise Error(f"A device file must start with `format = {FORMAT}`.")
    if version != FORMAT:
        raise Error(f"It has format {version!r}, and this warpglass reads format {FORMAT}.")
    inherits = table.pop("inherits", None)
    if inherits is not None and not (isinstance(inherits, str) and inherits.isprintable()):
        raise Error(f"inherits must be one name in quotes, not {inherits!r}.")
    groups = [
        figures_of(_as_table(f"{kind}.{source}", values), kind, source)
        for kind in _KINDS
        for source, values in _as_table(kind, table.pop(kind, {})).items()
    ]
    figures: Figures = {}
    for group in (*groups, figures_of(table, "estimated", "device-file")):
        for key, figure in group:
            if key in figures:
                raise Error(f"{key} is given twice.")
            figures[key] = figure
    return Layer(inherits, figures)


def figures_of(
    values: Mapping[str, Any], kind: Kind, source: str
) -> Iterator[tuple[str, tuple[Any, Origin]]]:
    """Checked figures that share an origin."""
    for name, value in values.items():
        if name not in _TABLES:
            value = checked_field(Device, name, value)
            yield name, (value, Origin(kind, source, field_types(Device)[name][1].name))
            continue
        origin = Origin(kind, source, _TABLES[name][2])
        for keys, entry in _as_table(name, value).items():
            record = _record(name, keys, entry)
            for key in (keys.upper() if name == "routes" else keys).split():
                yield f"{name}.{key}", (record, origin)


def _record(table: str, keys: str, entry: object) -> object:
    record, defaults, _ = _TABLES[table]
    given = defaults | _as_table(f"{table}.{keys}", entry)
    try:
        values = {name: checked_field(record, name, value) for name, value in given.items()}
    except Error as error:
        raise Error(f"{table}.{keys}: {error}") from None
    if missing := missing_fields(record, values):
        raise Error(f"{table}.{keys} lacks {', '.join(sorted(missing))}.")
    return record(**values)


def _as_table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Error(f"{name} must be a table, not {value!r}.")
    if not all(isinstance(key, str) and key.isprintable() for key in value):
        raise Error(f"The keys of {name} must each be one line of text.")
    return value
