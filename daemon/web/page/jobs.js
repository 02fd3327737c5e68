// What each job shows of a site: in brief on the overview, whole in its own view, and one of its series.

import { callReasons, callTable, callTiles, lineUp } from "./berths.js";
import { grid, html, legend, link, note, part, section } from "./dom.js";
import { amount, capitalised, chance, counted, inNaturalOrder, percent, range, signed } from "./format.js";
import { dataAge } from "./health.js";
import { networks } from "./network.js";
import { routeChange } from "./reroutes.js";
import { getSeries, seriesFigures, seriesTiles, smallCurve } from "./series.js";
import { column, tableCard, textColumn } from "./table.js";
import { concerns, openWarnings, warningCards, warningTable } from "./warnings.js";
import { workload } from "./workload.js";

const ORDER = ["volumes", "berth", "workload", "complexity", "equipment", "throughput"];
const FEW_CURVES = 6, FEW_ROWS = 8, MOST_CARDS = 3;

export const inOrder = (names) => [...ORDER.filter((name) => names.includes(name)), ...names.filter((name) => !ORDER.includes(name))];
export const getListing = async (page, site, job) => (await page.source.get("listing", { site: site.site, job }, site.jobs[job].edition)).series;

// With the jobs' own views, which the overview leaves out.
export const getSite = (page, site) => (site.whole ??= page.source.get("site", { site: site.site }));

export async function jobSection(page, site, name, isWhole) {
  const job = site.jobs[name], [whole, lines] = await Promise.all([getSite(page, site), getListing(page, site, name)]);
  const view = whole.jobs[name]?.view ?? {}, title = [job.title, page.all.length > 1 && html("span", {}, ` · ${site.site}`)];
  return section(
    name,
    isWhole ? title : link({ site: site.site, job: name }, title),
    note(dataAge(page, site, job), job.model && ` · Model: ${job.model}`),
    (job.notes ?? []).filter((text) => !page.report?.notes.some((said) => said.endsWith(text))).map((text) => note(text)),
    isWhole && (await chosenWarning(page, site)),
    scenarioChanges(page, site, name, whole.changes?.[name]),
    (lines.length > 0 || name === "complexity") && (await (BODIES[name] ?? curves)({ page, site, name, job, view, lines, isWhole })),
  );
}

const BODIES = {
  berth: async ({ page, site, isWhole }) => {
    const calls = await getCalls(page, site);
    return [lineUp(page, site, calls), callTable(page, site, calls, isWhole || page.report ? undefined : FEW_ROWS)];
  },
  workload: async ({ page, site, view }) => workload(page, site, view, site.jobs.berth ? await getListing(page, site, "berth") : []),
  complexity: async (shown) => [networks(shown.page, shown.site, shown.view), shown.isWhole && part("The measures behind the classes", await curveGrid(shown, shown.lines, Infinity))],
  throughput: async (shown) => [years(shown), await curveGrid(shown, mostAtRisk(shown.lines), shown.isWhole ? 2 * FEW_CURVES : FEW_CURVES)],
};

// A ship is marked as late just when a warning says so.
async function getCalls(page, site) {
  const [calls, warnings] = await Promise.all([getListing(page, site, "berth"), openWarnings(page, [site])]);
  const late = new Set(warnings.filter(([, warning]) => warning.kind === "overrun").map(([, warning]) => warning.subject));
  return calls.map((call) => ({ ...call, isLate: late.has(call.call) }));
}

const mostAtRisk = (lines) =>
  lines.toSorted((one, other) => !!other.overload_from - !!one.overload_from || (other.probability ?? -1) - (one.probability ?? -1) || overBy(other) - overBy(one) || other.total - one.total);
const overBy = (line) => (line.overload_from ? line.peak / (line.capacity || 1) : 0);

async function curveGrid({ page, site, name }, lines, most) {
  const found = await Promise.all(lines.slice(0, most).map((line) => getSeries(page, site, name, line.name)));
  const has = (field) => found.some(({ tables }) => Object.values(tables).some((columns) => columns[field]));
  const keys = {
    actual: "what happened", forecast: "forecast", interval: "80% interval", base: has("base") && "without the scenario",
    "last-year": (has("last_year") || site.jobs[name].period === "month") && "a year before",
    "alert dashed": has("capacity") && "capacity", "baseline dashed": found.some(({ tables, capacity }) => capacity == null && tables.periods.threshold) && "90th percentile",
  };
  return [grid(found.map((series) => smallCurve(page, site, name, series))), legend(keys)];
}

