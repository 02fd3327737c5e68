"""Asks Prometheus what Grafana would ask it for a dashboard that has just been opened."""

import json
import math
import re
import time
import urllib.request
from urllib.parse import urlencode

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def seconds(text):
    """Of a duration such as 20m, or from now to a time such as now-24h."""
    text = text.removeprefix("now")
    return int(text[:-1]) * {"m": 60, "h": 3600, "d": 86400}[text[-1]] if text else 0


class OpenDashboard:
    def __init__(self, board, prometheus_url):
        self.board, self._url, self._now = board, prometheus_url, time.time()
        self._start, self._end = (self._now + seconds(board["time"][edge]) for edge in ("from", "to"))
        self.variables = {"__range_s": str(round(self._end - self._start)), "__rate_interval": "5m"}
        for variable in board["templating"]["list"]:
            if variable["type"] == "query":
                self.variables[variable["name"]] = next(iter(self._options(variable)), "")

    def points(self, panel, target):
        """Each series' values by time, without those that are not numbers."""
        query = self._filled(target["expr"])
        if target.get("instant"):
            found = self._ask("query", query=query, time=self._now if "timeFrom" in panel else self._end)
        elif step := seconds(target.get("interval", "")):
            start, end = (edge // step * step for edge in (self._start, self._end))
            found = self._ask("query_range", query=query, start=start, end=end, step=step)
        else:
            # Grafana's own step for the whole range would pass over a Prometheus that is a minute old.
            found = self._ask("query_range", query=query, start=self._now - 5, end=self._now, step=1)
        series = [each.get("values") or [each["value"]] for each in found["result"]]
        numbers = [{at: float(value) for at, value in each if math.isfinite(float(value))} for each in series]
        return [each for each in numbers if each]

    def empty_queries(self):
        return [
            (self.board["uid"], panel["title"], target["refId"])
            for panel in self.board["panels"]
            for target in panel.get("targets", [])
            if not self.points(panel, target)
        ]

    def _options(self, variable):
        function, _, argument = self._filled(variable["query"]).removesuffix(")").partition("(")
        if function == "label_values":
            selector, _, label = argument.rpartition(", ")
            return sorted({series[label] for series in self._ask("series", **{"match[]": selector})})
        found = [each["metric"] for each in self._ask("query", query=argument, time=self._end)["result"]]
        texts = ["{" + ", ".join(f'{name}="{value}"' for name, value in labels.items()) + "} 1 1" for labels in found]
        return [re.search(variable["regex"].strip("/"), text)[1] for text in texts]

    def _filled(self, text):
        return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda match: self.variables[match[1] or match[2]], text)

    def _ask(self, endpoint, **form):
        with _NO_PROXY.open(f"{self._url}/api/v1/{endpoint}", urlencode(form).encode(), timeout=30) as response:
            return json.load(response)["data"]
