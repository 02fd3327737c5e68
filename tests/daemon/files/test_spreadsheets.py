"""The CSV that forecasts are written as."""

import pandas as pd
import pytest
from quaycast.daemon.files.spreadsheets import write_csv
from quaycast.daemon.files.unpacking import unpack


@pytest.mark.parametrize("packing", ["", ".gz", ".GZ", ".bz2", ".xz", ".zst", ".zip"])
def test_a_file_is_packed_as_its_name_says(tmp_path, packing):
    rows = pd.DataFrame({"series": ['=Kai, "Süd"', "B"], "forecast": [1.5, None]})
    write_csv(rows, path := tmp_path / f"next.csv{packing}")
    content, suffix = unpack(path)
    assert suffix == ".csv"
    assert content.decode().splitlines() == ["series,forecast", '"\'=Kai, ""Süd""",1.5', "B,"]
