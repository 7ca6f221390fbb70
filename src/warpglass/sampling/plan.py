"""Which blocks to simulate in detail, and on how many SMs."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from warpglass.engine.launch import Execution
from warpglass.sampling.survey import Survey

_FIRST_LOOK = 24  # Blocks.
_FEWEST_LOOKS = 3
_IRREGULAR = 0.05  # Standard deviation of the blocks' work, over its mean.
_FEWEST_SMS = 2
_FEWEST_WAVES = 3
_GREEDY = 8  # Times the others' work.
_FEW_EXCHANGES = 1.5  # For each block. One is a ticket or a count of finished blocks.
_GOLDEN = 0.6180339887


@dataclass(frozen=True)
class Budget:
    """In units of work: about one for each warp instruction."""

    whole: int = 4_000_000  # A launch this small is simulated in full.
    sample: int = 3_000_000
    irregular_sample: int = 6_000_000
    longest: int = 20_000_000  # A sample is cut off here, and its loops are extrapolated.
    opening: int = 30_000_000  # For launches that cannot be sampled, and are simulated from their start.
    first_survey: int = 4_000_000
    wide_survey: int = 100_000_000
    traced_lines: int = 1 << 19
    trace: int = 60_000_000  # For following a stretch of blocks until they have filled L2.


@dataclass(frozen=True)
class Plan:
    sms: int
    order: np.ndarray  # Block numbers.
    share: float  # Of the launch's blocks, and so of L2 and DRAM, that falls to these SMs.
    run: int  # So many blocks at a time are neighbours in the grid.


@dataclass(frozen=True)
class Census:
    """What the survey says of all blocks."""

    work: float  # Means.
    instructions: float
    uncertainty: float  # Standard error of the mean, as a share of it.
    is_irregular: bool
    heaviest: int
    is_queue: bool  # The first block emptied a work queue.
    converses: bool  # What blocks do that answer each other through memory depends on how many are running.


def spread_out(blocks: int, count: int) -> list[int]:
    """Distinct blocks, such that any prefix covers the grid evenly and in step with no power of two."""
    if count >= blocks:
        return [int(block) for block in np.argsort((np.arange(blocks) * _GOLDEN + 0.5) % 1)]
    return list(dict.fromkeys(((np.arange(count) * _GOLDEN + 0.5) % 1 * blocks).astype(int).tolist()))


def take_census(execution: Execution, survey: Survey, budget: Budget) -> Census:
    """Looks at a few blocks, and at many more if they differ."""
    blocks = execution.shape.blocks
    seen = _look(survey, spread_out(blocks, _FIRST_LOOK), budget.first_survey)
    # The corners are not in the mean, but tell of boundaries and triangles.
    corners = _look(survey, [0, blocks - 1], 0) if survey.spent < budget.wide_survey else []
    work = np.array([survey.work[block] for block in seen])
    is_irregular = work.std() > _IRREGULAR * work.mean() or any(
        survey.work[block] > (1 + 4 * _IRREGULAR) * work.mean() for block in corners
    )
    if is_irregular:
        affordable = int(min(budget.wide_survey / work.mean(), 4096))
        seen = _look(survey, spread_out(blocks, max(affordable, len(seen))), 2 * budget.wide_survey)
        work = np.array([survey.work[block] for block in seen])
    error = work.std() / work.mean() * ((1 - len(seen) / blocks) / len(seen)) ** 0.5
    instructions = float(np.mean([survey.instructions[block] for block in seen]))
    first, *others = survey.work.values()
    return Census(
        work.mean(),
        instructions,
        error,
        bool(is_irregular),
        heaviest=max(survey.work, key=survey.work.__getitem__),
        is_queue=bool(survey.exchanges and others and first > _GREEDY * np.mean(others)),
        converses=survey.exchanges > _FEW_EXCHANGES * len(survey.work),
    )


def _look(survey: Survey, blocks: list[int], limit: int) -> list[int]:
    count = min(_FEWEST_LOOKS, len(blocks))
    survey.count(blocks[:count])
    while count < len(blocks) and survey.spent <= limit:
        affordable = (limit - survey.spent) * len(survey.work) // max(survey.spent, 1)
        count += min(affordable // 2 + 1, 4 * count)
        survey.count(blocks[:count])
    return blocks[:count]


def make_plan(execution: Execution, census: Census, budget: Budget) -> Plan:
    """Keeps the launch's first and last waves, with whole waves dropped in between if need be."""
    blocks, all_sms = execution.shape.blocks, min(execution.device.sm_count, execution.shape.blocks)
    per_sm = min(execution.occupancy.blocks_per_sm, ceil(blocks / all_sms))
    affordable = (budget.irregular_sample if census.is_irregular else budget.sample) / census.work
    waves = blocks / (all_sms * per_sm)
    sms = int(max(affordable / (per_sm * waves), _FEWEST_SMS))
    sms = min(sms - sms % 2, all_sms)
    if census.work * _FEWEST_SMS * per_sm * min(waves, _FEWEST_WAVES) > budget.longest / 2:
        sms = 1
    whole_waves = int(waves)
    kept = min(max(int(affordable / (sms * per_sm)), _FEWEST_WAVES), whole_waves)
    chosen = ((np.arange(kept) + 0.5) * whole_waves / max(kept, 1)).astype(int).tolist()

    # Like blocks are taken in runs, so that they meet their real neighbours in L2; unlike ones far apart.
    run = 1 if census.is_irregular else sms

    def row_of(row: int, turn: int) -> list[int]:
        """Blocks that share an SM in a wave are `all_sms` apart, which decides what they share in L1."""
        width = min(blocks - row * all_sms, all_sms)
        count, phase = ceil(width * sms / all_sms), (turn * _GOLDEN + 0.5) % 1
        steps = np.arange(count)
        first = min(phase * (all_sms - sms + 1), width - count)  # The same in a row that is not full.
        columns = steps + first if run > 1 else (steps + phase) * width / count
        return [row * all_sms + int(column) for column in columns]

    order = [
        block
        for turn, wave in enumerate(chosen)
        for row in range(per_sm)
        for block in row_of(wave * per_sm + row, turn)
    ]
    tail = [
        block for row in range(whole_waves * per_sm, ceil(blocks / all_sms)) for block in row_of(row, kept)
    ]
    numbers = np.array(order + tail)
    if census.is_irregular and blocks <= _FEWEST_WAVES * all_sms * per_sm:  # The slowest block may decide.
        numbers[np.abs(numbers - census.heaviest).argmin()] = census.heaviest
    return Plan(sms, numbers, (whole_waves * per_sm * sms + len(tail)) / blocks, run)
