"""What a plug-in may use. It is apart from the rest so that the settings load nothing slow."""

from typing import NamedTuple


class PluginLimits(NamedTuple):
    # For one forecast, and for being imported. Set by hand: well within the 20 minutes of the shortest period.
    seconds: float = 60
    # Set by hand: room for PyTorch and a pretrained model.
    megabytes: int = 4096
