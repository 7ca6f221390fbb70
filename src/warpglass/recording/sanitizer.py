"""Verdicts from Compute Sanitizer. A finding can cost the process its GPU, so each kernel has its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from warpglass.recording.bugs import SPECIMENS
from warpglass.recording.files import Entry
from warpglass.recording.plan import TRIAL, Job
from warpglass.recording.process import Setting, Worker
from warpglass.recording.results import Checked

COMMAND = "compute-sanitizer"
OPTIONS = (
    *("--report-api-errors", "no"),  # After a finding every call fails, and each would count.
    *("--show-backtrace", "device"),
    *("--print-limit", "16"),
)
_SUMMARY = re.compile(r"^=+ (?:ERROR|RACECHECK) SUMMARY: (\d[\d,]*) ", re.MULTILINE)
_REPORT = re.compile(r"^=+ (?!COMPUTE-SANITIZER|\w+ SUMMARY)(\S.*?)(?: at .*)?$", re.MULTILINE)
_PLACE = re.compile(r"bugs\.cu:(\d+)")
# The tool counts its own troubles among the errors.
_TROUBLE = re.compile(r"Internal Sanitizer Error|Device not supported|Target application|didn't terminate")
_KEPT_CHARACTERS = 3000


def verdict(log: str) -> Checked | None:
    """None if the tool did not check the whole program."""
    summary = _SUMMARY.search(log)
    if summary is None or _TROUBLE.search(log):
        return None
    return Checked(
        int(summary[1].replace(",", "")),
        list(dict.fromkeys(_REPORT.findall(log))),
        sorted(set(map(int, _PLACE.findall(log)))),
        log[:_KEPT_CHARACTERS],
    )


def check(setting: Setting, jobs: Sequence[Job]) -> Iterator[Entry]:
    """An entry for the first job, unless time runs out."""
    name = jobs[0].subject.name
    tool = "memcheck" if name == TRIAL else SPECIMENS[name].tool
    worker = Worker(setting, jobs[:1], [COMMAND, "--tool", tool, *OPTIONS])
    for entry in list(worker.entries()):
        checked = verdict(worker.log)
        if checked and not entry.failure:
            yield Entry(entry.subject, asdict(checked))
        elif not worker.was_cut_off:
            yield Entry(
                entry.subject, failure=f"{entry.failure or 'no verdict'} ({COMMAND}: {worker.complaint})"
            )
    worker.require_start()
