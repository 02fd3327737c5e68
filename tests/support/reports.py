"""What a report holds, read without a browser."""

import gzip
import json
import re
from base64 import b64decode
from pathlib import Path


class Held:
    def __init__(self, path):
        packed = re.search(r'<script id="data" type="text/plain">(.*?)<', Path(path).read_text("utf-8"))[1]
        self.data = json.loads(gzip.decompress(b64decode(packed)))

    def answer(self, route, **query):
        (found,) = (answer for *asked, answer in self.data["answers"] if asked == [route, query])
        return found

    def names(self):
        return {query["series"] for route, query, _ in self.data["answers"] if route == "series"}

    def series(self, name, site="default", job="volumes"):
        """Its tables, as lists by column."""
        tables = self.answer("series", site=site, job=job, series=name)["tables"]
        return {title: {k: self.data["columns"][v] for k, v in own.items()} for title, own in tables.items()}
