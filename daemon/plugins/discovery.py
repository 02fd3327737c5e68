"""Finds the installed plug-ins, and imports none of them."""

import os
from importlib.metadata import entry_points

from ...operators.forecasting.registry import PLUGINS
from .limits import PluginLimits
from .proxy import InstalledPlugin

ENTRY_POINT_GROUP = "quaycast.forecasters"


def register_plugins(limits: PluginLimits) -> None:
    """Call it before any job starts. A plug-in that is as it was keeps its process."""
    targets = {point.name: point.value.partition("[")[0].strip() for point in entry_points(group=ENTRY_POINT_GROUP)}
    for name, plugin in installed_plugins().items():
        if plugin.owner_pid != os.getpid():
            # This is a fork, and the process is its parent's.
            del PLUGINS[name]
        elif (plugin.target, plugin.limits) != (targets.get(name), limits):
            del PLUGINS[name]
            plugin.stop()
        else:
            plugin.start_afresh()
    for name, target in sorted(targets.items()):
        PLUGINS.setdefault(name, InstalledPlugin(name, target, limits))


def installed_plugins() -> dict[str, InstalledPlugin]:
    return {name: plugin for name, plugin in PLUGINS.items() if isinstance(plugin, InstalledPlugin)}
