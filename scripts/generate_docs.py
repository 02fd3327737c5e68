"""Writes the pages that come from the code: `python -m scripts.generate_docs`. A test holds them current."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
from pydantic import BaseModel, SecretStr
from quaycast.daemon.inputs.settings import Input
from quaycast.daemon.settings import Settings
from quaycast.operators.core.results import Rejected, Result
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.warnings import WarningResult
from quaycast.operators.jobs.catalogue import JOBS
from quaycast.operators.records.kinds import KINDS

DOCS = Path(__file__).parents[1] / "docs"

_SETTINGS_PAGE = """\
# Settings

<!-- Written by scripts/generate_docs.py. -->

An option comes before a `QUAYCAST_*` variable, and a variable before the TOML file named by `--config` or
`QUAYCAST_CONFIG`. `quaycast doctor` checks them.

```toml
kafka = "kafka-1:9092,kafka-2:9092"
redis = "redis://redis:6379/0"

[defaults]
timezone = "Europe/Amsterdam"

[sites.north-hub]
absent = "zero"
country = "NL"
volumes.horizon = 72
```

## The service

The variable is the name in capitals, with `__` between levels: `QUAYCAST_KAFKA`, `QUAYCAST_DEFAULTS__TIMEZONE`.

{service}

## Sites

These go under `[defaults]` or `[sites.NAME]`. A [`sites` record](records.md) overrides `timezone`, `absent`, `country`
and `shifts`.

{sites}

## Inputs

These go under each `[[inputs]]`; [Inputs](inputs.md) has examples.

{inputs}
"""


@cache
def schemas() -> dict[str, dict[str, Any]]:
    """By topic."""
    modules = [import_module(f"{job.package}.results") for job in JOBS.values() if job.topics]
    found = [value for module in modules for value in vars(module).values()]
    results = [
        value for value in found if isinstance(value, type) and issubclass(value, Result) and value is not Result
    ]
    types = {name: kind.record for name, kind in KINDS.items()}
    types |= {result.topic: result for result in (*results, WarningResult, Rejected)}
    return {topic: msgspec.json.schema(shape) for topic, shape in types.items()}


def pages() -> dict[Path, str]:
    tables = {"service": _model_rows(Settings), "sites": _struct_rows(SiteSettings), "inputs": _model_rows(Input)}
    settings = _SETTINGS_PAGE.format(**{name: _table(rows) for name, rows in tables.items()})
    files = {
        DOCS / "schemas" / f"{topic}.json": json.dumps(schema, indent=1) + "\n" for topic, schema in schemas().items()
    }
    return files | {DOCS / "settings.md": settings}


def _model_rows(model: type[BaseModel]) -> Iterator[tuple[str, Any, str]]:
    for name, field in model.model_fields.items():
        default = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
        yield name, None if field.is_required() else default, field.description or ""


def _struct_rows(struct: type[msgspec.Struct], prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    defaults = struct()
    for field in msgspec.structs.fields(struct):
        if isinstance(default := getattr(defaults, field.name), msgspec.Struct):
            yield from _struct_rows(type(default), f"{prefix}{field.name}.")
        else:
            descriptions = [meta.description for meta in getattr(field.type, "__metadata__", ())]
            yield prefix + field.name, msgspec.to_builtins(default), next(filter(None, descriptions), "")


def _table(rows: Iterator[tuple[str, Any, str]]) -> str:
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, default, meaning in rows:
        shown = "" if default in (None, {}, [], ()) else f"`{json.dumps(default)}`"
        lines.append(f"| `{name}` | {shown} | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
