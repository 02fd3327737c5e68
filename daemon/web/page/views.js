// Which view an address names, and the overview of all sites.

import { accuracyView } from "./accuracy.js";
import { html, link, section } from "./dom.js";
import { inNaturalOrder } from "./format.js";
import { dataAge, troublesOf } from "./health.js";
import { inOrder, jobSection, seriesView } from "./jobs.js";
import { searchView } from "./search.js";
import { column, tableCard, textColumn } from "./table.js";
import { needsAction, warningsView } from "./warnings.js";

// With more, the overview lists the sites and leaves their forecasts to each one's own.
const MOST_TOGETHER = 4, MOST_IN_A_REPORT = 12;

export const shownTogether = ({ sites, report }) => (sites.length > (report ? MOST_IN_A_REPORT : MOST_TOGETHER) ? [] : sites);
// Monthly throughput warns of nothing.
export const canWarn = ({ sites }) => sites.some((site) => Object.keys(site.jobs).join() !== "throughput");

export async function forecastView(page) {
  const { site, job, series, view, q } = page.query, { sites } = page;
  if (q != null) return searchView(page);
  if (site != null && !sites.length) return page.missing(`There is no site “${site}”.`);
  if (!sites.length) return html("p", { class: "card trouble" }, page.mode === "live" ? "No site has sent records yet." : "Learning from history…");
  if (job != null) {
    const having = sites.filter((each) => Object.hasOwn(each.jobs, job));
    if (!having.length) return page.missing(`There is no job “${job}” here.`);
    if (series != null) return having.length > 1 ? page.missing("This address names no site.") : seriesView(page, having[0], job);
    return Promise.all(having.map((each) => jobSection(page, each, job, true)));
  }
  if (view != null) return ({ warnings: warningsView, accuracy: accuracyView, health: siteTable })[view]?.(page) ?? page.missing(`There is no view “${view}”.`);
  const together = shownTogether(page);
  const sections = jobNames(together).flatMap((name) => together.filter((each) => each.jobs[name]).map((each) => jobSection(page, each, name, false)));
  return Promise.all([canWarn(page) && needsAction(page), reportNotes(page), !together.length && siteTable(page), ...sections]);
}

export const jobNames = (sites) => inOrder([...new Set(sites.flatMap((site) => Object.keys(site.jobs)))]);

function siteTable(page) {
  const rows = page.sites.map((site) => {
    const isSound = !troublesOf(page, [site]).some(({ isSevere }) => isSevere), jobs = inOrder(Object.keys(site.jobs));
    return { ...site, state: isSound ? "current" : "in trouble", data: jobs.map((name) => `${name} ${site.jobs[name].known_until ?? ""}`).join("; "), tone: site.alerts || !isSound ? "over" : null };
  });
  const ages = (site) => inOrder(Object.keys(site.jobs)).map((job) => html("small", { class: "line" }, link({ site: site.site, job }, site.jobs[job].title), " ", dataAge(page, site, site.jobs[job])));
  return section("sites", "Sites", tableCard(page, "sites", [
    textColumn("Site", "site", (site) => link({ site }, site)), column("Alerts", "alerts"), column("Notices", "notices"),
    !page.report && textColumn("State", "state"), textColumn("Data", "data", (_, site) => ages(site)),
  ], rows.sort((one, other) => other.alerts - one.alerts || inNaturalOrder(one.site, other.site))));
}

const listed = (texts) => html("ul", { class: "card" }, texts.map((text) => html("li", {}, text)));

export const reportNotes = ({ report }) => report?.notes.length > 0 && section("notes", "Notes", listed(report.notes));

export function madeFrom({ report, zones }) {
  const byZone = [...Map.groupBy(zones, ([, zone]) => zone)];
  const clocks = byZone.map(([zone, sites]) => `Times${byZone.length > 1 ? ` of ${sites.map(([site]) => site).join(", ")}` : ""} are in ${zone}.`);
  return report && section("about", "Made from", listed([...report.files, ...clocks]));
}
