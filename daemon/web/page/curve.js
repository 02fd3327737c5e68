// One series over time: what happened, then the forecast with its band, against its capacity.

import { chart, usualStep } from "./chart.js";
import { DAY, HOUR, amount, capitalised, chance, highest, instant, range, signed, words } from "./format.js";
import { rowsOf } from "./source.js";
import { column, textColumn } from "./table.js";

const FEWEST_PAST = 36, MOST_CALLOUTS = 4;

export const withX = (rows) => rows.map((row) => ({ ...row, x: instant(row.time) }));
export const hasCapacity = (row) => row.capacity != null;

// The history and the forecast of one of a series' tables, `by` which it is summed, as one list of rows.
// The history is `reach` times as long as the forecast.
export function curveRows({ tables }, by, period, reach) {
  const coming = withX(rowsOf(tables[by])), past = withX(rowsOf(tables[by === "periods" ? "past" : `past_${by}`]));
  const byMonth = new Map(period === "month" ? past.map((row) => [row.time.slice(0, 7), row.actual]) : []);
  return [...past.slice(-Math.max(FEWEST_PAST, reach * coming.length)), ...coming].map((row) => ({
    last_year: byMonth.get(`${row.time.slice(0, 4) - 1}${row.time.slice(4, 7)}`),
    ...row,
    overload_probability: hasCapacity(row) ? row.probability : row.overload_probability,
    busy_level: hasCapacity(row) ? null : row.threshold,
    tone: (hasCapacity(row) && row.warned) || row.overload_probability >= 0.5 ? "over" : null,
  }));
}

export function curve(clock, label, rows, period, isTall) {
  const coming = rows.filter((row) => row.forecast != null);
  const step = usualStep(rows) ?? HOUR, span = [rows[0].x - step / 2, rows.at(-1).x + step / 2], when = clock.of(period);
  const tallest = highest(rows, (row) => Math.max(row.high ?? 0, row.actual ?? 0)), isLone = coming.length === 1 || period === "shift";
  // A capacity far above the load would flatten the curve.
  const isFar = coming.every((row) => !(row.capacity < 2 * Math.max(tallest.high ?? 0, tallest.actual ?? 0)));
  const peaks = step < DAY && period !== "shift" ? dailyPeaks(coming.filter((row) => row.actual == null)) : [];
  return chart({
    label, span, isTall, now: clock.now, ticks: clock.ticks(...span, isTall ? 9 : 5),
    callouts: peaks.length <= MOST_CALLOUTS ? peaks.filter((row) => !row.isCut && row.forecast > 0).map((row) => [row.x, row.high, amount(row.forecast)]) : [],
    marks: [
      { kind: "shade", style: "alert", name: "warned of", rows: coming, y: "tone", width: step, isGuide: true },
      { kind: isLone ? "whiskers" : "band", style: "interval", name: "80% interval", rows: coming, y: "low", top: "high" },
      { kind: "line", style: "last-year", name: "a year before", rows, y: "last_year" },
      { kind: "line", style: "baseline dashed", name: "90th percentile", rows: coming, y: "busy_level", isGuide: true },
      { kind: "line", style: "alert dashed", name: "capacity", rows: coming, y: "capacity", isGuide: isFar },
      { kind: isLone ? "dots" : "line", style: "baseline", name: "baseline", rows: coming, y: "baseline" },
      { kind: isLone ? "dots" : "line", style: "base", name: "without the scenario", rows: coming, y: "base" },
      { kind: isLone ? "dots" : "line", style: "forecast", name: "forecast", rows: coming, y: "forecast" },
      { kind: rows.length === 1 ? "dots" : "line", style: "actual", name: "what happened", rows, y: "actual" },
    ],
    readout: (row) => `${when(row.time)}: ${[
      row.actual != null && `${amount(row.actual)} happened`,
      row.forecast != null && `${amount(row.forecast)} forecast (${range(row.low, row.high)})`,
      row.overload_probability >= 0.01 && `${chance(row.overload_probability)} to reach capacity`,
    ].filter(Boolean).join(", ")}`,
  });
}

// A day `isPart` if the forecast lacks some of it. Its peak `isCut` if what is lacking may hold the real one.
export function dailyPeaks(coming) {
  const days = [...Map.groupBy(coming, (row) => row.time.slice(0, 10)).values()], top = highest(coming, (row) => row.forecast)?.forecast;
  return days.map((rows) => {
    const peak = highest(rows, (row) => row.forecast), likeliest = highest(rows, (row) => row.overload_probability ?? NaN);
    const isBegun = rows[0].time.slice(11, 16) > "01:00", isUnfinished = rows.at(-1).time.slice(11, 13) < "23";
    const isCut = peak.forecast < top && (isUnfinished || (isBegun && peak === rows[0]));
    return { ...peak, isCut, isPart: isBegun || isUnfinished, day: peak.time.slice(0, 10), overload_probability: likeliest?.overload_probability, tone: rows.find((row) => row.tone)?.tone };
  });
}

export const partName = (key) => ({ level: "Usual level", season: "Time and season", latest: "Latest figures" })[key.slice(5)] ?? capitalised(key.startsWith("part:covariate:") ? key.slice(15) : words(key.slice(5)));
export const partKeys = (row) => Object.keys(row ?? {}).filter((key) => key.startsWith("part:"));

export const curveColumns = (clock, rows, period) => [
  textColumn({ week: "Week from", month: "Month", day: "Day" }[period] ?? "From", "time", clock.of(period)),
  period === "shift" && textColumn("Shift", "name"),
  column("Lead", "lead"),
  column("Happened", "actual"),
  column("Forecast", "forecast"),
  column("80% interval", "low", (low, row) => range(low, row.high)),
  column(null, "high"),
  column(period === "day" && "Expected value", "mean"),
  column("Baseline", "baseline"),
  column("Without the scenario", "base"),
  column("Difference", "difference", signed(amount)),
  column("A year before", "last_year"),
  column("Capacity", "capacity"),
  column(rows.some(hasCapacity) ? "Chance to reach it" : "Highest chance to reach capacity", "overload_probability", chance),
  column("People", "headcount"),
  textColumn("Class", "class"),
  partKeys(rows.at(-1)).map((key) => column(partName(key), key, signed(amount))),
];
