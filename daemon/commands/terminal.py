"""What commands show a person. Progress and problems go to standard error, and results to standard output."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ...operators.records.decode import Rejection

_REJECTIONS_LISTED = 20

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)


def printable(text: object) -> str:
    """Names come from records, and must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in str(text))


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, title=Text(printable(title)), title_justify="left", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(value) for value in row))
    console = Console(highlight=False)
    # Cutting cells to fit would hide figures, so a wide table runs over instead.
    console.width = 1000
    console.print(table)


def show_records(title: str, header: Sequence[str], rows: Sequence[Mapping[str, Any]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, indent=1, ensure_ascii=False))
    else:
        show_table(title, [name.replace("_", " ") for name in header], ([row[name] for name in header] for row in rows))


def report_rejections(rejections: Sequence[Rejection]) -> None:
    for rejection in sorted(rejections)[:_REJECTIONS_LISTED]:
        errors.print(printable(f"{rejection.origin.topic}, line {rejection.origin.offset}: {rejection.reason}"))
    if rejections:
        errors.print(f"{len(rejections):,} {'row was' if len(rejections) == 1 else 'rows were'} left out.")


def _cell(value: object) -> Text:
    if value is None or value != value:
        return Text("-", justify="right")
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if isinstance(value, dict):
        value = [f"{name} {number:.4g}" for name, number in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if isinstance(value, float):
        return Text(f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}", justify="right")
    return Text(printable(value), justify="right" if isinstance(value, int) else "left")
