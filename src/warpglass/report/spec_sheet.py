"""A board in words and small tables. Everything here is worked out from its data."""

from collections.abc import Iterator
from math import ceil

from warpglass.devices.accuracy import known_error
from warpglass.devices.schema import TEXTURE_PIPE, Device
from warpglass.report.terms import translate
from warpglass.report.words import binary_size, count, percent, series, trust

# The routes of each kind of operation. The first that a board has is shown.
_OPERATIONS = {
    "FP32 multiply-add": ("FFMA", "VALU", "ALU"),
    "FP64 multiply-add": ("DFMA", "VALU.FMA64"),
    "FP16 pair multiply-add": ("HFMA2",),
    "Integer add, three inputs or with carry": ("IADD3",),
    "Integer add": ("IADD",),
    "Integer multiply": ("IMAD", "VALU.MUL"),
    "Integer minimum, maximum": ("VIMNMX", "IMNMX"),
    "Integer compare": ("ISETP",),
    "Logic": ("LOP3", "LOP"),
    "Shift": ("SHL",),
    "Byte permute": ("PRMT",),
    "Count bits": ("POPC",),
    "Float to integer": ("F2I",),
    "Special function": ("MUFU", "VALU.TRANS"),
    "Shuffle": ("SHFL",),
    "Texture fetch": ("TEX",),
}


def _fp32_route(device: Device) -> str:
    return next(name for name in _OPERATIONS["FP32 multiply-add"] if name in device.routes)


def _rate(device: Device, route: str) -> float:
    """Results from one SM in a clock. A VLIW bundle is one instruction with a result in every slot."""
    return device.results_per_clock(route) * (device.alus_per_lane if route == "ALU" else 1)


def fp32_flops(device: Device) -> float:
    return 2 * _rate(device, _fp32_route(device)) * device.sm_count * device.sm_clock_mhz * 1e6


def validation(device: Device) -> str:
    """How well its times are known, in a few words."""
    if known := known_error(device):
        return f"{percent(known.mean)} off on {known.cases} {'fitted ' * ('fitted' in known.kind)}cases"
    return "estimated from PTX" if device.isa == "ptx" else "not validated"


def summary(device: Device) -> Iterator[tuple[str, str]]:
    """Labelled statements."""
    statements = {
        "Compute": _compute(device),
        "Memory": _memory(device),
        "Power": f"{device.board_power_w:g} W" if device.board_power_w else "",
        "Clocks": _clocks(device),
        "Graphics": _graphics(device),
    }
    yield from ((label, translate(text, device.isa)) for label, text in statements.items() if text)
    estimates = sum(origin.kind == "estimated" and "." not in name for name, origin in device.origins.items())
    yield "Accuracy", trust(device.name, device.isa, known_error(device), estimates)


def _compute(device: Device) -> str:
    each, peak = round(_rate(device, _fp32_route(device))), f"{fp32_flops(device) / 1e9:,.0f} GFLOP/s in FP32"
    if device.fp32_per_lane > 1:
        peak += f", or up to {device.fp32_per_lane} times that with packed or dual instructions"
    if device.vendor != "AMD":
        return f"{count(device.sm_count, 'SM')} x {each} cores = {device.sm_count * each:,} cores: {peak}"
    pipe = device.routes[_fp32_route(device)].pipes[0]
    simds, lanes, alus = device.pipe_copies(pipe), device.pipes[pipe].lanes, device.alus_per_lane
    factors = [count(device.sm_count, "compute unit"), *[f"{simds} SIMDs"] * (simds > 1)]
    factors += [f"{lanes} processing elements", count(alus, "ALU")]
    return f"{' x '.join(factors)} = {device.sm_count * simds * lanes * alus:,} ALUs: {peak}"


def _memory(device: Device) -> str:
    more = ", for textures only" * (device.global_cache == "none")
    more += f", split among {device.l2_dies} dies" * (device.l2_dies > 1)
    more += f"; {binary_size(device.last_level_bytes)} of Infinity Cache" * (device.last_level_bytes > 0)
    return (
        f"{binary_size(device.memory_bytes)} at {device.memory_bandwidth_gbs:,g} GB/s, "
        f"{device.memory_bus_bits:,} bits wide; {binary_size(device.l2_bytes)} of L2{more}"
    )


def _clocks(device: Device) -> str:
    clock = device.sm_clock_mhz
    domains: dict[int, list[str]] = {}
    units = [("the cores", clock), ("the schedulers", clock / device.issue_interval)]
    if device.issue_interval > 1:  # Elsewhere a slow pass is a narrow bank, not a clock of its own.
        units.append(("shared memory", clock / device.shared_pass_clocks))
    if TEXTURE_PIPE in device.pipes:
        units.append(("the texture units", device.texture_clock_mhz))
    for name, rate in units:
        domains.setdefault(round(rate), []).append(name)
    if len(domains) == 1:
        return f"{clock:,g} MHz throughout an SM"
    text = "; ".join(f"{rate:,} MHz for {series(names)}" for rate, names in domains.items())
    return f"{text}. Clocks below are the cores'"


