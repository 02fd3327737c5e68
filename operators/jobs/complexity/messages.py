"""Windows and forecasts as results."""

from collections.abc import Mapping

from ...core.job import Context
from ...core.periods import WINDOW, Calendar
from ...core.results import result_key
from .classes import CLASSES_TASK, classify, is_provisional
from .measures import Floats
from .prospect import Prospect
from .results import CLASSES, NETWORKS, Busy, ComingWindow, ComplexityResult, Estimate, Network
from .windows import PUBLISHED_FIELDS, Rows


def describe(context: Context, network: Network, rows: Rows, names: Mapping[int, str]) -> list[ComplexityResult]:
    place, classes = NETWORKS.index(network), context.model(CLASSES_TASK.name)
    provisional, levels = is_provisional(classes, network), classify(classes, network, rows["measures"][:, place])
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
    prospect: Prospect, chances: Floats, network: Network, origin: int, calendar: Calendar
) -> list[ComingWindow]:
    place, coming = NETWORKS.index(network), []
    for lead, by_class in enumerate(chances[:, place]):
        bounds = (values[lead, place].tolist() for values in (prospect.expected, prospect.low, prospect.high))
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
