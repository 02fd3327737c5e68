// How right the forecasts have been, beside the best simple baseline.

import { html, section } from "./dom.js";
import { amount, counted, percent } from "./format.js";

// A lead in words, by the job's period.
const AHEAD = {
  hour: (lead) => `${lead} h`,
  window: (lead) => `${20 * lead} min`,
  month: (lead) => counted(lead, "month"),
  arrival: () => "berthing",
};
const HEADER = ["Ahead", "Error", "Baseline's error", "In 80% interval", "Outcomes"];
// With fewer outcomes than this, being better or worse than the baseline is mostly luck.
const ENOUGH = 100;

export function accuracy(page) {
  const cards = page.sites.flatMap((site) =>
    Object.entries(site.jobs).map(([name, job]) => job.models.length > 0 && card(site, name, job)),
  );
  if (!cards.some(Boolean) || page.search) return null;
  const note = "Each outcome against the forecast that was issued for it. Errors are WAPE, and older outcomes count less.";
  return section("accuracy", "Accuracy", note, html("div", { class: "plots" }, cards));
}

// A status that an older worker stored has no title or period.
function card(site, name, { title = name, period, models: [serving], scores }) {
  const ahead = AHEAD[period] ?? String;
  const rows = scores.map((score) =>
    html(
      "tr",
      {},
      html("td", {}, ahead(score.lead)),
      html("td", { class: score.outcomes < ENOUGH ? "" : score.skill < 0 ? "bad" : "good" }, html("b", {}, percent(score.wape, 1))),
      [percent(score.baseline_wape, 1), percent(score.coverage), amount(Math.round(score.outcomes))].map((text) => html("td", {}, text)),
    ),
  );
  const leadsOf = (baseline) => scores.filter((score) => score.baseline === baseline).map((score) => ahead(score.lead));
  const baselines = [...new Set(scores.map((score) => score.baseline).filter(Boolean))];
  const named = baselines.map((baseline) => (baselines.length > 1 ? `${baseline} (${leadsOf(baseline).join(", ")})` : baseline));
  const warned = scores.filter((score) => score.hit + score.missed + score.false > 0);
  return html(
    "figure",
    { class: "card" },
    html("figcaption", {}, html("b", {}, title), html("span", {}, `${site.site} · model ${serving.model}`, serving.pinned && ", pinned")),
    rows.length
      ? html("table", {}, html("tr", {}, HEADER.map((name) => html("th", {}, name))), rows)
      : html("small", {}, "No forecast has met its outcome yet."),
    named.length > 0 && html("small", {}, `Baseline: ${named.join("; ")}.`),
    warned.map((score) =>
      html("small", {}, `Warnings (${ahead(score.lead)}): ${amount(score.hit)} hit, ${amount(score.missed)} missed, ${amount(score.false)} false.`),
    ),
  );
}
