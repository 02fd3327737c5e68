"""Applies the check of meaning to what was read: puts right, says, or stops."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa

from ...operators.core.arrow import pc
from ...operators.core.periods import HOUR, Calendar
from ...operators.core.settings import SiteSettings
from ...operators.forecasting.panel import HOURS, VOLUME_PERIODS
from ...operators.jobs.catalogue import HISTORY_KINDS
from ...operators.meaning.findings import SiteRecords
from ...operators.meaning.names import REFERENCES, same_names
from ...operators.meaning.rules import RULES, findings
from ...operators.records.decode import reject_rows
from ...operators.records.kinds import ALL_SITES
from ..errors import UserError
from ..files.source import Reading
from ..files.table import listed
from .recording import DEFAULT_SITE, Recording, Tables

_LINES_LISTED = 4


def check_meaning(
    recording: Recording,
    reading: Reading,
    settings_of: Callable[[str], SiteSettings],
    known_names: Mapping[str, Collection[str]] | None,
) -> Iterator[str]:
    """Gives the notes. `known_names` are those of the site that the records join, and None where any may be."""
    is_whole = known_names is not None
    if "names" not in reading.keep:
        yield from _join_sites(recording, is_whole)
    skipped = {*reading.keep, *(() if is_whole else ("names",))}
    for site, tables in recording.sites.items():
        settings = settings_of(site)
        stated = [row for row in tables["sites"].to_pylist() if not row["deleted"]] if "sites" in tables else []
        own = stated[-1] if stated else {}
        records = SiteRecords(
            tables,
            Calendar(own.get("timezone") or settings.timezone),
            min(VOLUME_PERIODS.get(settings.volumes.period or "", HOURS).seconds, HOUR),
            (own.get("absent") or settings.absent) == "zero",
            known_names=known_names or {},
        )
        for note in _settle(recording, site, records, reading.fix, skipped):
            yield f"{site}: {note}" if len(recording.sites) > 1 else note


def _settle(
    recording: Recording,
    site: str,
    records: SiteRecords,
    told: Collection[str],
    skipped: Collection[str],
) -> Iterator[str]:
    """`records` holds the recording's own tables of that site."""
    tables = records.tables
    for rule, kind, finding in findings(records, told, skipped):
        rows, keep = tables[kind].take(finding.rows), f"--keep {rule} takes the data as it is"
        is_fixed = finding.certainty == "certain" or (rule in told and finding.remedy)
        if not is_fixed:
            fix = f"--fix {rule} {finding.remedy}, and " if finding.remedy else ""
            if finding.certainty == "ambiguous":
                raise UserError(f"{_where(rows)}: {finding.text}. {fix or 'Put that right, or else '}{keep}.")
            yield f"{_where(rows)}: {finding.text}. {fix}{keep} without this note."
        elif finding.is_left_out:
            recording.rejections += reject_rows(rows, f"{finding.text}; {keep}", site)
            tables[kind] = tables[kind].filter(np.isin(np.arange(len(tables[kind])), finding.rows, invert=True))
        elif finding.cut:
            recording.cuts.setdefault(site, {})[kind] = finding.cut, f"{_where(rows)}: {finding.text}; {keep}."
        elif finding.corrected is not None:
            tables[kind] = finding.corrected
            recording.corrected.add((site, kind))
            how = f"--fix {rule} {finding.remedy}" if rule in told and finding.remedy else keep
            yield f"{_where(rows)}: {finding.text}; {how}."


def check_rules(reading: Reading) -> None:
    for option, names in (("fix", reading.fix), ("keep", reading.keep)):
        if strange := set(names) - RULES.keys():
            raise UserError(f"--{option} {min(strange)} is not one of {', '.join(RULES)}.")
    if both := set(reading.fix) & set(reading.keep):
        raise UserError(f"Give --fix {min(both)} or --keep {min(both)}, not both.")


def _join_sites(recording: Recording, is_whole: bool) -> Iterator[str]:
    """Capacities, events and the like at a site without history were meant for one that has some."""
    sites = recording.sites
    homes = [site for site, tables in sites.items() if tables.keys() & set(HISTORY_KINDS)]
    strays = [site for site in sites if site not in (*homes, ALL_SITES) and sites[site].keys() & REFERENCES.keys()]
    meant = same_names(strays, homes) if is_whole else {}
    for site in strays if homes else ():
        kinds = [kind for kind in sites[site] if kind in REFERENCES]
        where, what = _where(pa.concat_tables(_origins(sites[site], kinds))), " and ".join(kinds)
        if home := homes[0] if site == DEFAULT_SITE and len(homes) == 1 else meant.get(site):
            for kind in kinds:
                both = [sites[site].pop(kind), *([sites[home][kind]] if kind in sites[home] else [])]
                sites[home][kind] = pa.concat_tables(both)
            if not sites[site].keys() - {"indicators"}:
                del sites[site]
            named = "no site" if site == DEFAULT_SITE else f"the site {site!r}"
            yield f"{where}: the {what} name {named}, and are taken for those of {home!r}."
        elif site == DEFAULT_SITE:
            raise UserError(
                f"{where}: the {what} name no site, and the history is of {listed(homes)}. "
                "Add a column `site`, or write FILE:site=NAME."
            )
        elif is_whole and not any(kind in sites[home] for home in homes for kind in kinds):
            remedy = f"Add --site {site} if it is that site's" if homes == [DEFAULT_SITE] else "Spell the sites alike"
            raise UserError(
                f"{where}: the {what} are for the site {site!r}, and the history is of {listed(homes)}. "
                f"{remedy}, or else --keep names takes the data as it is."
            )
        elif is_whole:
            yield f"{where}: the {what} of the site {site!r} have no effect, since it has no history."


def _origins(tables: Tables, kinds: list[str]) -> list[pa.Table]:
    return [tables[kind].select(["topic", "offset"]) for kind in kinds]


def _where(rows: pa.Table) -> str:
    """The files, and the lines where they are few."""
    files, lines = pc.unique(rows["topic"]).to_pylist(), np.unique(rows["offset"].to_numpy())
    if len(files) > 1 or len(lines) > _LINES_LISTED:
        return listed(files)
    return f"{files[0]}, line{'s' * (len(lines) > 1)} {listed(lines)}"
