// What needs attention: trouble with a site's feed or jobs, then alerts, then notices.

import { folded, html, legend, section } from "./dom.js";
import { HOUR, amount, chance, counted, duration, sentence } from "./format.js";
import { timeline } from "./timeline.js";

const FEW_ALERTS = 8, FEW_SUBJECTS = 6, BEHIND = 4 * HOUR, AHEAD = 48 * HOUR;

const isOpen = (site, { valid_until }) => Date.parse(valid_until) > site.clock.now;

export function openCount(sites, severity) {
  const groups = sites.flatMap((site) => site.warning_counts.filter((group) => isOpen(site, group)));
  return groups.reduce((sum, group) => sum + (group.severity === severity ? group.count : 0), 0);
}

export function troubles(page) {
  return page.sites.flatMap((site) => {
    const found = [], jobs = Object.entries(site.jobs);
    if (site.refused) found.push(`its stored state is refused: ${site.refused}`);
    if (site.stale) found.push(`the feed is stale. Nothing has arrived for ${duration(site.clock.now - Date.parse(site.last_heard))}`);
    for (const [name, job] of jobs) if (job.failure) found.push(`the ${name} job failed: ${job.failure}`);
    if (jobs.some(([, job]) => !job.has_published && !job.failure)) found.push("catching up. Forecasts follow once it has");
    const ends = jobs.filter(([, job]) => job.curves).map(([, job]) => Date.parse(job.curves.times.at(-1)));
    if (ends.length && Math.max(...ends) < site.clock.now) {
      const newest = Math.max(...Object.values(site.newest).map(Date.parse));
      found.push(`the newest data is from ${site.clock.date(newest)}, so these forecasts lie in the past`);
    }
    return found.map((text) => html("p", { class: "card trouble" }, html("b", {}, site.site), `: ${text}.`));
  });
}

export function warnings(page) {
  const all = page.sites
    .flatMap((site) => site.warnings.map((warning) => ({ site, warning })))
    .filter(({ warning }) => page.matches(warning.subject, warning.details.vessel))
    .sort((one, other) => Date.parse(one.warning.from) - Date.parse(other.warning.from));
  const open = all.filter(({ site, warning }) => isOpen(site, warning));
  const of = (severity) => open.filter(({ warning }) => warning.severity === severity);
  const [alerts, moreAlerts] = folded(page, "alerts", of("alert"), FEW_ALERTS, "alerts");
  const [notices, moreNotices] = folded(page, "notices", of("notice"), 0, "notices");
  const [subjects, moreSubjects] = folded(page, "subjects", bySubject([...of("alert"), ...of("notice")]), FEW_SUBJECTS, "rows");
  const [lapsed, moreLapsed] = folded(page, "lapsed", all.filter((each) => !open.includes(each)), 0, "that have lapsed");
  const counts = ["alert", "notice"].map((severity) => openCount(page.sites, severity));
  const list = (items) => items.length > 0 && html("div", { class: "card notices" }, items.map((each) => row(page, each)));
  return section(
    "warnings",
    "Open warnings",
    counts.some(Boolean) && `${counted(counts[0], "alert")} and ${counted(counts[1], "notice")}, the soonest first.`,
    !counts.some(Boolean) && html("p", { class: "card calm" }, "No warning is open."),
    html("div", { class: "plots alerts" }, alerts.map((each) => card(page, each))),
    moreAlerts,
    subjects.length > 0 && agenda(subjects),
    html("div", { class: "foot" }, open.length > 0 && legend({ "block threshold": "alert", "block notice": "notice" }), html("span", {}, moreSubjects, moreNotices, moreLapsed)),
    list(notices), list(lapsed),
  );
}

function bySubject(items) {
  const groups = new Map();
  for (const { site, warning } of items) {
    const id = JSON.stringify([site.site, warning.kind, warning.subject]);
    groups.set(id, { site, warnings: [...(groups.get(id)?.warnings ?? []), warning] });
  }
  return [...groups.values()];
}

// One row for each subject, so that what falls in the same shift is seen together.
function agenda(subjects) {
  let shownDays, line;
  const rows = subjects.map(({ site: { clock }, warnings }) => {
    // Sites in another zone, or at another point of a replay, have other days.
    const ownDays = `${clock.zone} ${Math.floor(clock.now / HOUR)}`, isNew = ownDays !== shownDays;
    if (isNew) [shownDays, line] = [ownDays, timeline(clock, BEHIND, AHEAD)];
    const { bar, days, track } = line, [{ kind, subject, details }] = warnings;
    const bars = warnings.map((warning) => bar(`warning-${warning.severity}`, Date.parse(warning.from), Date.parse(warning.to)));
    const name = details.vessel ?? subject;
    const heading = isNew && html("div", { class: "days" }, html("span", {}), days());
    const label = kind === "complexity" ? html("b", {}, `${name} network`) : html("button", { class: "find", "data-find": name, title: `Show only ${name}` }, name);
    return [heading, html("div", {}, label, track(bars))];
  });
  return html("div", { class: "card agenda" }, rows);
}

function card(page, { site, warning }) {
  return html(
    "article",
    { class: "card alert" },
    html("p", { class: "headline" }, html("b", {}, headline(warning)), html("b", { class: "bad" }, chance(warning.probability))),
    html("p", { class: "when" }, when(site.clock, warning), page.sites.length > 1 && ` · ${site.site}`),
    html("p", {}, warning.why.map(sentence).join(" ")),
  );
}

function row(page, { site, warning }) {
  const id = `warning/${warning.key}`, isUnfolded = page.unfolded.has(id);
  return html(
    "article",
    {},
    html(
      "button",
      { "data-fold": id, "aria-expanded": isUnfolded },
      html("b", {}, headline(warning)),
      html("span", { class: "when" }, when(site.clock, warning), page.sites.length > 1 && ` · ${site.site}`),
      html("b", { class: "chance" }, chance(warning.probability)),
    ),
    isUnfolded && html("p", {}, warning.why.map(sentence).join(" ")),
  );
}

function headline({ kind, subject, details, threshold }) {
  if (kind === "overrun") return `${details.vessel ?? subject} leaves late`;
  if (["conflict", "stoppage", "silence"].includes(kind)) return `${details.vessel ?? subject}: ${kind}`;
  if (kind === "complexity") return `High complexity in the ${subject} network`;
  if (details.against === "capacity") return `${subject} over capacity`;
  return details.unusual ? `${subject} unusually busy` : `${subject} above ${amount(threshold)} an hour`;
}

function when(clock, warning) {
  const from = Date.parse(warning.from), to = Date.parse(warning.to);
  const span = `${clock.moment(from)} to ${clock.date(from) === clock.date(to) ? clock.time(to) : clock.moment(to)}`;
  return from > clock.now ? `In ${duration(from - clock.now)}: ${span}` : to > clock.now ? `Now: ${span}` : span;
}
