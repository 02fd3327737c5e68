"""The volumes job beside mlforecast with LightGBM and the paper's forest."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from statistics import mean

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tests.support.deployment import QUAYCAST

from ..data import data_folder
from ..volumes import large
from ..volumes.networks import SORTING, wape
from ..volumes.paper import CORE, Samples, paper_forest
from ..volumes.peer import long_table, peer_forecaster
from .ratio import Ratio, apart, cpu_seconds

_LEADS, _ORIGINS, _RUNS = 24, 96, 3
_PEER = "mlforecast with LightGBM"
# A forest's trees are independent, so a tenth of them takes a tenth of the time.
_TREES, _TREES_TIMED = 700, 70


@threadpool_limits.wrap(1)
def new_hour() -> Ratio:
    """The mean over a whole day, since the first hour after midnight also fits the profiles afresh."""
    first, seconds, gigabytes = apart(large.timed_day, apart(large.stored_fields))
    note = (
        f"Simulated nodes. The first forecasts took {first:.1f} s and the slowest hour {max(seconds):.1f} s, "
        f"in at most {gigabytes:.2f} GB."
    )
    return Ratio(f"A new hour at {large.NODES:,} nodes", _PEER, mean(seconds), _peer_hour(), 6, note)


def backtest() -> Ratio:
    """Whole processes by the clock, from the file to the forecasts' file, taking turns. Each side's best run counts."""
    source = str(data_folder() / SORTING.file)
    with tempfile.TemporaryDirectory() as folder:
        options = f"--timezone {SORTING.timezone} --absent zero --from {SORTING.test_from} --horizon {_LEADS}"
        ours = [*QUAYCAST, "backtest", source, *options.split(), "--out", folder]
        theirs = [sys.executable, "-m", f"{__package__}.peers.mlforecast_backtest", source, f"{folder}/peer.csv"]
        seconds = np.min([[_wall_seconds(ours), _wall_seconds(theirs)] for _ in range(_RUNS)], axis=0)
        errors = [wape(pd.read_csv(f"{folder}/{name}.csv").dropna(subset="actual")) for name in ("forecasts", "peer")]
    note = f"WAPE {errors[0]:.2f} against {errors[1]:.2f}."
    return Ratio(f"`backtest` of the sorting network, {_ORIGINS} origins by {_LEADS} leads", _PEER, *seconds, 3, note)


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


def _wall_seconds(command: list[str]) -> float:
    """With none of the benchmark's own limits on threads."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OMP", "GOMP", "OPENBLAS"))}
    began = time.monotonic()
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.monotonic() - began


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
