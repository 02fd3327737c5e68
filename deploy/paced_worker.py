"""A worker whose empty fetches take as long as on Kafka. The emulator answers at once, so an idle worker would spin."""

import asyncio
from typing import Any

from aiokafka.consumer.fetcher import Fetcher
from quaycast.daemon.commands import main

_fetch = Fetcher._proc_fetch_request


async def _paced_fetch(self: Fetcher, *request: Any) -> bool:
    if not (has_news := await _fetch(self, *request)):
        await asyncio.sleep(self._fetch_max_wait_ms / 1000)
    return has_news


if __name__ == "__main__":
    Fetcher._proc_fetch_request = _paced_fetch
    main()
