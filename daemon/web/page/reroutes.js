// The newest route change, and what it is expected to do to each node.

import { html, link, note, part } from "./dom.js";
import { counted, instant, percent, range, signed } from "./format.js";
import { column, tableCard, textColumn } from "./table.js";

const FEW_NODES = 8;

export function routeChange(page, site, impact, lines) {
  const rows = lines.filter((line) => line.route_change?.some((share) => share !== 0)).map(({ name, route_change: [change, low, high] }) => ({ name, change, low, high }));
  if (!impact || !rows.length) return null;
  rows.sort((one, other) => Math.abs(other.change) - Math.abs(one.change));
  const reach = Math.max(0.1, Math.abs(rows[0].change)), share = signed(percent);
  const edits = Object.entries({ added: impact.routes_added, removed: impact.routes_removed }).map(([edit, count]) => (count ? `, ${counted(count, "route")} ${edit}` : ""));
  const withBar = (change) => (change == null ? "no history" : [html("i", { class: change < 0 ? "share less" : "share", style: `width: ${(6 * Math.abs(change)) / reach}em` }), share(change)]);
  return part(
    "Route change",
    note(`${instant(impact.valid_from) >= site.clock.now ? "From" : "In force since"} ${site.clock.moment(impact.valid_from)}${edits.join("")}.`),
    tableCard(page, `route change of ${site.site}`, [
      textColumn("Node", "name", (series) => link({ site: site.site, job: "volumes", series }, series)),
      column("Expected change", "change", withBar),
      column("80% interval", "low", (low, row) => range(low, row.high, share)),
      column(null, "high"),
    ], rows, FEW_NODES),
  );
}
