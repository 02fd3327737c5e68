// Whether what is shown can be trusted: the service, each site's feed, and the age of each job's data.

import { html, link } from "./dom.js";
import { MINUTE, duration, instant, sentence } from "./format.js";

const HANDOVER_SHOWN = 5 * MINUTE, MOST_TROUBLES = 6;

export const isOld = (site, job) => instant(job?.current_until) < site.clock.now;

export function dataAge(page, site, job) {
  if (!job.known_until) return html("span", { class: "age old" }, job.has_published ? "No forecast yet" : "Catching up");
  const { clock } = site, end = instant(job.known_until), age = clock.now - end;
  const until = { month: clock.month(end - 1), day: clock.date(end - 1) }[job.period] ?? clock.moment(end);
  const ago = page.report ? (isOld(site, job) ? `, ${duration(age)} before the other data ends` : "") : age >= MINUTE ? `, ${duration(age)} ago` : "";
  return html("span", { class: isOld(site, job) ? "age old" : "age" }, `${isOld(site, job) ? "Old data, up" : job.period === "arrival" ? "Arrivals and departures up" : "Data up"} to ${until}${ago}`);
}

// Each has its site, if any, its text, and whether it means that warnings may be missing.
export function troublesOf(page, sites) {
  return [...serviceTroubles(page).map((text) => ({ text, isSevere: true })), ...sites.flatMap((site) => siteTroubles(page, site))];
}

export function troubleCards(page) {
  const found = troublesOf(page, page.sites).sort((one, other) => other.isSevere - one.isSevere);
  const shown = page.query.view === "health" ? found : found.slice(0, MOST_TROUBLES);
  return [
    shown.map(({ site, text, isSevere }) =>
      html("p", { class: isSevere ? "card trouble severe" : "card trouble" }, site && page.all.length > 1 && [link({ site }, html("b", {}, site)), ": "], sentence(text))),
    shown.length < found.length && html("p", { class: "card trouble" }, link({ site: page.query.site, view: "health" }, `And ${found.length - shown.length} more`)),
  ];
}

function serviceTroubles({ mode, troubles }) {
  if (mode !== "live" || !troubles.length) return [];
  const kafka = troubles.find((text) => text.startsWith("Kafka"));
  if (kafka) return [`no new data can arrive, so these forecasts are not being updated. ${kafka}`];
  const cause = troubles.find((text) => !text.endsWith("catching up")) ?? "it is catching up";
  return [`this worker is not ready, so what is shown may be behind (${cause})`];
}

function siteTroubles(page, site) {
  const { clock } = site, jobs = Object.values(site.jobs), titles = (some) => some.map((job) => job.title).join(", ");
  const severe = [], mild = [], old = Map.groupBy(jobs.filter((job) => isOld(site, job)), (job) => dataAge(page, site, job).textContent);
  if (site.refused) severe.push(`its stored state is refused: ${site.refused}`);
  if (!site.attended) severe.push("no worker is running this site, so its forecasts are not being updated. Another worker should take it over shortly");
  if (site.stale) severe.push(`the feed is stale: nothing has arrived for ${duration(clock.now - instant(site.last_heard))}`);
  for (const [age, some] of old) severe.push(`${titles(some)}: ${age.replace("Old", "old")}. What is forecast from it is not current`);
  for (const job of jobs) if (job.failure) severe.push(`${job.title} has failed, and is not being updated: ${job.failure}`);
  if (jobs.some((job) => !job.has_published && !job.failure)) severe.push("it is catching up. Forecasts follow once it has");
  else if (jobs.some((job) => !job.known_until)) severe.push(`${titles(jobs.filter((job) => !job.known_until))}: there is no forecast yet`);
  if (!jobs.length && !site.refused) severe.push("it has no history to forecast from yet");
  if (clock.now - instant(site.taken_over) < HANDOVER_SHOWN) mild.push(`a worker took this site over at ${clock.time(site.taken_over)}, from its stored state`);
  const doubts = (site.doubts ?? []).map(({ text }) => ({ site: site.site, text: `check the records: ${text}`, isSevere: false, isDoubt: true }));
  return [...[...severe, ...mild].map((text) => ({ site: site.site, text, isSevere: severe.includes(text) })), ...doubts];
}
