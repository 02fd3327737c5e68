"""How right the forecasts have been, and which models made them."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics

from .boards import SITE_ALERTS, board, choice
from .panels import DASHED, Colours, Line, Panel, Value, alert_list, chart, coloured, listing
from .queries import DEPLOYMENT, SITE

JOB = SITE.where('job_name="$job_name"')
_SKILL: Colours = ((None, "red"), (0, "green"))
_COVERAGE: Colours = ((None, "red"), (0.6, "yellow"), (0.7, "green"), (0.9, "yellow"))


def build() -> Dashboard:
    variables = [
        choice("site", "Site", DEPLOYMENT(metrics.MODEL_INFO)),
        choice("job_name", "Job", SITE(metrics.MODEL_INFO)),
    ]
    aim = Line("Aim", "vector(0.8)", style=coloured("text") | {"custom.lineStyle": DASHED})
    errors = [
        Line("lead {{lead}}", JOB.by("lead", metrics.ACCURACY_WAPE)),
        Line("baseline, lead {{lead}}", JOB.by("lead", metrics.ACCURACY_BASELINE_WAPE)),
    ]
    panels = [
        _scores(),
        alert_list(SITE_ALERTS),
        chart("$job_name: error", "Absolute error as a share of what happened.", errors, "percentunit"),
        chart(
            "$job_name: outcomes inside the 80% interval",
            "Far below 80%, the intervals and the chances of a breach are too confident.",
            [Line("lead {{lead}}", JOB.by("lead", metrics.ACCURACY_COVERAGE)), aim],
            "percentunit",
        ),
        _serving(),
        _warnings(),
    ]
    return board("models", "model quality", ("now-7d", "now"), variables, panels)


def _scores() -> Panel:
    values = [
        Value("Error", JOB.by("lead", metrics.ACCURACY_WAPE), "percentunit", decimals=1),
        Value("Baseline's", JOB.by("lead", metrics.ACCURACY_BASELINE_WAPE), "percentunit", decimals=1),
        Value("Skill", JOB.by("lead", metrics.ACCURACY_SKILL), "percentunit", _SKILL, decimals=0),
        Value("MAE", JOB.by("lead", metrics.ACCURACY_MAE)),
        Value("Bias", JOB.by("lead", metrics.ACCURACY_BIAS)),
        Value("Coverage", JOB.by("lead", metrics.ACCURACY_COVERAGE), "percentunit", _COVERAGE, decimals=0),
        Value("Outcomes", JOB.by("lead", metrics.ACCURACY_OUTCOMES), decimals=0),
    ]
    description = (
        "Forecasts as they were issued, against what happened, so it is empty until an outcome is known."
        " Skill is the share of the naive baseline's error that is saved."
    )
    return listing("$job_name: live scores", description, {"lead": "Lead"}, values, "Lead", 16)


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


def _warnings() -> Panel:
    values = [
        Value(title, SITE.by("job_name, lead", metrics.WARNING_OUTCOMES, f'outcome="{outcome}"'), decimals=0)
        for outcome, title in {"hit": "Warned of", "missed": "Missed", "false": "False alarms"}.items()
    ]
    description = "Periods that broke their threshold or were warned of, since scoring began."
    return listing("How warnings fared", description, {"job_name": "Job", "lead": "Lead"}, values, "Job", 10)
