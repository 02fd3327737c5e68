"""The dashboards' files, their fit to Grafana's schema, and the chart of what came."""

import json

import pytest

from deploy.dashboards.files import FOLDER, rendered

from .grafana_queries import filled
from .tools import attempt, dashboards, grafana_modules, promtool_test

_PANEL_TYPES = {"stat": "Stat", "table": "Table", "timeseries": "TimeSeries", "trend": "Trend"}


def type_errors(boards, folder):
    """Compiles the JSON as values of Grafana's own types, in which an unknown field is an error too."""
    modules = grafana_modules("schema")
    (folder / "node_modules").symlink_to(modules)
    raw = "@grafana/schema/dist/esm/raw"
    lines = [
        f'import type * as Raw from "{raw}/dashboard/x/Dashboard_types.gen";',
        *(
            f'import type * as {name} from "{raw}/composable/{kind}/panelcfg/x/{name}PanelCfg_types.gen";'
            for kind, name in _PANEL_TYPES.items()
        ),
        "// JSON holds an enum's values, which TypeScript does not take for its members.",
        "type Json<T> = T extends string ? `${T}` : T extends object ? {[K in keyof T]: Json<T[K]>} : T;",
    ]
    for board in boards:
        lines.append(f"({json.dumps(board, indent=1)}) satisfies Json<Raw.Dashboard>;")
        for panel in board["panels"]:
            if name := _PANEL_TYPES.get(panel["type"]):
                lines.append(f"({json.dumps(panel['options'])}) satisfies Json<Partial<{name}.Options>>;")
            if name in ("Table", "TimeSeries", "Trend"):
                config = panel["fieldConfig"]
                overridden = [each for override in config["overrides"] for each in override["properties"]]
                customs = [{each["id"][7:]: each["value"]} for each in overridden if each["id"].startswith("custom.")]
                for custom in (config["defaults"]["custom"], *customs):
                    lines.append(f"({json.dumps(custom)}) satisfies Json<Partial<{name}.FieldConfig>>;")
    (folder / "boards.ts").write_text("\n".join(lines))
    options = [
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--module",
        "esnext",
        "--moduleResolution",
        "bundler",
        "--lib",
        "es2020",
    ]
    result = attempt("node", modules / "typescript/bin/tsc", *options, "boards.ts", cwd=folder)
    return result.stdout + result.stderr


def test_the_files_are_current():
    stored = {path.name: path.read_text() for path in FOLDER.iterdir()}
    is_current = stored == rendered()
    assert is_current, "run `python -m deploy.dashboards`"


def test_no_panel_needs_a_plug_in_and_rows_are_full():
    for board in dashboards().values():
        assert {panel["type"] for panel in board["panels"]} <= {*_PANEL_TYPES, "alertlist"}
        assert all(panel["gridPos"]["x"] + panel["gridPos"]["w"] <= 24 for panel in board["panels"])
        assert sum(panel["gridPos"]["w"] for panel in board["panels"]) % 24 == 0


def test_the_dashboards_pass_grafanas_schema_which_catches_a_wrong_field_or_value(tmp_path):
    board = dashboards()["quaycast-network"]
    board["refesh"] = "1m"
    board["panels"][0]["options"]["graphMode"] = "nome"
    next(panel for panel in board["panels"] if panel["type"] == "trend")["fieldConfig"]["defaults"]["custom"][
        "lineWdth"
    ] = 1
    errors = type_errors([*dashboards().values(), board], tmp_path)
    assert errors.count("error TS") == 3, errors
    assert [word for word in ("refesh", "nome", "lineWdth") if word not in errors] == []


@pytest.mark.parametrize("minutes", [15, 60])
def test_what_came_is_drawn_beside_the_forecast_of_the_same_period(tmp_path, minutes):
    """The periods are forecast as 100, 101 and so on, and come as 200, 201. The third comes late."""
    (panel,) = [panel for panel in dashboards()["quaycast-network"]["panels"] if "what came" in panel["title"]]
    variables = {"job": "q", "site": "s", "job_name": "volumes", "node": "n", "period": str(60 * minutes)}
    queries = {target["legendFormat"]: filled(target["expr"], variables) for target in panel["targets"]}
    job = 'job="q", site="s", job_name="volumes"'
    by_period = {
        f'forecast{{{job}, node="n", lead="0"}}': [100, 101, 102, 103],
        f'actual{{{job}, node="n"}}': [199, 200, 201, 201],
        f"actual_timestamp_seconds{{{job}}}": [60 * minutes * start for start in (-1, 0, 1, 1)],
        f"period_seconds{{{job}}}": [60 * minutes] * 4,
    }
    series = [
        {"series": f"quaycast_node_{name}", "values": " ".join(f"{value}x{minutes - 1}" for value in values)}
        for name, values in by_period.items()
    ]
    expected = [
        {
            "expr": queries[line],
            "eval_time": f"{period * minutes + 5}m",
            "exp_samples": [{"labels": "{}", "value": value}] if value else [],
        }
        for line, values in {"Forecast": (100, 101, 102), "Actual": (200, 201, None)}.items()
        for period, value in enumerate(values, 1)
    ]
    promtool_test(tmp_path, [{"interval": "1m", "input_series": series, "promql_expr_test": expected}])
