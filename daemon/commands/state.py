"""`quaycast state`: backups, and looking at or removing a site."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from ..errors import UserError
from .options import Config, Json, Kafka, Redis

app = Typer(help="Export, import, inspect and drop stored state.", no_args_is_help=True)

Only = Annotated[str | None, Option("--site", help="Only this site.")]


@app.command()
def export(file: Path, site: Only = None, redis: Redis = None, config: Config = None) -> None:
    """Write sites to one file. Workers need not stop."""
    from collections.abc import Iterator

    from ...operators.core.partition import Fields
    from ...state.export import write_export
    from ..settings import load_settings
    from .console import errors
    from .stored import deployment

    refusals = []

    def readable() -> Iterator[tuple[str, Fields]]:
        for name in stored.site_names(site):
            try:
                yield name, stored.fields(name)
            except UserError as error:
                if site:
                    raise
                refusals.append(str(error))

    with deployment(load_settings(config, redis=redis)) as stored:
        names = write_export(file, readable())
    errors.print(f"Exported {len(names)} {'site' if len(names) == 1 else 'sites'} to {file}.")
    if refusals:
        raise UserError(" ".join(refusals))


@app.command("import")
def import_(file: Path, site: Only = None, kafka: Kafka = None, redis: Redis = None, config: Config = None) -> None:
    """Restore sites from an export. Records that have arrived since are kept."""
    from ...state.export import read_export
    from ..settings import load_settings
    from .console import errors, printable
    from .stored import deployment

    # Reading it through first refuses a damaged file before anything changes.
    if site not in (None, *(names := [name for name, _ in read_export(file)])):
        raise UserError(f"{file} has no site {site!r}; it has {', '.join(names) or 'none'}.")
    with deployment(load_settings(config, kafka=kafka, redis=redis)) as stored:
        for name, fields in read_export(file):
            if site in (None, name):
                stored.ask(name, upload=fields, action="import")
                errors.print(printable(f"Imported {name}."))


@app.command()
def inspect(
    site: Annotated[str | None, Argument()] = None,
    file: Annotated[Path | None, Option(help="Look in this export, instead of Redis.")] = None,
    as_json: Json = False,
    redis: Redis = None,
    config: Config = None,
) -> None:
    """What is stored: records, their span, their size, and a digest for comparing histories."""
    from ...operators.core.inspection import as_stored, describe_history
    from ...state.export import read_export
    from ..settings import load_settings
    from .console import show_records
    from .stored import deployment

    settings, rows, refusals = load_settings(config, redis=redis), [], []
    if file:
        for name, fields in read_export(file):
            rows += describe_history(as_stored(name, settings.of_site(name), fields)) if site in (None, name) else []
    else:
        with deployment(settings) as stored:
            for name in stored.site_names(site):
                try:
                    rows += describe_history(as_stored(name, settings.of_site(name), stored.fields(name)))
                except UserError as error:
                    refusals.append(str(error))
    aside = ["set_aside"] if any(row["set_aside"] for row in rows) else []
    header = ["site", "kind", "records", *aside, "first", "last", "bytes", "digest"]
    show_records("Stored history", header, rows, as_json)
    if refusals:
        raise UserError(" ".join(refusals))


@app.command()
def drop(
    site: str,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    kafka: Kafka = None,
    redis: Redis = None,
    config: Config = None,
) -> None:
    """Remove a site's history and models, and clear its warnings."""
    from ..settings import load_settings
    from .console import errors, printable
    from .stored import deployment

    with deployment(load_settings(config, kafka=kafka, redis=redis)) as stored:
        stored.site_names(site)
        if not yes:
            confirm(f"Remove all that is stored for {printable(site)}?", abort=True)
        stored.ask(site, action="drop")
    errors.print(printable(f"Dropped {site}."))
