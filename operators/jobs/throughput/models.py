"""The job's named models."""

from functools import partial

from ...core.periods import DAY
from ...forecasting.models.monthly.combination import Combination
from ...forecasting.models.monthly.members import STRUCTURAL, Member, Reverting
from ...forecasting.models.monthly.simple import NAIVE, SameMonth
from ...forecasting.models.statistical import ETS, SARIMA, THETA
from ...forecasting.panel import MONTHS
from ...forecasting.registry import Factory, Task
from ...papers.throughput_link_prediction.members import AdjustedVisibility, NeuralVisibility, Visibility
from ...papers.throughput_link_prediction.networks import DNN, LSTM
from ...papers.throughput_lstm.member import LstmMember

# The prior weights were set by hand. On real ports before 2015, these did better than equal ones.
PRIORS: dict[Member, float] = {STRUCTURAL: 0.4, Reverting("reverting"): 0.35, THETA: 0.1, ETS: 0.08, SARIMA: 0.05}
_LSTM, _LSTM_PRIOR = LstmMember("lstm"), 0.15


def _each_alone(*members: Member) -> dict[str, Factory]:
    return {member.name: partial(Combination, {member: 1.0}) for member in members}


TASK = Task(
    name="throughput",
    online={
        "combination": partial(Combination, PRIORS),
        NAIVE: SameMonth,
        **_each_alone(*PRIORS, AdjustedVisibility("visibility-adjusted"), Visibility("visibility")),
    },
    batch={
        **_each_alone(_LSTM),
        "combination-lstm": partial(Combination, {**PRIORS, _LSTM: _LSTM_PRIOR}),
        **_each_alone(NeuralVisibility("visibility-dnn", DNN), NeuralVisibility("visibility-lstm", LSTM)),
    },
    # Every batch model needs PyTorch, and a site's forecasts should not depend on whether that is installed.
    challengers=(),
    retrain_seconds=365 * DAY,
    period=MONTHS,
    # A year of holdout is too little to choose by, so the combination meets the baseline in its own hindcasts.
    baselines=(),
    takes_pretrained=True,
)
