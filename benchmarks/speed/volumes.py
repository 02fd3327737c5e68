"""The volumes job beside mlforecast with LightGBM and the paper's forest, each on one thread."""

from functools import partial
from importlib import import_module
from statistics import mean

import pandas as pd
from quaycast.daemon.offline.backtest import backtest as run_backtest
from threadpoolctl import threadpool_limits

from ..volumes import large
from ..volumes.networks import SORTING, wape
from ..volumes.paper import CORE, Samples, paper_forest
from ..volumes.peer import long_table, peer_forecaster
from .ratio import Ratio, apart, cpu_seconds

_LEADS, _ORIGINS = 24, 96
_PEER = "mlforecast with LightGBM"
# A forest's trees are independent, so a tenth of them takes a tenth of the time.
_TREES, _TREES_TIMED = 700, 70


@threadpool_limits.wrap(1)
def new_hour() -> Ratio:
    """The mean over a whole day, since the first hour after midnight also fits the profiles afresh."""
    first, seconds, gigabytes = apart(large.timed_day, apart(large.stored_fields))
    note = (
        f"Simulated nodes. The first forecasts took {first:.1f} s and the slowest hour {max(seconds):.1f} s, "
        f"in at most {gigabytes:.2f} GB (limit 1.5)."
    )
    return Ratio(f"A new hour at {large.NODES:,} nodes", _PEER, mean(seconds), _peer_hour(), 2, note)


@threadpool_limits.wrap(1)
def backtest() -> Ratio:
    """From tables in memory to forecasts beside their outcomes."""
    # Neither side's imports are timed.
    import_module("river.drift")
    table = SORTING.table()
    peer, found = peer_forecaster(), {}
    playback = SORTING.playback(horizon=_LEADS)
    registry = playback.site.runners["volumes"].start().scored
    since = SORTING.instant(SORTING.test_from)
    ours = cpu_seconds(lambda: found.update(ours=run_backtest(playback, "volumes", since)))
    fits = len(registry.lineage.notes)
    # The peer needs outcomes for every lead, so the hours after the data's end are filled, and not scored.
    padded = table.reindex(pd.date_range(table.index[0], periods=len(table) + _LEADS - 1, freq="h"), fill_value=0)
    long = long_table(padded)
    validate = partial(peer.cross_validation, long, _ORIGINS, _LEADS, step_size=1, refit=-(-_ORIGINS // fits))
    theirs = cpu_seconds(lambda: found.update(theirs=validate()))
    rows = found["theirs"].rename(columns={"y": "actual"}).loc[lambda rows: rows["ds"] <= table.index[-1]]
    note = f"{fits} fits each; WAPE {wape(found['ours'].dropna(subset='actual')):.2f} against {wape(rows):.2f}."
    return Ratio(f"Backtest of the sorting network, {_ORIGINS} origins by {_LEADS} leads", _PEER, ours, theirs, 2, note)


@threadpool_limits.wrap(1)
def retraining() -> Ratio:
    """Ours is a whole challenge: features, the fit for all leads, and the judging. The forest's is its fit alone."""
    playback, since = SORTING.playback(), SORTING.instant(SORTING.test_from)
    playback.advance(since, train=False)
    challenge = playback.site.challenge(since)
    assert challenge is not None
    samples = Samples()
    forest = paper_forest(_TREES_TIMED, leaf=10)
    inputs, targets = samples.inputs(CORE)[samples.is_training], samples.actual[samples.is_training]
    theirs = cpu_seconds(lambda: forest.fit(inputs, targets)) * _TREES / _TREES_TIMED
    ours = cpu_seconds(lambda: challenge.run(threads=1))
    note = f"The forest has {inputs.shape[0]:,} rows of {inputs.shape[1]} inputs; {_TREES_TIMED} trees were timed."
    return Ratio("Retraining on the sorting network", f"the paper's forest of {_TREES} trees", ours, theirs, 30, note)


def _peer_hour() -> float:
    """Only `update` and `predict` are timed, so the trees are fitted on a sample, from the last two weeks."""
    peer = peer_forecaster()
    inputs, targets = peer.preprocess(long_table(large.table(large.HOURS - 336, 336)), return_X_y=True)
    every = len(targets) // 50_000 | 1
    peer.fit_models(inputs[::every], targets[::every])

    def step(rows: pd.DataFrame) -> None:
        peer.update(rows)
        assert len(peer.predict(_LEADS)) == _LEADS * large.NODES

    return min(cpu_seconds(partial(step, long_table(large.table(large.HOURS + hour, 1)))) for hour in range(2))
