"""One `[[inputs]]` table of the settings."""

from typing import Any, Literal, Self

import msgspec
from pydantic import BaseModel, Field, model_validator

from ...operators.records.columns import time_columns
from ...operators.records.kinds import KINDS
from ...operators.records.types import check_place

MappingName = Literal["debezium", "dcsa", "n4"]
TimeUnit = Literal["days", "s", "ms", "us", "ns"]
Paths = str | list[str]
# By path, the value or values that match.
Conditions = dict[str, str | int | float | bool | list[str | int | float | bool]]
# As a `time_zone`, the zone of the record's site.
SITE_ZONE = "site"

_MAPPED_KINDS = {"dcsa": "calls", "n4": "moves"}


class Input(BaseModel, extra="forbid"):
    topic: str = Field(description="The topic's full name. It is never created.")
    kind: str = Field(description="The kind of record that it holds.")
    format: Literal["json", "registry"] = Field(
        default="json", description="`registry` is Avro, Protobuf or JSON Schema in the Confluent wire format."
    )
    mapping: MappingName | list[MappingName] = Field(
        default=[], description="A ready mapping: `debezium`, `dcsa` or `n4`. A list applies them in turn."
    )
    records: str | None = Field(default=None, description="The dotted path of an array of records in each message.")
    where: Conditions = Field(default={}, description="By path, a value or a list. Only records that match all count.")
    unless: Conditions = Field(default={}, description="Records that match all of these are passed over.")
    fields: dict[str, Paths] = Field(
        default={}, description="Our field, to its dotted path in their record, or to a list of paths to try in turn."
    )
    constants: dict[str, Any] = Field(default={}, description="Values for fields that their records lack.")
    codes: dict[str, dict[str, Any]] = Field(default={}, description="By field, their code to our value.")
    site_from_key: bool = Field(default=False, description="Whether the message's key is the site.")
    time_unit: TimeUnit | dict[str, TimeUnit] | None = Field(
        default=None, description="`days`, `s`, `ms`, `us` or `ns`, for all times or by field. Unset, their size tells."
    )
    time_format: str | None = Field(default=None, description="A `strptime` format, for times that are not ISO 8601.")
    time_zone: str | None = Field(
        default=None, description="The zone of times without an offset. Unset or `site`, it is their site's."
    )
    local_epochs: bool = Field(
        default=False, description="Whether numeric times count a clock's reading in that zone, as if it were UTC."
    )
    version: Paths = Field(
        default=[], description="The path of the source's own version, or a list of its parts. The highest wins."
    )
    partial: bool = Field(default=False, description="Whether a call's record changes only the fields that it has.")
    null_clears: bool = Field(default=False, description="Whether a null in such a record clears its field.")
    delete_when: Conditions = Field(default={}, description="Records that match all of these are withdrawals.")
    tombstones: Literal["reject", "delete", "ignore"] | None = Field(
        default=None, description="What an empty message does: `reject` (but `ignore` for Debezium), or `delete`."
    )

    @property
    def mappings(self) -> list[str]:
        return listed(self.mapping)

    @property
    def field_names(self) -> list[str]:
        return [field.encode_name for field in msgspec.structs.fields(KINDS[self.kind].record)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind not in KINDS:
            raise ValueError(f"there is no kind {self.kind!r}; choose from {', '.join(KINDS)}")
        known = self.field_names
        if unknown := sorted({*self.fields, *self.constants, *self.codes} - set(known)):
            raise ValueError(f"{self.kind} have no field {unknown[0]!r}; they have {', '.join(known)}")
        if self.kind == "volumes" and "volume" in self.constants and "id" not in self.fields:
            raise ValueError("single scans need `fields.id`, or two in the same second would count as one")
        for name in self.mappings:
            if _MAPPED_KINDS.get(name, self.kind) != self.kind:
                raise ValueError(f"the mapping `{name}` gives {_MAPPED_KINDS[name]}, not {self.kind}")
        if self.partial and self.kind != "calls":
            raise ValueError("only calls can be `partial`; a record of any other kind comes whole")
        if self.null_clears and not self.partial:
            raise ValueError("`null_clears` needs `partial`")
        self._check_times()
        return self

    def _check_times(self) -> None:
        times = time_columns(KINDS[self.kind])
        if isinstance(self.time_unit, dict) and (unknown := sorted(self.time_unit.keys() - set(times))):
            raise ValueError(f"`time_unit` names {unknown[0]!r}, which is none of the times of {self.kind}")
        if self.time_zone != SITE_ZONE:
            check_place(self.time_zone, None)
        if times and "debezium" in self.mappings and self.time_zone is None:
            raise ValueError(
                "Debezium does not say which zone a database's times are in, "
                f'so set `time_zone` to "UTC", to another zone, or to "{SITE_ZONE}"'
            )


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
