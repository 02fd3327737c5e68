"""PromQL for the dashboards."""

from dataclasses import dataclass

from quaycast.daemon.web.catalogue import NODE_BREACH_PROBABILITY, NODE_CAPACITY, Metric


@dataclass(frozen=True)
class Scope:
    """The label matchers that a dashboard's queries share."""

    matchers: tuple[str, ...] = ('job="$job"',)

    def where(self, *matchers: str) -> "Scope":
        return Scope((*self.matchers, *matchers))

    def __call__(self, metric: Metric | str, *matchers: str) -> str:
        name = metric if isinstance(metric, str) else metric.name
        return f"{name}{{{','.join((*self.matchers, *matchers))}}}"

    def by(self, labels: str, metric: Metric | str, *matchers: str) -> str:
        """Without `instance`, so that a series goes on when its site moves to another worker."""
        return f"max by ({labels}) ({self(metric, *matchers)})"


DEPLOYMENT = Scope()
SITE = DEPLOYMENT.where('site="$site"')


def future_curve(scope: Scope, metric: Metric, by: str, leads: int, minutes: int, at_end: bool = False) -> str:
    """Draws a gauge per lead as a curve that runs on into the future. Its step must be the period, `minutes`.

    Prometheus holds no sample dated in the future. But a period's forecast at lead k was scraped k periods
    before it, so the lowest lead that has been scraped is the freshest. Each period is drawn at its start,
    or `at_end`. The whole curve is there from the first scrape.
    """

    def last_scraped(lead: int) -> str:
        shift = (lead if at_end else lead - 1) * minutes
        selector = scope(metric, f'lead="{lead}"')
        return f"last_over_time({selector}[{minutes}m]{f' offset {shift}m' if shift else ''})"

    return f"max by ({by}) ({f' or on ({by}) '.join(map(last_scraped, range(leads)))})"


def held(expression: str, hours: int) -> str:
    """Carries a present value on for so many hours, for a curve with a step of one hour."""
    return f"last_over_time(({expression})[{hours + 1}h:5m] offset -1h)"


def risk(scope: Scope, by: str) -> str:
    """Ranks nodes by their chance of a breach, which counts double against a stated capacity.

    It looks back from the end of the dashboard's range, which may be in the future.
    """
    chance, capacity = (
        f"last_over_time({scope(metric)}[${{__range_s}}s] @ end())"
        for metric in (NODE_BREACH_PROBABILITY, NODE_CAPACITY)
    )
    return f"max by ({by}) (2 * ({chance} and {capacity}) or {chance})"
