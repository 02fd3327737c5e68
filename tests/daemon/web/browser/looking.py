"""What a reader sees of a page."""

import re
import sys
import warnings
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect
from quaycast.daemon.commands import main

from tests.deploy.tools import TOOLS

_AXE = TOOLS / "axe" / "node_modules" / "axe-core" / "axe.min.js"
# An A4 sheet, less its margins.
_A4_PIXELS = 703


def visit(tab, heading, **query):
    tab.evaluate("hash => { location.hash = hash }", urlencode(query))
    expect(tab.locator("h2").first).to_contain_text(heading)


def rows(tab, name):
    """The cells of the table of that name, by their headings."""
    table = tab.get_by_role("group", name=name, exact=True)
    expect(table).to_be_visible()
    head, *body = table.evaluate("it => [...it.querySelectorAll('tr')].map(r => [...r.cells].map(c => c.textContent))")
    return [dict(zip(head, cells, strict=True)) for cells in body]


def saved(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("button", name=f"CSV of {name}", exact=True).click()
    return pd.read_csv(download.value.path())


def check_looks(tab, is_audited=True):
    """It has no stray word, fits a phone and a sheet of A4, and has no serious finding in light or dark."""
    assert not re.search(r"NaN|undefined|null|Infinity|\[object", tab.inner_text("main"))
    assert not re.search(r"NaN|undefined|Infinity", tab.inner_html("#view"))
    for width, media, scheme in ((_A4_PIXELS, "print", "light"), (320, "screen", "dark"), (1360, "screen", "light")):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media, color_scheme=scheme)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, (tab.url, media)
        if media == "print":
            cut = "[...document.querySelectorAll('.scrolls')].filter(it => it.scrollWidth > it.clientWidth + 1)"
            assert tab.evaluate(f"{cut}.map(it => it.ariaLabel)") == []
        elif is_audited and not _AXE.exists():
            warnings.warn("axe-core is not installed, so no page is audited; scripts/check installs it", stacklevel=1)
        elif is_audited:
            assert _serious_findings(tab) == [], (tab.url, scheme)


def _serious_findings(tab):
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(_AXE.read_text("utf-8"))
    found = tab.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["quaycast", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        main()
    assert not stop.value.code


def open_file(tab, path):
    tab.goto(Path(path).resolve().as_uri())
    expect(tab.locator("h2").first).to_be_visible()
