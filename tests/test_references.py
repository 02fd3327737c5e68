"""Every job and model still forecasts what it did when its reference was frozen."""

import pandas as pd
import pytest

from scripts.make_references import FOLDER, NAMES, forecasts

# Other processors round differently, which can tip a count to the next whole number, or a tree to another split.
_TOLERANCE = 1e-3


@pytest.mark.parametrize("name", NAMES)
def test_forecasts_equal_their_reference(name):
    if "lstm" in name or "dnn" in name:
        pytest.importorskip("torch")
    frozen, now = pd.read_csv(FOLDER / f"{name}.csv", dtype={"series": str}), forecasts(name)
    labels, figures = ["series", "origin", "lead", "model"], ["forecast", "low", "high"]
    pd.testing.assert_frame_equal(now[labels], frozen[labels], check_dtype=False)
    assert (now[figures] - frozen[figures]).abs().to_numpy().sum() <= _TOLERANCE * frozen[figures].to_numpy().sum()
