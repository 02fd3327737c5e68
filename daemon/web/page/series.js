// One node, group, machine or flow: its curve and totals, its roster, and the reasons for its forecast.

import { chart } from "./chart.js";
import { curve, curveColumns, curveRows, dailyPeaks, partKeys, partName, withX } from "./curve.js";
import { address, html, link, note, part, tiles } from "./dom.js";
import { HOUR, amount, capitalised, chance, counted, instant, percent, range, signed } from "./format.js";
import { rowsOf } from "./source.js";
import { column, figure, table, tableCard, textColumn } from "./table.js";

const TOTALS = { hour: "By hour", shift: "By shift", day: "By day", week: "By week", roster: "Roster" };

export const getSeries = (page, site, job, series) => page.source.get("series", { site: site.site, job, series }, site.jobs[job].edition);

// Which table of a series to show: the one that is asked for if it has it, and otherwise its own periods.
const tableOf = (page, { tables }) => [page.query.by ?? page.report?.by, "periods"].find((by) => Object.hasOwn(tables, by ?? "") && (by in TOTALS || by === "periods"));
const periodOf = (job, by) => (by === "periods" ? job.period : by);
const unitOf = (job, by) => (by === "periods" ? `${capitalised(job.unit)}: ${job.point_forecast}` : `Each ${by}'s total: expected value`);

export function smallCurve(page, site, name, series) {
  const job = site.jobs[name], asked = tableOf(page, series), by = ["day", "week"].includes(asked) ? asked : "periods", period = periodOf(job, by);
  const rows = curveRows(series, by, job.period, 1), about = { name: `${series.name}, ${site.site}`, title: link({ site: site.site, job: name, series: series.name }, series.name) };
  const peak = `Peak ${by === "periods" ? "" : `${job.period} `}${amount(series.peak)}, ${site.clock.of(job.period)(series.peak_at)}`;
  const odds = series.capacity != null && [" · ", html("em", { class: series.overload_from && "bad" }, `${series.probability > 0.99 ? "" : "up to "}${chance(series.probability)} to reach capacity`)];
  return figure(page, { ...about, remark: [peak, odds], columns: curveColumns(site.clock, rows, period), rows }, curve(site.clock, `Forecast for ${series.name}`, rows, period));
}

export function seriesTiles(site, job, series) {
  const when = site.clock.of(job.period), times = series.tables.periods.time, [change, least, most] = series.route_change ?? [];
  const isSummed = "mean" in series.tables.periods;
  return tiles(
    [/min|window/.test(job.period) ? "Peak" : `Peak ${job.period}`, amount(series.peak), `${when(series.peak_at)}; 80% interval ${range(series.peak_low, series.peak_high)}`],
    series.capacity != null && ["Highest chance to reach capacity", chance(series.probability), `Capacity ${amount(series.capacity)}${series.overload_from ? `; first warned of ${when(series.overload_from)}` : ""}`, series.overload_from && "bad"],
    isSummed && ["Expected in all", amount(series.total), `${when(times[0])} to ${when(times.at(-1))}`],
    isSummed && series.base_total != null && ["Against the base", signed(amount)(series.total - series.base_total), `${amount(series.base_total)} without the scenario`],
    change != null && ["Newest route change", signed(percent)(change), range(least, most, signed(percent))],
  );
}

export function seriesFigures(page, site, name, series) {
  const job = site.jobs[name], { clock } = site, by = tableOf(page, series), period = periodOf(job, by);
  const choices = ["periods", ...Object.keys(TOTALS).filter((each) => series.tables[each])].filter((each) => each === by || periodOf(job, each) !== period && (each === "periods" || each !== job.period));
  const tab = (each) => html("a", { href: address({ ...page.query, by: each }), "aria-current": each === by ? "true" : null }, TOTALS[periodOf(job, each)] ?? `By ${job.period.replace("min", " minutes")}`);
  const tabs = choices.length > 1 && html("p", { class: "tabs" }, choices.map(tab));
  if (by === "roster") return [tabs, roster(page, clock, series)];
  const rows = curveRows(series, by, job.period, 2), coming = rows.filter((row) => row.forecast != null), label = `${series.name} by ${period}`;
  const columns = curveColumns(clock, rows, period);
  return [
    tabs,
    figure(page, { name: `${label}, with its history`, title: unitOf(job, by), remark: `Model: ${job.model}. Times are in ${clock.zone}.`, columns, rows }, curve(clock, `Forecast for ${label}`, rows, period, true)),
    by === "periods" && /^hour|min$/.test(period) && name !== "workload" && part("Each day's peak", peakTable(page, clock, series.name, coming)),
    reasons(page, site, job, series),
    part("The forecast", tableCard(page, label, columns, coming)),
    series.members && part(`Its ${counted(series.members.length, "node")}`, tableCard(page, `nodes of ${series.name}`,
      [textColumn("Node", "node", (node) => link({ site: site.site, job: name, series: node }, node))], series.members.map((node) => ({ node })))),
  ];
}

