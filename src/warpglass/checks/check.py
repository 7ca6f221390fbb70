"""Checks one launch."""

from collections.abc import Callable, Sequence

from warpglass.checks.explain import Explainer
from warpglass.checks.launch import CheckedRun
from warpglass.checks.ledger import Ledger
from warpglass.checks.naming import Namer
from warpglass.checks.options import Options
from warpglass.checks.sites import Sites
from warpglass.engine.launch import Execution
from warpglass.errors import KernelFault
from warpglass.records.binary import Field
from warpglass.records.findings import Findings
from warpglass.records.launch import Watch


def check_launch(
    execution: Execution,
    parameters: bytes,
    fields: Callable[[], Sequence[Field]],
    sites: Sites,
    ledger: Ledger,
    options: Options,
    watch: Watch,
) -> tuple[Findings, KernelFault | None]:
    """Also gives the fault that ended the launch, if one did. `fields` is asked only to name a finding."""
    for each in options.suppressions:
        each.meet_code(sites.lines.items())
    run, fault = CheckedRun(execution, parameters, watch, sites, ledger, options), None
    try:
        run.run()
    except KernelFault as error:
        fault = error
    found = []
    if fault or run.reports():
        namer = Namer(execution, fields(), parameters, ledger, sites.rules.words)
        found = Explainer(run, sites, namer, ledger).findings(fault)
    return options.sift(found, sites.rules.unchecked), fault
