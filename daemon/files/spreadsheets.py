"""CSV that a spreadsheet can open safely."""

from pathlib import Path

import pandas as pd

_FORMULA_START = r"^(?=[=+\-@\t\r])"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """A name that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    safe = {
        column: frame[column].astype("string").str.replace(_FORMULA_START, "'", regex=True)
        for column in ("site", "series", "name")
        if column in frame
    }
    frame.assign(**safe).to_csv(path, index=False, float_format="%.10g")
