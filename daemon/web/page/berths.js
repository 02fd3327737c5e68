// The line-up, as a chart of berth by time, and each ship's call.

import { address, html, legend, link, note, part, tiles } from "./dom.js";
import { DAY, HOUR, amount, capitalised, chance, counted, hours, inNaturalOrder, instant, percent, signed, tenths, words } from "./format.js";
import { button, column, figure, tableCard, textColumn } from "./table.js";
import { timeline } from "./timeline.js";

const SPANS = [3, 7, 14], NO_BERTH = "No berth named";

const shipName = (call) => call.vessel ?? call.call;
const hoursLate = (call) => (call.departure && call.planned_departure ? (instant(call.departure) - instant(call.planned_departure)) / HOUR : null);
const callAddress = (site, series) => ({ site: site.site, job: "berth", series });
const callState = (call) => (call.status === "planned" ? "planned" : call.progress ? `at berth, ${percent(call.progress)} done` : "at berth");

export function lineUp(page, site, calls, chosen) {
  const { clock } = site, days = page.recall("line-up") ?? SPANS[0], dated = calls.filter((call) => call.arrival && call.departure);
  const next = Math.min(...dated.map((call) => Math.max(instant(call.arrival), clock.now)).slice(0, 10_000));
  const first = (chosen?.arrival ? instant(chosen.arrival) - (chosen.wait_hours ?? 0) * HOUR : next < Infinity ? next : clock.now) - 6 * days * HOUR, last = first + days * DAY;
  const due = (call) => instant(call.arrival) - (call.wait_hours ?? 0) * HOUR;
  const seen = dated.filter((call) => due(call) < last && instant(call.departure) > first).sort((one, other) => due(one) - due(other));
  const berths = [...Map.groupBy(seen, (call) => call.berth ?? NO_BERTH)].sort(([one], [other]) => inNaturalOrder(one, other));
  const drawn = timeline(`Line-up of ${site.site}`, clock, first, last, (bar) => berths.map(([berth, own]) => {
    // A ship that waits for another goes in a lane below it.
    const lanes = [];
    for (const call of own) (lanes.find((lane) => instant(lane.at(-1).departure) <= due(call)) ?? lanes[lanes.push([]) - 1]).push(call);
    return [html("b", {}, berth), lanes.map((lane) => lane.map((call) => [
      call.wait_hours > 0 && bar("wait", due(call), call.arrival),
      bar(`stay ${call.status}${call.isLate ? " late" : ""}${call === chosen ? " chosen" : ""}`, call.arrival, call.departure,
        { href: address(callAddress(site, call.call)), title: `${shipName(call)}, ${callState(call)}: ${clock.span(call.arrival, call.departure)}` }, shipName(call)),
      bar("range", call.departure_low, call.departure_high),
      bar("planned", call.planned_departure, call.planned_departure),
    ]))];
  }));
  const spans = html("p", { class: "tools" }, SPANS.map((each) => button(`${each} days`, () => page.remember("line-up", each), { "aria-pressed": each === days })));
  const keys = { "bars forecast": "at berth", "bars interval": "to come", "bars late": "warned of leaving late", "line notice dashed": "waiting", "line actual": "departure, 80% interval", planned: "planned departure" };
  const remark = `${amount(seen.length)} of ${counted(calls.length, "call")} at berth or planned fall in these days.`;
  return figure(page, { name: `line-up of ${site.site}`, title: "Line-up", remark, columns: callColumns(site), rows: callRows(seen) }, spans, drawn, legend(keys));
}

const callRows = (calls) => calls.map((call) => ({ ...call, ship: shipName(call), hours_late: hoursLate(call), tone: call.isLate ? "over" : null }));

const callColumns = (site) => [
  textColumn("Ship", "ship", (name, call) => [link(callAddress(site, call.call), name), call.vessel && html("small", {}, ` ${call.call}`)]),
  column(null, "call"),
  textColumn("Berth", "berth"),
  textColumn("State", "status", (_, call) => callState(call)),
  textColumn("Berths", "arrival", site.clock.moment),
  column("Waits", "wait_hours", (wait) => (wait ? hours(wait) : "–")),
  column("Stay", "stay_hours", hours),
  textColumn("Leaves", "departure", (time) => html("b", {}, site.clock.moment(time))),
  textColumn("80% interval", "departure_low", (low, call) => (low ? site.clock.span(low, call.departure_high) : "–")),
  ["departure_high", "planned_departure", "blocked_by"].map((key) => column(null, key)),
  textColumn("Without the scenario", "base_departure", site.clock.moment),
  column("Against plan", "hours_late", signed(hours)),
  column("Chance of overrun", "overrun_probability", chance),
];

export const callTable = (page, site, calls, few) => tableCard(page, `calls of ${site.site}`, callColumns(site), callRows(calls), few);

export function callTiles(site, call) {
  const { clock } = site, late = hoursLate(call);
  return tiles(
    [call.status === "planned" ? "Berths" : "Berthed", clock.moment(call.arrival), [call.berth && `Berth ${call.berth}, `, callState(call)]],
    call.blocked_by && ["Waits", hours(call.wait_hours), ["for ", link(callAddress(site, call.blocked_by), `call ${call.blocked_by}`)], "bad"],
    ["Leaves", clock.moment(call.departure), call.departure_low && `80% interval ${clock.span(call.departure_low, call.departure_high)}`],
    ["Stay", hours(call.stay_hours), `Call ${call.call}`],
    late != null && ["Chance of overrun", chance(call.overrun_probability), `Planned ${clock.moment(call.planned_departure)} (${signed(hours)(late)})`, call.isLate && "bad"],
    call.base_departure && ["Without the scenario", clock.moment(call.base_departure), "is when it would leave"],
  );
}

export const callReasons = (page, call) => part(
  "Why",
  note("Hours by cause. All but lateness and the wait add up to the stay. ", call.cranes_needed && `${counted(call.cranes_needed, "crane")} would hold the planned departure.`),
  tableCard(page, `reasons for ${call.call}`, [textColumn("Cause", "cause"), column("Hours", "hours", signed(tenths))],
    Object.entries(call.drivers ?? {}).map(([cause, value]) => ({ cause: cause === "norms" ? "Its moves, at the usual rates" : capitalised(words(cause)), hours: value }))),
);
