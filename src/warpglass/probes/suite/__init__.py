"""All the probes. Their kernels are under kernels/."""

from collections.abc import Mapping, Sequence

from warpglass.devices.validation import suggestion
from warpglass.errors import Error
from warpglass.probes import older
from warpglass.probes.probe import Probe
from warpglass.probes.suite import (
    atomics,
    bandwidth,
    blocks,
    constants,
    control,
    instructions,
    l1,
    l2,
    opcodes,
    registers,
    replays,
    scatter,
    shared,
)

# Each comes after those that it needs.
_MODULES = (
    opcodes,
    registers,
    control,
    shared,
    l1,
    l2,
    constants,
    instructions,
    bandwidth,
    scatter,
    atomics,
    replays,
    blocks,
)
PROBES: dict[str, Probe] = {probe.name: probe for module in _MODULES for probe in module.PROBES}
FIRST_WITH_SASS = (7, 5)


def suite_for(capability: tuple[int, int]) -> Mapping[str, Probe]:
    if capability >= FIRST_WITH_SASS:
        return PROBES
    return {name: probe for name, probe in older.PROBES.items() if probe.since <= capability}


def select(only: Sequence[str], capability: tuple[int, int] = FIRST_WITH_SASS) -> list[Probe]:
    """The probes or groups that are named, in any case, with what they need. No name means all."""
    suite = suite_for(capability)
    groups = list(dict.fromkeys(name.partition(".")[0] for name in suite))
    wanted: set[str] = set() if only else set(suite)
    for word in only:
        named = {name for name in suite if word.casefold() in (name.casefold(), name.partition(".")[0])}
        if not named:
            hint = suggestion(word, [*groups, *suite])
            raise Error(f"There is no probe named {word!r}.{hint} The groups are {', '.join(groups)}.")
        wanted |= named
    for probe in reversed(list(suite.values())):
        wanted.update(probe.needs if probe.name in wanted else ())
    return [probe for probe in suite.values() if probe.name in wanted]
