"""Findings as text, JSON and SARIF."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from warpglass.records.findings import Finding, Findings, Place
from warpglass.report.words import count

VERSION = 1


def as_text(findings: Findings, launches: int, is_complete: bool) -> str:
    verdict = f"{count(len(findings), 'finding') if findings else 'No findings'} in {launches:,} "
    verdict += "launch" if launches == 1 else "launches"
    verdict += f"; {findings.suppressed:,} suppressed" * bool(findings.suppressed)
    verdict += ", as far as the program got" * (not is_complete and not findings)
    if findings.unchecked:
        verdict += ", but the check is incomplete. Some kernels have no PTX, so these were not looked for:"
        verdict += "".join(f"\n  {each}" for each in findings.unchecked)
    return "\n\n".join([*(each.message for each in findings), verdict + "." * (not findings.unchecked)])


def as_json(findings: Findings, launches: int, is_complete: bool) -> str:
    document = {
        "format": "warpglass findings",
        "version": VERSION,
        "launches": launches,
        "complete": is_complete,
        "unchecked": findings.unchecked,
        "suppressed": findings.suppressed,
        "findings": [
            {"kind": each.kind, "file": each.file, "line": each.line, "message": each.message, **asdict(each)}
            for each in findings
        ],
    }
    return json.dumps(document, indent=1) + "\n"


def as_sarif(findings: Findings, is_complete: bool, version: str) -> str:
    """SARIF 2.1.0, as code-scanning services read it."""
    rules = [{"id": kind} for kind in dict.fromkeys(each.kind for each in findings)]
    notes = [
        {"level": "warning", "message": _message(f"Not looked for: {each}")} for each in findings.unchecked
    ]
    run = {
        "tool": {"driver": {"name": "warpglass", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete, "toolExecutionNotifications": notes}],
        "results": [_result(each) for each in findings],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _message(text: str) -> dict[str, str]:
    """Square brackets would start a link, and curly ones a placeholder."""
    return {"text": text.translate({ord(each): f"\\{each}" for each in "\\[]"} | {123: "{{", 125: "}}"})}


def _result(finding: Finding) -> dict[str, Any]:
    located = [_location(each) for each in finding.places if each.file and each.line]
    sentences = [
        finding.summary,
        *(each.sentence for each in finding.places),
        *filter(None, [finding.advice]),
    ]
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": _message(". ".join(sentences)),
        "occurrenceCount": finding.count,
        "locations": located[:1],
        "relatedLocations": located[1:],
    }


def _location(place: Place) -> dict[str, Any]:
    """Files under the working directory are named from there, as a repository's are."""
    path, here = Path(os.path.abspath(place.file or "")), Path.cwd()
    uri = quote(os.fsencode(path.relative_to(here))) if path.is_relative_to(here) else path.as_uri()
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line}}
    return {"physicalLocation": physical, "message": _message(place.sentence)}
