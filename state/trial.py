"""A trial of all that quaycast asks of Redis, on keys that no worker reads."""

import secrets

from ..operators.core.results import Message
from .connection import Client
from .keys import Keys
from .lease import COMMIT_SCRIPT, Commit, Lease

_NAME = "trial"


def try_commit(client: Client, group: str, partition: int) -> None:
    """Raises what Redis would answer that partition's owner: the keys share its prefix and its Cluster slot."""
    keys = Keys(f"{group}:{_NAME}-{secrets.token_hex(4)}", partition)
    written = (keys.head, keys.own, keys.outbox, keys.statuses, keys.site(_NAME), keys.upload(_NAME))
    # First, so that nothing is written that could not be removed.
    client.unlink(*written)
    # A worker needs this after every restart of Redis, even if the script is there now.
    client.script_load(COMMIT_SCRIPT)
    try:
        lease = Lease(client, keys, partition + 1)
        fields = {"written": b"", "deleted": None}
        outbox = [Message(_NAME, _NAME, b"")]
        lease.commit(Commit({}, {_NAME: fields}, {_NAME: 1}, [_NAME], fields, outbox))
        lease.outbox()
        client.hkeys(keys.site(_NAME))
        lease.strike_outbox()
        lease.upload(_NAME, {})
    finally:
        client.unlink(*written)
