"""What people call our fields. Names are compared by `key`, and a field's earlier names are preferred."""

import re
import unicodedata
from functools import cache

import msgspec

from ...operators.records.kinds import KINDS

# What a table needs to be of each kind. Of two kinds that fit equally, the earlier is taken.
REQUIRED = {
    "events": ("name", "from", "to"),
    "routes": ("origin", "destination"),
    "moves": ("container", "time"),
    "calls": ("call", "discharge_moves", "load_moves"),
    "indicators": ("month", "name", "value"),
    "throughput": ("month", "teu"),
    "volumes": ("node", "time", "volume"),
    "covariates": ("name", "time", "value"),
    "capacities": ("node", "capacity"),
    "groups": ("node", "group"),
    "heartbeats": ("complete_until",),
    "sites": ("site", "timezone"),
}
ROUTE_FIELDS = ("origin", "destination", "volume")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_NODE = """node, node id, node name, center, centre, sorting center, sorting centre, sort center, center id, hub,
    hub id, depot, station, station name, station id, facility, location, warehouse, branch, gate, terminal,
    unique id, series, standort, centro, 分拣中心, 站点, 网点"""
_VOLUME = """volume, quantity, qty, parcels, packages, pieces, items, shipments, count, throughput, moves, containers,
    boxes, units, entries, ridership, amount, value, y, menge, anzahl, pakete, cantidad, quantité,
    货量, 件量, 数量, 물량"""
_DATE = "date, business date, actual date, day, datum, fecha, 日期, 날짜, 일자"
_TIME = f"""time, timestamp, datetime, time completed, event time, move time, start time, period start, hour start,
    interval start, ts, ds, zeit, zeitpunkt, zeitstempel, 时间, 일시, {_DATE}, hour, period, start,
    period end, period ending, interval end, interval ending, hour end, hour ending, time ending, end time"""
_NAMES = {
    "node": _NODE,
    "volume": f"{_VOLUME}, teu, teus",
    "time": _TIME,
    "origin": "from, source, from node, origin node, origin center, origin hub, 始发分拣中心, 始发地",
    "destination": "to, dest, target, to node, destination node, destination center, destination hub, "
    "到达分拣中心, 目的地",
    "valid_from": "effective from, effective date, start date, 生效日期",
    "capacity": "hourly capacity, capacity per hour, max volume, limit, 产能",
    "from": "start, start date, start time, begin",
    "to": "end, end date, end time, until",
    "factor": "multiplier, volume factor, faktor, facteur, 系数",
    "send_to": "divert to, diverted to, reroute to, rerouted to, redirect to, transfer to",
    "group": "group name, group id, node group, region, area, zone, district, cluster, parent, product, gruppe, grupo, "
    "区域, 分组",
    "container": "unit nbr, container id, container no, container number, container nbr, cntr no, unit id, 箱号",
    "kind": "move kind, move type",
    # Not N4's `Event ID`, which is the type of event.
    "id": "move id, mve gkey",
    "quay_crane": "crane che name, qc, sts, che qc, crane, 岸桥",
    "vehicle": "carry che name, truck, agv, tractor, che carry, 集卡",
    "yard_crane": "yc, rtg, rmg, asc, 场桥",
    "block": "yard block, 箱区",
    "call": "call id, vessel visit, visit, visit id, port call",
    "twin": "twin carry, twin lift",
    "planned_arrival": "etb, eta, scheduled arrival",
    "planned_departure": "etd, scheduled departure",
    "arrival": "atb, berthing, berthing time, berthed, ata, actual arrival, arrival time, 靠泊时间, 접안일시, 입항일시",
    "departure": "atd, actual departure, departure time, unberthing, 离泊时间, 이안일시, 출항일시",
    "discharge_moves": "discharge, discharges, discharged, dsch, 卸船箱量, 양하",
    "load_moves": "load, loads, loaded, 装船箱量, 적하",
    "shift_moves": "restows, restow, shifts, shift, 이적",
    "vessel": "vessel name, ship, ship name, imo, call sign, 船名, 선명, 호출부호",
    "service": "route, 航线, 항로",
    "carrier": "line, line op, shipping line, operator, 船公司, 선사",
    "berth": "泊位, 선석",
    "gross_tonnage": "gt, grt, 총톤수",
    "length": "loa",
    "position_from": "from position, start position, position start, from metre, from meter, metre from, meter from, "
    "quay from, berth from",
    "position_to": "to position, end position, position end, to metre, to meter, metre to, meter to, quay to, berth to",
    "cranes": "crane count, quay cranes",
    "month": f"month year, year month, monat, mes, 月份, 年月, 년월, {_TIME}",
    "flow": f"direction, {_NODE}",
    "teu": f"teus, total teu, total teus, monthly teus, monthly total teus, teu 소계, 吞吐量, {_VOLUME}",
    "timezone": "tz",
}
_NAMES_IN = {
    ("events", "name"): "event, event name",
    # Not every word for a volume, since a `count` or a `value` beside an event may be anything.
    ("events", "volume"): "total volume, expected volume, planned volume",
    ("covariates", "name"): "covariate, variable, feature, regressor, parameter, metric, driver",
    ("covariates", "time"): f"valid time, valid at, target time, {_TIME}",
    ("covariates", "value"): "reading, wert, valor, valeur, 数值",
    ("covariates", "known_from"): "known at, known since, issued, issued at, issue time, issue date, as of, "
    "reference time, run time, published, vintage",
    ("groups", "node"): f"{_NODE}, member, child",
    ("indicators", "name"): "indicator",
    ("throughput", "site"): "port",
}
# Columns that hold a part of a time.
_PARTS = {
    "year": "year, yr, fiscal year, financial year, fy, calendar year, jahr, año, 年, 年份, 년도, 연도, 조회년도",
    "month": "month, mon, monat, mes, 月, 月份, 월, 조회월",
    "day": "day, day of month, 日, 일",
    "hour": "hour, hr, hour of day, hour ending, time, time of day, time slot, slot, interval, stunde, uhrzeit, zeit, "
    "hora, heure, 小时, 时间, 时段, 시간",
    "minute": "minute, min, 分钟, 분",
}
_FLOWS = {
    "import": "import, imports, loaded import, loaded imports, import loads, loaded inbound, inbound loaded",
    "export": "export, exports, loaded export, loaded exports, export loads, loaded outbound, outbound loaded",
    "total": "total, grand total, total teu, total teus",
}

