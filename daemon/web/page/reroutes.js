// The newest route change, and what it is expected to do to each node.

import { html, section } from "./dom.js";
import { counted, duration, signed } from "./format.js";

const MOST_NODES = 10;

export function routeChange(page, site) {
  const impact = site.jobs.volumes?.view.route_impact, { clock } = site;
  const nodes = [...(impact?.nodes ?? []), ...(impact?.knock_on ?? [])]
    .filter(({ node }) => page.matches(node))
    .sort((one, other) => Math.abs(other.expected_change) - Math.abs(one.expected_change))
    .slice(0, MOST_NODES);
  if (!nodes.length) return null;
  const start = Date.parse(impact.valid_from);
  const when = start > clock.now ? `In ${duration(start - clock.now)}, from` : "In force since";
  const reach = Math.max(0.1, ...nodes.flatMap(({ low, high }) => [Math.abs(low), Math.abs(high)]));
  const between = (...ends) => {
    const [from, to] = ends.map((share) => 50 + (50 * share) / reach).sort((a, b) => a - b);
    return `left: ${from}%; width: ${to - from}%`;
  };
  const rows = nodes.map(({ node, expected_change: change, low, high }) =>
    html(
      "div",
      { class: "change" },
      html("b", {}, node),
      html(
        "span",
        { class: "track" },
        change != null && [
          html("i", { class: change > 0 ? "more" : "less", style: between(0, change) }),
          html("i", { class: "range", style: between(low, high) }),
        ],
      ),
      html("span", {}, change == null ? "no history" : [html("b", {}, signed(change)), html("small", {}, ` ${signed(low)} to ${signed(high)}`)]),
    ),
  );
  const edits = Object.entries({ added: impact.routes_added, removed: impact.routes_removed })
    .map(([edit, count]) => (count ? `, ${counted(count, "route")} ${edit}` : ""));
  const note = `${site.site} · ${when} ${clock.moment(start)}${edits.join("")}. The expected change in each node's volume, and its range.`;
  return section("reroutes", "Route change", note, html("div", { class: "card" }, rows));
}
