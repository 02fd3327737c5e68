"""The files that `forecast --out` names."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..offline.forecast_tables import ForecastTable, joined
from .spreadsheets import write_csv

_PAGES = (".html", ".htm")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".png", ".svg", ".jpg", ".pdf")


def check_target(path: Path, inputs: Sequence[str]) -> None:
    """Before the work, so that none is lost."""
    if path.is_dir() or path.suffix.lower() in _NOT_WRITTEN:
        raise UserError(f"--out {path} should name a .csv file, or an .html file for plots.")
    if not path.parent.is_dir():
        raise UserError(f"--out {path}: there is no folder {path.parent}.")
    if path.resolve() in {Path(name).resolve() for file in inputs for name in (file, file.rsplit(":", 1)[0])}:
        raise UserError(f"--out {path} would overwrite the history; choose another name.")


def is_page(path: Path) -> bool:
    return path.suffix.lower() in _PAGES


def write_forecasts(tables: Sequence[ForecastTable], path: Path) -> None:
    write_csv(joined(tables), path)
