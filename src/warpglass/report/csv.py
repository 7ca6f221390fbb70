"""The table of `ncu --csv --print-units base --print-metric-name name`."""

import csv
import io
from collections.abc import Iterator, Sequence

from warpglass.report import words
from warpglass.report.results import Group
from warpglass.report.sections import DEFAULT, TITLES, Section, Selection
from warpglass.report.terms import translate

COLUMNS = (
    "ID",
    "Process ID",
    "Process Name",
    "Host Name",
    "Kernel Name",
    "Context",
    "Stream",
    "Block Size",
    "Grid Size",
    "Device",
    "CC",
    "Section Name",
    "Metric Name",
    "Metric Unit",
    "Metric Value",
    "Rule Name",
    "Rule Type",
    "Rule Description",
    "Estimated Speedup Type",
    "Estimated Speedup",
)
_LISTED_METRICS = "Command line profiler metrics"

Cells = dict[str, str | float]


def render(groups: Sequence[Group], selection: Selection = DEFAULT, process_name: str = "") -> str:
    """One row per group and metric. Columns that the model has no value for are empty."""
    output = io.StringIO()
    writer = csv.DictWriter(output, COLUMNS, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    for number, group in enumerate(groups):
        profile = group.profile
        launch: Cells = {
            "ID": number,
            "Process Name": process_name,
            "Kernel Name": profile.kernel_name,
            "Block Size": str(profile.block),
            "Grid Size": str(profile.grid),
            "Device": 0,
            "CC": "" if profile.board.is_amd else "{}.{}".format(*profile.board.compute_capability),
        }
        for cells in _rows(group, selection):
            writer.writerow({column: inert(value) for column, value in (launch | cells).items()})
    return output.getvalue()


def _rows(group: Group, selection: Selection) -> Iterator[Cells]:
    profile = group.profile

    def metric(title: str, name: str) -> Cells:
        reading = profile.readings.get(name)
        unit, value = (reading.unit, reading.value) if reading else ("", "n/a")
        return {"Section Name": title, "Metric Name": name, "Metric Unit": unit, "Metric Value": value}

    def rule(section: Section, name: str, text: str) -> Cells:
        return {"Section Name": section, "Rule Name": name, "Rule Type": "INF", "Rule Description": text}

    for section in selection.sections if selection else Section:
        for name, reading in profile.readings.items():
            if reading.section == section:
                yield metric(TITLES[section], name)
        if section is Section.SPEED_OF_LIGHT:
            yield rule(section, "SOLBottleneck", translate(profile.bottleneck, profile.board.isa))
            yield rule(section, "Model", words.caveat(profile.board))
        if section is Section.LAUNCH:
            launches = f"Launches: {group.launches}, of which {group.modelled} modelled"
            launches += f" from a sample of {profile.sample.blocks} blocks." if profile.sample else "."
            yield rule(section, "Launches", launches)
    for name in selection.metrics:
        yield metric(_LISTED_METRICS, name)


def inert(value: str | float) -> str | float:
    """A leading apostrophe keeps a spreadsheet from taking text for a formula."""
    if not isinstance(value, str):
        return value
    text = words.printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
