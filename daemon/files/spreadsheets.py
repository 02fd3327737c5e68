"""CSV that a spreadsheet can open safely."""

from pathlib import Path

import numpy as np
import pandas as pd

_NAMES = ("site", "series", "name", "blocked_by")
_FORMULA_STARTS = tuple("=+-@\t\r")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """A name that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    texts = {}
    for name, column in frame.items():
        if name in _NAMES or column.dtype == float:
            # Each distinct value once, which is several times quicker than `float_format`. A missing one is code -1.
            codes, values = column.factorize()
            spelt = map(_as_text if name in _NAMES else "{:.10g}".format, values.tolist())
            texts[name] = np.array([*spelt, ""], object)[codes]
    frame.assign(**texts).to_csv(path, index=False)


def _as_text(name: object) -> str:
    # A carriage return would not be quoted, and what follows it would start a row.
    return "'" * str(name).startswith(_FORMULA_STARTS) + str(name).replace("\r", "\n")


def from_text(cell: str) -> str:
    """A name as it was before `write_csv`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
