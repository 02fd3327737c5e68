"""Small files that would take all memory."""

import pytest

from tests.support.oversized import FILES, forecast_with_little_memory, ods, ods_cell, ods_row


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_in_a_sentence_within_a_gigabyte(tmp_path, name):
    (path := tmp_path / name).write_bytes(FILES[name]())
    done = forecast_with_little_memory(path)
    assert done.returncode == 1
    assert done.stderr.startswith(f"quaycast: {path} ")
    assert "the limit" in done.stderr


def test_the_empty_cells_that_end_every_open_document_sheet_do_not_count(read):
    rows = (["node", "capacity"], ["hub", "5"])
    padded = (ods_row(*map(ods_cell, row), ods_cell("", 16_382)) for row in rows)
    content = ods(*padded, ods_row(ods_cell("", 16_384), repeats=1_048_574))
    assert read(content, "a.ods").values("node", "capacity") == [("hub", 5)]
