// How right the forecasts have been, beside the naive baseline.

import { html, section } from "./dom.js";
import { amount, counted, percent } from "./format.js";

const AHEAD = {
  volumes: (lead) => `${lead} h`,
  equipment: (lead) => `${lead} h`,
  complexity: (lead) => `${20 * lead} min`,
  berth: () => "at berthing",
  throughput: (lead) => counted(lead, "month"),
};
const HEADER = ["Job", "Ahead", "Error (WAPE)", "Baseline's", "Error saved", "In the 80% interval", "Outcomes", "Warnings hit, missed, false"];

export function accuracy(page) {
  const jobs = page.sites.flatMap((site) => Object.entries(site.jobs).filter(([, job]) => job.models.length).map((job) => [site, ...job]));
  if (!jobs.length || page.search) return null;
  const rows = jobs.flatMap(([site, name, job]) => {
    const about = `${page.sites.length > 1 ? `${site.site} · ` : ""}${job.models[0].model}${job.models[0].pinned ? " (pinned)" : ""}`;
    const title = html("td", { rowspan: job.scores.length || 1 }, html("b", {}, name), html("small", {}, about));
    if (!job.scores.length) return html("tr", {}, title, html("td", { colspan: 7, class: "unscored" }, "No forecast has met its outcome yet."));
    return job.scores.map((score, place) => html("tr", {}, !place && title, cells(AHEAD[name](score.lead), score)));
  });
  return section(
    "accuracy",
    "Accuracy",
    "Each outcome against the forecast that was issued for it. Older outcomes count less.",
    html("div", { class: "card scrolls" }, html("table", {}, html("tr", {}, HEADER.map((name) => html("th", {}, name))), rows)),
  );
}

function cells(ahead, score) {
  const warnings = [score.hit, score.missed, score.false];
  const cell = (text, style = "") => html("td", { class: `figure ${style}` }, text);
  return [
    cell(ahead),
    cell(percent(score.wape, 1)),
    cell(percent(score.baseline_wape, 1)),
    cell(percent(score.skill), score.skill < 0 ? "bad" : "good"),
    cell(percent(score.coverage)),
    cell(amount(Math.round(score.outcomes))),
    cell(warnings.some(Boolean) ? warnings.map(amount).join(" / ") : "–"),
  ];
}
