"""Headless Chromium, for the tests and the benchmark of the page."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

VIEWS = ("verdict", "blocks", "code", "lanes", "memory", "cycles", "limits", "compare")
LAPTOP = {"width": 1366, "height": 768}
_NAMES = [os.environ.get("CHROMIUM", ""), "chromium-headless-shell"]  # The shell is the lightest.
_NAMES += ["chromium", "chromium-browser", "google-chrome"]
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
_FLAGS += ["--disable-background-networking", "--disable-component-update", "--process-per-site"]


@contextmanager
def new_tab(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser.new_page(**{"viewport": LAPTOP} | options)
        browser.close()


def show(tab, view):
    tab.click(f"#tab-{view}")
    tab.wait_for_selector(f"main.{view}-view")
