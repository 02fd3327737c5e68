// The one chart. Its marks stretch with the page and its labels do not, so it suits any width, and paper.

import { html, legend, svg } from "./dom.js";
import { compact } from "./format.js";

const SIDE = 1000;
// A line breaks where its points lie this many usual steps apart. A month or a day may be a little longer than most.
const GAP = 1.6;

// Each mark draws `rows` that have an `x`, by their field `y`, or from `y` to `top`. Its `name` goes in the legend.
export function chart({ label, marks, span, ticks, now, suffix = "", most, callouts = [], readout, axis, isTall }) {
  const drawn = marks.filter((mark) => mark && mark.rows.some((row) => row[mark.y] != null));
  const values = drawn.filter((mark) => !mark.isGuide).flatMap(({ rows, y, top }) => rows.flatMap((row) => [row[y] ?? 0, row[top] ?? 0]));
  const levels = roundLevels(values.reduce((a, b) => Math.min(a, b), 0), most ?? values.reduce((a, b) => Math.max(a, b), 0) * (callouts.length ? 1.08 : 1));
  const x = (at) => +((SIDE * (at - span[0])) / (span[1] - span[0] || 1)).toFixed(1);
  const y = (value) => +((SIDE * (levels.at(-1) - value)) / (levels.at(-1) - levels[0])).toFixed(1);
  const placed = (style, across, down, text) => html("span", { class: style, style: `left: ${across / 10}%; top: ${down / 10}%` }, text);
  const points = drawn.flatMap(({ rows }) => rows);
  const nearest = (share) => points.reduce((best, row) => (Math.abs(x(row.x) - share * SIDE) < Math.abs(x(best.x) - share * SIDE) ? row : best));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", readout: readout && points.length ? (share) => readout(nearest(share)) : null },
    svg("path", { class: "grid", d: [...levels.map((level) => `M0 ${y(level)}H${SIDE}`), ...ticks.map(([at]) => `M${x(at)} 0V${SIDE}`)].join("") }),
    drawn.map((mark) => svg("path", { class: `${mark.kind} ${mark.style}`, d: OUTLINES[mark.kind](mark, x, y) })),
    span[0] < now && now < span[1] && svg("path", { class: "now", d: `M${x(now)} 0V${SIDE}` }),
  );
  const isSeen = ({ rows, y: field, isGuide }) => !isGuide || rows.some((row) => row[field] != null && row[field] <= levels.at(-1));
  return [
    html(
      "div",
      { class: isTall ? "chart tall" : "chart", role: "img", "aria-label": label },
      picture,
      levels.map((level) => placed("level", 0, y(level), compact(level) + suffix)),
      html("div", {}, ticks.map(([at, text]) => placed("tick", x(at), SIDE, text))),
      callouts.map(([at, value, text]) => placed("callout", Math.min(Math.max(x(at), 30), SIDE - 20), y(value), text)),
    ),
    axis && html("p", { class: "axis" }, axis),
    isTall && legend(Object.fromEntries(drawn.filter(isSeen).map(({ kind, style, name }) => [`${kind} ${style}`, name]))),
  ];
}

export function roundLevels(least, most) {
  const rough = (most - least) / 4 || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough * 0.85), first = Math.floor(least / step);
  return Array.from({ length: Math.max(1, Math.ceil(most / step) - first) + 1 }, (_, place) => (first + place) * step);
}

export function usualStep(rows) {
  const steps = rows.slice(1).map((row, at) => row.x - rows[at].x).filter(Boolean).sort((a, b) => a - b);
  return steps[steps.length >> 1];
}

function runs({ rows, y }) {
  const found = [], longest = GAP * usualStep(rows);
  rows.forEach((row, at) => {
    if (row[y] == null) return;
    if (rows[at - 1]?.[y] == null || row.x - rows[at - 1].x > longest) found.push([]);
    found.at(-1).push(row);
  });
  return found;
}

const known = ({ rows, y }) => rows.filter((row) => row[y] != null);
const box = (left, right, top, bottom) => `M${left} ${top}H${right}V${bottom}H${left}Z`;

// With round caps, a stroke of no length is drawn as a dot.
const OUTLINES = {
  line: (mark, x, y) => runs(mark).map((run) => `M${run.map((row) => `${x(row.x)} ${y(row[mark.y])}`).join(" ")}h0`).join(""),
  band: (mark, x, y) => runs(mark).map((run) => {
    const edge = (rows, field) => rows.map((row) => `${x(row.x)} ${y(row[field])}`).join(" ");
    return `M${edge(run, mark.y)} ${edge(run.toReversed(), mark.top)}Z`;
  }).join(""),
  dots: (mark, x, y) => known(mark).map((row) => `M${x(row.x)} ${y(row[mark.y])}h0`).join(""),
  whiskers: (mark, x, y) => known(mark).map((row) => `M${x(row.x)} ${y(row[mark.y])}V${y(row[mark.top])}`).join(""),
  bars: (mark, x, y) => known(mark).map((row) => box(x(row.x - mark.width / 2), x(row.x + mark.width / 2), y(row[mark.y]), y(0))).join(""),
  shade: (mark, x) => known(mark).map((row) => box(x(row.x - mark.width / 2), x(row.x + mark.width / 2), 0, SIDE)).join(""),
};
