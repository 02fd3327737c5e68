"""`quaycast models`: what serves at each site, how it scores, and changing that."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from .options import Config, Json, Kafka, Redis

app = Typer(help="List, retrain, pin and roll back models.", no_args_is_help=True)

SiteName = Annotated[str, Argument(metavar="SITE")]
TaskName = Annotated[str, Argument(metavar="TASK", help="As `models list` names it.")]


@app.command("list")
def list_models(
    site: Annotated[str | None, Argument()] = None, as_json: Json = False, redis: Redis = None, config: Config = None
) -> None:
    """The serving model of every task."""
    from .console import show_records

    header = ["site", "task", "serving", "pinned", "versions", "promoted_at"]
    rows = [
        task | {"versions": [version["number"] for version in task["versions"]]}
        for task in _tasks(site, None, redis, config)
    ]
    show_records("Models", header, rows, as_json)


@app.command()
def show(
    site: SiteName,
    task: Annotated[str | None, Argument()] = None,
    as_json: Json = False,
    redis: Redis = None,
    config: Config = None,
) -> None:
    """A site's model versions, live scores and recent decisions."""
    from .console import printable, show_records

    tasks = _tasks(site, task, redis, config)
    if as_json:
        show_records("", [], tasks, as_json)
        return
    for found in tasks:
        title = f"{found['task']}: {found['serving']} serves{' (pinned)' if found['pinned'] else ''}"
        if found["versions"]:
            show_records(title, ["number", "name", "fitted_until", "losses"], found["versions"])
        else:
            print(printable(title))
        scores = ["lead", "mae", "wape", "bias", "coverage", "skill", "baseline", "hit", "missed", "false"]
        for title, header, rows in (("Live scores", scores, "scores"), ("Decisions", ["at", "text"], "notes")):
            if found[rows]:
                show_records(title, header, found[rows])


@app.command()
def retrain(site: SiteName, task: TaskName, kafka: Kafka = None, redis: Redis = None, config: Config = None) -> None:
    """Start a challenge now. A challenger is promoted only if it wins."""
    _ask(site, kafka, redis, config, action="retrain", task=task)


@app.command()
def pin(
    site: SiteName,
    task: TaskName,
    version: Annotated[int | None, Argument(min=0, help="0 is the online model.")] = None,
    release: Annotated[bool, Option("--release", help="Unpin, so that challenges resume.")] = False,
    kafka: Kafka = None,
    redis: Redis = None,
    config: Config = None,
) -> None:
    """Serve one version, whatever it scores."""
    from ..errors import UserError

    if release == (version is not None):
        raise UserError("Give either a version or --release.")
    _ask(site, kafka, redis, config, action="unpin" if release else "pin", task=task, version=version or 0)


@app.command()
def rollback(site: SiteName, task: TaskName, kafka: Kafka = None, redis: Redis = None, config: Config = None) -> None:
    """Pin the version before the serving one."""
    _ask(site, kafka, redis, config, action="rollback", task=task)


def _tasks(site: str | None, task: str | None, redis: str | None, config: Path | None) -> list[dict[str, Any]]:
    from ...operators.core.inspection import as_stored, describe_models
    from ..errors import UserError
    from ..plugins.discovery import register_plugins
    from ..plugins.pretrained import supply_pretrained
    from ..settings import load_settings
    from .console import errors
    from .stored import deployment

    settings, found = load_settings(config, redis=redis), []
    register_plugins(settings.plugin_limits)
    supply_pretrained(settings.pretrained_model, settings.plugin_limits)
    with deployment(settings) as stored:
        for name in stored.site_names(site):
            try:
                found += describe_models(as_stored(name, settings.of_site(name), stored.fields(name)))
            except UserError as error:
                if site:
                    raise
                errors.print(str(error))
    if task and task not in (known := [entry["task"] for entry in found]):
        raise UserError(f"Site {site!r} has no task {task!r}; it has {', '.join(known) or 'none'}.")
    return [entry for entry in found if task in (None, entry["task"])]


def _ask(site: str, kafka: str | None, redis: str | None, config: Path | None, **command: Any) -> None:
    from ..settings import load_settings
    from .console import errors
    from .stored import deployment

    with deployment(load_settings(config, kafka=kafka, redis=redis)) as stored:
        stored.site_names(site)
        stored.ask(site, **command)
    errors.print("Done. `quaycast models show` gives the outcome.")
