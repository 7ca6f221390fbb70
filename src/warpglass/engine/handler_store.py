"""Handlers by form: generated on first use, kept on disk, and loaded once per process."""

import logging
import threading
from collections.abc import Callable, Hashable, Sequence

from warpglass import cache
from warpglass.engine.handler import Lanes, generate
from warpglass.engine.state import NARROW
from warpglass.errors import Unsupported
from warpglass.lanes.machine import Machine
from warpglass.native import host
from warpglass.records.execution import Decoded, Event

_SECTION = "handlers"
_SOURCES = ("native", "lanes", "records", "isa", "engine")
_WORTH_ANNOUNCING = 40  # Forms: about a second.

_lock = threading.Lock()
_known: dict[Hashable, int | str] = {}  # A handler's address, or why there is none.


def handlers_for(instructions: Sequence[Decoded], width: int = NARROW) -> list[int | str]:
    """For each instruction its handler's address, or the reason why it cannot run."""
    keys = [
        (each.form, Lanes(width, each.guard is not None, each.guard_negated, each.is_masked))
        for each in instructions
    ]
    with _lock:
        pairs = zip(keys, instructions, strict=True)
        _load({key: each for key, each in pairs if key not in _known and not each.refusal})
    return [each.refusal or _known[key] for key, each in zip(keys, instructions, strict=True)]


def leaving_handler(event: Event) -> int:
    """A handler that only hands an event to the driver. It serves any width."""

    def declare(machine: Machine) -> None:
        machine.leave(event)

    key = (event.name, Lanes())
    with _lock:
        if key not in _known:
            symbol = _symbol(key)
            host.load([cache.cached(_SECTION, symbol, lambda: _compile(symbol, declare, Lanes()))])
            _known[key] = host.address_of(symbol)
    return int(_known[key])


def _symbol(key: Hashable) -> str:
    return "h" + cache.digest(repr(key), host.identity(), cache.source_digest(*_SOURCES))


def _compile(symbol: str, declare: Callable[[Machine], None], lanes: Lanes) -> bytes:
    return host.to_object(host.parse(generate(symbol, declare, lanes)), chained=True)


def _load(wanted: dict[tuple[Hashable, Lanes], Decoded]) -> None:
    symbols = {key: _symbol(key) for key in wanted}
    objects = {key: cache.read(_SECTION, symbol) for key, symbol in symbols.items()}
    missing = [key for key, data in objects.items() if data is None]
    if len(missing) >= _WORTH_ANNOUNCING:
        logging.getLogger("warpglass").info("Compiling %d new instruction forms (once)", len(missing))
    for key in missing:
        try:
            objects[key] = data = _compile(symbols[key], wanted[key].declare, key[1])
            cache.write(_SECTION, symbols[key], data)
        except Unsupported as error:
            _known[key] = str(error)
    host.load([data for data in objects.values() if data is not None])
    _known.update({key: host.address_of(symbols[key]) for key, data in objects.items() if data is not None})
