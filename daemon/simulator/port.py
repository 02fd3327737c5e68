"""A simulated port's monthly throughput and the indicators that go with it.

Trade grows, swings with a business cycle that industrial production shows first, peaks before Christmas,
and dips when the ships that left Asia at Lunar New Year would have arrived. Now and then a strike holds
cargo back, and the next two months clear most of it.
"""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from ...operators.core.periods import month_text
from ...operators.forecasting.models.monthly.calendar import days, lunar_new_year_share, weekdays

_CYCLE_LEAD_MONTHS = 2
_VOYAGE_DAYS = 22
_STRIKES_A_MONTH = 1 / 80
_PUBLISHED_ON = 16


def simulate_port(seed: int, end: datetime, months: int = 96) -> dict[str, list[dict[str, Any]]]:
    """Records by kind, without `site`, for the whole months before `end`. Indicators are those out by then."""
    random = np.random.default_rng(seed)
    numbers = 12 * (end.year - 1970) + end.month - 1 + np.arange(-months, 0)
    cycle = _swings(random, months + _CYCLE_LEAD_MONTHS, 0.92, 0.012)
    currency = _swings(random, months, 0.97, 0.012)

    years, angle = np.arange(months) / 12, 2 * np.pi * (numbers % 12) / 12
    shared = random.uniform(0.01, 0.05) * years + cycle[:months] + np.log((days(numbers) + weekdays(numbers)) / 52)
    new_year = lunar_new_year_share(numbers, _VOYAGE_DAYS)
    size = random.uniform(60_000, 300_000)
    imports = size * np.exp(shared + 0.08 * np.cos(angle - 4.2) - 0.22 * new_year + 0.3 * currency)
    exports = 0.6 * size * np.exp(shared + 0.04 * np.cos(angle - 1.3) - 0.05 * new_year - 0.5 * currency)

    lost = (random.random(months) < _STRIKES_A_MONTH) * random.uniform(0.2, 0.4, months)
    worked = 1 + np.convolve(lost, [-1, 0.5, 0.2])[:months]
    imports, exports = (np.round(flow * worked * random.lognormal(0, 0.025, months)) for flow in (imports, exports))
    # Boxes that came full and find no cargo leave empty, and only the total counts them.
    empties = np.round(np.abs(imports - exports) * random.lognormal(-0.1, 0.05, months))
    flows = {"import": imports, "export": exports, "total": imports + exports + empties}

    indicators = {
        "industrial_production": 100 * np.exp(0.01 * years + 0.5 * cycle[_CYCLE_LEAD_MONTHS:]),
        "exchange_rate": np.exp(currency),
    }
    names = list(map(month_text, numbers.tolist()))
    published = [
        datetime(1970 + month // 12, month % 12 + 1, _PUBLISHED_ON, tzinfo=end.tzinfo) for month in numbers + 1
    ]
    return {
        "throughput": [
            {"month": month, "flow": flow, "teu": float(teu[place])}
            for place, month in enumerate(names)
            for flow, teu in flows.items()
        ],
        "indicators": [
            {"month": month, "name": name, "value": round(float(values[place]), 4), "published": out.isoformat()}
            for place, (month, out) in enumerate(zip(names, published, strict=True))
            for name, values in indicators.items()
            if out <= end
        ],
    }


def _swings(random: np.random.Generator, count: int, persistence: float, step: float) -> NDArray[np.float64]:
    return np.asarray(lfilter([1], [1, -persistence], random.normal(0, step, count)))
