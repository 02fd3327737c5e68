"""Intake: decodes an input partition and forwards it by site, so that producers may use any key."""

import asyncio
import time

import pyarrow as pa
from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME

from ...operators.core.results import rejected_message
from ...operators.records.decode import Rejection, reject_rows
from ...operators.records.kinds import ALL_SITES
from ...state.keys import partition_of
from ..errors import RegistryAwayError
from ..inputs.decoders import InputDecoder
from ..kafka.envelope import Label, bounded_batches
from ..settings import INTERNAL_TOPIC
from ..web import counters
from .consumer import Consumer
from .fetches import Fetch, Partition
from .processor import KAFKA_ERRORS, Processor
from .publisher import Outgoing
from .services import Services


class Intake(Processor):
    """Holds no state. Its offset moves on only once the broker has both the batches and the rejections."""

    passing_errors = (*KAFKA_ERRORS, RegistryAwayError)

    def __init__(self, partition: Partition, consumer: Consumer, services: Services, decoder: InputDecoder) -> None:
        super().__init__(partition, consumer, services)
        self._decoder = decoder
        self._offset: int | None = None
        self._has_fetch_failed = False

    async def work(self) -> None:
        if self._offset is None:
            self._offset = await self._consumer.committed(self.partition)
        elif self._offset:
            await self._consumer.commit(self.partition, self._offset)
        if not self._has_fetch_failed:
            self.trouble = None
        while not self.is_stopping:
            if fetch := await self.next_fetch(self._offset):
                self._has_fetch_failed = True
                await self._forward(fetch)
                self._offset, self._has_fetch_failed, self.trouble = fetch.end, False, None
                await self._consumer.commit(self.partition, fetch.end)

    async def _forward(self, fetch: Fetch) -> None:
        batches, rejections = await asyncio.to_thread(self._decode, fetch)
        publisher = self._services.publisher
        for place in await publisher.send([outgoing for outgoing, _ in batches]):
            rejections += reject_rows(batches[place][1], "it is larger than the internal topic's max.message.bytes")
        await publisher.publish([rejected_message(rejection) for rejection in rejections])

    def _decode(self, fetch: Fetch) -> tuple[list[tuple[Outgoing, pa.Table]], list[Rejection]]:
        if not fetch.records:
            return [], []
        settings, partitions = self._services.settings, self._services.partitions
        clock = None if fetch.records[0].timestamp()[0] == TIMESTAMP_LOG_APPEND_TIME else int(time.time())
        topic, batches, rejections = settings.topic(INTERNAL_TOPIC), [], []
        for kind, decoded in self._decoder.decode(fetch.partition.number, fetch.records, clock).items():
            headers = Label(kind, fetch.has_more).headers()
            batches += [
                (Outgoing(topic, site.encode(), packed, partition, headers), part)
                for site, rows in decoded.sites.items()
                for part, packed in bounded_batches(rows)
                for partition in (range(partitions) if site == ALL_SITES else [partition_of(site, partitions)])
            ]
            rejections += decoded.rejections
            counters.RECORDS.labels(kind).inc(sum(map(len, decoded.sites.values())))
        return batches, rejections
