"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...operators.jobs.catalogue import JOBS

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="CSV, Excel, Parquet or JSON Lines. A field that one lacks follows its name: routes.csv:valid_from=DATE",
    ),
]
Config = Annotated[Path | None, Option(envvar="QUAYCAST_CONFIG", help="A TOML file of settings.")]
Kafka = Annotated[str | None, Option(metavar="HOST:PORT", help="Brokers, with commas between.")]
Redis = Annotated[str | None, Option(metavar="URL", help="Such as redis://127.0.0.1:6379/0.")]
Site = Annotated[str | None, Option(help="The site of records that name none.")]
Timezone = Annotated[str | None, Option(help="The zone of times without an offset, such as Asia/Shanghai.")]
Absent = Annotated[str | None, Option(metavar="zero|missing", help="What a period without a row means.")]
Country = Annotated[str | None, Option(help="Whose public holidays apply, such as CN or IN-KA.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="The file's name for a field. time=Date+Hour joins two."),
]
Kind = Annotated[str | None, Option(help="What the files hold, where their columns do not tell.")]
Job = Annotated[
    list[str] | None,
    Option("--job", help=f"Only this job: {', '.join(JOBS)}."),
]
Model = Annotated[str | None, Option(metavar="NAME", help="Use this model, instead of whichever wins.")]
Horizon = Annotated[
    str | None, Option(metavar="SPAN", help="How far ahead: a number of periods, or such as 90min, 6h, 28d or 13w.")
]
Period = Annotated[str | None, Option(metavar="5min|10min|15min|30min|1h|1d", help="What to forecast volumes by.")]
By = Annotated[str | None, Option(metavar="hour|shift|day|week", help="Give volumes as totals.")]
Host = Annotated[str | None, Option(help="The address to listen on. Loopback unless given.")]
Port = Annotated[int | None, Option(help="The port to listen on.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


@dataclass(frozen=True)
class FileOptions:
    """The arguments of every command that reads files."""

    files: Files
    config: Config = None
    site: Site = None
    timezone: Timezone = None
    absent: Absent = None
    country: Country = None
    column: Columns = None
    covariate: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A column beside the volumes that is a covariate. Rows with no volume give its future."
        ),
    ] = None
    kind: Kind = None
    encoding: Annotated[str | None, Option(help="Of text that is not UTF-8, such as cp1252, gbk or utf-16.")] = None
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order in dates such as 01/02/24.")] = None
    decimal: Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, as in 1.234.")] = None
    duplicates: Annotated[
        str | None, Option(metavar="last|first|sum|skip", help="What to do with two rows for one record.")
    ] = None
    fiscal_year: Annotated[
        str | None, Option(metavar="start|end", help="Whether a fiscal year is named by the year it starts or ends in.")
    ] = None
    fix: Annotated[
        list[str] | None, Option(metavar="RULE", help="The data has this fault, such as counters: put it right.")
    ] = None
    keep: Annotated[
        list[str] | None, Option(metavar="RULE", help="The data is right, whatever this rule of meaning finds.")
    ] = None


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the arguments of `FileOptions`, which it receives as its first parameter."""
    shared = inspect.signature(FileOptions).parameters
    _, *own = inspect.signature(command).parameters.values()
    if any(parameter.name == "live" for parameter in own):
        # A live site is history enough.
        shared = {**shared, "files": shared["files"].replace(default=None)}
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        command(FileOptions(**{name: arguments.pop(name) for name in shared}), **arguments)

    annotations = {parameter.name: parameter.annotation for parameter in parameters}
    with_options.__annotations__ = annotations
    with_options.__dict__["__signature__"] = inspect.Signature(parameters)
    return with_options
