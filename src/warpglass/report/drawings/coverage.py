"""A launch with one thread for each element, before anything has run."""

from collections.abc import Iterator

from warpglass.devices.occupancy import warps_per_block
from warpglass.devices.schema import Device
from warpglass.devices.waves import Coverage
from warpglass.report.drawings.rows import NO_THREAD, warp_rows
from warpglass.report.terms import translate
from warpglass.report.words import count

_MOST_SMS, _MOST_SLOTS = 4, 8


def draw_first_wave(device: Device, launch: Coverage) -> Iterator[str]:
    """Blocks are dealt to the SMs in turn."""
    sms = device.sm_count
    slots = launch.blocks_per_wave // sms
    digits = len(str(min(launch.blocks, launch.blocks_per_wave) - 1))
    shown = min(sms if sms <= 2 * _MOST_SMS else _MOST_SMS, launch.blocks)
    yield "Blocks on the SMs at the start:"
    for sm in range(shown):
        blocks = range(sm, launch.blocks_per_wave, sms)[:_MOST_SLOTS]
        seats = "".join(f"[{block if block < launch.blocks else '':>{digits}}]" for block in blocks)
        yield f"  SM {sm}  {seats}" + f" and {slots - _MOST_SLOTS} more slots" * (slots > _MOST_SLOTS)
    if shown < sms:
        empty = max(sms - launch.blocks, 0)
        remark = ", all empty" if empty == sms - shown else f", {empty} of them empty" if empty else ""
        yield f"  and {count(sms - shown, 'more SM')}{remark}"


def draw_last_block(device: Device, launch: Coverage, elements: int) -> Iterator[str]:
    threads, width = launch.threads // launch.blocks, device.warp_size
    warps = warps_per_block(device, threads)
    in_range = elements - (launch.threads - threads)
    lanes = ("#" * in_range).ljust(threads, ".").ljust(warps * width, NO_THREAD)
    rows = [lanes[warp * width :][:width] for warp in range(warps)]
    described = [(row, "" if "." not in row else "split" if "#" in row else "idle") for row in rows]
    yield f"The last block, {launch.blocks - 1:,} (# is a thread with an element, and . one without):"
    for row in warp_rows(translate("warp", device.isa), launch.warps - warps, described):
        yield f"  {row}"
