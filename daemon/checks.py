"""What `quaycast doctor` looks at."""

import os
from collections.abc import Callable, Iterator

from ..operators.core.errors import RefusedError
from ..operators.forecasting.pretrained.member import split_settings
from ..operators.forecasting.versions import ModelVersions
from ..operators.history.store import Store
from ..operators.jobs.catalogue import JOBS
from ..state.connection import REDIS_ERRORS, check_durability
from ..state.format import StateError
from ..state.reading import StoredState
from ..state.trial import try_commit
from .errors import RegistryAwayError, UserError
from .findings import Finding, Level
from .inputs.decoders import open_registry
from .kafka.checks import KafkaChecks
from .plugins.discovery import installed_plugins, register_plugins
from .plugins.pretrained import supply_pretrained
from .redis import open_redis, redis_problem
from .settings import Settings, read_secret


def run_checks(settings: Settings) -> Iterator[Finding]:
    kafka = KafkaChecks(settings)
    checks: list[Callable[[], Iterator[Finding]]] = [
        lambda: _settings(settings),
        kafka.run,
        lambda: _redis(settings, kafka.partitions),
        lambda: _schema_registry(settings),
    ]
    for check in checks:
        try:
            yield from check()
        except REDIS_ERRORS as error:
            yield Finding(Level.FIX, f"{redis_problem(settings, error)} Check `redis` and its password.")
        except (UserError, StateError, RefusedError, RegistryAwayError, OSError) as error:
            yield Finding(Level.FIX, f"{str(error).rstrip('.')}.")


def check_models(settings: Settings) -> list[str]:
    """Refuses a model or task that does not exist, rather than fail each site that meets it.

    Returns a sentence for each plug-in that is named and cannot be loaded, which costs only that plug-in's turns.
    """
    register_plugins(settings.plugin_limits)
    supply_pretrained(settings.pretrained_model, settings.plugin_limits)
    for site in map(settings.of_site, ("", *settings.sites)):
        if named := {*site.models, *site.challengers}:
            tasks = {task.name: task for job in JOBS.values() for task in job.load().tasks}
            if unknown := named - tasks.keys():
                raise RefusedError(f"There is no task {min(unknown)!r}; choose from {', '.join(tasks)}")
            for name in named:
                ModelVersions(tasks[name], Store(), split_settings(tasks[name], site)[0])
    tallies = {name: plugin.tally for name, plugin in installed_plugins().items()}
    return [f"The model {name!r} fails: {tally.first_cause}." for name, tally in tallies.items() if tally.failures]


def _settings(settings: Settings) -> Iterator[Finding]:
    yield from (Finding(Level.FIX, problem) for problem in check_models(settings))
    read_secret(settings.token_file)
    yield Finding(Level.OK, "The settings are valid.")
    known = {f"QUAYCAST_{name.upper()}" for name in (*Settings.model_fields, "config", "data", "test_kafka")}
    for name in sorted(os.environ):
        if name.startswith("QUAYCAST_") and name.partition("__")[0] not in known:
            yield Finding(Level.NOTE, f"The variable {name} is not a setting, and is ignored.")
    if settings.host not in ("127.0.0.1", "localhost", "::1") and not settings.token_file:
        yield Finding(Level.NOTE, f"Anyone who reaches {settings.host} can read forecasts; consider `token_file`.")


def _redis(settings: Settings, partitions: int | None) -> Iterator[Finding]:
    client = open_redis(settings)
    advice = check_durability(client)
    yield Finding(Level.OK, "Redis answers, and does not evict keys.")
    yield from (Finding(Level.NOTE, f"{text}.") for text in advice)
    try:
        for number in range(partitions or settings.partitions):
            try_commit(client, settings.group, number)
        yield Finding(Level.OK, "Redis takes a worker's commit.")
    except REDIS_ERRORS as error:
        yield Finding(Level.FIX, f"{redis_problem(settings, error)} A worker could not commit.")
    state = StoredState(client, settings.group)
    if partitions:
        state.partition(0).check_partitions(partitions)
    readable = 0
    for number in range(state.partitions):
        _, sites, refused = state.partition(number).load()
        readable += len(sites)
        for name, reason in refused.items():
            yield Finding(Level.FIX, f"Site {name!r} is refused: {reason}. Import an export of it, or drop it.")
    yield Finding(Level.OK, f"Sites stored and readable: {readable}.")


def _schema_registry(settings: Settings) -> Iterator[Finding]:
    if settings.schema_registry:
        open_registry(settings).check()
        yield Finding(Level.OK, "The schema registry answers.")
