// What needs action: what, when, by how much, how likely and why.

import { address, html, legend, link, note, section } from "./dom.js";
import { DAY, HOUR, amount, capitalised, chance, counted, duration, highest, hours, instant, percent, sentence, words } from "./format.js";
import { dataAge, isOld, troublesOf } from "./health.js";
import { column, figure, tableCard, textColumn } from "./table.js";
import { timeline } from "./timeline.js";

const CARDS = 6, TRACKS = 8;
// The server ranks a peak that comes most days lowest. It needs no action.
const DAILY_PEAK = 5;

export async function openWarnings(page, sites) {
  const own = async (site) => {
    const { warnings } = await page.source.get("warnings", { site: site.site, limit: Number.MAX_SAFE_INTEGER }, site.warnings_edition);
    return warnings.filter((warning) => instant(warning.valid_until) > site.clock.now).map((warning) => [site, warning]);
  };
  return mostPressing((await Promise.all(sites.filter((site) => site.alerts + site.notices).map(own))).flat());
}

const mostPressing = (pairs) =>
  pairs.sort(([, one], [, other]) => one.rank - other.rank || instant(one.from) - instant(other.from) || other.probability - one.probability);

export const warningCount = (sites, severity) => sites.reduce((sum, site) => sum + site[severity], 0);

export async function needsAction(page) {
  const { sites } = page, leading = mostPressing(sites.flatMap((site) => site.warnings.map((warning) => [site, warning])));
  const pressing = leading.filter(([, warning]) => warning.rank !== DAILY_PEAK);
  const [alerts, notices] = ["alerts", "notices"].map((severity) => warningCount(sites, severity));
  const overloads = sites.flatMap((site) => Object.entries(site.jobs).filter(([, job]) => job.overloaded).map(([name, job]) => [
    " ",
    link({ site: site.site, job: name }, `${counted(job.overloaded, job.noun)} may reach capacity${sites.length > 1 ? ` at ${site.site}` : ""}`),
    ".",
  ]));
  const all = await openWarnings(page, [...new Set(pressing.slice(0, TRACKS).map(([site]) => site))]);
  return section(
    "action",
    "Needs action",
    alerts + notices > 0 && note(link({ site: page.query.site, view: "warnings" }, [alerts && counted(alerts, "alert"), notices && counted(notices, "notice")].filter(Boolean).join(" and ")), ", the most pressing first.", overloads.slice(0, CARDS)),
    !pressing.length && allClear(page, notices),
    warningCards(page, pressing.slice(0, CARDS).map((pair) => [...pair, furtherWarnings(page, pair, all)])),
    pressing.length > 1 && agenda(page, pressing.slice(0, TRACKS), all),
  );
}

const ofSubject = (all, [site, first]) =>
  all.filter(([at, warning]) => at === site && warning.job === first.job && warning.subject === first.subject).map(([, warning]) => warning);

// A subject has one card, for its first warning, and a later one may be far worse.
function furtherWarnings(page, [site, first], all) {
  const others = ofSubject(all, [site, first]).filter(({ key, rank }) => key !== first.key && rank !== DAILY_PEAK);
  const worst = highest(others, (warning) => (warning.kind === "load" ? warning.expected_peak - warning.threshold : warning.probability));
  return worst && html("p", { class: "further" },
    others.length > 1 ? `The worst of ${others.length} more: ` : "Also: ",
    link(warningAddress(site, worst), worst.kind === first.kind ? warningTime(page, site, worst) : headline(worst)), ". ",
    html("b", {}, extent(worst)), ` Chance ${likelihood(worst)}.`);
}

function allClear(page, notices) {
  if (troublesOf(page, page.sites).some(({ isSevere, isDoubt }) => isSevere || isDoubt)) {
    return html("p", { class: "card trouble" }, "There is no all-clear: the trouble above may hide what needs action.");
  }
  const jobs = page.sites.map((site) => site.jobs.volumes).filter(Boolean), sum = (field) => jobs.reduce((all, job) => all + job[field], 0);
  const unchecked = sum("count") - sum("with_capacity");
  const limits = !unchecked ? "" : sum("with_capacity") ? ` For ${counted(unchecked, "node")}, no capacity is stated.` : " No node has a stated capacity, so no overload can be foreseen.";
  return html("p", { class: unchecked && !sum("with_capacity") ? "card quiet" : "card quiet calm" }, notices ? "Only the usual daily peaks are expected." : "No warning is open.", limits, page.report?.notes.length > 0 && " Mind the notes on the input.");
}

export const warningCards = (page, pairs) => pairs.length > 0 && html("div", { class: "plots cards" }, pairs.map((pair) => warningCard(page, ...pair)));

function warningCard(page, site, warning, further) {
  const job = site.jobs[warning.job];
  return html(
    "article",
    { class: `card warning ${warning.severity}` },
    html("p", { class: "headline" }, html("b", {}, link(warningAddress(site, warning), headline(warning))), html("b", { class: "chance" }, likelihood(warning))),
    html("p", { class: "when" }, `${capitalised(warning.severity)} · ${warningTime(page, site, warning)}`, page.all.length > 1 && ` · ${site.site}`),
    html("p", {}, html("b", {}, extent(warning)), " ", warning.why.map(sentence).join(" ")),
    further,
    isOld(site, job) && dataAge(page, site, job),
  );
}

