"""What commands show a person. Progress and problems go to standard error, and results to standard output."""

from collections.abc import Iterable, Sequence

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


def report_rejections(rejections: Sequence[Rejection]) -> None:
    for rejection in sorted(rejections)[:_REJECTIONS_LISTED]:
        errors.print(printable(f"{rejection.origin.topic}, line {rejection.origin.offset}: {rejection.reason}"))
    if rejections:
        errors.print(f"{len(rejections):,} {'row was' if len(rejections) == 1 else 'rows were'} left out.")


def _cell(value: object) -> Text:
    if value is None or value != value:
        return Text("-", justify="right")
    if isinstance(value, float):
        return Text(f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}", justify="right")
    return Text(printable(value), justify="right" if isinstance(value, int) else "left")
