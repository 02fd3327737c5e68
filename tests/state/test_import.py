"""A site is imported from its upload without passing through the worker's memory."""

import pytest
from quaycast.operators.core.inspection import as_stored, describe_history
from quaycast.operators.core.partition import Command, PartitionState
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.history import shelf
from quaycast.state.connection import connect
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, FencedError, Lease

from tests.support.sites import NOW, Bench, volumes


class Owner:
    def __init__(self, url):
        self.lease = lease = Lease(connect(url), Keys("test", 0), 1)
        self.state = PartitionState(*lease.load(), lambda _: SiteSettings(), NOW, lease.no_fields)

    def take_in(self, bench, offset):
        command = Command(f"import-{offset}", "import")
        self.lease.upload(command.id, bench.site.store.fields)
        assert self.state.apply("test", command, offset, lambda: self.lease.uploaded("test", command.id), NOW)

    def commit(self):
        own, sites, replaced = self.state.take_writes()
        counts = {None: len(self.state.store.fields), "test": len(self.state.sites["test"].store.fields)}
        self.lease.commit(Commit(own, sites, counts, replaced, uploads=self.state.take_uploads(sites)))
        return sites["test"]

    def stored(self):
        return describe_history(as_stored("test", SiteSettings(), self.lease.site("test")))


@pytest.fixture
def owner(redis_server, monkeypatch):
    monkeypatch.setattr(shelf, "LEAST_SHELVED_BYTES", 1)
    return Owner(redis_server.url)


def site_with(*batches):
    bench = Bench(jobs=[])
    for offset, records in batches:
        bench.send("volumes", records, offset)
    return bench


def test_an_import_keeps_what_the_site_had_and_sends_only_that_back(owner):
    shared, earlier, exported = (
        (0, volumes("test", range(96))),
        (1, volumes("test", [7], "c")),
        (2, volumes("test", [30], "d")),
    )
    for offset, own in enumerate((earlier, exported)):
        owner.take_in(site_with(shared, own), offset)
        written = owner.commit()
        owner.lease.discard_upload(f"import-{offset}")
    assert sum("facts/volumes" in name for name in written) == 1
    assert owner.stored() == describe_history(site_with(shared, earlier, exported).site)
    assert describe_history(owner.state.sites["test"]) == owner.stored()


def test_an_upload_that_is_gone_by_the_commit_replaces_nothing(owner):
    owner.take_in(first := site_with((0, volumes("test", range(96)))), 0)
    owner.commit()
    owner.take_in(first, 1)
    owner.lease.discard_upload("import-1")
    with pytest.raises(FencedError):
        owner.commit()
    assert owner.stored() == describe_history(first.site)
