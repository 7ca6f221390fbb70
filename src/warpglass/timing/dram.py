"""DRAM channels: bandwidth, rows, the turn of the bus between reads and writes, and bursts of writes."""

from warpglass.native.primitives import compiled
from warpglass.records.counters import Total
from warpglass.timing.last_level import answers, keep
from warpglass.timing.state import CERTAIN, CHANNEL_SHIFT, DRAM_BANKS, SECTOR_BYTES, Chip, Server, Thread
from warpglass.timing.tags import draw, spread

_RECENT_SECTORS = 256
_RECENT_CLOCKS = 4096


@compiled
def serve(server: Server, time: int, cost: float) -> int:
    """Returns the wait."""
    start = max(server.free, float(time))
    server.free = start + cost
    server.busy += cost
    return int(start) - time


@compiled
def _channel(chip: Chip, line: int) -> Server:
    return chip.channels[spread(line >> CHANNEL_SHIFT, chip.figures.dram_channels)]


@compiled
def _open_row(chip: Chip, line: int, is_write: int, time: int) -> int:
    """The wait for a row: a channel opens only so many a second. Each bank keeps its last one open.

    Writes are collected and drained together, so they find no row open that a read left.
    """
    row, figures = line >> CHANNEL_SHIFT, chip.figures
    channel = spread(row, figures.dram_channels)
    bank = (channel * DRAM_BANKS + draw(row, 0) % DRAM_BANKS) * 2 + is_write
    if chip.open_rows[bank] == row:
        return 0
    chip.open_rows[bank] = row
    return serve(chip.openers[channel], time, figures.dram_row_cost)


@compiled
def _writing(chip: Chip, time: int) -> float:
    return chip.writing * max(1 - (time - chip.written_at) / _RECENT_CLOCKS, 0.0)


@compiled
def _rest_of_burst(chip: Chip, line: int, time: int) -> int:
    """A channel collects writes and drains them in bursts, which reads wait out.

    Bursts fall at random, as often as the recent writes need. That way a sample of SMs, which has only
    a few channels, meets the same delays as the whole GPU.
    """
    length = chip.figures.dram_burst_clocks
    if chip.writing == 0 or length == 0:
        return 0
    channel = spread(line >> CHANNEL_SHIFT, chip.figures.all_channels)
    phase = time + draw(channel, 0)
    return length - phase % length if draw(phase // length, channel) < _writing(chip, time) * CERTAIN else 0


@compiled
def read_dram(thread: Thread, line: int, sectors: int, time: int) -> int:
    """Returns the wait, beyond the latency of an idle channel. It is negative if a cache in front answers."""
    chip = thread.chip
    if chip.last_level.sets and answers(thread, line, sectors):
        return chip.figures.last_level_latency - chip.figures.dram_latency
    thread.totals[Total.DRAM_READ_BYTES] += sectors * SECTOR_BYTES
    channel = _channel(chip, line)
    channel.reads = min(channel.reads + sectors, _RECENT_SECTORS)
    wait = max(serve(channel, time, sectors * chip.figures.dram_read_cost), _open_row(chip, line, 0, time))
    return max(wait, _rest_of_burst(chip, line, time))


@compiled
def write_dram(thread: Thread, line: int, sectors: int, time: int) -> int:
    """Returns the wait. Writes are slower than reads only as far as there are reads to turn the bus for."""
    chip, figures = thread.chip, thread.figures
    if chip.last_level.sets:
        keep(thread, line)
    thread.totals[Total.DRAM_WRITE_BYTES] += sectors * SECTOR_BYTES
    channel = _channel(chip, line)
    mixed = min(channel.reads, sectors)
    channel.reads -= mixed
    cost = mixed * figures.dram_write_cost + (sectors - mixed) * figures.dram_read_cost
    chip.writing = _writing(chip, time) + cost / (figures.dram_channels * _RECENT_CLOCKS)
    chip.written_at = time
    return max(serve(channel, time, cost), _open_row(chip, line, 1, time))
