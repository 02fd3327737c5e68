import csv
from collections import defaultdict
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.papers.handling_complexity import networks

from benchmarks.complexity import reference
from tests.operators.complexity.driving import MEASURED, as_of, bench_with, move, of


def measured(moves, network="quay", **complexity):
    (window,) = of(bench_with(moves, complexity=complexity).publish(), network)
    return window


def assert_equals_reference(moves, crane_order=()):
    """`moves` are in the order of history."""
    windows = defaultdict(list)
    for each in moves:
        time = datetime.fromisoformat(each["time"])
        windows[time.replace(minute=time.minute // 20 * 20, second=0).isoformat()].append(each)
    results = bench_with(moves, complexity={"crane_order": crane_order}).publish("complexity")
    assert {result["time"] for result in results} >= windows.keys()
    for result in results:
        graph = reference.build_graph(windows[result["time"]], result["network"], crane_order)
        assert [result[name] for name in MEASURED] == pytest.approx(reference.measures(graph), abs=1e-10)


def test_a_network_worked_out_by_hand():
    # Q1-A 2, Q1-B 1, Q1-C 1, A-B 2, A-C 1. Barrat gives 6/8 for Q1, 7/10 for A, and 1 for B and C.
    window = measured([move(second, second, vehicle=name) for second, name in enumerate("ABAC")])
    assert [window[name] for name in MEASURED] == pytest.approx([4, 2.5, (6 / 8 + 7 / 10 + 1 + 1) / 4, 0])


def test_every_real_window_equals_networkx(real_data):
    with (real_data / "tianjin-moves" / "moves.csv").open() as file:
        assert_equals_reference([row | {"time": f"{row['time']}+00:00"} for row in csv.DictReader(file)])


def test_simulated_windows_equal_networkx(terminal):
    assert_equals_reference(as_of(terminal, 86_400)[0])


def named(*names):
    return st.sampled_from([None, "", *names])


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "seconds": st.sampled_from([0, 1, 2, 600, 1199, 1200, 3700]),
                "crane": named("Q2", "Q10", "Q02", "起重机", "V1"),
                "vehicle": named("V1", "V2", "V3", "Y1", "Q2"),
                "yard_crane": named("Y1", "Y2", "Y3"),
                "block": named("B1", "B2"),
                "twin": st.sampled_from([None, False, True]),
            }
        ),
        min_size=1,
        max_size=80,
    ),
    st.sampled_from([(), ("Q10", "V1")]),
    st.sampled_from([0, 1, networks.MOST_LISTED_PAIRS]),
)
def test_generated_windows_equal_networkx(drawn, crane_order, most_pairs):
    moves = [move(name=f"{number:03}", **fields) for number, fields in enumerate(drawn)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(networks, "MOST_LISTED_PAIRS", most_pairs)
        assert_equals_reference(sorted(moves, key=lambda each: (each["time"], each["id"])), crane_order)


def crowded_moves(cranes, blocks):
    """Two crowded windows with a quiet one between them. Some cranes also carry."""
    rng, moves = np.random.default_rng(blocks), []
    for start, count in ((0, 2 * cranes), (1200, 5), (2400, 2 * cranes)):
        for crane, block, vehicle in rng.integers(0, (cranes, blocks, 40), (count, 3)).tolist():
            carrier = f"{'Y' if vehicle < 10 else 'V'}{vehicle}"
            moves.append(move(start, f"{len(moves):04}", vehicle=carrier, yard_crane=f"Y{crane}", block=f"B{block}"))
    return moves


@pytest.mark.parametrize("blocks", [1, 6])
def test_crowded_blocks_equal_networkx(blocks):
    assert_equals_reference(crowded_moves(130, blocks))


@pytest.mark.parametrize(("cranes", "blocks"), [(20, 3), (500, 1), (500, 40)])
def test_a_crowd_is_drawn_as_its_listed_pairs_are(monkeypatch, cranes, blocks):
    def view(most_pairs):
        monkeypatch.setattr(networks, "MOST_LISTED_PAIRS", most_pairs)
        return bench_with(crowded_moves(cranes, blocks)).job("complexity").view()

    listed = view(10**9)
    assert listed["networks"]["yard"]["graph"]["complete"] == (cranes == 20)
    assert view(0) == listed


def test_one_block_of_all_the_cranes_that_a_site_may_have_is_a_clique():
    window = measured([move(0, n, None, None, yard_crane=f"Y{n}") for n in range(9999)], "yard")
    assert [window[name] for name in MEASURED] == [9999, 9998, 1, 0]


def test_a_window_of_hundreds_of_machines_equals_networkx():
    assert_equals_reference([move(n, f"{n:04}", f"Q{n % 7}", f"V{n * n % 401}") for n in range(1300)])


@pytest.mark.parametrize(("twins", "communities", "tasks"), [(0, 1, 9), (2, 0, 8)])
def test_a_twin_lift_is_one_task(twins, communities, tasks):
    window = measured([move(n // 2, n, vehicle=f"V{n // 2}", twin=n < twins) for n in range(9)])
    assert (window["communities"], window["tasks"]) == (communities, tasks)


def test_the_chain_follows_the_quay():
    def clustering(**complexity):
        moves = [move(0, 0, "Q2"), move(1, 1, "Q10"), move(2, 2, "Q11", vehicle=" ")]
        return measured(moves, **complexity)["clustering"]

    # The shared vehicle closes a triangle only if its two cranes are neighbours.
    assert clustering() > 0
    assert clustering(crane_order=("Q2", "Q11", "Q10")) == 0


def test_a_gate_move_leaves_the_quay_idle():
    results = bench_with([move(0, 0, None, None, kind="receival")]).publish("complexity")
    assert [(each["network"], each["nodes"], each["class"]) for each in results] == [
        ("quay", 0, "idle"),
        ("yard", 1, "low"),
    ]


def test_the_busiest_are_named_in_order():
    cranes = ["Q3"] * 3 + ["Q10"] * 2 + ["Q9"] * 2 + ["Q1"]
    window = measured([move(n, n, crane, block=f"B{n % 3 // 2}") for n, crane in enumerate(cranes)])
    assert [tuple(busy.values()) for busy in window["busiest_cranes"]] == [("Q3", 3), ("Q9", 2), ("Q10", 2)]
    assert [tuple(busy.values()) for busy in window["busiest_blocks"]] == [("B0", 6), ("B1", 2)]
