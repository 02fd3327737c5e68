"""The dashboards' JSON, which the chart ships and the compose file mounts."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from . import berths, health, models, network, terminal, workload

FOLDER = Path(__file__).parents[1] / "chart" / "dashboards"


def rendered() -> dict[str, str]:
    boards = [module.build().build() for module in (network, terminal, berths, workload, models, health)]
    for board in boards:
        for variable in board.templating.list_val or []:
            # The SDK gives every variable these fields of an interval, which Grafana's schema does not know.
            variable.auto = variable.auto_min = variable.auto_count = None
        for panel in board.panels or []:
            if panel.type_val == "table":
                # Likewise, a table's footer is no longer among its options.
                panel.options.footer = None
    return {f"{board.uid}.json": JSONEncoder(sort_keys=True, indent=1).encode(board) + "\n" for board in boards}
