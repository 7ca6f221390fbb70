"""The probes for GPUs before Turing, which run PTX. They follow Wong et al., ISPASS 2010."""

from warpglass.probes.older import arithmetic, code, memory
from warpglass.probes.probe import Probe

PROBES: dict[str, Probe] = {
    probe.name: probe for module in (arithmetic, memory, code) for probe in module.PROBES
}
