// Grids of curves: one for each series of a job.

import { chart } from "./chart.js";
import { folded, html, legend, section } from "./dom.js";
import { amount, chance, compact, counted, signed } from "./format.js";

export const curves = (name, few = 3) => (page, site) => {
  // A status that an older worker stored does not describe its jobs.
  const job = site.jobs[name], { title = name, noun = "curve", unit = "values", period } = job ?? {}, isMonthly = period === "month";
  const matching = (job?.curves?.series ?? []).filter(
    (series) => page.matches(series.name) && series.forecast.some((value) => value != null),
  );
  if (!matching.length) return null;
  const [shown, more] = folded(page, `${name}/${site.site}`, matching, few, `${noun}s`);
  const { count, series: held } = job.curves;
  const which = held.length < count ? `the ${held.length} of ${counted(count, noun)} most at risk` : counted(count, noun);
  const keys = { actual: "what happened", forecast: "forecast", band: "80% interval" };
  if (shown.some((series) => series.capacity)) keys.threshold = "capacity";
  if (shown.some((series) => series.threshold && !series.capacity)) keys["baseline dashed"] = "90th percentile";
  const figures = shown.map((series) =>
    html(
      "figure",
      { class: "card" },
      html("figcaption", {}, html("b", {}, series.name), isMonthly ? year(job.view.years?.[series.name]) : peak(site.clock, job.curves, series)),
      chart(job.curves, series, site.clock, isMonthly),
    ),
  );
  const note = `${site.site} · ${unit.charAt(0).toUpperCase()}${unit.slice(1)}, for ${which}${isMonthly || held.length < count ? "" : ", the most at risk first"}.`;
  return section(name, title, note, html("div", { class: "plots" }, figures), html("div", { class: "foot" }, legend(keys), more));
};

function peak(clock, { times }, series) {
  const place = series.forecast.indexOf(Math.max(...series.forecast));
  const text = `Peak ${amount(series.forecast[place])}, ${clock.moment(Date.parse(times[place]))}`;
  if (!series.capacity) return html("span", {}, text);
  const odds = chance(Math.max(0, ...(series.probability ?? [])));
  return html("span", {}, `${text} · `, html("em", { class: series.warned?.some(Boolean) ? "bad" : "" }, `${odds} to reach capacity`));
}

function year(total) {
  if (!total) return null;
  const change = total.previous ? `, ${signed(total.forecast / total.previous - 1)}` : "";
  return html("span", {}, `Year ahead: ${compact(total.forecast)} (${compact(total.low)} to ${compact(total.high)})${change}`);
}