export function warningTable(page, name, pairs) {
  const rows = pairs.map(([site, warning]) => ({ ...warning, at: site, what: headline(warning), extent: extent(warning), why: warning.why.map(sentence).join(" ") }));
  return tableCard(page, name, [
    textColumn("What", "what", (text, row) => link(warningAddress(row.at, row), text)),
    textColumn(page.sites.length > 1 && "Site", "site"),
    textColumn("When", "from", (_, row) => [warningTime(page, row.at, row), isOld(row.at, row.at.jobs[row.job]) && " (from old data)"]),
    textColumn("How much", "extent"),
    column("Chance", "probability", (_, row) => likelihood(row)),
    textColumn("Severity", "severity"),
    ["subject", "to", "expected_peak", "threshold", "why"].map((key) => column(null, key)),
  ], rows);
}

export async function warningsView(page) {
  const pairs = await openWarnings(page, page.sites);
  return section("warnings", "Warnings", note(`${counted(pairs.length, "warning")}, the most pressing first.`), !pairs.length && allClear(page, 0), warningTable(page, "warnings", pairs));
}

// A warning is shown with its subject, so its address still leads somewhere once it has ended.
function warningAddress(site, { job, subject, kind, details, key }) {
  const series = { stoppage: details.call, silence: null, complexity: null }[kind];
  return { site: site.site, job, series: series === undefined ? subject : series, warning: key };
}

export const concerns = (warning, job, series) => warning.job === job && [warning.subject, warning.details.call].includes(series);

// One track for each subject, so that what falls in the same shift is seen together.
function agenda(page, leading, all) {
  const groups = Map.groupBy(leading, ([{ clock }]) => `${clock.zone} ${Math.floor(clock.now / HOUR)}`);
  const drawn = [...groups.values()].map((pairs) => {
    const { clock } = pairs[0][0], last = Math.max(clock.now + 2 * DAY, ...pairs.map(([, warning]) => instant(warning.to) + HOUR));
    return timeline(`Time line of warnings, ${clock.zone}`, clock, clock.now - 3 * HOUR, last, (bar) => pairs.map(([site, first]) => [
      link({ ...warningAddress(site, first), warning: null }, subjectOf(first)),
      [ofSubject(all, [site, first]).map((warning) => bar(`span ${warning.severity}`, warning.from, warning.to, { href: address(warningAddress(site, warning)), "aria-label": `${headline(warning)}, ${clock.span(warning.from, warning.to)}`, tabindex: -1 }))],
    ]));
  });
  const columns = ["site", "subject", "severity", "from", "to"].map((key) => textColumn(capitalised(key), key));
  const about = { name: "warnings by time", title: "When", columns: [...columns, column("Chance", "probability", chance)], rows: leading.flatMap((pair) => ofSubject(all, pair)) };
  return figure(page, about, drawn, legend({ "bars alert": "alert", "bars notice": "notice" }));
}

const subjectOf = ({ kind, subject, details, job }) =>
  kind === "complexity" || job === "workload" ? capitalised(words(subject)) : kind === "stoppage" ? subject : (details.vessel ?? subject);

export function headline(warning) {
  const { kind, details, threshold, expected_peak: peak } = warning, name = subjectOf(warning), verb = (sure, unsure) => (warning.probability >= 0.5 ? sure : unsure);
  if (kind === "overrun") return `${name} ${verb("will likely", "may")} leave late`;
  if (kind === "conflict") return `${name} ${verb("will likely", "may")} wait for ${details.berth ? `berth ${details.berth}` : "its berth"}`;
  if (kind === "stoppage") return `Crane ${name} has stopped on ${details.vessel ?? details.call}`;
  if (kind === "silence") return "No moves are arriving";
  if (kind === "complexity") return `${name} ${verb("will likely", "may")} be hard to run`;
  if (kind !== "load") return `${name}: ${kind}`;
  if (warning.job === "workload") return `${name} ${verb("will likely", "may")} run short`;
  if (details.against === "capacity") return `${name} ${peak > threshold ? "over" : "may reach"} capacity`;
  return `${name} ${details.unusual ? "unusually busy" : "at its usual peak"}`;
}

const isObserved = ({ kind }) => kind === "stoppage" || kind === "silence";
const likelihood = (warning) => (isObserved(warning) ? "seen" : chance(warning.probability));

function extent({ kind, details, threshold, expected_peak: peak, from, to }) {
  const late = (instant(to) - instant(from)) / HOUR;
  if (kind === "overrun") return `${hours(Math.abs(late))} ${late < 0 ? "to spare" : "late"}.`;
  if (kind === "conflict") return `${hours(peak)} wait.`;
  if (kind === "complexity") return `${amount(peak)} machines.`;
  if (kind !== "load") return "";
  if (details.against !== "capacity") return peak <= threshold ? "" : `${percent(peak / threshold - 1)} above its busy level.`;
  return peak > threshold ? `${amount(peak - threshold)} over${threshold && peak >= 1.01 * threshold ? ` (${percent(peak / threshold - 1)})` : ""}.` : `${amount(threshold - peak)} to spare.`;
}

function warningTime(page, { clock, jobs }, warning) {
  const [from, to] = [warning.from, warning.to].map(instant);
  if (isObserved(warning)) return `Since ${clock.moment(from)}`;
  const days = [...new Set([clock.day(from), clock.day(to - 1)])].join(" to ");
  const span = jobs[warning.job]?.period === "day" ? days : warning.kind === "overrun" ? `due to leave ${clock.moment(from)}` : clock.span(from, to);
  // A report may be read at any time.
  return page.report || to <= clock.now ? span : `${from > clock.now ? `In ${duration(from - clock.now)}` : "Now"}: ${span}`;
}
