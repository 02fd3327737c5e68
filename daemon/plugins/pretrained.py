"""Supplies Chronos-2 to the engine, behind a plug-in's proxy. Nothing is loaded until it is asked for a forecast."""

import os
from importlib.util import find_spec
from pathlib import Path

from ...operators.forecasting.pretrained.choice import COMBINED, SUPPLY, PretrainedModel
from .limits import PluginLimits
from .proxy import InstalledPlugin

# The first forecast may have to download 480 MB, and a group is a hundred series. No site's step waits for either.
_PATIENCE = 10

_PLUGINS: dict[tuple[int, PluginLimits], InstalledPlugin] = {}


def supply_pretrained(source: str, limits: PluginLimits) -> InstalledPlugin:
    """`source` is a folder, or a name on the Hugging Face hub. The process stays for as long as the limits do."""
    key = os.getpid(), limits
    for other in _PLUGINS.keys() - {key}:
        if (plugin := _PLUGINS.pop(other)).owner_pid == os.getpid():
            plugin.stop()
    patient = limits._replace(seconds=_PATIENCE * limits.seconds)
    plugin = _PLUGINS.setdefault(key, InstalledPlugin(COMBINED, f"{__package__}.chronos:Chronos2", patient))
    plugin.start_afresh()
    SUPPLY.model, folder = None, Path(source).expanduser()
    if not find_spec("chronos"):
        SUPPLY.problem = "needs the package chronos-forecasting; install quaycast with the extra `pretrained`"
    elif (source.startswith(("/", ".", "~")) or folder.is_dir()) and not (folder / "config.json").is_file():
        SUPPLY.problem = f"is not in {source}, which the setting `pretrained_model` names: there is no config.json"
    else:
        place = str(folder.resolve()) if folder.is_dir() else source
        SUPPLY.model = PretrainedModel(plugin.create(), {"source": place.encode()})
    return plugin
