"""Tells the user of a command or a notebook, once, which models did not do what was asked of them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...operators.core.site import Site
from ...operators.forecasting import predictor
from ..errors import UserError
from ..plugins.discovery import installed_plugins
from ..plugins.proxy import InstalledPlugin, PluginError


class ModelFailures:
    def __init__(self, note: Callable[[str], object], pretrained: InstalledPlugin) -> None:
        self._note, self._pretrained = note, pretrained
        self._chosen: set[str] = set()
        # The chosen models that never came to serve, each with the model that did.
        self._unfitted: dict[str, str] = {}

    def add(self, site: Site) -> None:
        """Call it once the site has been played."""
        for running in filter(None, (runner.running for runner in site.runners.values())):
            if running.pretrained.name == site.history.settings.models.get(running.scored.task.name, ""):
                self._chosen.add(self._pretrained.name)
            for task, versions in running.versions.items():
                if chosen := running.job.context.settings.models.get(task):
                    self._chosen.add(chosen)
                    if versions.serving.name != chosen:
                        self._unfitted[chosen] = versions.serving.label

    def report(self) -> None:
        """Raises where a chosen plug-in gave nothing at all, since the result would be wholly another model's."""
        plugins = installed_plugins() | {self._pretrained.name: self._pretrained}
        failed = {name: plugin.tally for name, plugin in plugins.items() if plugin.tally.failures}
        for name, tally in failed.items():
            cause = tally.first_cause.rstrip(".")
            if name in self._chosen and not tally.forecasts:
                raise UserError(f"The model {name!r} gave no forecast: {cause}.")
            times = "once" if tally.failures == 1 else f"{tally.failures:,} times"
            self._note(f"The model {name!r} failed {times}, and other models took those turns. At first, {cause}.")
        if self._pretrained.name in self._chosen and not self._pretrained.tally.forecasts:
            self._note(f"The model {self._pretrained.name!r} needs more history than this, so other models stood in.")
        for name, stand_in in self._unfitted.items():
            if name not in failed:
                self._note(f"The model {name!r} could not be fitted to some of this history, so {stand_in} stood in.")


@contextmanager
def plugin_failures_unlogged() -> Iterator[None]:
    """The engine logs each one, which a backtest would repeat at every origin."""

    def is_of_no_plugin(record: logging.LogRecord) -> bool:
        return not any(isinstance(argument, PluginError) for argument in record.args or ())

    predictor.log.addFilter(is_of_no_plugin)
    try:
        yield
    finally:
        predictor.log.removeFilter(is_of_no_plugin)
