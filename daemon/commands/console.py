"""What commands show a person. Progress and problems go to standard error, and results to standard output."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)


def printable(text: object) -> str:
    """Names come from records, and must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in str(text))


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """rich's own table takes a second for each 1,500 rows, and cuts cells to fit the terminal."""
    rows = list(rows)
    columns = []
    for place, name in enumerate(header):
        values = [row[place] for row in rows]
        texts = [name, *map(_cell, values)]
        width, is_figure = max(map(cell_len, texts)), any(isinstance(value, int | float) for value in values)
        padded = ((text, " " * (width - cell_len(text))) for text in texts)
        columns.append([space + text if is_figure else text + space for text, space in padded])
    print(printable(title), *("  ".join(line).rstrip() for line in zip(*columns, strict=True)), sep="\n")


def show_records(title: str, header: Sequence[str], rows: Sequence[Mapping[str, Any]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, indent=1, ensure_ascii=False))
    else:
        show_table(title, [name.replace("_", " ") for name in header], ([row[name] for name in header] for row in rows))


def _cell(value: object) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{name} {number:.4g}" for name, number in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"
    return printable(value)
