"""Self-contained HTML for people: a backtest's report and a plotted forecast. Neither needs a script or a network."""
