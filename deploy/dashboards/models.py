"""How right the forecasts have been, and which models made them."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics

from .boards import SITE_ALERTS, board, choice
from .panels import DASHED, Colours, Line, Panel, Value, alert_list, chart, coloured, listing
from .queries import DEPLOYMENT, SITE, chosen

JOB = SITE.where(chosen("job_name"))
_SKILL: Colours = ((None, "red"), (0, "green"))
_COVERAGE: Colours = ((None, "red"), (0.6, "yellow"), (0.7, "green"), (0.9, "yellow"))


def build() -> Dashboard:
    variables = [
        choice("site", "Site", DEPLOYMENT, metrics.MODEL_INFO),
        choice("job_name", "Job", SITE, metrics.MODEL_INFO),
    ]
    aim = Line("Aim", "vector(0.8)", style=coloured("text") | {"custom.lineStyle": DASHED})
    errors = [
        Line("lead {{lead}}", JOB.by("lead", metrics.ACCURACY_WAPE)),
        Line("baseline, lead {{lead}}", JOB.by("lead", metrics.ACCURACY_BASELINE_WAPE)),
    ]
    panels = [
        _scores("$job_name: live scores", metrics.ACCURACY, 16),
        alert_list(SITE_ALERTS),
        chart("$job_name: error", "Absolute error as a share of what happened.", errors, "percentunit"),
        chart(
            "$job_name: outcomes inside the 80% interval",
            "Far below 80%, the intervals and the chances of a breach are too confident.",
            [Line("lead {{lead}}", JOB.by("lead", metrics.ACCURACY_COVERAGE)), aim],
            "percentunit",
        ),
        _scores("$job_name: live scores of groups", metrics.GROUP_ACCURACY, 24),
        _record(),
        _serving(),
        _warnings(),
    ]
    return board("models", "model quality", "now-7d", variables, panels)


def _scores(title: str, gauges: dict[str, metrics.Metric], width: int) -> Panel:
    values = [
        Value("Error", JOB.by("lead", gauges["wape"]), "percentunit", decimals=1),
        Value("Baseline's", JOB.by("lead", gauges["baseline_wape"]), "percentunit", decimals=1),
        Value("Skill", JOB.by("lead", gauges["skill"]), "percentunit", _SKILL, decimals=0),
        Value("MAE", JOB.by("lead", gauges["mae"])),
        Value("Bias", JOB.by("lead", gauges["bias"])),
        Value("Coverage", JOB.by("lead", gauges["coverage"]), "percentunit", _COVERAGE, decimals=0),
        Value("Outcomes", JOB.by("lead", gauges["outcomes"]), decimals=0),
    ]
    description = (
        "Forecasts as they were issued, against what happened, so it is empty until an outcome is known."
        " A lead counts the job's periods. Skill is the share of the naive baseline's error that is saved."
    )
    return listing(title, description, {"lead": "Lead"}, values, "Lead", width)


def _serving() -> Panel:
    def of_models(query: str) -> str:
        return f"{query} * on (task) group_right {SITE.by('task, model', metrics.MODEL_INFO)}"

    late: Colours = ((None, "green"), (1, "yellow"))
    values = [
        Value("Age", of_models(SITE.by("task", metrics.MODEL_AGE)), "s", words=("online",)),
        Value("Retraining late by", of_models(SITE.by("task", metrics.MODEL_CHALLENGE_OVERDUE)), "s", late),
        Value("Pinned", of_models(SITE.by("task", metrics.MODEL_PINNED)), words=("no", "yes")),
    ]
    description = "Age is the time since the newest data that the model was fitted on."
    return listing("Serving models", description, {"task": "Task", "model": "Model"}, values, "Task", 14)


def _record() -> Panel:
    def of_kinds(title: str, metric: metrics.Metric, unit: str = "none", decimals: int = 0) -> Value:
        return Value(title, SITE.by("job_name, scored_kind", metric), unit, decimals=decimals)

    values = [
        of_kinds("Judged", metrics.WARNINGS_JUDGED),
        of_kinds("Came true", metrics.WARNING_PRECISION, "percentunit"),
        of_kinds("Alerts", metrics.ALERTS_JUDGED),
        of_kinds("Alerts that came true", metrics.ALERT_PRECISION, "percentunit"),
        of_kinds("Incidents", metrics.INCIDENTS),
        of_kinds("Warned of", metrics.WARNING_RECALL, "percentunit"),
        of_kinds("Median notice, hours", metrics.WARNING_MEDIAN_LEAD, decimals=1),
    ]
    description = "Each warning counts once, when its outcome is known. An incident is trouble that came."
    return listing("Each kind's record", description, {"job_name": "Job", "scored_kind": "Kind"}, values, "Kind")


def _warnings() -> Panel:
    values = [
        Value(title, SITE.by("job_name, lead", metrics.WARNING_OUTCOMES, f'outcome="{outcome}"'), decimals=0)
        for outcome, title in {"hit": "Warned of", "missed": "Missed", "false": "False alarms"}.items()
    ]
    description = "Periods that broke their threshold or were warned of, since scoring began."
    return listing("How periods fared", description, {"job_name": "Job", "lead": "Lead"}, values, "Job", 10)
