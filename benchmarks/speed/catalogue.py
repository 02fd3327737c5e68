"""The speed benchmarks. Each is imported only to be run, since peers load slowly."""

from importlib import import_module

from .ratio import Figure, Ratio

# A function's name, and its module.
BENCHMARKS = {
    "stream": "stream",
    "small_terminals": "stream",
    "per_event": "stream",
    "inputs": "inputs",
    "measures": "measures",
    "new_hour": "volumes",
    "backtest": "volumes",
    "retraining": "volumes",
    "two_workers": "workers",
    "latency": "latency",
    "redis_bytes": "latency",
    "takeover": "takeover",
    "large_worker": "large_sites",
    "five_years": "large_sites",
    "largest_site": "large_sites",
    "scans": "scans",
    "heavy_neighbours": "neighbours",
    "backfilling_neighbour": "neighbours",
    "rolling_restart": "takeover",
    "features": "features",
    "many_sites": "many_sites",
    "one_site": "many_sites",
    "commands": "commands",
    "growth": "web",
    "large_page": "page",
    "large_reports": "page",
    "outages_on_the_page": "page",
    "days": "days",
    "throughput": "throughput",
    "terminals": "terminal",
    "weeks_ahead": "weeks_ahead",
    "route_plans": "announced",
    "covariates": "announced",
    "refusals": "files",
    "meaning": "files",
}


def measure(name: str) -> list[Ratio | Figure]:
    found = getattr(import_module(f"benchmarks.speed.{BENCHMARKS[name]}"), name)()
    return found if isinstance(found, list) else [found]
