"""Asks Prometheus what Grafana would ask it for a dashboard that has just been opened, and transforms the answers."""

import json
import math
import os
import re
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from .tools import grafana_modules, run

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def filled(text, variables):
    """Grafana's own variables are numbers, and the format `raw` changes nothing. No other is understood here."""
    return re.sub(r"\$\{(\w+):raw\}|\$\{(__\w+)\}|\$(__\w+)", lambda match: variables[match[match.lastindex]], text)


class OpenDashboard:
    def __init__(self, board, prometheus_url, **chosen):
        """A variable that is not `chosen` takes its first option."""
        self.board, self._url, self.now = board, prometheus_url, time.time()
        count, unit = re.fullmatch(r"now-(\d+)(\w)", board["time"]["from"]).groups()
        self.variables = {"__range_s": str(int(count) * {"h": 3600, "d": 86400}[unit]), "__rate_interval": "5m"}
        self.options = {}
        for variable in board["templating"]["list"]:
            if variable["type"] == "query":
                options = self.options[variable["name"]] = self._options(variable)
                self.variables[variable["name"]] = chosen.get(variable["name"], next(iter(options), ""))

    def answer(self, target):
        query = filled(target["expr"], self.variables)
        if target.get("instant"):
            return self._ask("query", query=query, time=self.now)
        # Grafana's own step for the whole range would pass over a Prometheus that is a minute old.
        return self._ask("query_range", query=query, start=self.now - 5, end=self.now, step=1)

    def empty_queries(self):
        def has_number(series):
            return any(math.isfinite(float(value)) for _, value in series.get("values") or [series["value"]])

        return (
            (panel["title"], target["refId"])
            for panel in self.board["panels"]
            for target in panel.get("targets", [])
            if not any(map(has_number, self.answer(target)))
        )

    def _options(self, variable):
        """Each option's text, by its value."""
        query = filled(variable["query"], self.variables).removeprefix("query_result(").removesuffix(")")
        pattern, options = variable["regex"].strip("/").replace("(?<", "(?P<"), {}
        for series in self._ask("query", query=query, time=self.now):
            labels = ",".join(f'{name}="{value}"' for name, value in series["metric"].items())
            match = re.search(pattern, f"{{{labels}}} {series['value'][1]} {self.now * 1000:.0f}")
            options[match.groupdict().get("value", match[1])] = match[1]
        return dict(sorted(options.items())) if variable.get("sort") else options

    def _ask(self, endpoint, **form):
        with _NO_PROXY.open(f"{self._url}/api/v1/{endpoint}", urlencode(form).encode(), timeout=30) as response:
            return json.load(response)["data"]["result"]


def transformed(opened):
    """For each open dashboard (by name), and each panel that has transformations (by title), its columns by heading."""
    asked = {
        (name, panel["title"]): {
            "transformations": panel["transformations"],
            "answers": {target["refId"]: each.answer(target) for target in panel["targets"]},
        }
        for name, each in opened.items()
        for panel in each.board["panels"]
        if panel.get("transformations")
    }
    script, environment = (
        Path(__file__).parent / "grafana" / "transform.cjs",
        {"NODE_PATH": str(grafana_modules("data"))},
    )
    results = json.loads(run("node", script, input=json.dumps(list(asked.values())), env=os.environ | environment))
    tables = {name: {} for name in opened}
    for (name, title), (table,) in zip(asked, results, strict=True):
        tables[name][title] = table
    return tables
