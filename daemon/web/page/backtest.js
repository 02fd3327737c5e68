// A backtest's views. They say where the forecasts lose to the baseline before they say where they win.

import { ahead, warningScores } from "./accuracy.js";
import { chart, roundLevels } from "./chart.js";
import { curve, curveColumns, withX } from "./curve.js";
import { grid, html, link, note, part, section, tiles } from "./dom.js";
import { Clock, amount, capitalised, compact, counted, finePercent, hours, percent, range, signed } from "./format.js";
import { results } from "./search.js";
import { rowsOf } from "./source.js";
import { column, figure, tableCard, textColumn } from "./table.js";

const EXTREMES = 3, PROMISED_COVERAGE = 80, LATEST_CALLS = 60, FEW_FORECASTS = 30, FEW_PERIODS = 96;
// Half of the hours of a day.
const FEW_ORIGIN_HOURS = 12;

const outOf100 = (value) => finePercent(value == null ? null : value / 100);
const errorWriter = (job) => (job.metric !== "mae" ? outOf100 : job.period === "arrival" ? hours : amount);

// Any scores as one row, with the share of the baseline's error that is `saved`.
function scored(job, scores, other = scores.baseline) {
  const error = scores[job.metric], baseline = other[job.metric], [ours, theirs] = error == null ? [scores.mae, other.mae] : [error, baseline];
  return { ...scores, error, baseline_error: baseline, saved: theirs ? 1 - ours / theirs : null, tone: theirs != null && ours > theirs ? "over" : null };
}

const scoreColumns = (job, first, against = "Baseline's") => [
  first,
  column(job.metric.toUpperCase(), "error", errorWriter(job)), column(against, "baseline_error", errorWriter(job)), column("Error saved", "saved", signed(finePercent)),
  column("Bias", "bias", signed(amount)), column("RMSE", "rmse"), column("In the 80% interval", "coverage", outOf100), column("Forecasts", "count"),
];

export async function backtestView(page) {
  const { jobs, zones } = await page.source.get("backtest"), { site, job, series, q } = page.query;
  const clocks = new Map(Object.entries(zones).map(([name, zone]) => [name, new Clock(zone)]));
  if (q != null) {
    const entries = Object.entries(jobs).flatMap(([name, own]) => (own.series ?? own.calls ?? []).map((line) => {
      const to = { site: line.site, job: name, series: line.name ?? line.series };
      return { name: to.series, site: line.site, kind: own.noun, to };
    }));
    return results(page, entries);
  }
  if (job != null && !Object.hasOwn(jobs, job)) return page.missing(`This report has no job “${job}”.`);
  if (series != null) return scoredSeries(page, job, jobs[job], clocks.get(site));
  return [
    note("Every forecast here was made knowing only what had happened by its origin, and is scored against what happened next."),
    await Promise.all(Object.keys(jobs).filter((name) => name === (job ?? name)).map((name) => scoredJob(page, name, jobs[name], clocks))),
    note("WAPE is the absolute error as a share of all that happened. MAPE is the mean of each outcome's own percentage error, and MAE the mean absolute error. " +
      "Bias is the mean of the forecast less the outcome. The baseline is the simple one that did best. Every score is in scores.json, and every forecast in forecasts.csv."),
  ];
}

function scoreTiles(job, row, baseline, ...more) {
  const isNarrow = row.coverage < PROMISED_COVERAGE - 10;
  return tiles(
    [job.metric.toUpperCase(), errorWriter(job)(row.error), `baseline (${baseline}) ${errorWriter(job)(row.baseline_error)}`],
    row.saved != null && ["Against the baseline", finePercent(Math.abs(row.saved)), `${row.saved < 0 ? "more" : "less"} error`, row.saved < 0 ? "bad" : "good"],
    ...more,
    ["The 80% interval held", outOf100(row.coverage), isNarrow ? "of outcomes, so it is too narrow" : "of outcomes", isNarrow && "bad"],
    ["Bias", signed(amount)(row.bias), `MAE ${amount(row.mae)}, RMSE ${amount(row.rmse)}`],
  );
}

