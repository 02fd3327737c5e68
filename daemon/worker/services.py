"""What the lanes of one worker share."""

from dataclasses import dataclass

from ...state.connection import Client
from ..settings import Settings
from .catch_up import CatchUp
from .fetches import Fetcher
from .publisher import Publisher
from .trainer import Trainer


@dataclass(frozen=True)
class Services:
    settings: Settings
    # Of the internal topic.
    partitions: int
    redis: Client
    fetcher: Fetcher
    publisher: Publisher
    catch_up: CatchUp
    trainer: Trainer
