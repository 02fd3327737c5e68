"""Twelve months from twelve. Needs the extra `deep`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch  # pyright: ignore[reportMissingImports]
from torch import nn  # pyright: ignore[reportMissingImports]

from .. import networks
from ..calendar import Values
from ..series import YEAR, Port
from .inputs import calendar_columns, flow_logs, past_year, usable_indicators

_UNITS = 64
_DROPOUT = 0.2
_VALIDATION_SHARE = 0.2
_LONGEST_HISTORY = 25 * YEAR
_LEAST_WINDOWS = 2 * YEAR
# In units of the training range, so that a wild figure cannot swamp the rest.
_WIDEST_INPUT = 3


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
class Lstm:
    """A network for a group of flows.

    It reads each year as departures from that year's mean, so that a growing port never leaves the range that
    it was trained on, and its decoder is told the calendar. `as_published` does neither.
    """

    flows: list[str]
    indicators: list[str]
    # No month from this one on has moved the weights.
    unseen_from: int
    arrays: networks.Arrays
    as_published: bool = False

    def forecast(self, port: Port, origin: int, steps: int) -> Values:
        """Logarithms, as [month, flow]; NaN where the last year is too thin. A second year follows from the first."""
        count, years = len(self.flows), []
        past = past_year(port, self.flows, self.indicators, origin) if port.flows.keys() >= {*self.flows} else None
        if past is None:
            return np.full((steps, count), np.nan)
        for start in range(origin, origin + steps, YEAR):
            inputs = self.inputs(past, start, port.country)
            network = _EncoderDecoder(inputs[0].shape[1], inputs[1].shape[1], count)
            scaled = networks.run(network, self.arrays, *(each[None] for each in inputs))[0]
            years.append(scaled * self.arrays["range"][:count] + self.base(past)[:count])
            past = np.hstack([years[-1], np.tile(past[-1, count:], (YEAR, 1))])
        return np.vstack(years)[:steps]

    def base(self, past: Values) -> Values:
        return self.arrays["least"] if self.as_published else past.mean(axis=0)

    def inputs(self, past: Values, origin: int, country: str | None) -> tuple[Values, Values]:
        scaled = np.nan_to_num((past - self.base(past)) / self.arrays["range"]).clip(-_WIDEST_INPUT, _WIDEST_INPUT)
        before, after = np.split(calendar_columns(np.arange(origin - YEAR, origin + YEAR), country), 2)
        return np.hstack([scaled, before]), after[:, :0] if self.as_published else after


def fit(port: Port, flows: list[str], until: int, as_published: bool = False, seed: int = 0) -> Lstm | None:
    """Learns from the months before `until`, or gives None if they are too few."""
    origins = np.arange(until - _LONGEST_HISTORY + YEAR, until - YEAR + 1)
    futures = {origin: flow_logs(port, flows, np.arange(origin, origin + YEAR)) for origin in origins.tolist()}
    whole = [
        o for o, future in futures.items() if np.isfinite(future).all() and past_year(port, flows, [], o) is not None
    ]
    if len(whole) < _LEAST_WINDOWS:
        return None
    split = round(len(whole) * (1 - _VALIDATION_SHARE))
    indicators = usable_indicators(port, np.array(whole[:split]) - YEAR)
    pasts = np.array([past_year(port, flows, indicators, origin) for origin in whole])
    seen = pasts[:split] if as_published else pasts[:split] - pasts[:split].mean(axis=1, keepdims=True)
    least, most = np.nanquantile(seen, (0, 1) if as_published else (0.02, 0.98), axis=(0, 1))
    scales = {"least": least, "range": np.where(most - least > 1e-9, most - least, 1)}
    model = Lstm(flows, indicators, whole[split - 1] + YEAR, scales, as_published)

    count, windows = len(flows), []
    for origin, past in zip(whole, pasts, strict=True):
        target = (futures[origin] - model.base(past)[:count]) / scales["range"][:count]
        windows.append((*model.inputs(past, origin, port.country), target.clip(-_WIDEST_INPUT, _WIDEST_INPUT)))
    columns = [np.array(column) for column in zip(*windows, strict=True)]
    build = partial(_EncoderDecoder, columns[0].shape[2], columns[1].shape[2], count)
    training, validation = [column[:split] for column in columns], [column[split:] for column in columns]
    model.arrays.update(networks.train(build, nn.MSELoss(), training, validation, seed))
    return model
