"""However volumes are cut into pages, encoded and shelved, they read the same."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quaycast.operators.core.arrow import pack
from quaycast.operators.core.inspection import describe_history
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import Retention, SiteSettings
from quaycast.operators.history import pages, shelf
from quaycast.operators.history.parquet import stored_rows, to_parquet
from quaycast.operators.history.shelf import ShelfError
from quaycast.operators.jobs.volumes.sparse_periods import SparsePeriods

from tests.support.shards import ShardBench
from tests.support.sites import NOW, T0, Bench, volumes

BLOCKS = "history/facts/volumes/"
amounts = st.sampled_from([0, 1, 254, 255, 256, 65535, 65536, 0.5, 0.1, 2**24 + 1, 1e12 - 1])
scans = st.fixed_dictionaries(
    {
        "node": st.sampled_from("ab"),
        "time": st.sampled_from([T0 + 60 * minute for minute in (0, 1, 7, 100, 359, 360, 400, 1500, 5000)]),
        "id": st.sampled_from([None, "x", "y"]),
        "volume": amounts,
        "deleted": st.sampled_from([False, False, False, True]),
    }
)


def described(site):
    return [row | {"bytes": None} for row in describe_history(site)]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.lists(scans, min_size=1, max_size=6), st.integers(0, 9)), min_size=1, max_size=6))
def test_a_block_in_pages_reads_as_the_whole_does(batches):
    found = []
    for most in (1, pages.MAX_PAGE_BYTES):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pages, "MAX_PAGE_BYTES", most)
            bench = Bench(SiteSettings(retention_days=Retention(volumes=3)), jobs=[])
            rejections = [bench.send("volumes", records, offset) for records, offset in batches]
            bench.restart()
            history = bench.site.history
            some = history.facts["volumes"].read(T0 + 60, T0 + 361 * 60)
            found.append((rejections, described(bench.site), some.to_pylist(), history.days.read().to_pylist()))
    assert found[0] == found[1]


def test_a_new_scan_rewrites_only_its_own_page(monkeypatch):
    monkeypatch.setattr(pages, "MAX_PAGE_BYTES", 4000)
    bench, chance = Bench(jobs=[]), np.random.default_rng(0)
    bench.send(
        "volumes", [{"node": "a", "time": T0 + n, "id": chance.bytes(8).hex(), "volume": 1} for n in range(2000)]
    )
    assert sum(name.startswith(BLOCKS) for name in bench.site.store.take_writes()) > 5
    bench.send("volumes", {"node": "a", "time": T0 + 1000, "id": "late", "volume": 1})
    assert 0 < sum(len(data) for name, data in bench.site.store.take_writes().items() if BLOCKS in name) < 8000
    assert len(bench.site.history.facts["volumes"].read()) == 2001


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2, *[st.integers(0, 2**62)] * 2, amounts), min_size=1, max_size=12))
def test_parquet_keeps_every_value_and_origin(drawn):
    bench = Bench(jobs=[])
    bench.send("volumes", volumes("test", range(1), "abcdefghijkl"[: len(drawn)]))
    (rows,) = bench.site.history.facts["volumes"].versions()
    for name, values in zip(
        ("partition", "sent", "offset", "appended", "volume"), zip(*drawn, strict=True), strict=True
    ):
        rows = rows.set_column(rows.schema.get_field_index(name), name, pa.array(values, rows[name].type))
    rows = rows.append_column("carried", pa.array([["volume"]] + [None] * (len(rows) - 1)))
    for data in (to_parquet(rows), pack(rows)):
        assert stored_rows(data).equals(rows)
        for name in ("offset", "volume"):
            assert stored_rows(data, {name, "aside"})[name].equals(rows[name])


@pytest.mark.parametrize("other", [0, 1, 0.5])
def test_a_negative_zero_has_one_digest_however_it_is_stored(other):
    bench = Bench(jobs=[])
    bench.send("volumes", [{"node": node, "time": T0, "volume": each} for node, each in (("a", other), ("b", -0.0))])
    before = describe_history(bench.site)
    bench.restart()
    assert describe_history(bench.site) == before


@given(st.lists(st.tuples(st.integers(0, 5), amounts), max_size=8))
def test_a_narrowed_table_keeps_every_value(added):
    table, values = SparsePeriods(2), np.full((6, 1), np.nan)
    table.nodes = 1
    for period, amount in added:
        table.add(np.array([period]), np.array([0]), np.array([float(amount)]), np.array([False]))
        values[period] = np.nan_to_num(values[period]) + amount
    np.testing.assert_array_equal(table.read(0, 6, np.array([0])), values)


@pytest.fixture
def shelving(monkeypatch):
    """A shard whose site has ten days of hours, nearly all of them only in the store."""
    monkeypatch.setattr(shelf, "LEAST_SHELVED_BYTES", 1)
    bench = ShardBench(training=False)
    bench.send("volumes", volumes("test", range(240)))
    bench.step()
    bench.step(1)
    return bench


def test_a_shelved_page_takes_a_correction_and_refuses_an_older_version(shelving):
    record = volumes("test", [30], "a")[0]
    shelving.send("volumes", record | {"volume": 7})
    shelving.step(1)
    shelving.restart()
    shelving.now = NOW
    shelving.send("volumes", record | {"volume": 8})
    shelving.step(5)
    rows = shelving.state.sites["test"].history.facts["volumes"].read(T0 + 30 * HOUR, T0 + 31 * HOUR)
    assert rows["volume"].to_pylist() == [7, 160]


@pytest.mark.parametrize("is_read_by_a_job", [False, True])
def test_nothing_is_committed_from_a_page_that_the_store_has_lost(shelving, is_read_by_a_job):
    first, second = (f"{BLOCKS}{(T0 + day * DAY) // (6 * HOUR)}" for day in (1, 2))
    shelving.stored["test"][first] = shelving.stored["test"][second]
    before = dict(shelving.stored["test"])
    shelving.send("volumes", volumes("test", [0, 60] if is_read_by_a_job else [25], "c"))
    with pytest.raises(ShelfError, match="has changed"):
        shelving.step(1)
    assert shelving.stored["test"] == before


@pytest.mark.parametrize(("minutes", "count"), [(60, 1), (20, 3)])
def test_a_page_without_ids_keeps_six_periods_to_share_its_names(monkeypatch, minutes, count):
    monkeypatch.setattr(pages, "MAX_PAGE_BYTES", 1)
    bench = Bench(jobs=[])
    bench.send("volumes", [{"node": "a", "time": time, "volume": 1} for time in range(T0, T0 + 6 * HOUR, 60 * minutes)])
    assert len(bench.site.store.within(BLOCKS[:-1]).names()) == count
