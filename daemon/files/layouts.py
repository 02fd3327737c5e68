"""Which kind of record a table holds, and which of its columns gives each field."""

from dataclasses import dataclass, field

import numpy as np
from propcache.api import cached_property

from ...operators.records.columns import time_columns
from ...operators.records.kinds import KINDS
from ..errors import UserError
from .dates import holds_clocks, holds_days, holds_months, holds_times
from .numbers import holds_numbers
from .table import Column, Table, distinct, groups_of, listed, sample
from .vocabulary import REQUIRED, fields_of, key, names_of, names_of_part


class NoKindError(UserError):
    """The table's columns fit no kind of record."""


@dataclass
class Layout:
    kind: str
    # A field's column, or the columns that hold the parts of a time.
    fields: dict[str, list[str]] = field(default_factory=dict)
    # Fields that are the same on every row.
    fixed: dict[str, str] = field(default_factory=dict)
    # In a wide table: the field that the headings give (or `hour`, or `month of year`), and each one's value.
    across: str | None = None
    headings: dict[str, str] = field(default_factory=dict)
    # Columns beside volumes that give covariates, and when those were known.
    carried: list[str] = field(default_factory=list)

    @property
    def used(self) -> list[str]:
        return [*(name for names in self.fields.values() for name in names), *self.headings, *self.carried]

    @property
    def missing(self) -> list[str]:
        has = {*self.fields, *self.fixed}
        if "routes" in has or (self.kind == "sites" and "site" in has and has & {"absent", "country", "shifts"}):
            return []
        if "vessel" in has and has & {"arrival", "planned_arrival"}:
            has.add("call")
        return [name for name in REQUIRED[self.kind] if name not in has]


