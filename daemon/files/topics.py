"""Output topics as JSON Lines files."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from ...operators.core.results import Message
from ...operators.jobs.catalogue import OUTPUT_TOPICS


class TopicFiles(ExitStack):
    """Every topic gets its file, so that none is left over from an earlier run. With no folder, it only counts."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()
        self._files = {}
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            self._files = {topic: self.enter_context((folder / f"{topic}.jsonl").open("wb")) for topic in OUTPUT_TOPICS}

    def write(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if self._files:
                self._files[message.topic].write(message.value + b"\n")
            self.counts[message.topic] += 1
