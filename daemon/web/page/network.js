// The quay and yard networks of the last 20 minutes, and the classes of the windows to come.

import { html, legend, section, svg } from "./dom.js";
import { amount, chance, counted } from "./format.js";
import { HEIGHT, WIDTH, places } from "./layout.js";

const MOST_LABELS = 14, LABEL_LETTERS = 8;

export function networks(page, site) {
  const view = site.jobs.complexity?.view, { clock } = site;
  if (!view?.networks || page.search) return null;
  const span = `${clock.moment(Date.parse(view.from))} to ${clock.time(Date.parse(view.to))}`;
  return section(
    "networks",
    "Operation network",
    `${site.site} · Which machines worked together ${view.live ? "in the last 20 minutes" : "when moves last came"}, ${span}.`,
    html("div", { class: "pair" }, Object.entries(view.networks).map(([name, network]) => card(clock, name, network))),
    legend({ "round forecast": "crane, sized by its lifts", "round baseline": "vehicle" }),
  );
}

function card(clock, name, network) {
  const facts =
    `${counted(network.nodes, "machine")} · ${counted(network.tasks, "lift")} · mean degree ${amount(network.degree)} · ` +
    `clustering ${amount(network.clustering)} · ${network.communities} ${network.communities === 1 ? "community" : "communities"}`;
  return html(
    "figure",
    { class: "card" },
    html(
      "figcaption",
      {},
      html("b", {}, name === "quay" ? "Quay " : "Yard "),
      html("b", { class: `class ${network.class}` }, network.class),
      network.provisional && html("small", {}, " provisional, until the site's own classes are learnt"),
      html("span", {}, facts, !network.graph.complete && " · only the busiest are drawn"),
    ),
    drawing(name, network.graph),
    html("ol", { class: "windows", "aria-label": "The coming windows" }, network.forecast.map((window) => coming(clock, window))),
  );
}

function coming(clock, window) {
  const { forecast, low, high } = window.nodes;
  return html(
    "li",
    { class: `class ${window.class}`, title: `${amount(forecast)} machines (${amount(low)} to ${amount(high)})` },
    html("span", {}, clock.time(Date.parse(window.time))),
    html("b", {}, window.class),
    html("span", {}, chance(window.probabilities[window.class])),
  );
}

function drawing(name, graph) {
  const spots = places(graph, name === "quay");
  const cranes = [...spots.values()].filter(({ node }) => node.role === "crane");
  const labelled = cranes.filter((_, place) => place % Math.ceil(cranes.length / MOST_LABELS) === 0);
  const radius = ({ tasks, role }) => (role === "crane" ? Math.min(4 + 1.6 * Math.sqrt(tasks), 11) : 3.5);
  return svg(
    "svg",
    { class: "graph", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `The ${name} network` },
    !spots.size && svg("text", { x: WIDTH / 2, y: HEIGHT / 2, "text-anchor": "middle" }, "No machine was at work."),
    graph.edges.map(({ from, to, weight }) => {
      const one = spots.get(from), other = spots.get(to);
      const style = one.links && other.links ? "link" : "link served";
      return svg("path", { class: style, d: `M${one.x} ${one.y}L${other.x} ${other.y}`, "stroke-width": Math.min(0.4 + 0.5 * weight, 3) });
    }),
    [...spots.values()].map(({ x, y, node }) =>
      svg(
        "circle",
        { class: `dot ${node.role === "crane" ? "forecast" : "baseline"}`, cx: x, cy: y, r: radius(node) },
        svg("title", {}, node.role === "crane" ? `${node.name}: ${counted(node.tasks, "lift")}` : node.name),
      ),
    ),
    labelled.map(({ x, y, node }) => {
      const side = name === "yard" && Math.abs(y - HEIGHT / 2) < HEIGHT / 4 ? Math.sign(x - WIDTH / 2) : 0;
      const gap = radius(node) + 3, anchor = ["end", "middle", "start"][side + 1];
      const at = { x: x + side * gap, y: side ? y + 4 : y > HEIGHT / 2 ? y + gap + 8 : y - gap };
      return svg("text", { ...at, "text-anchor": anchor }, node.name.slice(-LABEL_LETTERS));
    }),
  );
}
