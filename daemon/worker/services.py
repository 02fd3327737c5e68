"""What the lanes of one worker share."""

from concurrent.futures import Executor
from dataclasses import dataclass

from ...state.connection import Client
from ..settings import Settings
from .catch_up import CatchUp
from .publisher import Publisher
from .trainer import Trainer


@dataclass(frozen=True)
class Services:
    settings: Settings
    # Of the internal topic.
    partitions: int
    redis: Client
    publisher: Publisher
    catch_up: CatchUp
    trainer: Trainer
    # Runs the sites' turns.
    site_threads: Executor
