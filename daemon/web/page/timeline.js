// A stretch of a site's time, as named tracks with bars on them.

import { html, scrolling } from "./dom.js";
import { instant } from "./format.js";

// A label needs the rest of the track to its right.
const LAST_LABEL = 94;

// `tracks` is given `bar`, which gives nothing for a span out of sight, and returns each track's name and lanes.
export function timeline(label, clock, first, last, tracks) {
  const x = (time) => Math.min(Math.max((100 * (instant(time) - first)) / (last - first), 0), 100);
  const bar = (style, from, to, attributes = {}, ...children) => instant(from) <= instant(to) && x(to) > 0 && x(from) < 100 &&
    html(attributes.href ? "a" : "i", { ...attributes, class: style, style: `left: ${x(from)}%; width: ${x(to) - x(from)}%` }, children);
  const ticks = clock.ticks(first, last, 12), lines = () => [ticks.map(([at]) => bar("rule", at, at)), bar("present", clock.now, clock.now)];
  const labels = ticks.map(([at, text]) => x(at) < LAST_LABEL && html("small", { style: `left: ${x(at)}%` }, text));
  const row = ([name, lanes]) => html("div", {}, html("span", {}, name), html("div", {}, lanes.map((bars) => html("div", { class: "track" }, lines(), bars))));
  return scrolling(label, html("div", { class: "timeline" }, html("div", {}, html("span", {}), html("div", { class: "track days" }, labels)), tracks(bar).map(row)));
}
