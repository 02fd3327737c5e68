"""What the processors of one worker share."""

from concurrent.futures import Executor
from dataclasses import dataclass

from ...state.connection import Client
from ..settings import Settings
from .offset_monitor import OffsetMonitor
from .publisher import Publisher
from .trainer import Trainer


@dataclass(frozen=True)
class Services:
    settings: Settings
    # Of the internal topic.
    partitions: int
    redis: Client
    publisher: Publisher
    offset_monitor: OffsetMonitor
    trainer: Trainer
    # Runs the sites' turns.
    site_threads: Executor
