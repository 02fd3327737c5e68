"""Twelve months from twelve. Needs the extra `deep`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch  # pyright: ignore[reportMissingImports]
from torch import nn  # pyright: ignore[reportMissingImports]

from ...forecasting.models.monthly.panel import YEAR, PortPanel
from ...forecasting.models.monthly.stored import NetworkEntry
from ...forecasting.numerics.arrays import TINY, Columns, Floats
from ...forecasting.numerics.torch import Schedule, apply_network, train
from .inputs import calendar_columns, flow_logs, past_year, usable_indicators

# As in the paper.
_UNITS, _DROPOUT, _VALIDATION_SHARE = 64, 0.2, 0.2
_SCHEDULE = Schedule(learning_rate=0.001, batch_size=16, epochs=300, patience=20)
# The rest were set by hand.
_LONGEST_HISTORY = 25 * YEAR
_LEAST_EXAMPLES = 2 * YEAR
# Inputs are scaled by the range between these quantiles and cut at a multiple of it, to contain a wild figure.
_RANGE_QUANTILES, _WIDEST_INPUT = (0.02, 0.98), 3


class _EncoderDecoder(nn.Module):
    def __init__(self, past_columns: int, future_columns: int, flows: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(past_columns, _UNITS, batch_first=True)
        self.decoder = nn.LSTM(_UNITS + future_columns, _UNITS, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.out = nn.Linear(_UNITS, flows)

    def forward(self, past: Any, future: Any) -> Any:
        context = self.dropout(self.encoder(past)[0][:, -1:]).expand(-1, YEAR, -1)
        return self.out(self.dropout(self.decoder(torch.cat([context, future], dim=2))[0]))


@dataclass(frozen=True, eq=False)
class JointLstm:
    """A network for a group of flows.

    It reads each year as departures from that year's mean, so that a growing port never leaves the range that
    it was trained on, and its decoder is told the calendar. `as_published` does neither.
    """

    entry: NetworkEntry
    # The network's, and the scales `least` and `range` of its inputs.
    weights: Columns
    as_published: bool = False

    def forecast(self, port: PortPanel, origin: int, steps: int) -> Floats:
        """Logarithms, as months by flows; NaN where the last year is too thin. A second year follows from the first."""
        flows, count, years = self.entry.flows, len(self.entry.flows), []
        past = past_year(port, flows, self.entry.indicators, origin) if port.flows.keys() >= {*flows} else None
        if past is None:
            return np.full((steps, count), np.nan)
        for start in range(origin, origin + steps, YEAR):
            inputs = self.inputs(past, start, port.country)
            network = _EncoderDecoder(inputs[0].shape[1], inputs[1].shape[1], count)
            scaled = apply_network(network, self.weights, *(each[None] for each in inputs))[0]
            years.append(scaled * self.weights["range"][:count] + self.base(past)[:count])
            past = np.hstack([years[-1], np.tile(past[-1, count:], (YEAR, 1))])
        return np.vstack(years)[:steps]

    def base(self, past: Floats) -> Floats:
        return self.weights["least"] if self.as_published else past.mean(axis=0)

    def inputs(self, past: Floats, origin: int, country: str | None) -> tuple[Floats, Floats]:
        scaled = np.nan_to_num((past - self.base(past)) / self.weights["range"]).clip(-_WIDEST_INPUT, _WIDEST_INPUT)
        before, after = np.split(calendar_columns(np.arange(origin - YEAR, origin + YEAR), country), 2)
        return np.hstack([scaled, before]), after[:, :0] if self.as_published else after


def fit_lstm(port: PortPanel, flows: list[str], as_published: bool = False) -> JointLstm | None:
    """Each example is a year and the year after it. None if there are too few."""
    origins = np.arange(port.end - _LONGEST_HISTORY + YEAR, port.end - YEAR + 1)
    futures = {origin: flow_logs(port, flows, np.arange(origin, origin + YEAR)) for origin in origins.tolist()}
    whole = [
        o for o, future in futures.items() if np.isfinite(future).all() and past_year(port, flows, [], o) is not None
    ]
    if len(whole) < _LEAST_EXAMPLES:
        return None
    split = round(len(whole) * (1 - _VALIDATION_SHARE))
    indicators = usable_indicators(port, np.array(whole[:split]) - YEAR)
    pasts = np.array([past_year(port, flows, indicators, origin) for origin in whole])
    seen = pasts[:split] if as_published else pasts[:split] - pasts[:split].mean(axis=1, keepdims=True)
    least, most = np.nanquantile(seen, (0, 1) if as_published else _RANGE_QUANTILES, axis=(0, 1))
    scales = {"least": least, "range": np.where(most - least > TINY, most - least, 1)}
    model = JointLstm(NetworkEntry(flows, indicators, whole[split - 1] + YEAR), scales, as_published)

    count, examples = len(flows), []
    for origin, past in zip(whole, pasts, strict=True):
        target = (futures[origin] - model.base(past)[:count]) / scales["range"][:count]
        examples.append((*model.inputs(past, origin, port.country), target.clip(-_WIDEST_INPUT, _WIDEST_INPUT)))
    columns = [np.array(column) for column in zip(*examples, strict=True)]
    build = partial(_EncoderDecoder, columns[0].shape[2], columns[1].shape[2], count)
    training, validation = [column[:split] for column in columns], [column[split:] for column in columns]
    model.weights.update(train(build, nn.MSELoss(), training, validation, _SCHEDULE))
    return model
