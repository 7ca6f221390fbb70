"""Shared memory's banks before Maxwell, by the rules of the programming guides of their time."""

from warpglass.engine.masks import first_lanes, reach
from warpglass.engine.state import NARROW, Request
from warpglass.native.primitives import compiled, lowest_bit
from warpglass.records.counters import Access
from warpglass.timing.figures import SharedRule
from warpglass.timing.patterns import bank_passes, least_passes
from warpglass.timing.state import Thread

_WORD_BYTES = 4
_WIDEST = 16


@compiled
def _broadcast_passes(request: Request, lanes: int, banks: int) -> int:
    """Each pass serves all the lanes of one word, and one lane in each other bank."""
    passes = 0
    while lanes:
        broadcast = request.values[lowest_bit(lanes)] // _WORD_BYTES
        used = 0
        rest = lanes
        while rest:
            lane = lowest_bit(rest)
            rest &= rest - 1
            word = request.values[lane] // _WORD_BYTES
            bank = 1 << (word & (banks - 1))
            if (word == broadcast and request.access < Access.ATOMIC) or not used & bank:
                lanes &= ~(1 << lane)
            used |= bank
        passes += 1
    return passes


@compiled
def older_passes(thread: Thread, request: Request, lanes: int) -> int:
    """Also sets `thread.conflicts`."""
    figures = thread.figures
    banks, words = figures.shared_banks, max(request.size // _WORD_BYTES, 1)
    broadcasts = request.access < Access.ATOMIC
    if figures.shared_rule == SharedRule.BROADCAST:  # Wide accesses go word by word.
        passes = 0
        for start in range(0, reach(lanes), banks):
            passes += words * _broadcast_passes(request, lanes & first_lanes(banks) << start, banks)
        least = words * least_passes(lanes, banks)
    elif figures.shared_rule == SharedRule.WIDE:  # A bank's row holds words i and i + 32 of 64.
        row = banks * _WORD_BYTES
        for lane in range(request.width):
            address = request.values[lane]
            thread.addresses[lane] = address // (2 * row) * row + address % row
        group = min(2 * banks // words, NARROW)
        passes = bank_passes(thread, thread.addresses, lanes, request.size, group, broadcasts)
        least = least_passes(lanes, group)
    else:
        least = least_passes(lanes, banks // words)
        passes = bank_passes(thread, request.values, lanes, request.size, banks // words, broadcasts)
        if request.size >= _WIDEST:  # No layout avoids this further pass, so it is not counted as a conflict.
            passes, least = passes + least, 2 * least
    thread.conflicts = passes - least
    return passes


@compiled
def shared_result(thread: Thread, passes: int) -> int:
    """When a shared access that has left its queue is done. The latency is that of one word for each lane."""
    figures = thread.figures
    included = min(passes, NARROW // figures.shared_banks) * figures.shared_pass_clocks - 1
    return thread.left - included + figures.shared_latency + thread.conflicts * figures.shared_replay_latency
