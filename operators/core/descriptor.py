"""What a job tells the daemon about itself. Descriptors import nothing slow, so they name classes by their paths."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .job import Job

MetricFamily = Literal["nodes", "networks", "calls", "shifts", "flows"]


@dataclass(frozen=True, kw_only=True)
class JobDescriptor:
    name: str
    # The job's package. `job` and `settings` are classes within it, as MODULE:CLASS.
    package: str
    job: str
    # The kinds that it follows. It runs once the site has facts of the first. Each says when its records are known.
    kinds: tuple[str, ...]
    # What it forecasts by, and what a backtest steps by. With `arrival`, a series is one call.
    # It is `hour`, `window`, `month` or `arrival`. A site may give a job with totals another: see `over`.
    period: str
    # Its output topics besides `warnings`. Their results are defined in its module `results`.
    topics: tuple[str, ...]
    # A struct, which the site's settings hold under the package's last name. `--horizon` sets its `horizon`.
    settings: str | None = None

    title: str
    # What one series is, and what its values are.
    noun: str
    unit: str
    headline_metric: Literal["wape", "mape", "mae"] = "wape"
    point_forecast: Literal["median", "expected value"] = "median"
    # Whether `Job.totals` adds its periods up to shifts, days and weeks.
    has_totals: bool = False
    # What a row covers and its lead counts, where that is not the period that the job steps by.
    row_span: Literal["shift"] | None = None
    # Whether the file commands run it without `--job`.
    runs_unasked: bool = True
    # What `forecast` says when the job has none, and the sentences that it prints from `Job.view`.
    no_forecast_reason: str = "there is too little history"
    remarks: Callable[[Mapping[str, Any]], Iterable[str]] = lambda _: ()
    # From its view too: what it has had to assume or pass over. In Python these are warnings.
    assumptions: Callable[[Mapping[str, Any]], Iterable[str]] = lambda _: ()

    # Every job exports its accuracy and its models. These are the further families of metrics that it fills.
    metric_families: tuple[MetricFamily, ...] = ()
    # Numbers in `Job.view` to export as `quaycast_JOB_KEY`, each with its help text.
    gauges: Mapping[str, str] = field(default_factory=dict)

    @property
    def settings_section(self) -> str:
        return self.package.rpartition(".")[2]

    def over(self, period: str) -> "JobDescriptor":
        """As it describes values that each cover that period or total, such as `10min`, `day` or `shift`."""
        if period == self.period:
            return self
        each = f"in {period.removesuffix('min')} minutes" if period.endswith("min") else f"a {period}"
        return replace(self, period=period, unit=self.unit.replace("an hour", each))

    def load(self) -> "type[Job]":
        return self.resolve(self.job)

    def resolve(self, path: str) -> Any:
        module, _, name = path.partition(":")
        return getattr(import_module(f"{self.package}.{module}"), name)