def _graphics(device: Device) -> str:
    parts = []
    if units := device.texture_units:
        texels = units * device.texture_clock_mhz / 1000
        pipe = device.pipes[TEXTURE_PIPE]
        where = f"{pipe.lanes} for each {'SM' if pipe.sms == 1 else f'{pipe.sms} SMs'}"
        parts.append(f"{units} TMUs, {where}, fetch and filter {texels:,.1f} Gtexel/s on paper")
    if device.rops:
        parts.append(f"{device.rops} ROPs, outside the SMs, write pixels and run no threads")
    return "; ".join(parts)


def explanation(device: Device) -> Iterator[str]:
    """Paragraphs on how threads meet the hardware that the drawing shows."""
    route = device.routes[_fp32_route(device)]
    lanes, hold, width = device.pipes[route.pipes[0]].lanes, device.holds(route)[0], device.warp_size
    residence = (
        f"A block lives on one SM, which holds up to {count(device.max_blocks_per_sm, 'block')} and "
        f"{device.max_warps_per_sm} warps of {width} threads."
    )
    if device.vendor == "AMD":
        paragraphs = [f"{residence} {_work_item(device, lanes, hold)}", _amd_issue(device, route.latency)]
        if device.texture_units:
            paragraphs.append(
                "Neither TMUs nor ROPs count among the ALUs. The TMUs stand beside them in each SM, and a "
                "kernel's reads pass through them. The ROPs stand at the memory channels, and their number "
                "does not follow that of the SMs."
            )
    else:
        sharing = (
            f"No thread owns a core: an FP32 instruction of one warp passes through {lanes} cores in "
            f"{count(hold, 'clock')}, and then they serve any warp."
        )
        paragraphs = [f"{residence} {sharing}", _nvidia_issue(device, route.latency)]
    yield from (translate(text, device.isa) for text in paragraphs)


def _nvidia_issue(device: Device, latency: int) -> str:
    schedulers, interval = device.schedulers_per_sm, device.issue_interval
    who = f"Each of the {schedulers} schedulers" if schedulers > 1 else "The scheduler"
    what = "one instruction" if device.issue_width == 1 else "up to two different, independent instructions"
    when = f"every {interval} clocks" if interval > 1 else "every clock"
    text = f"{who} picks a ready warp {when}, and issues {what}."
    cores = _rate(device, _fp32_route(device))
    singly = min(cores, schedulers * device.warp_size / interval)
    if singly < cores:
        text += f" Where none pair up, that fills {singly:g} of the {cores:g} cores."
    warps = ceil(latency * singly / device.warp_size)
    return f"{text} A result takes {latency} clocks, which {warps} warps hide."


def _work_item(device: Device, lanes: int, hold: int) -> str:
    text = (
        "A thread is not a piece of hardware, but a slot in a warp, with registers of its own. An "
        f"instruction takes the warp's {device.warp_size} threads through {lanes} processing elements in "
        + count(hold, "clock")
    )
    if device.alus_per_lane == 1:
        return f"{text}."
    alus = device.alus_per_lane
    return f"{text}, so a thread has one element, with all its {alus} ALUs, for one clock in {hold}."


def _amd_issue(device: Device, latency: int) -> str:
    if device.alus_per_lane > 1:
        fifth = " Only t does transcendentals and 32-bit integer multiplies." * (device.alus_per_lane == 5)
        return (
            "In the drawing each column of ALUs is a processing element. The compiler packs up to "
            f"{device.alus_per_lane} independent operations of one thread into a VLIW bundle, and ALUs that "
            f"it cannot fill stay idle.{fifth} Two warps take turns, which hides a result's {latency} clocks."
        )
    return (
        f"Each of the {device.schedulers_per_sm} SIMDs runs warps of its own. Scalar, memory and branch "
        "instructions of its other warps can issue beside a vector instruction."
    )


def latencies(device: Device) -> Iterator[tuple[str, int, str]]:
    """What is waited for, its clocks, and the figure that gives them."""
    fp32 = _fp32_route(device)
    yield "FP32 result", device.routes[fp32].latency, f"routes.{fp32}"
    figures = {"Shared memory": "shared_latency", "Constant cache hit": "constant_latency"}
    if device.global_cache == "none":
        figures["Global memory, uncached"] = "uncached_latency"
        figures |= {"Texture, L1 hit": "l1_latency", "Texture, L2 hit": "l2_latency"}
        figures["Texture, from DRAM"] = "dram_latency"
    else:
        first = "Global memory, L1 hit" if device.global_cache == "l1" else "Local memory, L1 hit"
        figures |= {first: "l1_latency", "Global memory, L2 hit": "l2_latency"}
        if device.last_level_bytes:
            figures["Global memory, Infinity Cache hit"] = "last_level_latency"
        figures["Global memory, from DRAM"] = "dram_latency"
    for label, name in figures.items():
        yield translate(label, device.isa), getattr(device, name), name
    if device.global_cache != "none" and "TEX" in device.routes:
        yield "Texture, L1 hit", device.routes["TEX"].latency, "routes.TEX"


def throughputs(device: Device) -> Iterator[tuple[str, str, float]]:
    """An operation, its route, and the results that one SM can give in a clock."""
    for label, routes in _OPERATIONS.items():
        if route := next((name for name in routes if name in device.routes), None):
            yield label, route, _rate(device, route)
