import pickle

import numpy as np
import pytest
from quaycast.operators.core.periods import Calendar
from quaycast.operators.forecasting.numerics.torch import Schedule
from quaycast.operators.jobs.throughput.reading import read_indicators


def test_an_indicator_counts_only_once_it_is_out(site):
    readings = [
        {"name": "x", "month": "2020-01", "value": 1},
        {"name": "x", "month": "2020-02", "value": 2, "published": "2020-09-10"},
        {"name": "x", "month": "2020-03", "value": 3, "published": "2020-05-01T00:00:01"},
    ]
    stored = site([{"month": "2020-01", "teu": 1}], readings).site.history.facts["indicators"].read()
    february_to_november = 601 + np.arange(10)
    found = read_indicators(stored, Calendar("UTC"))["x"].as_of(february_to_november)
    assert np.array_equal(found, [np.nan, 1, 1, 1, 3, 3, 3, 3, 3, 3], equal_nan=True)


@pytest.fixture
def deep(monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("safetensors")
    monkeypatch.setattr("quaycast.operators.papers.throughput_lstm.network._SCHEDULE", Schedule(epochs=15))


def test_the_lstm_reads_both_flows_and_only_published_indicators(deep, port, site):
    records = port(months=72, flows=("import", "export"))
    bench = site(records["throughput"], records["indicators"], model="lstm")
    assert [result["model"] for result in bench.publish()] == ["combination"] * 2
    bench.train()
    exports, imports = bench.publish()
    assert exports["model"] == imports["model"] == "lstm@1"
    assert imports["year"]["forecast"] == pytest.approx(imports["year"]["previous"], rel=0.1)
    bench.restart()
    assert bench.publish() == []

    reading = {"name": "exchange_rate", "month": "2023-12", "value": 2}
    bench.send("indicators", [reading | {"published": "2024-01-16"}])
    assert bench.publish() == []
    bench.send("indicators", [reading | {"published": "2023-12-31"}])
    assert len(bench.publish()) == 2
    bench.send("throughput", [records["throughput"][-1] | {"teu": 2 * records["throughput"][-1]["teu"]}])
    assert [result["flow"] for result in bench.publish()] == ["export", "import"]


@pytest.mark.parametrize("model", ["lstm", "visibility-dnn"])
def test_nothing_is_learnt_from_the_holdout(deep, port, site, model):
    records = port(months=72)

    def fitted():
        training_set = site(records["throughput"], records["indicators"]).job("throughput").training_set("throughput")
        return pickle.loads(pickle.dumps(training_set)).fit(model, threads=1)

    before = fitted()
    for row in records["throughput"][-12:]:
        row["teu"] *= 2
    for row in records["indicators"][-12:]:
        row["value"] *= 2
    assert len(before) == 2
    assert fitted() == before


@pytest.mark.parametrize(
    ("model", "member"),
    [("combination-lstm", "lstm"), ("visibility-dnn", "visibility-dnn"), ("visibility-lstm", "visibility-lstm")],
)
def test_a_flow_too_short_to_learn_falls_back(deep, port, site, model, member):
    records = port(months=72)["throughput"]
    bench = site(records + [row | {"flow": "young"} for row in records[-38:]], model=model)
    bench.train()
    total, young = bench.publish()
    assert total["model"] == f"{model}@1"
    assert member in total["weights"]
    assert member not in young["weights"]
    assert (young["fallback"] is None) == (model == "combination-lstm")


def test_a_challenger_that_loses_is_not_promoted(deep, port, site):
    bench = site(port(months=72)["throughput"], challengers={"throughput": ("visibility-dnn",)})
    (evaluation,) = bench.train()
    assert evaluation.losses["combination"] < evaluation.losses["visibility-dnn (new)"]
    assert bench.publish()[0]["model"] == "combination"
