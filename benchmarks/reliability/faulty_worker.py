"""`quaycast run`, with traps at each step of the commit. The product has no hooks for this.

A trap is armed by writing `STEP SIGNAL` to the file that FAULT_TRAP names. SIGUSR1 cuts every TCP connection.
FAULT_MUTANT breaks one guarantee on purpose, to show that the fault run notices.
"""

import os
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from quaycast.daemon.commands import main
from quaycast.daemon.worker.intake import Intake
from quaycast.daemon.worker.owner import Owner
from quaycast.daemon.worker.publisher import Publisher
from quaycast.operators.core.results import Message
from quaycast.state import lease
from quaycast.state.lease import Commit, Lease


def spring(step: str) -> None:
    trap = Path(os.environ["FAULT_TRAP"])
    with suppress(FileNotFoundError, ValueError):
        armed, name = trap.read_text().split()
        if armed == step:
            # Renaming is atomic, so one worker springs it, and leaves its id there.
            trap.rename(trap.with_name(f"sprung-{os.getpid()}"))
            os.kill(os.getpid(), signal.Signals[name])


def raises_a_warning(messages: Sequence[Message]) -> bool:
    return any(message.topic == "warnings" and b'"status":"raised"' in message.value for message in messages)


def set_traps() -> None:
    commit, strike, publish, forward = Lease.commit, Lease.strike_outbox, Publisher.publish, Intake._forward

    def trapped_commit(self: Lease, what: Commit) -> None:
        if raises_a_warning(what.outbox):
            spring("before-commit-of-warning")
        if what.sites:
            spring("before-commit")
        commit(self, what)
        if what.outbox:
            spring("after-commit")

    async def trapped_publish(self: Publisher, results: Sequence[Message]) -> None:
        if len(results) > 1:
            spring("before-publishing")
            await publish(self, results[: len(results) // 2])
            spring("half-published")
            results = results[len(results) // 2 :]
        await publish(self, results)

    def trapped_strike(self: Lease) -> None:
        spring("published")
        strike(self)
        spring("struck-off")

    async def trapped_forward(self: Intake, fetch: Any) -> None:
        await forward(self, fetch)
        spring("forwarded")

    Lease.commit, Lease.strike_outbox = trapped_commit, trapped_strike
    Publisher.publish, Intake._forward = trapped_publish, trapped_forward


def cut_connections(*_: object) -> None:
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError), socket.socket(fileno=os.dup(int(descriptor))) as connection:
            if connection.family == socket.AF_INET and connection.getpeername():
                connection.shutdown(socket.SHUT_RDWR)


def without_fencing() -> None:
    assert "return 0" in lease.COMMIT_SCRIPT
    lease.COMMIT_SCRIPT = lease.COMMIT_SCRIPT.replace("return 0", "")
    Lease.verify = lambda _: None


def publishing_first() -> None:
    commit = Owner._commit

    async def publish_then_commit(self: Owner, held: Lease, shard: Any, what: Commit) -> None:
        await self._services.publisher.publish(what.outbox)
        await commit(self, held, shard, what)

    Owner._commit = publish_then_commit


MUTANTS = {"no-fencing": without_fencing, "publish-first": publishing_first}

if __name__ == "__main__":
    set_traps()
    signal.signal(signal.SIGUSR1, cut_connections)
    if mutant := os.environ.get("FAULT_MUTANT"):
        MUTANTS[mutant]()
    main()