async function scoredJob(page, name, job, clocks) {
  const { scores } = job, [clock] = clocks.values(), named = (text) => `${text}, ${job.title}`;
  if (!scores.count) return section(name, job.title, html("p", { class: "card trouble" }, "No forecast has an outcome in the data yet, so there is nothing to score."));
  const keyed = (object, key) => Object.entries(object ?? {}).map(([value, own]) => ({ [key]: key === "lead" ? +value : value, ...own }));
  const leads = keyed(scores.by_lead, "lead").map((row) => ({ ...scored(job, row), x: row.lead })), sites = keyed(scores.by_site, "site").map((row) => scored(job, row));
  const all = (job.series ?? []).map((row) => scored(job, row)).sort((one, other) => (one.saved ?? 0) - (other.saved ?? 0)), lines = all.filter((row) => !row.is_group);
  const calls = job.calls?.map((call) => ({ ...call, tone: Math.abs(call.forecast - call.actual) > Math.abs((call.baseline ?? NaN) - call.actual) ? "over" : null }));
  const lost = (rows) => rows.filter((row) => row.tone), judged = calls ?? lines, day = (text) => clock.date(clock.fromWall(Date.parse(`${text.slice(0, 10)}T12:00Z`)));
  const nameColumn = textColumn(capitalised(job.noun), "name", (series, row) => link({ site: row.site, job: name, series }, sites.length > 1 ? `${row.site}: ${series}` : series));
  const leadColumn = textColumn("Ahead", "lead", (lead) => ahead(job.step, lead));
  const extremes = async (title, rows) => rows.length > 0 && part(title, grid(await Promise.all(rows.slice(0, EXTREMES).map((row) => scoredCurve(page, name, job, row, clocks.get(row.site), nameColumn.show(row.name, row))))));
  return section(
    name,
    job.title,
    note(`${counted(scores.count, "forecast")} scored, for ${counted(judged.length, job.noun)}, from ${job.span.map(day).join(" to ")}. Made by ${scores.models.join(", ")}. The baseline is “${scores.baseline.name}”.`),
    scoreTiles(job, scored(job, scores), scores.baseline.name,
      ["The baseline did better at", `${amount(lost(judged).length)} of ${amount(judged.length)}`, `${job.noun}s${leads.length > 1 ? `, and at ${amount(lost(leads).length)} of ${counted(leads.length, "lead")}` : ""}`, lost(judged).length > 0 && "bad"]),
    grid(leads.length > 1 && leadFigures(page, job, leads, leadColumn), scores.reliability && reliability(page, job), calls && callFigures(page, job, calls, clock)),
    await extremes(lost(lines).length ? "Where the forecasts lose most" : "Where the forecasts gain least", lost(lines).length ? lost(lines) : lines.slice(0, Math.ceil(lines.length / 2))),
    await extremes("Where they gain most", lines.slice(lost(lines).length ? 0 : Math.ceil(lines.length / 2)).filter((row) => !row.tone).reverse()),
    scores.compared && part("Other forecasts, on the rows that both have", tableCard(page, named("other forecasts"),
      scoreColumns(job, textColumn("quaycast against", "model"), "Theirs"), keyed(scores.compared, "model").map((row) => ({ model: row.model, ...scored(job, row.quaycast, row) })))),
    sites.length > 1 && part("By site", tableCard(page, named("scores by site"), scoreColumns(job, textColumn("Site", "site")), sites)),
    lines.length > 0 && part(`Every ${job.noun}, the worst against the baseline first`, tableCard(page, named("scores"), [...scoreColumns(job, nameColumn), column(null, "site")], lines)),
    scores.groups && part("Groups", scoreTiles(job, scored(job, scores.groups), scores.baseline.name), tableCard(page, named("scores of groups"), scoreColumns(job, { ...nameColumn, title: "Group" }), all.filter((row) => row.is_group))),
    calls && part("Every call, the largest error first", tableCard(page, named("calls"), stayColumns(clock), calls.toSorted((one, other) => Math.abs(other.forecast - other.actual) - Math.abs(one.forecast - one.actual)), 20)),
    scores.warnings_by_kind && part("Warnings, each counted once", warningScores(page, named("warnings"), keyed(scores.warnings_by_kind, "kind"))),
    scores.warnings && part("Warned periods, by lead", note("Recall is the share of breaches that were warned of. Precision is the share of warned periods that came true."),
      tableCard(page, named("warnings by lead"), [leadColumn, ["hit", "missed", "false"].map((key) => column(capitalised(key), key)), column("Recall", "recall", percent), column("Precision", "precision", percent), column("F1", "f1")], keyed(scores.warnings, "lead"))),
  );
}

const numberTicks = (least, most, suffix = "") => roundLevels(least, most).filter((at) => at >= least && at <= most && (suffix || Number.isInteger(at))).map((at) => [at, compact(at) + suffix]);

function leadFigures(page, job, rows, leadColumn) {
  const span = [rows[0].x, rows.at(-1).x], frame = { span, ticks: numberTicks(...span), isTall: true, axis: `Lead, in steps of ${ahead(job.step, 1)}` }, columns = scoreColumns(job, leadColumn);
  const caution = job.period === "hour" && job.origin_hours < FEW_ORIGIN_HOURS ? " Origins fall on few hours of the day, so the time of day shows in the leads." : "";
  const promised = rows.map(({ x }) => ({ x, promised: PROMISED_COVERAGE }));
  return [
    figure(page, { name: `errors by lead, ${job.title}`, title: `${job.metric.toUpperCase()} by lead`, remark: `Lower is better.${caution}`, columns, rows }, chart({
      ...frame, label: "Error by lead", suffix: job.metric === "mae" ? "" : "%",
      marks: [{ kind: "line", style: "baseline", name: `baseline (${job.scores.baseline.name})`, rows, y: "baseline_error" }, { kind: "line", style: "forecast", name: "forecast", rows, y: "error" }],
      readout: (row) => `${ahead(job.step, row.x)}: ${errorWriter(job)(row.error)}, baseline ${errorWriter(job)(row.baseline_error)}`,
    })),
    figure(page, { name: `coverage by lead, ${job.title}`, title: "Outcomes inside the 80% interval", remark: "Under 80%, the intervals are too narrow.", columns, rows }, chart({
      ...frame, label: "Coverage by lead", suffix: "%", most: 100,
      marks: [{ kind: "line", style: "forecast", name: "observed", rows, y: "coverage" }, { kind: "line", style: "baseline dashed", name: "promised", rows: promised, y: "promised" }],
      readout: (row) => `${ahead(job.step, row.x)}: ${outOf100(row.coverage)}`,
    })),
  ];
}

