"""Orders each run of instructions by the longest chain that waits for them, within a budget of registers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping

from warpglass.isa.ptx.code import DATA, Op, Routine
from warpglass.isa.ptx.passes import effects
from warpglass.isa.ptx.passes.expansion import by_generation
from warpglass.isa.ptx.passes.flow import Liveness, step_back

_SPACES = ("global", "shared", "local")


def _is_movable(op: Op) -> bool:
    return effects.is_removable(op) or op.opcode in effects.LOADS | effects.STORES | effects.COLLECTIVES


def _touched(op: Op) -> tuple[list[str], bool]:
    """The spaces that it can reach, and whether it must keep its order with loads of them."""
    if effects.is_removable(op) and (op.opcode not in effects.LOADS or op.has("nc", "const", "param")):
        return [], False
    spaces = [space for space in _SPACES if op.has(space)]
    if op.opcode in effects.COLLECTIVES:
        return ["lanes"], True
    if op.has(*effects.STRONG):
        return [*_SPACES, "lanes"], True
    return spaces or list(_SPACES), op.opcode in effects.STORES


def _dependences(ops: list[Op], latencies: list[int]) -> list[dict[int, int]]:
    """For each, those that follow it and by how many clocks."""
    later: list[dict[int, int]] = [{} for _ in ops]
    writer: dict[int | str, int] = {}
    readers: defaultdict[int | str, list[int]] = defaultdict(list)
    for index, op in enumerate(ops):
        spaces, is_store = _touched(op)
        reads: list[int | str] = [*op.reads(), *([] if is_store else spaces)]
        writes: list[int | str] = [*op.writes(), *(spaces if is_store else [])]
        for each in writes:
            for earlier in (*readers.pop(each, ()), *([writer[each]] if each in writer else [])):
                later[earlier].setdefault(index, 0)
        for each in reads:
            readers[each].append(index)
            if each in writer:
                later[writer[each]][index] = max(
                    latencies[writer[each]] * isinstance(each, int), later[writer[each]].get(index, 0)
                )
        writer.update(dict.fromkeys(writes, index))
    return later


class _Pressure:
    """The data words that are live as instructions are placed."""

    def __init__(self, ops: list[Op], live_before: set[int], live_after: set[int], data: set[int]) -> None:
        self._uses = Counter(word for op in ops for word in op.reads())
        self._after, self._data = live_after, data
        self.live = live_before & data

    def place(self, op: Op) -> int:
        reads, writes = op.reads(), op.writes()
        self._uses.subtract(reads)
        self.live.update(self._data.intersection(writes))
        self.live.difference_update(
            [word for word in (*reads, *writes) if not self._uses[word] and word not in self._after]
        )
        return len(self.live)


class _Scheduler:
    def __init__(self, routine: Routine, version: int) -> None:
        self._latencies: Mapping[str, object] = {
            name: clocks for names, clocks in by_generation("latencies", version) for name in names.split()
        }
        self._data = {
            word for op in routine.ops() for each in op.results if each.file == DATA for word in each.words
        }
        self.runs: list[tuple[list[Op], int, int, set[int], set[int], list[int]]] = []
        liveness = Liveness(routine)
        for block in routine.blocks:
            live = set(liveness.after[block])
            after, end = set(live), len(block.ops)
            for at in range(end - 1, -2, -1):
                if at < 0 or not _is_movable(block.ops[at]):
                    pressure = _Pressure(block.ops[at + 1 : end], live, after, self._data)
                    written = [len(pressure.live), *map(pressure.place, block.ops[at + 1 : end])]
                    self.runs.append((block.ops, at + 1, end, set(live), after, written))
                if at >= 0:
                    step_back(live, block.ops[at])
                    after, end = (after, end) if _is_movable(block.ops[at]) else (set(live), at)

    def order(
        self, ops: list[Op], before: set[int], after: set[int], written: list[int], budget: int
    ) -> list[Op]:
        """`written` is the pressure at each point of the order that the compiler wrote."""
        usual = self._latencies["*"]
        latencies = [int(str(self._latencies.get(op.mnemonic.partition(".")[0], usual))) for op in ops]
        later = _dependences(ops, latencies)
        heights, peaks = list(latencies), list(written)
        for index in reversed(range(len(ops))):
            heights[index] = max(
                [heights[index], *(heights[each] + wait for each, wait in later[index].items())]
            )
            peaks[index] = max(peaks[index : index + 2])
        missing = Counter(each for followers in later for each in followers)
        earliest = [0] * len(ops)
        waiting = [(0, index) for index in range(len(ops)) if not missing[index]]
        ready: list[tuple[int, int]] = []
        placed: dict[int, None] = {}
        pressure = _Pressure(ops, before, after, self._data)
        time = oldest = 0
        while len(placed) < len(ops):
            while oldest in placed:
                oldest += 1
            while waiting and (waiting[0][0] <= time or not ready):
                time = max(time, waiting[0][0]) if waiting[0][1] not in placed else time
                index = heapq.heappop(waiting)[1]
                heapq.heappush(ready, (-heights[index], index))
            # What has been moved up stays live through the worst that is still to come.
            has_room = len(pressure.live) - written[oldest] + peaks[oldest] < budget
            index = heapq.heappop(ready)[1] if has_room else oldest
            if index in placed:
                continue
            placed[index] = None
            pressure.place(ops[index])
            time = max(time, earliest[index]) + 1
            for each, wait in later[index].items():
                earliest[each] = max(earliest[each], time - 1 + wait)
                missing[each] -= 1
                if not missing[each]:
                    heapq.heappush(waiting, (earliest[each], each))
        return [ops[index] for index in placed]


def schedule(routine: Routine, version: int, most_registers: int) -> None:
    scheduler = _Scheduler(routine, version)
    free = int(str(dict(by_generation("registers", version))["free"]))
    needed = max(max(run[-1]) for run in scheduler.runs)
    budget = min(max(free, needed + needed // 8), most_registers)
    for ops, start, end, before, after, written in scheduler.runs:
        ops[start:end] = scheduler.order(ops[start:end], before, after, written, budget)
