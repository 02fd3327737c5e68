"""What a run ended with, and how that breaks the guarantees."""

import json
from dataclasses import dataclass
from typing import Any

from quaycast.daemon.kafka.clients import read_topic
from quaycast.daemon.settings import OUTPUT_TOPICS

from tests.support.deployment import Deployment, latest

_MEASURES = ("nodes", "degree", "clustering", "communities")


@dataclass
class Outcome:
    history: dict[tuple[str, str], Any]
    # By a result's key, its point forecasts or measures.
    finals: dict[str, Any]
    published: int
    problems: list[str]

    def differences(self, undisturbed: "Outcome") -> list[str]:
        found = list(self.problems)
        for what, ours, theirs in (
            ("histories", self.history, undisturbed.history),
            ("final results", self.finals, undisturbed.finals),
        ):
            if differing := sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)):
                first = differing[0]
                found.append(
                    f"{len(differing)} {what} differ, such as {first}: {ours.get(first)} != {theirs.get(first)}"
                )
        return found


def outcome_of(deployment: Deployment) -> Outcome:
    problems, newest, published = [], {}, 0
    for topic in OUTPUT_TOPICS:
        seen: dict[tuple[str, int], int] = {}
        newest[topic] = {}
        for value in read_topic(deployment.settings, deployment.settings.topic(topic)):
            message, published = json.loads(value), published + 1
            if seen.setdefault((message["key"], message["revision"]), hash(value)) != hash(value):
                problems.append(f"{message['key']} has two messages of revision {message['revision']}")
            # Only the newest origin's forecasts are compared, and all of them would not fit in memory.
            key = (message["site"], message["node"]) if topic == "node-forecasts" else message["key"]
            if key not in newest[topic] or _rank(message) > _rank(newest[topic][key]):
                newest[topic][key] = message
    history = deployment.history()
    held = {w.key for name in deployment.state().site_names() for w in deployment.site(name).open_warnings()}
    told = {key for key, warning in latest(newest["warnings"].values()).items() if warning["status"] != "cleared"}
    problems += [f"the warning {key} is left dangling" for key in sorted(told - held)]
    problems += [f"the open warning {key} is not on the topic" for key in sorted(held - told)]
    problems += [f"rejected: {message['reason']}" for message in newest["rejected"].values()]
    return Outcome(history, _finals(newest), published, problems)


def _rank(message: dict[str, Any]) -> tuple[str, int]:
    return str(message.get("origin")), message["revision"]


def _finals(newest: dict[str, dict[Any, Any]]) -> dict[str, Any]:
    origins: dict[str, str] = {}
    for message in newest["node-forecasts"].values():
        origins[message["site"]] = max(message["origin"], origins.get(message["site"], ""))
    finals = {
        message["key"]: message["forecast"]
        for message in newest["node-forecasts"].values()
        if message["origin"] == origins[message["site"]]
    }
    last_windows = {}
    for message in sorted(newest["complexity"].values(), key=lambda message: message["time"]):
        finals[message["key"]] = [message[measure] for measure in _MEASURES]
        last_windows[message["site"], message["network"]] = message
    return finals | {f"{message['key']} ahead": message["forecast"] for message in last_windows.values()}
