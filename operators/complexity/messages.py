"""Windows and forecasts as results."""

from collections.abc import Sequence

from ..job import Context
from ..learning.contract import Model
from ..periods import WINDOW, Calendar
from ..results import result_key
from .classes import classify, is_provisional
from .measures import Floats
from .prospect import Prospect
from .results import CLASSES, NETWORKS, ComingWindow, ComplexityResult, Estimate, Network
from .windows import Busiest, Rows


def describe(
    context: Context, network: Network, rows: Rows, busiest: Sequence[tuple[Busiest, ...]], classes: Model
) -> list[ComplexityResult]:
    place, provisional = NETWORKS.index(network), is_provisional(classes, network)
    measures = rows["measures"][:, place]
    columns = (measures, classify(classes, network, measures), rows["cranes"][:, place], rows["tasks"][:, place])
    windows = zip(context.calendar.texts(rows["time"]), busiest, *(column.tolist() for column in columns), strict=True)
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
            busiest_cranes=top[place][0],
            busiest_blocks=top[place][1],
        )
        for time, top, (nodes, degree, clustering, communities), level, cranes, tasks in windows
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
