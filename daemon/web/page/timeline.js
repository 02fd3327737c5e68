// A stretch of a site's time, as tracks with bars on them.

import { html } from "./dom.js";
import { HOUR, MINUTE } from "./format.js";

// A label needs the rest of the track to its right.
const LAST_LABEL = 88, MARKED_HOURS = [0, 6, 12, 18];

export function timeline(clock, behind, ahead) {
  const first = clock.now - behind;
  const x = (instant) => Math.min(Math.max((100 * (instant - first)) / (behind + ahead), 0), 100);
  const bar = (style, from, to) => from <= to && x(to) > 0 && x(from) < 100 &&
    html("i", { class: style, style: `left: ${x(from)}%; width: ${x(to) - x(from)}%` });
  const firstHour = first - (first % MINUTE) - (clock.wall(first) % HOUR) + HOUR;
  const marks = Array.from({ length: (behind + ahead) / HOUR }, (_, hours) => firstHour + hours * HOUR)
    .map((at) => ({ at, hour: clock.wall(at).getUTCHours() }))
    .filter(({ hour }) => MARKED_HOURS.includes(hour));
  const label = ({ at, hour }) =>
    x(at) < LAST_LABEL && html("small", { class: hour ? "hour" : "", style: `left: ${x(at)}%` }, hour ? clock.time(at) : clock.day(at));
  const midnights = () => marks.map(({ at, hour }) => !hour && bar("midnight", at, at));
  return {
    bar,
    days: () => html("span", { class: "track" }, marks.map(label)),
    track: (...bars) => html("span", { class: "track" }, midnights(), bars, bar("present", clock.now, clock.now)),
  };
}
