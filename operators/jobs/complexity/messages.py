"""Windows and forecasts as results."""

from collections.abc import Mapping

from ...core.job import Context
from ...core.periods import WINDOW, Calendar
from ...core.results import result_key
from ...forecasting.models.workload.panel import Records
from ...forecasting.numerics.arrays import Floats
from ...papers.handling_complexity.classes import CLASSES, classify, is_provisional
from ...papers.handling_complexity.series import NETWORKS, Network
from .results import Busy, ComingWindow, ComplexityResult, Estimate
from .scenarios import Scenarios
from .training import CLASSES_TASK
from .windows import PUBLISHED_FIELDS


def describe(context: Context, network: Network, rows: Records, names: Mapping[int, str]) -> list[ComplexityResult]:
    place, classes = NETWORKS.index(network), context.model(CLASSES_TASK.name)
    provisional = is_provisional(classes.artifact, network)
    levels = classify(classes.artifact, network, rows["measures"][:, place])
    columns = (rows[name][:, place].tolist() for name in PUBLISHED_FIELDS)
    windows = zip(context.calendar.texts(rows["time"]), levels.tolist(), *columns, strict=True)
    return [
        ComplexityResult(
            site=context.site,
            key=result_key(context.site, network, time),
            network=network,
            time=time,
            nodes=int(nodes),
            degree=degree,
            clustering=clustering,
            communities=int(communities),
            class_name=CLASSES[level],
            provisional=provisional,
            class_model="provisional" if provisional else classes.label,
            cranes=cranes,
            tasks=tasks,
            busiest_cranes=[Busy(names[key], lifts) for key, lifts in top_cranes if lifts],
            busiest_blocks=[Busy(names[key], lifts) for key, lifts in top_blocks if lifts],
        )
        for time, level, (nodes, degree, clustering, communities), cranes, tasks, top_cranes, top_blocks in windows
    ]


def coming_windows(
    scenarios: Scenarios, chances: Floats, network: Network, origin: int, calendar: Calendar
) -> list[ComingWindow]:
    place, coming = NETWORKS.index(network), []
    for lead, by_class in enumerate(chances[:, place]):
        bounds = (values[lead, place].tolist() for values in (scenarios.expected, scenarios.low, scenarios.high))
        nodes, degree, clustering, communities = map(Estimate, *bounds)
        coming.append(
            ComingWindow(
                time=calendar.text(origin + lead * WINDOW),
                lead=lead + 1,
                nodes=nodes,
                degree=degree,
                clustering=clustering,
                communities=communities,
                class_name=CLASSES[by_class.argmax()],
                probabilities=dict(zip(CLASSES, by_class.tolist(), strict=True)),
            )
        )
    return coming
