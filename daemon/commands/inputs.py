"""Reads the files of a command, and tells the user what was made of them."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from ..errors import UserError
from ..files.reader import Reading
from ..files.table import as_text
from ..offline.inputs import Inputs
from ..offline.notes import Reporter
from ..settings import load_settings
from .console import errors, printable
from .options import FileOptions


def read_inputs(
    given: FileOptions,
    is_fed: bool = False,
    period: str | None = None,
    live: str | None = None,
    scenarios: Sequence[str] = (),
    **settings: Any,
) -> Inputs:
    """`settings` are the command's other options that are settings, such as `kafka`."""
    reading = Reading(
        given.kind,
        _mapping(given.column),
        given.encoding,
        given.dates,
        given.decimal,
        given.duplicates,
        covariates=[as_text(name) for name in given.covariate or ()],
        fiscal_year=given.fiscal_year,
        fix=given.fix or (),
        keep=given.keep or (),
    )
    with errors.status("Reading") if errors.is_terminal else nullcontext():
        return Inputs(
            given.files,
            reading,
            load_settings(given.config, site=given.site and as_text(given.site), **settings),
            {"timezone": given.timezone, "absent": given.absent, "country": given.country},
            Reporter(_say, _say, lambda sentences: _say(*sentences)),
            is_fed,
            period,
            live,
            scenarios,
        )


def _say(*sentences: str) -> None:
    errors.print("\n".join(map(printable, sentences)))


def _mapping(columns: Sequence[str] | None) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for column in map(as_text, columns or ()):
        ours, _, theirs = (part.strip() for part in column.partition("="))
        if not ours or not theirs:
            raise UserError(f"--column {column} should look like node=Center.")
        if mapping.setdefault(ours.lower(), theirs) != theirs:
            raise UserError(f"--column names `{ours}` twice; it can have one name in all the files of a command.")
    return mapping
