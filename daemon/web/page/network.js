// The quay and yard: their classes in the windows to come, why, and which machines last worked together.

import { html, legend, svg } from "./dom.js";
import { MINUTE, amount, capitalised, chance, counted, instant, range } from "./format.js";
import { HEIGHT, WIDTH, places } from "./layout.js";
import { column, figure, textColumn } from "./table.js";

const MOST_LABELS = 14, LABEL_LETTERS = 8, WINDOW = 20 * MINUTE;

export const networks = (page, site, view) =>
  view.networks && html("div", { class: "pair" }, Object.entries(view.networks).map(([name, network]) => networkCard(page, site, view, name, network)));

function networkCard(page, site, view, name, network) {
  const { clock } = site, coming = network.forecast.filter((window) => instant(window.time) + WINDOW > clock.now);
  const busiest = [["cranes", network.busiest_cranes], ["blocks", network.busiest_blocks]].filter(([, some]) => some.length);
  const facts = `${clock.span(view.from, view.to)}: ${counted(network.nodes, "machine")} made ${counted(network.tasks, "lift")}. ` +
    busiest.map(([noun, some]) => `Busiest ${noun}: ${some.map((busy) => busy.name).join(", ")}. `).join("");
  const rows = coming.map((window) => ({ time: window.time, class: window.class, ...window.probabilities, machines: window.nodes.forecast, machines_low: window.nodes.low, machines_high: window.nodes.high }));
  const columns = [
    textColumn("From", "time", clock.moment), textColumn("Class", "class"), ["idle", "low", "medium", "high"].map((key) => column(capitalised(key), key, chance)),
    column("Machines", "machines"), column("80% interval", "machines_low", (low, row) => range(low, row.machines_high)), column(null, "machines_high"),
  ];
  const title = [
    `${capitalised(name)} ${view.live || page.report ? "" : "was last "}`,
    html("span", { class: `class ${network.class}` }, network.class),
    network.provisional && html("small", {}, " provisional, until the site's own classes are learnt"),
  ];
  const windowItem = (window) =>
    html("li", { class: `class ${window.class}` }, html("span", {}, clock.time(window.time)), html("b", {}, window.class), html("span", {}, chance(window.probabilities[window.class])));
  return figure(
    page,
    { name: `${name} of ${site.site}`, title, remark: facts, columns: rows.length ? columns : null, rows },
    coming.length
      ? [html("ol", { class: "windows", "aria-label": "The coming windows" }, coming.map(windowItem)), html("p", { class: "why" }, html("b", {}, "Why: "), network.drivers?.join(" ") || "The recent windows point this way.")]
      : html("p", { class: "age old" }, "No coming window is forecast."),
    networkDrawing(name, network.graph),
    legend({ "dots forecast": "crane, sized by its lifts", "dots baseline": "vehicle" }),
    html("small", {}, `Mean degree ${amount(network.degree)}, clustering ${amount(network.clustering)}, communities ${network.communities}.`, !network.graph.complete && " Only the busiest are drawn."),
  );
}

function networkDrawing(name, graph) {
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
      const style = one.links && other.links ? "edge" : "edge served";
      return svg("path", { class: style, d: `M${one.x} ${one.y}L${other.x} ${other.y}`, "stroke-width": Math.min(0.4 + 0.5 * weight, 3) });
    }),
    [...spots.values()].map(({ x, y, node }) =>
      svg(
        "circle",
        { class: `machine ${node.role === "crane" ? "forecast" : "baseline"}`, cx: x, cy: y, r: radius(node) },
        svg("title", {}, node.role === "crane" ? `${node.name}: ${counted(node.tasks, "lift")}` : node.name),
      ),
    ),
    labelled.map(({ x, y, node }) => {
      const side = name === "yard" && Math.abs(y - HEIGHT / 2) < HEIGHT / 4 ? Math.sign(x - WIDTH / 2) : 0;
      const gap = radius(node) + 3, anchor = ["end", "middle", "start"][side + 1];
      const at = { x: x + side * gap, y: side ? y + 4 : y > HEIGHT / 2 ? y + gap + 8 : y - gap };
      return svg("text", { ...at, "text-anchor": anchor }, node.name.length > LABEL_LETTERS ? `…${node.name.slice(-LABEL_LETTERS)}` : node.name);
    }),
  );
}
