"""Checks that a device's figures are ones the model can hold. Native code indexes by them unchecked."""

import difflib
from collections.abc import Collection, Iterator
from dataclasses import MISSING, fields
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from warpglass.devices.schema import CACHE_LEVELS, Device, Unit
from warpglass.errors import Error

_MOST_PIPES = 16
_MOST_PIPES_PER_ROUTE = 2
_MOST_SCHEDULER_WARPS = 32
_MOST_LEVEL_LINES = 1 << 16


@cache
def field_types(record: type) -> dict[str, tuple[Any, Unit]]:
    """Each field's type and unit."""
    return {
        name: get_args(hint) if get_origin(hint) is Annotated else (hint, Unit("", least=0))
        for name, hint in get_type_hints(record, include_extras=True).items()
    }


def missing_fields(record: type, given: Collection[str]) -> list[str]:
    """The fields with neither a value nor a default."""
    required = (each for each in fields(record) if each.default is each.default_factory is MISSING)
    return [each.name for each in required if each.name not in given]


def suggestion(word: str, known: Collection[str]) -> str:
    """A question that offers the nearest known words, or nothing if none is near."""
    near = difflib.get_close_matches(word, known)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def checked_field(record: type, name: str, value: object) -> Any:
    """`value` as the type of a field of `record`."""
    types = field_types(record)
    if name not in types:
        raise Error(f"A {record.__name__.lower()} has no figure {name!r}.{suggestion(name, types)}")
    kind, unit = types[name]
    if get_origin(kind) is not tuple:
        return _checked_scalar(name, value, kind, unit)
    items = get_args(kind)
    if not isinstance(value, list | tuple):
        raise Error(f"{name} must be a list, not {value!r}.")
    if items[-1] is not ... and len(value) != len(items):
        raise Error(f"{name} must have {len(items)} items, not {len(value)}.")
    return tuple(_checked_scalar(name, item, items[0], unit) for item in value)


def _checked_scalar(name: str, value: Any, kind: type, unit: Unit) -> Any:
    if kind is str:
        if not isinstance(value, str) or not value.isprintable():
            raise Error(f"{name} must be one line of text, not {value!r}.")
        return value
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise Error(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}.")
        return value
    if kind is bool:
        if not isinstance(value, bool):
            raise Error(f"{name} must be true or false, not {value!r}.")
        return value
    if kind not in (int, float):
        raise Error(f"{name} cannot be given as one value.")
    if type(value) is bool or not issubclass(type(value), Integral if kind is int else Real):
        raise Error(f"{name} must be a {'whole ' if kind is int else ''}number, not {value!r}.")
    if not unit.least <= value <= unit.most:
        span = f"{unit.least:,}" if unit.least == unit.most else f"from {unit.least:,} to {unit.most:,}"
        raise Error(f"{name} must be {span} ({unit.name}), not {value}.")
    number = kind(value)
    if unit.step and number % unit.step:
        raise Error(f"{name} must be a multiple of {unit.step}, not {value}.")
    if unit.power_of_two and int(number).bit_count() != 1:
        raise Error(f"{name} must be a power of two, not {value}.")
    return number


def check_consistent(device: Device) -> None:
    """Refuse figures that are each in range but cannot hold together."""
    for problem in _problems(device):
        raise Error(f"{device.name}: {problem}.")


def _cache_problems(device: Device) -> Iterator[str]:
    for name, level in device.caches.items():
        if name not in CACHE_LEVELS:
            yield f"caches.{name} is not one of {', '.join(CACHE_LEVELS)}"
        if not level.ways <= level.bytes // level.line_bytes <= _MOST_LEVEL_LINES:
            yield f"caches.{name} must have from one set to {_MOST_LEVEL_LINES:,} lines"
        if name == "texture" and level.line_bytes != device.sector_bytes:
            yield f"caches.texture must have lines of {device.sector_bytes} bytes"


