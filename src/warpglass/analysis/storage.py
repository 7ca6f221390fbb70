"""Saving profiles and loading them again."""

from collections.abc import Sequence

from msgspec import Struct

from warpglass.analysis.profile import LaunchGroup, Profile
from warpglass.errors import Error
from warpglass.report import json
from warpglass.report.files import FilePath


class _Body(Struct):
    profile: Profile | None = None
    groups: list[LaunchGroup] | None = None


def save(path: FilePath, contents: Profile | Sequence[LaunchGroup]) -> None:
    """Write one profile, or a program's launch groups, as versioned JSON."""
    json.write(path, contents)


def load(path: FilePath) -> Profile | list[LaunchGroup]:
    """What was saved: a Profile from `profile.save`, a list of launch groups from `profile --json`."""
    body = json.read(path, _Body)
    if body.profile is not None:
        return body.profile
    if body.groups is not None:
        return body.groups
    raise Error(f"{path} is damaged: it holds neither a profile nor launch groups.")


def load_groups(path: FilePath) -> list[LaunchGroup]:
    """What was saved, with a single profile as a group of one launch."""
    saved = load(path)
    return saved if isinstance(saved, list) else [LaunchGroup(saved)]
