"""Redis keys. Each carries its partition as the hash tag, so a commit touches one Cluster slot."""

import zlib
from dataclasses import dataclass


def partition_of(site: str, partitions: int) -> int:
    return zlib.crc32(site.encode()) % partitions


@dataclass(frozen=True)
class Keys:
    group: str
    partition: int

    @property
    def head(self) -> str:
        """The owner, the last commit and the partition count."""
        return self._key("head")

    @property
    def own(self) -> str:
        return self._key("own")

    @property
    def outbox(self) -> str:
        return self._key("outbox")

    @property
    def statuses(self) -> str:
        return self._key("statuses")

    @property
    def attended(self) -> str:
        """It expires soon after the owner stops working."""
        return self._key("attended")

    def details(self, site: str) -> str:
        return self._key(f"details:{site}")

    def site(self, name: str) -> str:
        return self._key(f"site:{name}")

    def upload(self, command_id: str) -> str:
        return self._key(f"upload:{command_id}")

    def _key(self, name: str) -> str:
        return f"{self.group}:{{{self.partition}}}:{name}"
