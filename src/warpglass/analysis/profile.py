"""The profile that users get: a result that can print and save itself."""

from typing import TYPE_CHECKING

from warpglass.report import json, words
from warpglass.report.files import FilePath
from warpglass.report.results import Group, Result

if TYPE_CHECKING:
    from warpglass.report.html import Page


class Profile(Result, frozen=True):
    """One modelled launch. `print(profile)` gives the report."""

    def save(self, path: FilePath) -> None:
        """Write versioned JSON that `warpglass.load` reads back."""
        json.write(path, self)

    def to_html(self, path: FilePath | None = None, *, beside: Result | None = None) -> "Page":
        """One offline page, as text, which is also saved if there is a path. A notebook shows it inline.

        With `beside`, it opens on the two profiles side by side.
        """
        from warpglass.report import html

        page = html.render([self]) if beside is None else html.render([self, beside], compare=True)
        if path is not None:
            page.save(path)
        return page

    def to_perfetto(self, path: FilePath) -> None:
        """Write a trace that ui.perfetto.dev opens."""
        from warpglass.report import perfetto

        perfetto.write(path, [self])

    def view(
        self, name: str, *, block: int | None = None, warp: int | None = None, line: int | None = None
    ) -> str:
        """A picture in plain text: "blocks", "lanes" or "memory"."""
        from warpglass.report.drawings import draw

        return draw(self, name, block, warp, line)

    def _repr_html_(self) -> str:
        return self.to_html()._repr_html_()

    def __str__(self) -> str:
        from warpglass.report import terminal  # Only printing pays for importing rich.

        return terminal.render(self, styled=False)

    def __repr__(self) -> str:
        time, limit = words.duration(self.seconds), words.limit(self)
        return f"<Profile of {words.launch(self)} on {self.gpu}: {time}, limited by {limit}>"


class LaunchGroup(Group, frozen=True):
    """A program's launches of one kernel, and the profile that stands for them."""

    profile: Profile
