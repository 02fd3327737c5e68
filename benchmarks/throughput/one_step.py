"""Next month's total over the last tenth of each port's history, by the link-prediction paper's nine models.

python -m benchmarks.throughput.one_step

CN1 uses the indices alone, and CN2 adds their second-order terms. The rows marked `future` are no forecasts.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from quaycast.operators.forecasting.models.monthly.base import MEDIAN
from quaycast.operators.forecasting.models.monthly.panel import YEAR, PortPanel
from quaycast.operators.jobs.throughput.models import TASK
from quaycast.operators.papers.throughput_link_prediction import forecast as visibility
from quaycast.operators.papers.throughput_link_prediction.graph import visibility_graph
from quaycast.operators.papers.throughput_link_prediction.indices import ALPHA
from quaycast.operators.papers.throughput_link_prediction.links import SVM
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from .links import NODES, SITES, classifiers
from .ports import errors, read_ports, show, year_from


def regressions(teu: np.ndarray, split: int) -> Iterator[tuple[str, np.ndarray]]:
    """The paper's baselines: the next month from the last twelve."""
    scale = teu[:split].max()
    windows, targets = sliding_window_view(teu[:-1] / scale, YEAR), teu[YEAR:split] / scale
    dense = MLPRegressor(hidden_layer_sizes=(32, 32), batch_size=16, random_state=0)
    for name, model in (("SVM", SVR(kernel="linear", epsilon=0.01)), ("DNN", dense)):
        yield name, scale * model.fit(windows[: len(targets)], targets).predict(windows[len(targets) :])


def forecasts(port: PortPanel, teu: np.ndarray, split: int) -> Iterator[tuple[str, np.ndarray]]:
    ends = range(split, len(teu))
    yield "last month", teu[split - 1 : -1]
    yield from regressions(teu, split)
    for order, alpha in (("CN1", 0), ("CN2", ALPHA)):
        for name, classifier in classifiers().items():
            weights = visibility.fit_links(teu[:split], classifier, alpha)
            yield (
                f"{order}-{name}",
                np.hstack([visibility.forecast(teu[:end], 1, weights, classifier, alpha) for end in ends]),
            )
    default, first = TASK.create("combination"), port.flows["total"].origin - len(teu)
    yield "combination", np.array([year_from(default, port, "total", first + end).months[0, MEDIAN] for end in ends])

    weights, pasts = visibility.fit_links(teu[:split]), [teu[:end][1 - visibility.NODES :] for end in ends]
    graphs = [visibility_graph(np.append(past, actual)) for past, actual in zip(pasts, teu[split:], strict=True)]
    alike = [visibility.most_similar(graph, weights, SVM, ALPHA, skip=1) for graph in graphs]
    yield "future: target month in the graph", np.array(list(map(visibility.along_line, pasts, alike)))
    lines = np.array([[visibility.along_line(past, point) for point in range(len(past) - 1)] for past in pasts])
    yield "future: best point in hindsight", lines[np.arange(len(lines)), np.abs(lines.T - teu[split:]).argmin(axis=0)]


def main() -> None:
    ports, split = read_ports(), round(0.9 * NODES)
    for site in SITES:
        teu = ports[site].flows["total"].values[-NODES:]
        rows = {name: errors(forecast, teu[split:]) for name, forecast in forecasts(ports[site], teu, split)}
        show(f"{site}, {NODES - split} months", pd.DataFrame(rows).T)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