class Headings:
    """Looks a table's columns up by our names for them, and by those given with --column."""

    def __init__(self, table: Table, stated: dict[str, str], fixed: dict[str, str]) -> None:
        self.table, self.fixed = table, fixed
        self._by_key: dict[str, list[str]] = {}
        for name in table.columns:
            self._by_key.setdefault(key(name), []).append(name)
        self.stated: dict[str, list[str]] = {}
        # The columns of a wide table, where they are listed.
        self.listed: dict[str, list[str]] = {}
        self.matched: set[str] = set()
        for name, theirs in stated.items():
            if found := self.find([theirs]) or self.find(theirs.split("+")):
                self.stated[name] = found
            elif found := self.find(theirs.split(",")):
                self.listed[name] = found
            elif day := self.find(theirs.split("+")[:1]):
                # Daily totals are read along with hourly files.
                self.stated[name] = day
            if found:
                self.matched.add(name)

    @cached_property
    def samples(self) -> dict[str, Column]:
        """Each column's distinct cells, which tell what it holds far sooner than all of them."""
        return {name: np.array(distinct(cells), object) for name, cells in self.table.columns.items()}

    def layout(self, kind: str) -> Layout:
        fields = [name for name in fields_of(kind) if name not in self.fixed]
        layout = Layout(kind, {name: self.stated[name] for name in fields if name in self.stated}, dict(self.fixed))
        # Our own names go first, so that no field takes another's column.
        for name in sorted(fields, key=lambda name: (key(name) not in self._by_key, name == "period")):
            if name not in layout.fields and (found := self._columns_for(layout, name)):
                layout.fields[name] = found
        return layout

    def best(self, kinds: list[str]) -> Layout:
        """The layout that fits best, or else the one that comes nearest."""
        return max(map(self.layout, kinds), key=self._fit)

    def part(self, name: str) -> list[str]:
        return next((self._by_key[known][:1] for known in names_of_part(name) if known in self._by_key), [])

    @cached_property
    def hour(self) -> list[str]:
        named = (column for known in names_of_part("hour") for column in self._by_key.get(known, ()))
        # 2024-03-14 could also be read as 20:24 with an offset.
        return [name for name in named if holds_clocks(self.samples[name]) and not holds_times(self.samples[name])][:1]

    @cached_property
    def _has_days(self) -> bool:
        """Then a column of months only describes the rows."""
        cells = [self.samples[column] for column in self.layout("volumes").fields.get("time", ())]
        if len(cells) > 1:
            return len(cells[-1]) > 1
        return bool(cells) and not holds_months(cells[0], 1)

    def check_unique(self, layout: Layout) -> None:
        for name, columns in layout.fields.items():
            alike = self._by_key[key(columns[0])]
            if name not in self.stated and len(alike) > 1:
                raise self.table.error(
                    f"`{name}` could be {' or '.join(map(repr, alike))}; choose with --column '{name}={alike[0]}'."
                )

    def no_kind(self, nearest: Layout) -> NoKindError:
        columns = listed(self.table.columns, 30)
        if not nearest.fields:
            nearest = Layout(nearest.kind if nearest.kind != next(iter(REQUIRED)) else "volumes")
        missing = nearest.missing
        spare = [name for name in self.table.columns if name not in nearest.used]
        options = " ".join(f"--column {name}=NAME" for name in missing)
        return NoKindError(
            f"{self.table.name} has the columns {columns}. To be read as {nearest.kind} it lacks "
            f"{' and '.join(f'`{name}`' for name in missing)}: "
            + (f"say which column that is with {options}, or " if spare else "add that, or ")
            + f"give one value for all rows after the file's name, as in FILE:{missing[0]}=VALUE."
        )

    def find(self, names: list[str]) -> list[str]:
        found = []
        for name in (" ".join(name.split()) for name in names):
            exact = [column for column in self.table.columns if column.casefold() == name.casefold()]
            alike = self._by_key.get(key(name), []) if key(name) else []
            found += [name] if name in exact else exact[:1] or alike[: len(alike) == 1]
        return found if len(found) == len(names) else []

    def _columns_for(self, layout: Layout, name: str) -> list[str]:
        taken = [*layout.used, *(column for columns in self.stated.values() for column in columns)]
        named = [column for known in names_of(layout.kind, name) for column in self._by_key.get(known, ())]
        named = [column for column in named if column not in taken]
        cells = self.samples
        # A column under our own name is taken whatever it holds, so that its faults are listed.
        own = [column for column in named if key(column) == key(name)][:1]
        if name == "time":
            return self._time([column for column in named if holds_times(cells[column])]) or own
        if name == "month":
            months = [column for column in named if holds_months(cells[column], 1 if column in own else 3)]
            return months[:1] or self._parts("year", "month") or own
        if name == "period":
            return [column for column in own if {cell.lower() for cell in sample(cells[column])} & {"hour", "day"}]
        if name in ("origin", "destination"):
            # `from` and `to` may be an event's dates. Nodes may have numbers that would pass for dates.
            named = [c for c in named if c in own or not holds_times(cells[c]) or holds_numbers(cells[c])]
        if name in time_columns(KINDS[layout.kind]):
            return own or [column for column in named if holds_times(cells[column])][:1]
        return named[:1]

    def _time(self, dated: list[str]) -> list[str]:
        if timed := [column for column in dated if not holds_days(self.samples[column])]:
            return timed[:1]
        day = dated[:1] or self._parts("year", "month", "day")
        return day and day + self.hour

    def _parts(self, *names: str) -> list[str]:
        found = [column for name in names for column in self.part(name)]
        return found if len(found) == len(names) else []

    def _names_its_nodes(self, layout: Layout, is_ours: bool) -> bool:
        """`Station, Name, Date, Value` holds volumes, with each station's name beside its number."""
        if not {"name", "node"} <= layout.fields.keys():
            return False
        names, nodes = (self.table.columns[layout.fields[name][0]] for name in ("name", "node"))
        pairs = groups_of([names, nodes], len(self.table)).max() + 1
        return pairs == len(distinct(names)) == len(distinct(nodes)) and not is_ours

    def _fit(self, layout: Layout) -> tuple[int, ...]:
        required = REQUIRED[layout.kind]
        found = {name: columns for name, columns in layout.fields.items() if name in required}
        # `name, from, to` may be routes or events.
        is_sound = "from" not in found or holds_times(self.samples[found["from"][0]])
        is_sound &= "month" not in found or not self._has_days
        is_ours = all(name in self.stated or key(columns[0]) == key(name) for name, columns in found.items())
        if layout.kind == "covariates":
            # Monthly figures are indicators.
            is_monthly = "time" in found and holds_months(self.samples[found["time"][0]], 3)
            is_sound &= not is_monthly and not self._names_its_nodes(layout, is_ours)
        # Any other kind that fits says more.
        is_sound &= layout.kind != "groups"
        stated = len({*self.stated, *self.listed, *self.fixed} & set(fields_of(layout.kind)))
        if layout.missing:
            return 0, stated, len(found), len(layout.fields), layout.kind == "volumes", -len(layout.missing)
        return 1, is_sound, stated, len(found) if is_ours else 0, len(layout.fields)
