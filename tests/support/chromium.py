"""Chromium, for the tests and benchmarks of the page."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# It only ends a wait that would hang.
PATIENCE_MILLISECONDS = 60_000

expect.set_options(timeout=PATIENCE_MILLISECONDS)


def chromium_program():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=chromium_program(), args=_FLAGS)) as browser,
    ):
        yield browser
