"""The values of --arg, and what `run` says about the arrays afterwards."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpglass.api.arguments import Local
from warpglass.errors import Error
from warpglass.report.words import printable

_TYPES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "bool": "bool",
}
_TYPED = re.compile(r"(\w+)\s*(?:\[([^\]]*)\])?\s*(?:=\s*(.*))?", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None, "nullptr": None}
_FORMS = "a number, a .npy file, or an array such as 'f32[2000]=random'"
_RANDOM_INTEGERS = 100


def parse(text: str, place: int) -> Any:
    """One argument. Its `place` among the others seeds `random`, so runs repeat and arrays differ."""
    try:
        if text.lower().endswith(".npy"):
            return _load(text)
        typed = _TYPED.fullmatch(text.strip())
        if typed and typed[1].lower() == "local":
            if typed[3] is not None or not (typed[2] or "").strip().isdecimal():
                raise ValueError("a __local argument gives its bytes, as in local[1024]")
            return Local(int(typed[2]))
        if typed and (typed[2] is not None or typed[3] is not None):
            return _typed(typed[1], typed[2], "0" if typed[3] is None else typed[3], place)
        return _literal(text.strip())
    except (ValueError, OverflowError, FloatingPointError, MemoryError) as error:
        raise Error(f"--arg {text}: {error}") from None


def _load(file: str) -> NDArray[Any]:
    """A copy in memory: the file is never written."""
    try:
        with open(file, "rb") as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
    except OSError as error:
        raise ValueError(error.strerror) from None
    except (ValueError, EOFError, SyntaxError) as error:
        raise ValueError(f"not an array of numbers as numpy.save writes one ({error})") from None
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _literal(text: str) -> Any:
    """A number, or a struct as a tuple or a dict of them."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text.startswith(("(", "{")):
        try:
            return ast.literal_eval(text)
        except (SyntaxError, TypeError, ValueError, RecursionError):
            raise ValueError("a struct is a tuple or a dict of numbers, such as '(1, 2.5)'") from None
    return _number(text)


def _number(text: str) -> int | float:
    try:
        return int(text, 16 if "x" in text.lower() else 10)
    except ValueError:
        try:
            return float(re.sub(r"(?<=[\d.])[fF]$", "", text))
        except ValueError:
            raise ValueError(f"expected {_FORMS}") from None


def _typed(name: str, sizes: str | None, fill: str, place: int) -> Any:
    full_name = _TYPES.get(name.lower(), name.lower())
    if full_name not in _TYPES.values():
        raise ValueError(f"the types are {', '.join(_TYPES)}")
    if full_name == "bfloat16":
        import ml_dtypes  # noqa: F401  Teaches NumPy the name.
    if sizes is not None and not re.fullmatch(r"\s*[0-9]+\s*([,x]\s*[0-9]+\s*)*", sizes):
        raise ValueError("the sizes in brackets are whole numbers, as in f32[2000] or f32[64,64]")
    # In a list of sizes, 1,000 would silently be an empty array.
    lengths = re.findall("[0-9]+", sizes or "")
    if any(length.startswith("0") for length in lengths):
        raise ValueError("a size is 1 or more, without thousands separators")
    array = np.empty(tuple(map(int, lengths)), full_name)
    _fill(array, fill, np.random.default_rng(place))
    return array[()] if sizes is None else array


def _fill(array: NDArray[Any], fill: str, generator: np.random.Generator) -> None:
    is_whole = array.dtype.kind in "iub"
    if fill == "random" and is_whole:
        array[...] = generator.integers(
            2 if array.dtype == bool else _RANDOM_INTEGERS, size=array.shape, dtype="u1"
        )
    elif fill == "random":
        array[...] = generator.random(array.shape, np.float64 if array.itemsize == 8 else np.float32)
    elif fill == "arange":
        array[...] = np.arange(array.size).reshape(array.shape)
    else:
        try:
            value = _number(fill)
        except ValueError:
            raise ValueError("after = comes a number, random or arange") from None
        if is_whole and not isinstance(value, int):
            raise ValueError(f"{fill} is not a whole number")
        with np.errstate(over="raise"):
            array[...] = array.dtype.type(value)


def summarise(names: Sequence[str], before: Sequence[Any], after: Sequence[Any]) -> list[str]:
    """A line for each array."""
    lines = []
    for name, old, new in zip(names, before, after, strict=True):
        if not isinstance(new, np.ndarray):
            continue
        as_bytes = (each.reshape(-1).view(np.uint8).reshape(new.size, new.itemsize) for each in (old, new))
        changed = np.count_nonzero(np.not_equal(*as_bytes).any(axis=1))
        values = np.array2string(new.reshape(-1), threshold=8, edgeitems=3, precision=6, max_line_width=1000)
        state = f"{changed:,} changed" if changed else "unchanged"
        line = f"{name}: {new.dtype}{list(new.shape)}, {state}: {values}"
        if changed and not new.dtype.names and new.dtype.kind in "iufV":
            with np.errstate(all="ignore"):
                total = new.sum() if new.dtype.kind in "iu" else f"{new.sum(dtype=np.float64):.9g}"
                line += f", min {new.min()!s}, max {new.max()!s}, sum {total}"
        lines.append(printable(line))
    return lines
