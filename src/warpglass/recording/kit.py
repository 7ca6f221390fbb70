"""Compiles everything beforehand, into a folder that runs with only Python and NumPy."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import warpglass
from warpglass.devices.schema import Device
from warpglass.errors import Error
from warpglass.probes import clock
from warpglass.probes.build import build
from warpglass.probes.kit import Kit
from warpglass.probes.suite import PROBES
from warpglass.recording import code, metrics, plan, results
from warpglass.recording.bugs import SPECIMENS
from warpglass.recording.instructions import FORMS
from warpglass.recording.plan import Job, Plan, Stage, Subject
from warpglass.toolchain import ptx
from warpglass.workloads import WORKLOADS

_log = logging.getLogger("warpglass")

_MAIN = '''"""Records this machine's GPU. `warpglass record prepare` made this folder."""

import sys
from pathlib import Path

from warpglass.cli.main import main

sys.exit(main(["record", "run", "--kit", str(Path(__file__).parent), *sys.argv[1:]]))
'''
_IGNORE = "# A kit of warpglass record.\n*\n"
_TRIAL = f".version 9.0\n.target sm_75\n.address_size 64\n.visible .entry {plan.TRIAL}() {{ ret; }}\n"

_SMALLER, _LARGEST, _ALL = slice(0, 3), slice(3, None), slice(None)
# The most valuable first. The largest sizes take most of the time, for building their inputs.
_ORDER = (
    (Stage.INSTRUCTIONS, _ALL),
    (Stage.WORKLOADS, _SMALLER),
    (Stage.COUNTERS, _SMALLER),
    (Stage.PROBES, _ALL),
    (Stage.WORKLOADS, _LARGEST),
    (Stage.COUNTERS, _LARGEST),
    (Stage.SANITIZER, _ALL),
    (Stage.DETAILS, _SMALLER),
    (Stage.PATCHED, _SMALLER),
    (Stage.DETAILS, _LARGEST),
    (Stage.PATCHED, _LARGEST),
)


def prepare(folder: Path, device: Device, only: Sequence[str] = ()) -> Plan:
    """Makes a kit for cards of this board's compute capability, in place of any kit that is there."""
    _require_free(folder)
    target = device.target
    known = [(stage, name) for stage, sizes in _ORDER for name in _names(stage, sizes, target)]
    plan.require_matches((f"{stage}/{name}" for stage, name in known), only)
    wanted = [(stage, name) for stage, name in known if plan.is_chosen(f"{stage}/{name}", only)]
    probe_names = [name for stage, name in wanted if stage is Stage.PROBES]
    probes = build(target, probe_names) if probe_names else Kit(target, "", {}, {})
    cubins = {
        plan.CLOCK_CUBIN: code.compiled(clock.SOURCE, target).image,
        plan.trial(Stage.COUNTERS).cubin: ptx.assemble(_TRIAL, target, name="trial.ptx"),
    }
    jobs = []
    for stage, name in wanted:
        if stage is Stage.PROBES:
            built = probes.probes[name]
            if built.failure:
                _log.warning("The probe %s is left out: %s", name, built.failure)
            else:
                jobs.append(Job(Subject(stage, name, built.sass_digest, ""), plan.PROBE_KIT))
            continue
        if stage is Stage.INSTRUCTIONS:
            compiled = code.of_form(target, FORMS[name])
            if not code.is_kept(FORMS[name], compiled):
                _log.warning("%s is left out: the compiler made no %s of it", name, FORMS[name].sass)
                continue
        elif stage is Stage.SANITIZER:
            compiled = code.of_specimen(target, SPECIMENS[name])
        else:
            compiled = code.of_workload(target, WORKLOADS[name.partition("/")[0]])
        cubins[compiled.file] = compiled.binary.image
        jobs.append(Job(Subject(stage, name, compiled.sass, compiled.recipe), compiled.file))
    made = Plan(target, device.chip.lower(), code.compiler(), metrics.by_stage(), jobs)
    _write(folder, made, cubins, probes)
    return made


def _names(stage: Stage, sizes: slice, target: str) -> Iterator[str]:
    if stage is Stage.INSTRUCTIONS:
        yield from (name for name, form in FORMS.items() if code.has_form(target, form))
    elif stage is Stage.SANITIZER:
        yield from (name for name, each in SPECIMENS.items() if code.has_specimen(target, each))
    elif stage is Stage.PROBES:
        yield from PROBES
    else:
        # Every kernel at one size before any at the next, so that a cut leaves none out.
        workloads = [each for each in WORKLOADS.values() if code.has_workload(target, each)]
        for rank in range(max(len(each.sizes) for each in workloads))[sizes]:
            for workload in workloads:
                yield from (results.launch_name(workload, size) for size in workload.sizes[rank : rank + 1])


def _require_free(folder: Path) -> None:
    mark = folder / ".gitignore"
    if (
        folder.exists()
        and any(folder.iterdir())
        and not (mark.is_file() and mark.read_bytes() == _IGNORE.encode())
    ):
        raise Error(f"{folder} is neither empty nor a kit; choose another folder with --kit")


def _write(folder: Path, made: Plan, cubins: dict[str, bytes], probes: Kit) -> None:
    """Replaces only the kit's own files, in case recordings were saved beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text(_IGNORE)
    (folder / plan.FILE).unlink(missing_ok=True)  # Written last, so that half a kit is no kit.
    for name in (plan.CUBINS, "warpglass"):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    package = Path(warpglass.__file__).parent
    shutil.copytree(package, folder / "warpglass", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "__main__.py").write_text(_MAIN)
    (folder / plan.CUBINS).mkdir()
    for name, image in cubins.items():
        (folder / plan.CUBINS / name).write_bytes(image)
    probes.save(folder / plan.CUBINS / plan.PROBE_KIT)
    made.save(folder)
