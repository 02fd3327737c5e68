import numpy as np
import pyarrow as pa
import pytest
from quaycast.operators.history.id_index import IdIndex

_LETTERS = list("01a\0é船")


def column(ids):
    """In two chunks that are slices, as a page's rows may be."""
    whole = pa.array(["before", *ids], pa.string())[1:]
    return pa.chunked_array([whole[: len(ids) // 2], whole[len(ids) // 2 :]])


@pytest.mark.parametrize("seed", range(5))
def test_the_index_names_each_ids_last_page_and_none_that_never_held_it(seed):
    random, index, pages_of = np.random.default_rng(seed), IdIndex(), {}

    def some(count):
        return ["".join(_LETTERS[n] for n in random.integers(6, size=random.integers(1, 7))) for _ in range(count)]

    for count in random.choice([0, 1, 30, 300], 30):
        ids = [*some(count), None]
        pages = random.integers(1000, size=len(ids))
        index.add(column(ids), pages)
        for name, page in zip(ids, pages.tolist(), strict=True):
            pages_of.setdefault(name, []).append(page)
    index.forget_until(99)
    for name in some(200):
        found, held = index.pages_of(column([None, name])), [page for page in pages_of.get(name, []) if page > 99]
        assert {page for page in pages_of.get(name, [])[-1:] if page > 99} <= found <= set(held)


def test_long_ids_that_differ_in_one_letter_are_told_apart():
    index, ids = IdIndex(), [f"{'船' * 195}{number:05}" for number in range(5000)]
    index.add(column(ids), np.arange(5000))
    assert index.pages_of(column([ids[7], ids[4999], "船" * 200])) == {7, 4999}
