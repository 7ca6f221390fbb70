"""A sweep's rows, and the file that keeps them: a line of JSON for each, added as it arrives."""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from warpglass.errors import Error
from warpglass.tuning.space import Value, Variant

FORMAT, VERSION = "warpglass-sweep", 1


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """A time, or why there is none."""

    seconds: float | None = None
    uncertainty: float | None = None  # Of a prediction, as a share of the time.
    registers: int | None = None
    occupancy: float | None = None
    limited_by: str | None = None
    is_verified: bool = False
    failure: str | None = None  # The class of the error, or WrongResult, or WorkerLost.
    message: str | None = None


class Row(msgspec.Struct, frozen=True):
    problem: str  # A digest of the source, the arguments, the way of timing and the model.
    board: str  # A digest of the GPU's figures.
    gpu: str
    variant: Variant
    outcome: Outcome

    @property
    def parameters(self) -> dict[str, Value]:
        return self.variant.parameters

    @property
    def seconds(self) -> float | None:
        return self.outcome.seconds

    @property
    def key(self) -> bytes:
        """The same for rows that would have the same outcome."""
        return msgspec.json.encode([self.problem, self.board, self.gpu, self.variant], order="sorted")


@dataclass(frozen=True, repr=False)
class Sweep:
    """`print(sweep)` gives the ranking."""

    rows: Sequence[Row]

    @property
    def gpus(self) -> list[str]:
        return list(dict.fromkeys(row.gpu for row in self.rows))

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row.seconds is None]

    def ranked(self, gpu: str | None = None) -> list[Row]:
        """The variants that worked, fastest first: on one GPU, or on all."""
        if gpu is not None and gpu not in self.gpus:
            raise Error(f"the sweep has no rows for {gpu!r}; its GPUs are {', '.join(self.gpus)}")
        timed = (row for row in self.rows if row.seconds is not None and gpu in (None, row.gpu))
        return sorted(timed, key=lambda row: row.seconds or 0)

    def best(self, gpu: str | None = None) -> Row:
        if ranked := self.ranked(gpu):
            return ranked[0]
        raise Error("no variant worked" + "".join(f": {row.outcome.message}" for row in self.failures[:1]))

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Time against each parameter, as SVG, PNG or PDF."""
        from warpglass.tuning.views import plot

        plot(self, Path(path))

    def __str__(self) -> str:
        from warpglass.tuning.views import render

        return render(self, styled=False)

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.rows):,} rows on {', '.join(self.gpus)}; {len(self.failures):,} failed>"


class _Header(msgspec.Struct):
    format: str
    version: int


def load_sweep(path: str | os.PathLike[str]) -> Sweep:
    """The rows of the sweep that was last added to a file."""
    rows = list(stored_rows(Path(path)))
    if not rows:
        raise Error(f"{path} holds no result")
    return Sweep(list({row.key: row for row in rows if row.problem == rows[-1].problem}.values()))


def stored_rows(path: Path) -> Iterator[Row]:
    try:
        lines = [
            line for line in path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines() if line.strip()
        ]
        header = msgspec.json.decode(lines[0], type=_Header) if lines else _Header(FORMAT, VERSION)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        header = _Header("", 0)
    if header.format != FORMAT:
        raise Error(f"{path} is not a warpglass sweep, which is lines of JSON in UTF-8")
    if header.version > VERSION:
        raise Error(f"{path} has version {header.version} of the format; upgrade warpglass to read it")
    for line in lines[1:]:
        try:
            yield msgspec.json.decode(line, type=Row)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue  # Cut off as it was written. Its variant is done again.


def append(path: Path, rows: Sequence[Row]) -> None:
    """One write, so that sweeps which share the file do not mix their lines."""
    try:
        with path.open("ab+", buffering=0) as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                start = b"" if file.read(1) == b"\n" else b"\n"
            else:
                start = msgspec.json.encode(_Header(FORMAT, VERSION)) + b"\n"
            file.write(start + msgspec.json.Encoder().encode_lines(rows))
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