const diagonal = (most) => ({ kind: "line", style: "baseline dashed", name: "ideal", rows: [{ x: 0, y: 0 }, { x: most, y: most }], y: "y" });

function reliability(page, job) {
  const rows = job.scores.reliability.map((bin) => ({ ...bin, x: 100 * bin.stated, y: 100 * bin.observed }));
  const columns = [column("Stated chance", "stated", percent), column("Happened", "observed", percent), column("Forecasts", "count")];
  return figure(page, { name: `reliability, ${job.title}`, title: "Reliability of the stated chances", remark: "How often a limit was then reached.", columns, rows }, chart({
    label: "Reliability", span: [0, 100], ticks: numberTicks(0, 100, "%"), suffix: "%", most: 100, axis: "Stated chance", isTall: true,
    marks: [
      diagonal(100),
      { kind: "dots", style: "forecast", name: "observed", rows: rows.filter((bin) => bin.count >= FEW_FORECASTS), y: "y" },
      { kind: "dots", style: "forecast faint", name: `of under ${FEW_FORECASTS} forecasts`, rows: rows.filter((bin) => bin.count < FEW_FORECASTS), y: "y" },
    ],
  }));
}

const stayColumns = (clock) => [
  textColumn("Call", "series"), textColumn("Berthed", "time", clock.moment), column("Stayed", "actual", hours), column("Forecast", "forecast", hours),
  column("80% interval", "low", (low, row) => range(low, row.high, hours)), column(null, "high"), column("Baseline", "baseline", hours), column(null, "site"),
];

function callFigures(page, job, calls, clock) {
  const most = roundLevels(0, calls.reduce((top, call) => Math.max(top, call.actual, call.forecast), 0)).at(-1), columns = stayColumns(clock);
  const latest = calls.slice(-LATEST_CALLS).map((call, x) => ({ ...call, x }));
  return [
    figure(page, { name: "stays", title: "Forecast stay against the real one", remark: "Each call, as forecast when it berthed.", columns, rows: calls }, chart({
      label: "Forecast against real stays", span: [0, most], ticks: numberTicks(0, most, " h"), suffix: " h", most, axis: "Real stay", isTall: true,
      marks: [diagonal(most), { kind: "dots", style: "forecast faint", name: "call", rows: calls.map((call) => ({ ...call, x: call.actual })), y: "forecast" }],
    })),
    figure(page, { name: "latest stays", title: `The last ${counted(latest.length, "call")}`, remark: "In the order of berthing.", columns, rows: latest }, chart({
      label: "The latest stays", span: [-1, latest.length], suffix: " h", isTall: true, ticks: latest.filter(({ x }) => x % 20 === 5).map((call) => [call.x, clock.day(call.time).slice(4)]),
      marks: [
        { kind: "whiskers", style: "interval", name: "80% interval", rows: latest, y: "low", top: "high" },
        { kind: "dots", style: "forecast", name: "forecast", rows: latest, y: "forecast" },
        { kind: "dots", style: "actual", name: "what happened", rows: latest, y: "actual" },
      ],
      readout: (call) => `${call.series}: ${hours(call.actual)}, forecast ${hours(call.forecast)}`,
    })),
  ];
}

async function scoredCurve(page, name, job, line, clock, title, isTall) {
  const { tables, periods } = await page.source.get("series", { site: line.site, job: name, series: line.name }), all = withX(rowsOf(tables.periods));
  const rows = isTall ? all : all.slice(-FEW_PERIODS), write = errorWriter(job);
  const remark = `${job.metric.toUpperCase()} ${write(line.error)} over all leads; baseline ${write(line.baseline_error)}. ` +
    `${rows.length < periods ? `The last ${amount(rows.length)} of ${amount(periods)} periods, each` : "Each period"} with its freshest forecast.`;
  return figure(page, { name: `${line.name}, ${line.site}, ${job.title}`, title, remark, columns: curveColumns(clock, rows, job.period), rows }, curve(clock, `Forecasts and outcomes of ${line.name}`, rows, job.period, true));
}

async function scoredSeries(page, name, job, clock) {
  const { site, series } = page.query, found = (job.series ?? job.calls ?? []).filter((line) => line.site === site && (line.name ?? line.series) === series);
  if (!found.length) return page.missing(`This report has nothing on “${series}”.`);
  const line = !job.calls && scored(job, found[0]);
  return section("series", series, note(link({ job: name }, job.title), ` · ${site}`), line
    ? [scoreTiles(job, line, job.scores.baseline.name), await scoredCurve(page, name, job, line, clock, capitalised(job.unit), true)]
    : tableCard(page, series, stayColumns(clock), found));
}