TOTAL = re.compile(
    r"\b(sub-?)?totals?\b|^(sum|summe|gesamt|totaal|average|ytd)\b|[合总小總]计|[合総小]計|소계|합계|총계",
    re.IGNORECASE,
)
# Columns of a wide table that are worked out from the others, or that describe its rows.
DERIVED = re.compile(
    r"%|ytd\b|\b(change|growth|previous|prior|cumulative)\b|^(week|weekday|day of week|quarter|index|column \d+)$",
    re.IGNORECASE,
)
# Port authorities publish these parts and subtotals beside the flows.
BREAKDOWN = re.compile(
    r"^total (loaded|loads|empty|empties)|^empty (inbound|outbound|imports?|exports?)", re.IGNORECASE
)
IN_UTC = re.compile(r"(?<![a-z])(utc|gmt)\W*$", re.IGNORECASE)
_NOTHING = {"", "-", "--", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "\\n"}


def key(name: str) -> str:
    """Letter case, spaces, punctuation and a unit in brackets do not tell names apart."""
    name = IN_UTC.sub("", re.sub(r"(?<=.)[(\[].{0,40}[)\]]", "", unicodedata.normalize("NFKC", name[:200])))
    return "".join(filter(str.isalnum, name.casefold()))


def means_nothing(cell: str) -> bool:
    return cell.lower() in _NOTHING


@cache
def _keys(names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(key, names.split(",")))))


@cache
def fields_of(kind: str) -> tuple[str, ...]:
    """The columns that a table of this kind may have."""
    fields = tuple(spec.encode_name for spec in msgspec.structs.fields(KINDS[kind].record))
    return (*fields, *ROUTE_FIELDS) if kind == "routes" else fields


def names_of(kind: str, field: str) -> tuple[str, ...]:
    return _keys(f"{field}, {_NAMES_IN.get((kind, field)) or _NAMES.get(field, '')}")


def names_of_part(part: str) -> tuple[str, ...]:
    return _keys(_PARTS[part])


def flow_of(heading: str) -> str:
    return next((flow for flow, names in _FLOWS.items() if key(heading) in _keys(names)), heading)


@cache
def known_keys() -> frozenset[str]:
    fields = [name for kind in KINDS for field in fields_of(kind) for name in names_of(kind, field)]
    return frozenset([*fields, *(name for part in _PARTS for name in names_of_part(part))])
