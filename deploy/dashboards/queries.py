"""PromQL for the dashboards. None of it asks about the future, which some stores cut off."""

from dataclasses import dataclass

from quaycast.daemon.web.catalogue import NODE_ACTUAL, NODE_BREACH_PROBABILITY, NODE_CAPACITY, Metric


def chosen(label: str, variable: str | None = None) -> str:
    """Matches the value of a dashboard's variable, which by default has the label's name.

    Grafana's own escaping spoils an apostrophe and passes a quote. A raw string needs none.
    """
    return f"{label}=`${{{variable or label}:raw}}`"


@dataclass(frozen=True)
class Scope:
    """The label matchers that a dashboard's queries share."""

    matchers: tuple[str, ...] = (chosen("job"),)

    def where(self, *matchers: str) -> "Scope":
        return Scope((*self.matchers, *matchers))

    def __call__(self, metric: Metric | str, *matchers: str) -> str:
        name = metric if isinstance(metric, str) else metric.name
        return f"{name}{{{','.join((*self.matchers, *matchers))}}}"

    def by(self, labels: str, metric: Metric | str, *matchers: str) -> str:
        """Without `instance`, so that a series goes on when its site moves to another worker."""
        return f"max by ({labels}) ({self(metric, *matchers)})"

    def newest(self, metric: Metric) -> str:
        """Within the dashboard's range, so that a choice outlasts a worker that is down."""
        return f"last_over_time({self(metric)}[${{__range_s}}s])"


DEPLOYMENT = Scope()
SITE = DEPLOYMENT.where(chosen("site"))


def risk(scope: Scope, by: str) -> str:
    """Ranks nodes by their chance of a breach, which counts double against a stated capacity."""
    chance, capacity, actual = map(scope.newest, (NODE_BREACH_PROBABILITY, NODE_CAPACITY, NODE_ACTUAL))
    return f"max by ({by}) (2 * ({chance} and {capacity}) or {chance} or 0 * {actual})"