const peakTable = (page, clock, name, coming) =>
  tableCard(page, `daily peaks of ${name}`, [
    textColumn("Day", "day", (_, row) => [clock.date(row.time), row.isPart && " (part)"]),
    textColumn("At", "time", clock.time),
    column("Peak", "forecast"),
    column("80% interval", "low", (low, row) => range(low, row.high)),
    column(null, "high"),
    column("Capacity", "capacity"),
    column("Highest chance to reach it", "overload_probability", chance),
  ], dailyPeaks(coming), 14);

function reasons(page, site, job, series) {
  const found = rowsOf(series.tables.reasons), [peak, all] = ["peak", "all"].map((name) => found.find((row) => row.name === name));
  if (!peak) return null;
  const rows = partKeys(peak).map((key) => ({ part: partName(key), peak: peak[key], all: all[key] })).filter((row) => row.peak || row.all);
  const sum = (field) => rows.reduce((total, row) => total + row[field], 0), reach = Math.max(...rows.map((row) => Math.abs(row.peak))) || 1;
  const written = (value, row) => (row === rows[0] || row.isSum ? amount : signed(amount))(value);
  const withBar = (value, row) => [!row.isSum && html("i", { class: value < 0 ? "share less" : "share", style: `width: ${(6 * Math.abs(value)) / reach}em` }), written(value, row)];
  return rows.length > 0 && part(
    "Why",
    note("What each cause adds to those above it. They add up to the expected value, which can lie a little off the median."),
    tableCard(page, `reasons for ${series.name}`, [textColumn("Cause", "part"), column(`At the peak, ${site.clock.of(job.period)(peak.time)}`, "peak", withBar), column("In all", "all", written)],
      [...rows, { part: "Expected value", peak: +sum("peak").toFixed(6), all: +sum("all").toFixed(6), isSum: true, tone: "sum" }]),
  );
}

function roster(page, clock, series) {
  const rows = withX(rowsOf(series.tables.roster)).map((row, at) => ({ ...row, x: at })), name = `roster of ${series.name}`;
  const span = [-0.6, rows.length - 0.4], firsts = rows.filter((row, at) => row.whole && row.time.slice(0, 10) !== rows[at - 1]?.time.slice(0, 10));
  const drawing = chart({
    label: `People on each shift at ${series.name}`, span, isTall: true,
    ticks: firsts.filter((_, at) => at % Math.ceil(firsts.length / 8) === 0).map((row) => [row.x - 0.5, clock.day(row.time).slice(4)]),
    marks: [
      rows.some((row) => row.temporary) && { kind: "bars", style: "notice", name: "temporary", rows, y: "people", width: 0.8 },
      { kind: "bars", style: "forecast", name: "regular", rows, y: "regular", width: 0.8 },
      { kind: "dots", style: "actual", name: "without the scenario", rows, y: "base" },
    ],
    readout: (row) => `${row.name}, ${clock.moment(row.time)}: ${amount(row.people)} people`,
  });
  const columns = [
    textColumn("From", "time", clock.moment),
    textColumn("Shift", "name", (text, row) => [text, !row.whole && " (part)"]),
    column("Hours", "end", (end, row) => amount((instant(end) - instant(row.time)) / HOUR)),
    ["people", "regular", "temporary"].map((key) => column(capitalised(key), key)),
    column("Without the scenario", "base"),
    column("Difference", "difference", signed(amount)),
  ];
  return figure(page, { name, title: "People on each shift", remark: "The fewest who cover every hour's forecast. A shift that the forecast holds only part of is staffed for that part." }, drawing, table(page, name, columns, rows));
}
