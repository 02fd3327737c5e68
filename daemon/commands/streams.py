"""`run`, `feed` and `tail`: the daemon, and the way into and out of its topics."""

import sys
from typing import Annotated

from typer import Argument, Option

from .options import Config, FileOptions, Host, Kafka, Port, Redis, Site, reads_files


def run(
    kafka: Kafka = None,
    redis: Redis = None,
    config: Config = None,
    site: Site = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """The daemon, on Kafka and Redis."""
    import asyncio
    import logging

    from ..checks import check_models
    from ..logs import start_logging
    from ..settings import load_settings
    from ..worker.app import Worker

    settings = load_settings(config, kafka=kafka, redis=redis, site=site, host=host, port=port)
    problems = check_models(settings)
    start_logging(settings.log_format, settings.log_level)
    for problem in problems:
        logging.getLogger(__name__).warning(problem)
    asyncio.run(Worker(settings).run())


@reads_files
def feed(given: FileOptions, kafka: Kafka = None) -> None:
    """Send files to the input topics, in time order."""
    from collections import Counter
    from functools import partial

    from ..kafka import feeding
    from .console import errors, printable, progress
    from .inputs import read_inputs

    inputs = read_inputs(given, is_fed=True, kafka=kafka)
    settings, stated, recording = inputs.settings, inputs.stated, inputs.recording
    records = feeding.in_time_order(recording, inputs.sources)
    with progress() as bars:
        bar = bars.add_task("Sending", total=len(records))
        site_settings = {name: settings.as_site_record(name) | stated for name in recording.sites if name != "*"}
        feeding.feed(settings, records, site_settings, partial(bars.advance, bar))
    for (sent_kind, name), count in Counter((record[1], record[2]) for record in records).items():
        errors.print(printable(f"Sent {count:,} {sent_kind} records for the site {name}."))


def simulate(
    once: Annotated[bool, Option("--once", help="Stop after the history.")] = False,
    seed: Annotated[int, Option(min=0, help="The same seed and day give the same records.")] = 0,
    kafka: Kafka = None,
    config: Config = None,
) -> None:
    """Send simulated sites to the input topics: their history, then live for a week."""
    from ..kafka.simulating import send_simulation
    from ..settings import load_settings
    from .console import errors

    send_simulation(load_settings(config, kafka=kafka), seed, once, errors.print)


def tail(
    topic: Annotated[str, Argument(help="Such as node-forecasts or warnings.")],
    follow: Annotated[bool | None, Option(help="Wait for more. The default on a terminal.")] = None,
    new: Annotated[bool, Option("--new", help="Leave out what is already there, and wait for more.")] = False,
    limit: Annotated[int | None, Option(min=1, help="Wait for this many messages, then stop.")] = None,
    kafka: Kafka = None,
    config: Config = None,
) -> None:
    """Print a topic, one JSON message a line."""
    from itertools import islice

    from ...operators.jobs.catalogue import OUTPUT_TOPICS
    from ...operators.records.kinds import KINDS
    from ..kafka.clients import read_topic
    from ..settings import load_settings

    settings = load_settings(config, kafka=kafka)
    name = settings.topic(topic) if topic in (*OUTPUT_TOPICS, *KINDS) else topic
    follow = (new or limit is not None or sys.stdout.isatty()) if follow is None else follow
    for value in islice(read_topic(settings, name, from_start=not new, follow=bool(follow)), limit):
        sys.stdout.buffer.write(value + b"\n")
        sys.stdout.buffer.flush()
