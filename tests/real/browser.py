"""Chromium, which is started once for all the tests of a worker."""

import os
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.real.shared import until_the_end
from tests.support.waiting import PATIENCE

CHROMIUM = "/usr/bin/chromium-headless-shell"  # it draws no tabs and toolbars
# A test is over before optimised code has paid for its compiling.
_FLAGS = ["--disable-gpu", "--js-flags=--no-maglev --no-turbofan"]
needs_chromium = pytest.mark.needs(CHROMIUM)


def screenshot(page, name):
    if folder := os.environ.get("SPECFLOW_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")


@contextmanager
def new_page(width, height, **options):
    """A page that shares nothing with those before it."""
    with _profile().browser.new_context(**options) as context, _page_in(context, width, height) as page:
        yield page


@contextmanager
def page_with_cache(origin, width, height):
    """A page that finds the origin's scripts already compiled, and nothing else that the origin stored."""
    with _page_in(_profile(), width, height) as page:
        stores = "cookies,indexeddb,local_storage"
        _profile().new_cdp_session(page).send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": stores})
        yield page


@cache
def _profile():
    expect.set_options(timeout=PATIENCE * 1000)
    folder = until_the_end.enter_context(tempfile.TemporaryDirectory(prefix="chromium-"))
    chromium = until_the_end.enter_context(sync_playwright()).chromium
    return until_the_end.enter_context(
        chromium.launch_persistent_context(folder, executable_path=CHROMIUM, args=_FLAGS)
    )


@contextmanager
def _page_in(context, width, height):
    with context.new_page() as page:
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(reduced_motion="reduce")  # drawing is done by the CPU
        page.set_default_timeout(PATIENCE * 1000)
        try:
            yield page
        except Exception:
            screenshot(page, "failure")
            raise
