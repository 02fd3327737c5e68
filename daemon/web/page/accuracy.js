// How right a running site's forecasts and warnings have been, beside the best simple baseline.

import { html, note, part, section } from "./dom.js";
import { amount, counted, finePercent, hours, percent, signed } from "./format.js";
import { getSite, inOrder } from "./jobs.js";
import { column, tableCard, textColumn } from "./table.js";

// With fewer outcomes than this, being better or worse than the baseline is mostly luck.
const ENOUGH = 100;
const KINDS = { "load-capacity": "Capacity reached", "load-unusual": "Unusually busy", "load-peak": "Daily peak", complexity: "Hard to run", overrun: "Late departure", conflict: "Wait for a berth", stoppage: "Crane stopped", silence: "No moves" };

export function ahead(period, lead) {
  const minutes = period === "window" ? 20 : parseInt(period);
  return period === "arrival" ? "at berthing" : minutes ? `${minutes * lead} min` : period === "hour" ? `${lead} h` : counted(+lead, period);
}

export const warningScores = (page, name, kinds) => tableCard(page, name, [
  textColumn("Warning", "kind", (kind) => KINDS[kind] ?? kind),
  column("Judged", "warnings"), column("Came true", "precision", percent),
  column("Alerts", "alerts"), column("Alerts that came true", "alert_precision", percent),
  column("Times it happened", "incidents"), column("Warned of", "recall", percent), column("Median notice", "lead_hours", hours),
], kinds);

export async function accuracyView(page) {
  const parts = await Promise.all(page.sites.map(async (site) => {
    const { jobs } = await getSite(page, site);
    return inOrder(Object.keys(jobs)).map((name) => jobs[name].models.length > 0 && jobAccuracy(page, site, name, jobs[name]));
  }));
  return section("accuracy", "Accuracy", note("Each outcome against the forecast that was issued for it. Errors are WAPE, and older outcomes count less."), parts);
}

function jobAccuracy(page, site, name, job) {
  const title = `${job.title}${page.all.length > 1 ? ` · ${site.site}` : ""}`, [serving] = job.models;
  const columns = [
    textColumn("Ahead", "lead", (lead) => ahead(name === "workload" ? "shift" : job.period, lead)),
    column("Error", "wape", (error, score) => html("b", { class: score.outcomes < ENOUGH ? null : score.skill < 0 ? "bad" : "good" }, finePercent(error))),
    column("Baseline's error", "baseline_wape", finePercent), textColumn("Baseline", "baseline"), column("Error saved", "skill", signed(percent)),
    column("In the 80% interval", "coverage", percent), column("Outcomes", "outcomes", (count) => amount(Math.round(count))),
    column("Saved by overrides", "override_skill", signed(percent)),
    job.scores.some((score) => score.hit + score.missed + score.false) && [column("Warnings hit", "hit"), column("Missed", "missed"), column("False", "false")],
  ];
  return part(
    title,
    note(`Model ${serving.model}${serving.pinned ? ", pinned" : ""}.`, !job.scores.length && " No forecast has met its outcome yet."),
    tableCard(page, `accuracy of ${title}`, columns, job.scores),
    job.group_scores?.length > 0 && [note("Its groups:"), tableCard(page, `accuracy of groups, ${title}`, columns, job.group_scores)],
    warningScores(page, `warnings of ${title}`, job.warning_scores ?? []),
  );
}
