"""Which series a report has room to draw."""

import pandas as pd

from ...operators.core.descriptor import JobDescriptor
from ...operators.jobs.catalogue import JOBS

KEY = ["site", "series"]


def described(job: str, rows: pd.DataFrame) -> JobDescriptor:
    """With the period that the rows cover."""
    return JOBS[job].over(rows["period"].iloc[0]) if "period" in rows else JOBS[job]


def largest(rows: pd.DataFrame, column: str, most: int) -> tuple[list[tuple[str, str]], int]:
    """The sites and names of the series with the highest totals, or all in their own order, and how many there are."""
    totals = pd.Series(rows.groupby(KEY, sort=False)[column].sum())
    return (totals if len(totals) <= most else totals.nlargest(most)).index.to_list(), len(totals)


def rows_of(rows: pd.DataFrame, keys: list[tuple[str, str]]) -> list[pd.DataFrame]:
    named = rows.loc[rows["series"].isin([series for _, series in keys])]
    return [named.loc[(named["site"] == site) & (named["series"] == series)] for site, series in keys]
