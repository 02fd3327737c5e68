"""Typed cells as text, so that all formats share one way of being understood."""

import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from .table import Column, each

_EXACT_INTEGERS = 2**53
_INVISIBLE = str.maketrans("\xa0", " ", "\ufeff\u200b")


def tidy(text: str) -> str:
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE).strip())


def column_of(values: Iterable[Any]) -> Column:
    """A spreadsheet cannot tell a date from its midnight, so the rest of the column decides."""
    values = list(values)
    has_clock = any(isinstance(value, datetime) and value is not pd.NaT and _has_clock(value) for value in values)
    return np.array([_text(value, has_clock) for value in values], object)


def columns_of(frame: pd.DataFrame) -> list[Column]:
    columns = []
    for _, series in frame.items():
        try:
            codes, values = series.factorize()
        except (TypeError, NotImplementedError):
            # Lists cannot be hashed.
            codes, values = np.arange(len(series)), series
        columns.append(column_of([*values, None])[codes])
    return columns


def tidied(column: Column) -> Column:
    return each(column, tidy)


def _has_clock(moment: datetime) -> bool:
    return moment.tzinfo is not None or moment.time() != time()


def _text(value: Any, has_clock: bool) -> str:
    match value:
        case str():
            return tidy(value.replace("\0", "").encode(errors="replace").decode())
        case _ if value is None or value is pd.NaT or value is pd.NA:
            return ""
        case bool() | np.bool_():
            return str(value).lower()
        case float() | np.floating() | Decimal():
            return _number(float(value))
        case datetime():
            return value.isoformat() if has_clock else value.date().isoformat()
        case date():
            return f"{value}T00:00:00" if has_clock else str(value)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case list() | dict() | np.ndarray():
            return msgspec.json.encode(value, enc_hook=_plain).decode()
        case bytes():
            return _text(value.decode(errors="replace"), has_clock)
        case _:
            return str(value)


def _number(value: float) -> str:
    if value != value:
        return ""
    if value.is_integer() and abs(value) < _EXACT_INTEGERS:
        return str(int(value))
    text = repr(value)
    # With exactly three decimals, the point could be taken for a thousands separator.
    return f"{text}0" if text[-4:-3] == "." else text


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
