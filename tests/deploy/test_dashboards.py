"""The dashboards' files, their fit to Grafana's schema, and the queries that draw the future."""

import json

import pytest
from quaycast.daemon.web.catalogue import NODE_FORECAST

from deploy.dashboards.files import FOLDER, rendered
from deploy.dashboards.queries import Scope, future_curve

from .tools import TOOLS, attempt, dashboards, promtool_test

_PANEL_TYPES = {"stat": "Stat", "table": "Table", "timeseries": "TimeSeries"}


def type_errors(boards, folder):
    """Compiles the JSON as values of Grafana's own types, in which an unknown field is an error too."""
    modules = TOOLS / "grafana-schema" / "node_modules"
    if not modules.is_dir():
        pytest.skip("Grafana's schema is not installed; scripts/check installs it")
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
            if name in ("Table", "TimeSeries"):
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


def test_the_dashboards_pass_grafanas_schema(tmp_path):
    assert type_errors(dashboards().values(), tmp_path) == ""


def test_a_wrong_field_or_value_would_be_caught(tmp_path):
    board = dashboards()["quaycast-network"]
    board["refesh"] = "1m"
    board["panels"][0]["options"]["graphMode"] = "nome"
    board["panels"][-1]["fieldConfig"]["defaults"]["custom"]["lineWdth"] = 1
    errors = type_errors([board], tmp_path)
    assert [word for word in ("refesh", "nome", "lineWdth") if word not in errors] == []


@pytest.mark.parametrize("at_end", [False, True])
def test_the_future_curve_has_each_hours_freshest_forecast(tmp_path, at_end):
    """Worker a is scraped from 10:10 and b from 11:10 until 11:30. A value's digits are the hour, then the scrape."""

    def lead(number, instance, start, first):
        series = f'quaycast_node_forecast{{node="n", lead="{number}", instance="{instance}"}}'
        return {"series": series, "values": f"_x{start} {first + 100 * number}+1x2 stale"}

    series = [lead(number, *worker) for number in range(3) for worker in (("a", 61, 1005), ("b", 67, 1101))]
    query = future_curve(Scope(()), NODE_FORECAST, "node", 3, 60, at_end)
    expected = [
        {
            "expr": query,
            "eval_time": f"{hour + at_end}h",
            "exp_samples": [{"labels": '{node="n"}', "value": value}] if value else [],
        }
        for hour, value in {9: None, 10: 1007, 11: 1103, 12: 1203, 13: 1303, 14: None}.items()
    ]
    promtool_test(tmp_path, [{"interval": "10m", "input_series": series, "promql_expr_test": expected}])
