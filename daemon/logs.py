"""Logs go to standard error: as text for a person, or as one JSON object a line."""

import json
import logging
import sys
from datetime import UTC, datetime

# These log each retry and each step of a rebalance; the worker says what matters of that.
_CHATTY = ("faust", "mode", "kafka", "aiohttp.access")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(style: str, level: str) -> None:
    handler = logging.StreamHandler()
    is_json = style == "json" or (style == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_JsonFormatter() if is_json else logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        # Never at debug, where they log their settings, passwords included.
        logging.getLogger(name).setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)