async function curves(shown) {
  const { page, site, name, job, view, lines, isWhole } = shown, isScenario = lines.some((line) => line.base_total != null);
  const moved = (line) => Math.abs(line.total - (line.base_total ?? 0));
  const ordered = isScenario ? mostAtRisk(lines).sort((one, other) => moved(other) - moved(one)) : mostAtRisk(lines);
  const groups = ordered.filter((line) => line.members), nodes = ordered.filter((line) => !line.members);
  const few = !isWhole && name === "equipment" ? FEW_CURVES / 2 : FEW_CURVES, isListed = isWhole || page.report;
  const first = isScenario ? "that the scenario changes most" : job.with_capacity ? "most at risk" : "largest";
  return [
    note(`${capitalised(["day", "week"].includes(page.report?.by) ? `totals by ${page.report.by}` : job.unit)}, for `, nodes.length > few ? [`the ${few} ${first} of `, link({ site: site.site, job: name }, counted(nodes.length, job.noun))] : counted(nodes.length, job.noun), "."),
    await curveGrid(shown, nodes, few),
    groups.length > 0 && part("Groups", seriesTable(shown, "group", groups, isWhole ? undefined : FEW_ROWS)),
    isListed && part(`All ${counted(nodes.length, job.noun)}`, seriesTable(shown, job.noun, job.with_capacity || isScenario ? nodes : nodes.toSorted((one, other) => inNaturalOrder(one.name, other.name)))),
    routeChange(page, site, view.route_impact, lines),
  ];
}

function seriesTable({ page, site, name, job }, noun, lines, few) {
  const when = site.clock.of(job.period), difference = (line) => (line.base_total == null ? null : +(line.total - line.base_total).toFixed(2));
  return tableCard(page, `${noun}s of ${site.site}`, [
    textColumn(capitalised(noun), "name", (series) => link({ site: site.site, job: name, series }, series)),
    column("Nodes", "nodes"),
    column("Peak", "peak"),
    column("80% interval", "peak_low", (low, line) => range(low, line.peak_high)),
    column(null, "peak_high"),
    textColumn("At", "peak_at", when),
    column("Capacity", "capacity"),
    column("Highest chance to reach it", "probability", chance),
    textColumn("First warned of", "overload_from", when),
    column("Expected in all", "total"),
    column("Without the scenario", "base_total"),
    column("Difference", "difference", signed(amount)),
  ], lines.map((line) => ({ ...line, nodes: line.members?.length, difference: difference(line), tone: line.overload_from && "over" })), few);
}

function years({ page, site, name, view, isWhole }, only) {
  const month = (text) => site.clock.month(`${text}-15T12:00Z`);
  const rows = Object.entries(view.years ?? {}).map(([flow, year]) => ({ flow, ...year, change: year.previous ? year.forecast / year.previous - 1 : null }));
  return tableCard(page, `years ahead of ${site.site}`, [
    textColumn("Flow", "flow", (series) => link({ site: site.site, job: name, series }, series)),
    textColumn("Year ahead", "from", (from, row) => `${month(from)} to ${month(row.to)}`),
    column("TEU", "forecast", (teu) => html("b", {}, amount(teu))),
    column("80% interval", "low", (low, row) => range(low, row.high)),
    ["to", "high", "model"].map((key) => column(null, key)),
    column("Year before", "previous"),
    column("Change", "change", signed(percent)),
    textColumn("Note", "fallback"),
  ], rows.filter((row) => row.flow === (only ?? row.flow)), isWhole ? undefined : FEW_ROWS);
}

const scenarioChanges = (page, site, job, changes) => changes && part(
  "Warnings that the scenario changes",
  !changes.length && note("None."),
  tableCard(page, `changed warnings of ${job} at ${site.site}`, [
    textColumn("Where", "series", (series) => (job === "complexity" ? series : link({ site: site.site, job, series }, series))),
    textColumn("Warning", "kind", (kind) => ({ "load-capacity": "capacity", "load-unusual": "unusually busy" })[kind] ?? kind),
    textColumn("Change", "change"),
    textColumn("When", "from", (from, row) => site.clock.span(from, row.to)),
    column(null, "to"), column("Peak", "peak"), column("Limit", "threshold"), column("Chance", "probability", chance),
  ], changes, FEW_ROWS),
);

async function chosenWarning(page, site) {
  if (page.query.warning == null) return null;
  const chosen = (await openWarnings(page, [site])).filter(([, warning]) => warning.key === page.query.warning);
  return warningCards(page, chosen) || html("p", { class: "card trouble" }, "The warning at this address is no longer open.");
}

export async function seriesView(page, site, name) {
  const job = site.jobs[name], isCall = job.period === "arrival";
  const [series, all, chosen] = await Promise.all([getSeries(page, site, name, page.query.series), openWarnings(page, [site]), chosenWarning(page, site)]);
  const others = all.filter(([, warning]) => concerns(warning, name, series.name) && warning.key !== page.query.warning);
  const calls = isCall && (await getCalls(page, site)), call = isCall && calls.find((each) => each.name === series.name);
  return section(
    "series",
    series.vessel ?? series.name,
    note(page.all.length > 1 && [link({ site: site.site }, site.site), " · "], link({ site: site.site, job: name }, job.title), " · ", dataAge(page, site, job)),
    chosen,
    warningCards(page, others.slice(0, MOST_CARDS)),
    isCall ? callTiles(site, call) : seriesTiles(site, job, series),
    name === "throughput" && years({ page, site, name, view: (await getSite(page, site)).jobs[name].view }, series.name),
    isCall ? [lineUp(page, site, calls, call), callReasons(page, call)] : seriesFigures(page, site, name, series),
    others.length > MOST_CARDS && part("All its warnings", warningTable(page, `warnings of ${series.name}`, others)),
  );
}
