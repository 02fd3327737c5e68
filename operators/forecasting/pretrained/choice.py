"""The names under which users ask for the pretrained model, and what the daemon supplies for them."""

from dataclasses import dataclass
from typing import NamedTuple

from ..base import Artifact, Forecaster

# Chronos-2 combined with the model that would serve without it, and Chronos-2 by itself.
COMBINED, ALONE = "chronos-2", "chronos-2-only"
PRETRAINED_NAMES = (COMBINED, ALONE)


class PretrainedModel(NamedTuple):
    forecaster: Forecaster
    # It says where the weights come from.
    artifact: Artifact


@dataclass
class Supply:
    model: PretrainedModel | None = None
    # Why there is none.
    problem: str = "is not loaded"


# The daemon fills this.
SUPPLY = Supply()
