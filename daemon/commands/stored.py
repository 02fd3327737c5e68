"""What `models` and `state` share: reading Redis, and asking a site's owner to change it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ...operators.core.partition import Command, Fields
from ...operators.records.kinds import ALL_SITES
from ...state.connection import REDIS_ERRORS
from ...state.format import StateError
from ...state.keys import partition_of
from ...state.reading import StoredState
from ..errors import UserError
from ..kafka.clients import producer
from ..kafka.envelope import COMMAND, Label
from ..redis import open_redis, redis_problem
from ..settings import INTERNAL_TOPIC, Settings

_REPLY_SECONDS = 60
# An owner that has not dropped a site after this long may be stuck on a full Redis.
_DROP_SECONDS = 3


class Deployment:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.state = StoredState(open_redis(settings), settings.group)
        if not self.state.partitions:
            raise UserError(f"Redis holds no state for the group {settings.group!r}; start `quaycast run` first.")

    def site_names(self, site: str | None = None) -> list[str]:
        names = list(dict.fromkeys(self.state.site_names()))
        if site is not None and site not in names:
            known = ", ".join(name for name in names[:20] if name != ALL_SITES) or "none"
            raise UserError(f"There is no site {site!r}; the sites are: {known}.")
        return names if site is None else [site]

    def fields(self, site: str) -> Fields:
        try:
            return self.state.holding(site).site(site)
        except StateError as error:
            raise UserError(f"Site {site!r} is refused: {error}.") from None

    def ask(self, site: str, upload: Fields | None = None, **what: Any) -> None:
        """Only a site's owner writes it, so the command goes by the internal topic. Waits for the reply."""
        count = self.state.partitions
        for number in range(count) if site == ALL_SITES else [partition_of(site, count)]:
            command, stored = Command(secrets.token_hex(8), **what), self.state.partition(number)
            if upload is not None:
                stored.upload(command.id, upload)
            with producer(self._settings) as client:
                topic, value = self._settings.topic(INTERNAL_TOPIC), msgspec.json.encode(command)
                client.send(topic, value, site.encode(), Label(COMMAND).headers(), number).get()
            sent_at = time.monotonic()
            while command.id not in (replies := stored.ledger().replies):
                if command.action == "drop" and time.monotonic() > sent_at + _DROP_SECONDS:
                    stored.discard_ahead_of(command.id, site)
                if time.monotonic() > sent_at + _REPLY_SECONDS:
                    raise UserError("No worker has answered yet; the command waits, and will be carried out by one.")
                time.sleep(0.1)
            stored.discard_upload(command.id)
            if refusal := replies[command.id]:
                raise UserError(f"Not done: {refusal}.")


@contextmanager
def deployment(settings: Settings) -> Iterator[Deployment]:
    try:
        yield Deployment(settings)
    except REDIS_ERRORS as error:
        raise UserError(redis_problem(settings, error)) from None
