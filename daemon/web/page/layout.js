// Where a network's machines are drawn. Cranes have fixed places, and each vehicle settles among its links.

import { inNaturalOrder } from "./format.js";

export const WIDTH = 560, HEIGHT = 250;

const MARGIN = 22, ROUNDS = 80, ROOM = 34;

// Quay cranes stand in a row, as on the quay, and yard cranes in a ring. The same graph always gives the same places.
export function places(graph, isQuay) {
  const cranes = graph.nodes.filter((node) => node.role === "crane").sort((a, b) => inNaturalOrder(a.name, b.name));
  const spots = new Map();
  cranes.forEach((crane, place) => {
    const share = (place + 0.5) / cranes.length, angle = 2 * Math.PI * share + Math.PI;
    const x = isQuay ? MARGIN + share * (WIDTH - 2 * MARGIN) : WIDTH / 2 + (WIDTH / 2 - 3 * MARGIN) * Math.cos(angle);
    const y = isQuay ? 1.6 * MARGIN : HEIGHT / 2 + (HEIGHT / 2 - MARGIN) * Math.sin(angle);
    spots.set(crane.name, { x, y, node: crane });
  });
  const vehicles = graph.nodes.filter((node) => !spots.has(node.name)).map((node, place) => {
    // The golden angle spreads the starting places evenly.
    const spot = { x: WIDTH / 2 + 60 * Math.cos(2.4 * place), y: HEIGHT / 2 + 50 * Math.sin(2.4 * place), node, links: [] };
    spots.set(node.name, spot);
    return spot;
  });
  for (const { from, to, weight } of graph.edges) {
    spots.get(from).links?.push([spots.get(to), weight]);
    spots.get(to).links?.push([spots.get(from), weight]);
  }
  const room = Math.min(ROOM, Math.sqrt((WIDTH * HEIGHT) / (3 * spots.size)));
  for (let round = 0; round < ROUNDS; round++) {
    for (const vehicle of vehicles) settle(vehicle, spots.values(), room, isQuay, 1 - round / ROUNDS);
  }
  return spots;
}

function settle(vehicle, others, room, isQuay, heat) {
  let dx = 0, dy = 0, pull = 0.01;
  for (const [other, weight] of vehicle.links) {
    // Under the quay cranes, and not between them.
    const y = isQuay && !other.links ? 0.62 * HEIGHT : other.y;
    dx += weight * (other.x - vehicle.x);
    dy += weight * (y - vehicle.y);
    pull += weight;
  }
  vehicle.x += (0.3 * heat * dx) / pull;
  vehicle.y += (0.3 * heat * dy) / pull;
  for (const other of others) {
    const awayX = vehicle.x - other.x, awayY = vehicle.y - other.y, distance = Math.hypot(awayX, awayY);
    if (distance > 0 && distance < room) {
      vehicle.x += (0.5 * awayX * (room - distance)) / distance;
      vehicle.y += (0.5 * awayY * (room - distance)) / distance;
    }
  }
  vehicle.x = Math.min(Math.max(vehicle.x, MARGIN / 2), WIDTH - MARGIN / 2);
  vehicle.y = Math.min(Math.max(vehicle.y, isQuay ? 3 * MARGIN : MARGIN), HEIGHT - MARGIN / 2);
}
