// A terminal's lifts, gangs and vehicles for each coming shift.

import { chart } from "./chart.js";
import { html, link } from "./dom.js";
import { HOUR, amount, capitalised, chance, instant, range, words } from "./format.js";
import { column, figure, table, textColumn } from "./table.js";

const MACHINES = ["gangs", "vehicles", "yard_cranes"], CALLS_NAMED = 3;

export function workload(page, site, { shifts = [] }, calls) {
  const { clock } = site, coming = shifts.filter((shift) => instant(shift.time) + shift.hours * HOUR > clock.now);
  if (!coming.length) return html("p", { class: "card trouble" }, "No coming shift is forecast.");
  const flat = (shift, key) => Object.entries(shift[key] ?? {}).map(([field, value]) => [field === "forecast" ? key : `${key}_${field}`, value]);
  const rows = coming.map((shift, x) => ({
    ...shift, x, ...Object.fromEntries(["lifts", "gate", "rail", ...MACHINES].flatMap((key) => flat(shift, key))),
    ships: shift.calls.map(({ call }) => call).join(", "),
    tone: MACHINES.some((key) => shift[key]?.stated && shift[key].probability >= 0.5) ? "over" : null,
  }));
  const estimate = (key) => [
    column(capitalised(words(key)), key, (value, row) => value != null && [
      html("b", {}, amount(value)), html("small", { class: "line" }, range(row[`${key}_low`], row[`${key}_high`])),
      (row[`${key}_stated`] || row[`${key}_probability`] >= 0.01) && html("small", { class: "line" }, `${chance(row[`${key}_probability`])} to need over ${amount(row[`${key}_available`])}${row[`${key}_stated`] ? "" : "*"}`),
    ]),
    ...["low", "high", "available", "probability"].map((field) => column(null, `${key}_${field}`)),
  ];
  const vessels = new Map(calls.map((call) => [call.call, call.vessel ?? call.call]));
  const ship = ({ call, lifts }) => html("small", { class: "line" }, vessels.has(call) ? link({ site: site.site, job: "berth", series: call }, vessels.get(call)) : call, ` ${amount(lifts)}`);
  const columns = [
    textColumn("From", "time", clock.moment), textColumn("Shift", "name"), ...["lifts", ...MACHINES, "gate", "rail"].map(estimate),
    textColumn("Most lifts", "ships", (_, row) => row.calls.slice(0, CALLS_NAMED).map(ship)),
  ];
  const name = `workload of ${site.site}`, isUnstated = rows.some((row) => MACHINES.some((key) => row[`${key}_stated`] === false && row[`${key}_probability`] >= 0.01));
  return figure(
    page,
    { name, title: "Quay lifts in each shift", remark: "Expected values with their 80% intervals. Machines are the most at work at once." },
    chart({
      label: "Lifts by shift", span: [-0.6, rows.length - 0.4], isTall: true,
      ticks: rows.filter((_, at) => at % Math.ceil(rows.length / 8) === 0).map((row) => [row.x, `${clock.day(row.time).slice(0, 3)} ${clock.time(row.time)}`]),
      marks: [
        { kind: "bars", style: "forecast", name: "lifts", rows, y: "lifts", width: 0.6 },
        { kind: "whiskers", style: "actual", name: "80% interval", rows, y: "lifts_low", top: "lifts_high" },
      ],
      readout: (row) => `${row.name}, ${clock.moment(row.time)}: ${amount(row.lifts)} lifts (${range(row.lifts_low, row.lifts_high)})`,
    }),
    table(page, name, columns, rows),
    isUnstated && html("small", {}, "* The most that the log has shown at work at once, since no capacity is stated."),
  );
}
