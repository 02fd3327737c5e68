"""How a backtest's warnings fared, counted by warning, over all its sites."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec

from ...operators.core.runner import Runner
from ...operators.core.warning_scores import WarningTally, warning_scores


class BacktestWarnings:
    def __init__(self) -> None:
        self._jobs: dict[str, list[dict[str, WarningTally]]] = defaultdict(list)

    def add(self, job: str, runner: Runner) -> None:
        """Call it once the site has been played to its end."""
        record = runner.start().track_record
        record.conclude()
        self._jobs[job].append(record.tallies)

    def scores(self, job: str) -> dict[str, Any]:
        """What to add to the job's other scores: nothing for a job without warnings."""
        kinds = {kind.pop("kind"): kind for kind in self._kinds(job)}
        return {"warnings_by_kind": kinds} if kinds else {}

    def rows(self, jobs: Iterable[str]) -> list[dict[str, Any]]:
        return [{"job": job} | kind for job in jobs for kind in self._kinds(job)]

    def _kinds(self, job: str) -> list[dict[str, Any]]:
        return msgspec.to_builtins(warning_scores(self._jobs[job]))
