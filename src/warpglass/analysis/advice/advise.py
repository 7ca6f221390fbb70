"""From a profile to its advice."""

from collections.abc import Callable

from warpglass.analysis.advice import in_code, in_launch, in_memory
from warpglass.analysis.advice.finding import Evidence, Finding
from warpglass.analysis.advice.trials import Trials
from warpglass.analysis.facts import Facts
from warpglass.report.results import WORTHWHILE, Advice, Result

_MOST = 3
_WORTH_A_REWRITE = 1.15  # For a change that no visible waste calls for.
_TOO_SMALL = " This launch is too small to show the cost; a larger one may."
_FINDERS: tuple[Callable[[Evidence], Finding | None], ...] = (
    in_memory.uncoalesced,
    in_memory.bank_conflicts,
    in_memory.spills,
    in_memory.global_atomics,
    in_memory.shared_atomics,
    in_code.divergence,
    in_code.double_precision,
    in_code.dependent_work,
    in_code.empty_slots,
    in_launch.low_occupancy,
    in_launch.tail,
)


def advise(facts: Facts, result: Result, trials: Trials) -> tuple[Advice, ...]:
    """Simulates the likeliest findings. A kernel without any costs nothing."""
    seen = Evidence(facts, result, trials.program)
    findings = sorted(filter(None, (find(seen) for find in _FINDERS)), key=lambda each: -each.stake)
    tried = [
        (finding, trials.speedup(finding.supposition, facts.measurement)) for finding in findings[:_MOST]
    ]
    is_small = result.limited_by in ("overhead", "blocks")
    return tuple(
        Advice(
            kind=finding.kind,
            title=finding.title,
            finding=finding.finding + _TOO_SMALL * (is_small and gain is not None and gain < WORTHWHILE),
            change=finding.change,
            file=finding.worst.file if finding.worst else None,
            line=finding.worst.line if finding.worst else None,
            instructions=tuple(finding.rows),
            premise=finding.premise,
            speedup=gain,
        )
        for finding, gain in sorted(tried, key=lambda pair: -(pair[1] or 0))
        if finding.is_conspicuous or (gain or 0) >= _WORTH_A_REWRITE
    )
