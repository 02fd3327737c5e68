// One series: what happened, then the forecast with its band, against its threshold.

import { svg } from "./dom.js";
import { amount, compact, percent } from "./format.js";

const WIDTH = 380, HEIGHT = 150, LEFT = 36, RIGHT = 6, TOP = 8, FLOOR = HEIGHT - 20;

export function chart(curves, series, clock, isMonthly) {
  const past = curves.past.map(Date.parse), times = curves.times.map(Date.parse);
  const first = past[0] ?? times[0], last = Math.max(times.at(-1), first + 1);
  const limits = series.threshold ?? [];
  const tallest = Math.max(0, ...series.actual, ...series.high);
  // A limit far above the load would flatten the curve.
  const levels = levelsUpTo(Math.max(tallest, ...limits.filter((limit) => limit < 2 * tallest)));
  const x = (instant) => LEFT + ((instant - first) / (last - first)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => FLOOR - (value / levels.at(-1)) * (FLOOR - TOP);
  const points = (instants, values) => values.map((value, at) => value == null ? null : [x(instants[at]), y(value)]);
  const line = (style, spots) => svg("path", { class: `line ${style}`, d: runs(spots).map(stroke).join("") });
  const lows = runs(points(times, series.low)), highs = runs(points(times, series.high));
  const step = x(times[1] ?? last) - x(times[0]);
  const isStated = series.capacity ? "threshold" : "baseline dashed";

  const element = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Forecast for ${series.name}` },
    levels.map((level) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(level)}H${WIDTH - RIGHT}` }),
      svg("text", { x: LEFT - 5, y: y(level) + 4, "text-anchor": "end" }, compact(level)),
    ]),
    marks([...curves.past, ...curves.times], clock, isMonthly).map(([instant, label]) => [
      svg("path", { class: "grid", d: `M${x(instant)} ${TOP}V${FLOOR + 4}` }),
      x(instant) < WIDTH - 6 * label.length && svg("text", { x: x(instant) + 2, y: HEIGHT - 5 }, label),
    ]),
    svg("path", {
      class: series.capacity ? "warned" : "warned mild",
      d: times.map((time, at) => (series.warned?.[at] ? `M${x(time) - step / 2} ${TOP}h${step}V${FLOOR}h${-step}Z` : "")).join(""),
    }),
    svg("path", { class: "band", d: lows.map((run, at) => `${stroke([...run, ...highs[at].reverse()])}Z`).join("") }),
    line(isStated, points(times, limits.map((limit) => (limit > levels.at(-1) ? null : limit)))),
    line("actual", points(past, series.actual)),
    line("forecast", points(times, series.forecast)),
    first < clock.now && clock.now < last && svg("path", { class: "now", d: `M${x(clock.now)} ${TOP - 4}V${FLOOR}` }),
  );
  element.readout = (share) => {
    const all = [...past, ...times], wanted = share * WIDTH;
    const distances = all.map((instant) => Math.abs(x(instant) - wanted));
    const place = distances.indexOf(Math.min(...distances)), lead = place - past.length;
    const when = isMonthly ? clock.month(all[place]) : clock.moment(all[place]);
    return `${when}: ${lead < 0 ? amount(series.actual[place]) : expectation(series, lead)}`;
  };
  return element;
}

function expectation(series, lead) {
  const text = `${amount(series.forecast[lead])} (${amount(series.low[lead])} to ${amount(series.high[lead])})`;
  const chance = series.probability?.[lead];
  return chance >= 0.01 ? `${text}, ${percent(chance)} to reach ${amount(series.threshold[lead])}` : text;
}

function levelsUpTo(most) {
  const rough = most / 4 || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.85);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, place) => place * step);
}

// Local midnights, or Januaries. The texts are in the site's own time.
function marks(texts, clock, isMonthly) {
  const found = [...new Set(texts)].filter((text) => (isMonthly ? text.slice(5, 7) === "01" : text.slice(11, 13) === "00"));
  const marked = found.length ? found : texts.slice(0, 1);
  return marked
    .filter((_, place) => place % Math.ceil(marked.length / 6) === 0)
    .map((text) => [Date.parse(text), isMonthly ? text.slice(0, 4) : clock.day(Date.parse(text))]);
}

function runs(spots) {
  const found = [[]];
  for (const spot of spots) spot ? found.at(-1).push(spot) : found.push([]);
  return found.filter((run) => run.length);
}

// With round caps, a run of one point is drawn as a dot.
const stroke = (run) => `M${run.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join(" ")}h0`;
