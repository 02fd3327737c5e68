"""The page as one file, which the server and the reports share."""

import re
from base64 import b64encode
from functools import cache
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib.resources import files
from string import Template

from . import page

_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def document(title: str = "quaycast", inside: str = "") -> str:
    """`inside` is markup that holds a report's data. Without it, the views ask the API."""
    values = {"title": title, "policy": policy(is_live=not inside), "style": _read("page.css"), "script": _script()}
    return Template(_read("index.html")).substitute(values, inside=inside)


def policy(is_live: bool) -> str:
    """Allows the page's own script and style, by their digests, and nothing else but a live page's API."""
    script, style = (b64encode(sha256(text.encode()).digest()).decode() for text in (_script(), _read("page.css")))
    own = f"script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:"
    return f"default-src 'none'; {own}; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * is_live


@cache
def _script() -> str:
    """The modules in the order of their imports, as one: a file that is opened from disk cannot import."""
    sources = {file.name: _read(file.name) for file in files(page).iterdir() if file.name.endswith(".js")}
    order = TopologicalSorter({name: _IMPORT.findall(sources[name]) for name in sorted(sources)}).static_order()
    return "\n".join(_EXPORT.sub("", _IMPORT.sub("", sources[name])) for name in order)


def _read(name: str) -> str:
    return files(page).joinpath(name).read_text("utf-8")
