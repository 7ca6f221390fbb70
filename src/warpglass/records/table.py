"""Columns of whole numbers, and the compact form in which they are saved."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

_TYPES = ("u1", "u2", "u4", "u8")
_MOST_ROWS = 1 << 22


class Table:
    """`table["time"]` is a column, as a NumPy array. No number is negative."""

    def __init__(self, columns: Mapping[str, np.ndarray]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name]

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Table)
            and self.names == other.names
            and all(np.array_equal(self[name], other[name]) for name in self.names)
        )

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self._columns)}>"

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._columns)

    def where(self, chosen: np.ndarray) -> "Table":
        """The rows that a mask or a list of indexes picks."""
        return Table({name: column[chosen] for name, column in self._columns.items()})

    def rows(self) -> list[dict[str, int]]:
        columns = [column.tolist() for column in self._columns.values()]
        return [dict(zip(self._columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def pack(self) -> dict[str, Any]:
        return {"rows": len(self), "columns": {name: _pack(each) for name, each in self._columns.items()}}

    @classmethod
    def unpack(cls, packed: Any) -> "Table":
        try:
            rows = packed["rows"]
            if not 0 <= rows <= _MOST_ROWS:
                raise ValueError(f"{rows} rows")
            return cls({name: _unpack(each, rows) for name, each in packed["columns"].items()})
        except (KeyError, TypeError, AttributeError, ValueError, zlib.error) as error:
            raise ValueError(f"a table cannot be read ({error})") from None


def _pack(column: np.ndarray) -> dict[str, Any]:
    """Little-endian, in the narrowest type, and deflated. A column of one value is just that value."""
    column = np.ascontiguousarray(column)
    least, most = (int(column.min()), int(column.max())) if len(column) else (0, 0)
    kind = f"u{np.min_scalar_type(most).itemsize}"
    if least == most:
        return {"type": kind, "value": hex(most)}  # JavaScript would round a number of 64 bits.
    data = zlib.compress(column.astype(f"<{kind}").tobytes(), 1)
    return {"type": kind, "data": base64.b64encode(data).decode()}


def _unpack(packed: Mapping[str, Any], rows: int) -> np.ndarray:
    kind = np.dtype(f"<{_TYPES[_TYPES.index(packed['type'])]}")
    wide = np.uint64 if kind.itemsize == 8 else np.int64
    if "value" in packed:
        if not 0 <= (value := int(packed["value"], 16)) <= np.iinfo(kind).max:
            raise ValueError(f"{value} is out of range")
        return np.full(rows, value, wide)
    data = zlib.decompressobj().decompress(base64.b64decode(packed["data"]), rows * kind.itemsize + 1)
    return np.frombuffer(data, kind).reshape(rows).astype(wide)
