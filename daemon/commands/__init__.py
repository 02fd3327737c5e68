"""The `quaycast` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import sys

import typer

from ..errors import UserError
from . import offline

app = typer.Typer(
    help="Forecasts and warnings for container terminals and parcel networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (offline.forecast, offline.replay, offline.backtest):
    app.command()(command)


def main() -> None:
    # Idle OpenMP threads otherwise spin, and take the CPU from whatever shares it.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        app()
    except UserError as error:
        sys.exit(f"quaycast: {error}")
    except OSError as error:
        sys.exit(f"quaycast: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
