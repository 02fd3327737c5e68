"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[
    list[str],
    Argument(metavar="FILE...", help="History. A field that a file lacks follows its name: routes.csv:valid_from=DATE"),
]
Config = Annotated[Path | None, Option(envvar="QUAYCAST_CONFIG", help="A TOML file of settings.")]
Kafka = Annotated[str | None, Option(metavar="HOST:PORT", help="Brokers, with commas between.")]
Redis = Annotated[str | None, Option(metavar="URL", help="Such as redis://127.0.0.1:6379/0.")]
Site = Annotated[str | None, Option(help="The site of records that name none.")]
Timezone = Annotated[str | None, Option(help="The zone of times without an offset, such as Asia/Shanghai.")]
Absent = Annotated[str | None, Option(metavar="zero|missing", help="What an hour without a row means.")]
Country = Annotated[str | None, Option(help="Whose public holidays apply, such as CN or IN-KA.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="The file's name for a field. time=Date+Hour joins two."),
]
Kind = Annotated[str | None, Option(help="What the files hold, where their columns do not tell.")]
Job = Annotated[
    list[str] | None,
    Option("--job", help="Only this job: volumes, equipment, complexity, berth or throughput."),
]
Model = Annotated[str | None, Option(metavar="NAME", help="Use this model, instead of whichever wins.")]
Horizon = Annotated[int | None, Option(min=1, help="How many periods ahead.")]
Host = Annotated[str | None, Option(help="The address to listen on. Loopback unless given.")]
Port = Annotated[int | None, Option(help="The port to listen on.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