def _problems(device: Device) -> Iterator[str]:
    carveouts = device.shared_carveouts_kb
    if not carveouts or carveouts != tuple(sorted(set(carveouts))):
        yield f"shared_carveouts_kb must be a rising list, not {list(carveouts)}"
    elif carveouts[-1] * 1024 != device.shared_bytes_per_sm:
        yield (
            f"shared_bytes_per_sm ({device.shared_bytes_per_sm:,}) must equal "
            f"the last of shared_carveouts_kb ({carveouts[-1]} KiB)"
        )
    for what, amount, limit in (
        ("shared_bytes_per_block", device.shared_bytes_per_block, "shared_bytes_per_block_optin"),
        (
            "shared_bytes_per_block_optin + shared_bytes_reserved",
            device.shared_bytes_per_block_optin + device.shared_bytes_reserved,
            "shared_bytes_per_sm",
        ),
        (
            "shared_bytes_per_sm + one set of L1",
            device.shared_bytes_per_sm + device.l1_ways * device.line_bytes * (device.global_cache != "none"),
            "l1_bytes",
        ),
        ("one set in each of l2_slices", device.l2_slices * device.l2_ways * device.line_bytes, "l2_bytes"),
        ("max_registers_per_block", device.max_registers_per_block, "registers_per_sm"),
        ("l2_partitions", device.l2_partitions, "l2_slices"),
        ("l1_latency", device.l1_latency, "l2_latency"),
        ("l2_latency", device.l2_latency, "dram_latency"),
        ("last_level_latency", device.last_level_latency, "dram_latency"),
        ("l2_dies", device.l2_dies, "l2_slices"),
    ):
        if amount > getattr(device, limit):
            yield f"{what} ({amount:,}) must not exceed {limit} ({getattr(device, limit):,})"
    if device.l2_slices % device.l2_partitions:
        yield f"l2_slices ({device.l2_slices}) must be a multiple of l2_partitions ({device.l2_partitions})"
    if (device.vendor == "NVIDIA") != (device.isa in ("sass", "ptx")):
        yield f"a GPU from {device.vendor} cannot have isa {device.isa!r}"
    if device.vendor == "NVIDIA" and device.warp_size != 32:
        yield f"warp_size must be 32 for isa {device.isa!r}"
    if device.isa == "gcn" and not device.target.startswith("gfx1") and device.warp_size != 64:
        yield f"warp_size must be 64 for target {device.target!r}"
    if device.max_warps_per_sm > _MOST_SCHEDULER_WARPS * device.schedulers_per_sm:
        yield f"max_warps_per_sm must not exceed {_MOST_SCHEDULER_WARPS} for each of schedulers_per_sm"
    if device.global_cache == "none" and device.uncached_latency < device.l2_latency:
        yield f'with global_cache "none", uncached_latency must be at least l2_latency ({device.l2_latency})'
    yield from _cache_problems(device)
    if device.vendor == "NVIDIA" and device.target != "sm_{}{}".format(*device.compute_capability):
        yield "target {!r} does not match compute_capability {}.{}".format(
            device.target, *device.compute_capability
        )
    if len(device.pipes) > _MOST_PIPES:
        yield f"the routes use {len(device.pipes)} pipes, and the model holds {_MOST_PIPES}"
    for name, described in device.pipes.items():
        if described.schedulers > (1 if described.per_sm else device.schedulers_per_sm):
            yield f"pipes.{name} is per_sm, or names more schedulers than schedulers_per_sm"
        if described.sms > 1 and not described.per_sm:
            yield f"pipes.{name} must be per_sm to be shared between SMs"
    for opcode, route in device.routes.items():
        if len(route.pipes) > _MOST_PIPES_PER_ROUTE:
            yield f"the route of {opcode} has more than {_MOST_PIPES_PER_ROUTE} pipes"
        for pipe in route.pipes:
            if pipe not in device.pipes:
                yield f"the route of {opcode} names the pipe {pipe!r}, which is not defined"
