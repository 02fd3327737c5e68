"""A report: the status page's views, with the answers that they would ask for inside the file."""

import gzip
from base64 import b64encode
from html import escape
from typing import Any

import msgspec

from ..offline.about import About
from ..web.front_end import document
from ..web.status import as_json


class Report:
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._answers: list[tuple[str, dict[str, str], msgspec.Raw]] = []
        # Most series have the same times, so each distinct column is held once, and the tables hold its number.
        self._columns: dict[bytes, int] = {}

    def add(self, route: str, answer: dict[str, Any], **query: str) -> None:
        if "tables" in answer:
            tables = answer["tables"].items()
            answer = answer | {"tables": {name: {k: self._number(v) for k, v in own.items()} for name, own in tables}}
        self._answers.append((route, query, msgspec.Raw(as_json(answer))))

    def render(self, about: About, **more: Any) -> str:
        held = {"answers": self._answers, "columns": list(map(msgspec.Raw, self._columns))}
        data = b64encode(gzip.compress(as_json({"kind": self._kind, **about._asdict(), **more, **held}), 6, mtime=0))
        plain = "".join(f"<li>{escape(text)}</li>" for text in (*about.files, *about.notes))
        inside = f'<noscript><ul>{plain}</ul></noscript>\n<script id="data" type="text/plain">{data.decode()}</script>'
        return document(f"quaycast {self._kind}", inside)

    def _number(self, column: list[Any]) -> int:
        return self._columns.setdefault(as_json(column), len(self._columns))
