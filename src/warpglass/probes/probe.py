"""What a probe is. Plain data passes between its three steps, so each can run on another computer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warpglass.devices.schema import Device
from warpglass.devices.validation import field_types
from warpglass.errors import Error
from warpglass.isa.sass.listing import Listing
from warpglass.probes.bench import Card
from warpglass.probes.rig import Rig

Data = dict[str, Any]  # Fit for JSON.


class Inconclusive(Error):
    """The SASS or the timings are not what a probe relies on, so it yields no figure."""


@dataclass(frozen=True)
class Unit:
    """CUDA source that becomes one cubin; or, before Turing, PTX."""

    text: str
    # New encodings for a kernel's instructions, by index, where no source can make the compiler emit them.
    rewrite: Callable[[str, Listing], Mapping[int, int]] | None = None

    @classmethod
    def of(cls, file: str, more: str = "") -> "Unit":
        return cls(f'#include "{file}"\n{more}')


@dataclass(frozen=True)
class Check:
    name: str
    kernels: tuple[str, ...]
    # Given their listings, it raises Inconclusive or returns what interpretation must know about the SASS.
    inspect: Callable[..., Data]

    @classmethod
    def of(cls, kernel: str, inspect: Callable[[Listing], Data]) -> "Check":
        return cls(kernel, (kernel,), inspect)


@dataclass(frozen=True)
class Figure:
    name: str  # A field of Device, if there is one with this meaning.
    value: float | str
    unit: str = ""
    listed: float | None = None  # What the reference device's figures give for it.
    origin: str | None = None  # The key in Device.origins on which `listed` mostly rests.
    # For a device file: fields; "routes.MUFU", a latency; "rates.MUFU", clocks on each scheduler; and
    # "l2_bytes_per_clock", of all slices.
    settings: Mapping[str, float] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    log_x: bool = False
    joined: bool = True


@dataclass(frozen=True)
class Evidence:
    data: Data  # From `measure`.
    code: Mapping[str, Data]  # From the checks, by name.
    card: Card
    known: Mapping[str, float]  # Figures of the probes that this one needs.
    reference: Device  # Only for comparing, and for what no probe can see. No value may depend on it.

    def field(self, name: str, value: float, note: str = "") -> Figure:
        """A figure that a device file has under the same name."""
        unit = field_types(Device)[name][1].name
        return Figure(name, value, unit, getattr(self.reference, name), name, {name: value}, note)


@dataclass(frozen=True)
class Probe:
    name: str  # A group, or "group.item".
    unit: Unit
    checks: Sequence[Check]
    measure: Callable[[Rig], Data]
    interpret: Callable[[Evidence], Iterable[Figure | Plot]]
    needs: tuple[str, ...] = ()
    since: tuple[int, int] = (0, 0)  # The least compute capability.
