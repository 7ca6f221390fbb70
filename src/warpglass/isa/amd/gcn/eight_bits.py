"""CDNA 3's 8-bit floats. Their bias is one more than OCP's, and the code of -0 is their only NaN."""

import math

from warpglass.lanes.minifloats import Format, narrow, widen
from warpglass.lanes.values import Value, select

FORMATS = {"fp8": Format(4, 3, "none"), "bf8": Format(5, 2, "none")}
_NAN = 0x80


def widened(code: Value, format: Format) -> Value:
    return select(code & 0xFF == _NAN, math.nan, widen(code, format) * 0.5)


def narrowed(value: Value, format: Format) -> Value:
    """What rounds past the largest number becomes the NaN."""
    code = narrow(value * 2, format)
    limit = 2.0 ** (format.bias + 1) * (1 - 2.0 ** -(format.fraction_bits + 2))
    return select(abs(value) < limit, select(code == _NAN, 0, code), _NAN)
