"""The report as one offline page. Python packs the profiles, and the scripts in assets/ draw them."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from string import Template

from warpglass.errors import Error
from warpglass.report import words
from warpglass.report.files import FilePath, write_file
from warpglass.report.html.contents import Shown, pack
from warpglass.report.matches import Comparison
from warpglass.report.results import Group, Result

# In the order in which they run, which is also that of the tabs.
_SCRIPTS = (
    *("dom", "words", "kernel", "parts", "verdict", "blocks", "code", "lanes"),
    *("wiring", "memory", "timeline", "cycles", "limits", "compare", "app"),
)
_STYLES = ("frame", "views")
_NOTEBOOK_HEIGHT = 820


class Page(str):
    """The text of a page."""

    __slots__ = ()

    def save(self, path: FilePath) -> None:
        write_file(path, self.encode())

    def __repr__(self) -> str:
        return f"<Page of {words.size(len(self))}>"

    def _repr_html_(self) -> str:
        """A frame of its own keeps the page's styles and scripts apart from the notebook's."""
        look = f'title="warpglass" style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"'
        return f'<iframe {look} sandbox="allow-scripts" srcdoc="{escape(self)}"></iframe>'


def render(profiles: Sequence[Result | Group], compare: bool = False) -> Page:
    """Opens on the verdict of the costliest, or with `compare` on the first two side by side."""
    if strangers := [each for each in profiles if not isinstance(each, Result | Group)]:
        raise Error(f"A page shows profiles, not {strangers[0]!r}.")
    groups = [each if isinstance(each, Group) else Group(each) for each in profiles]
    return _page([Shown(group, group.profile.kernel_name) for group in groups], compare)


def render_comparison(comparison: Comparison) -> Page:
    shown = [
        Shown(Group(entrant.profile, entrant.launches, 1, entrant.seconds), str(number), entrant.side)
        for number, match in enumerate(comparison.matches)
        for entrant in match.entrants
    ]
    return _page(shown, compare=True)


def _page(shown: Sequence[Shown], compare: bool) -> Page:
    if not shown:
        raise Error("No kernel ran, so there is nothing to put on a page.")
    first = shown[0] if compare else max(shown, key=lambda each: each.group.seconds)
    profile = first.group.profile
    script, digest = _script()
    text = Template(_asset("page.html")).substitute(
        title=escape(f"{words.launch(profile)} on {words.printable(profile.board.name)}"),
        verdict=escape(f"{words.duration(profile.seconds)}. {words.printable(profile.bottleneck)}"),
        style="".join(_asset(f"{name}.css") for name in _STYLES),
        # With no "<" in it, nothing in the data can end its element.
        data=pack(shown, first, "compare" if compare else "verdict").decode().replace("<", "\\u003c"),
        script=script,
        digest=digest,
    )
    return Page(text)


@cache
def _asset(name: str) -> str:
    return files(__name__).joinpath("assets", name).read_text("utf-8")


@cache
def _script() -> tuple[str, str]:
    """The page's policy lets only the script with this digest run."""
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
