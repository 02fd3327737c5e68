// Ships at berth and to come, on a time line.

import { folded, html, legend, section } from "./dom.js";
import { HOUR, chance, counted, duration, percent } from "./format.js";
import { timeline } from "./timeline.js";

const FEW = 8, BEHIND = 18 * HOUR, AHEAD = 54 * HOUR;

export function berths(page, site) {
  const view = site.jobs.berth?.view, { clock } = site;
  const matching = view?.calls?.filter((call) => page.matches(call.call, call.vessel, call.berth)) ?? [];
  if (!matching.length) return null;
  const [calls, more] = folded(page, `berths/${site.site}`, matching, FEW, "calls");
  const line = timeline(clock, BEHIND, AHEAD);
  return section(
    "berths",
    "Berths",
    `${site.site} · ${counted(view.open_calls, "call")} at berth or planned.`,
    html(
      "div",
      { class: "card" },
      html("div", { class: "call days" }, html("span", {}), line.days(), html("span", {})),
      calls.map((call) => row(clock, call, line)),
    ),
    html("div", { class: "foot" }, legend({ done: "moves done", band: "expected stay", actual: "departure, 80% interval", planned: "planned departure" }), more),
  );
}

function row(clock, call, { bar, track }) {
  const [arrival, departure, low, high, planned] = ["arrival", "departure", "departure_low", "departure_high", "planned_departure"]
    .map((name) => Date.parse(call[name]));
  const isAtBerth = call.status === "at_berth", late = departure - planned;
  const state = isAtBerth ? (call.progress ? `${percent(call.progress)} done` : "at berth") : arrival ? `berths ${clock.moment(arrival)}` : "planned";
  const lateness = late >= HOUR / 2 ? `${duration(late)} late` : planned ? "on time" : `${call.stay_hours} h at berth`;
  return html(
    "div",
    { class: "call" },
    html("span", {}, html("b", {}, call.vessel ?? call.call), html("small", {}, call.berth && `${call.berth} · `, state)),
    track(
      bar(isAtBerth ? "stay" : "stay coming", arrival, departure),
      isAtBerth && call.progress && bar("done", arrival, arrival + call.progress * (departure - arrival)),
      bar("range", low, high), bar("planned", planned, planned),
    ),
    html(
      "span",
      {},
      html("b", {}, departure ? `Leaves ${clock.moment(departure)}` : "No date"),
      html("small", { class: call.overrun_probability >= 0.5 ? "bad" : "" }, lateness,
        call.overrun_probability != null && ` · overrun ${chance(call.overrun_probability)}`),
    ),
  );
}
