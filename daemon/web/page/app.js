// Keeps the page in step with the API.

import { accuracy } from "./accuracy.js";
import { berths } from "./berths.js";
import { html, update } from "./dom.js";
import { curves } from "./forecasts.js";
import { Clock } from "./format.js";
import { networks } from "./network.js";
import { routeChange } from "./reroutes.js";
import { openCount, troubles, warnings } from "./warnings.js";

const MOST_SITES_TOGETHER = 4;
const PAUSE = { live: 5000, simulated: 1000, replay: 1000 };
const BADGES = { simulated: "Simulated data, at a faster clock", replay: "A replay of recorded history" };
// The order of the sections. Any other job's curves follow them.
const SECTIONS = {
  volumes: curves("volumes", 6),
  complexity: networks,
  equipment: curves("equipment"),
  "route-change": routeChange,
  berth: berths,
  throughput: curves("throughput"),
};

const element = (id) => document.getElementById(id);
const page = {
  mode: "live",
  sites: [],
  unfolded: new Set(),
  search: "",
  matches: (...names) => names.some((name) => name?.toLowerCase().includes(page.search)),
};
let timer, round = 0, pointer, answeredAt;

async function get(path) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(20_000) });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

async function load() {
  const { mode, sites: names } = await get("api/sites");
  const wanted = new URLSearchParams(location.hash.slice(1)).get("site");
  const shown = names.includes(wanted) ? [wanted] : names.slice(0, names.length > MOST_SITES_TOGETHER ? 1 : undefined);
  // A new site is listed a moment before it has a status.
  const statusOf = (site) => get(`api/status?${new URLSearchParams({ site })}`).catch((error) => error.status === 404 ? null : Promise.reject(error));
  const statuses = (await Promise.all(shown.map(statusOf))).filter(Boolean);
  return { mode, names, shown, sites: statuses.map((status) => ({ ...status, clock: new Clock(status.timezone, status.now) })) };
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const loaded = await load().catch((error) => error);
  if (mine !== round) return;
  timer = setTimeout(refresh, PAUSE[page.mode = loaded.mode ?? page.mode]);
  element("login").hidden = loaded.status !== 401;
  element("problem").hidden = !(loaded instanceof Error) || (loaded.status === 401 && !sessionStorage.getItem("token"));
  document.body.classList.toggle("outdated", loaded instanceof Error);
  if (loaded instanceof Error) {
    element("problem").textContent = loaded.status === 401 ? "That token is not the right one." : outage(loaded);
    return;
  }
  answeredAt = new Date();
  Object.assign(page, loaded);
  drawHeader();
  draw();
}

function outage(error) {
  const since = answeredAt ? ` What is shown is from ${answeredAt.toLocaleTimeString("en-GB")}.` : "";
  return `${error.status ? `quaycast cannot answer: ${error.message}.` : "quaycast does not answer."}${since}`;
}

function drawHeader() {
  const { names, shown, sites } = page, clock = sites[0]?.clock, alerts = openCount(sites, "alert");
  document.title = `${alerts ? `(${alerts}) ` : ""}quaycast${page.mode === "live" ? "" : ` · ${page.mode}`}`;
  element("mode").hidden = !BADGES[page.mode];
  element("mode").textContent = BADGES[page.mode] ?? "";
  const isShared = sites.every((site) => site.timezone === clock.zone && Math.abs(site.clock.now - clock.now) < 3_600_000);
  element("clock").textContent = !clock ? "" : isShared ? `${clock.date(clock.now)}, ${clock.time(clock.now)} · ${clock.zone}` : "Times are each site's own";
  const options = names.map((name) => html("option", { value: name }, name));
  if (names.length <= MOST_SITES_TOGETHER) options.unshift(html("option", { value: "" }, "All sites"));
  update(element("site"), options);
  element("site").hidden = names.length < 2;
  element("site").value = shown.length === 1 ? shown[0] : "";
}

function draw() {
  const others = new Set(page.sites.flatMap((site) => Object.keys(site.jobs)).filter((name) => !SECTIONS[name]));
  const bySite = [...Object.values(SECTIONS), ...[...others].map((name) => curves(name))];
  const parts = page.sites.length
    ? [troubles(page), warnings(page), bySite.map((part) => page.sites.map((site) => part(page, site))), accuracy(page)]
    : [html("p", { class: "card trouble" }, page.mode === "live" ? "No site has sent records yet." : "Learning from history…")];
  update(element("sections"), parts.flat(2).filter(Boolean));
  const titles = new Map([...element("sections").querySelectorAll("h2")].map((title) => [title.parentNode.className, title.textContent]));
  const alerts = openCount(page.sites, "alert");
  const link = ([name, title]) => html("button", { "data-section": name }, title, name === "warnings" && alerts > 0 && html("b", {}, `${alerts}`));
  update(element("contents"), [...titles].map(link));
  drawReadout();
}

function find(text) {
  page.search = text.trim().toLowerCase();
  draw();
}

function drawReadout() {
  const chart = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest("svg"), readout = element("readout");
  readout.hidden = !chart?.readout;
  if (readout.hidden) return;
  const box = chart.getBoundingClientRect();
  readout.textContent = chart.readout((pointer.x - box.left) / box.width);
  const left = Math.max(4, Math.min(pointer.x - readout.offsetWidth / 2, innerWidth - readout.offsetWidth - 20));
  readout.style.cssText = `left: ${left}px; top: ${pointer.y - 42}px`;
}

for (const name of ["pointermove", "pointerdown", "scroll"]) {
  addEventListener(name, (event) => {
    pointer = name === "scroll" ? null : { x: event.clientX, y: event.clientY };
    drawReadout();
  });
}
addEventListener("hashchange", refresh);
element("sections").addEventListener("click", ({ target }) => {
  const id = target.closest("[data-fold]")?.dataset.fold;
  if (id && !page.unfolded.delete(id)) page.unfolded.add(id);
  if (id) draw();
  if (target.dataset.find) find((element("search").value = target.dataset.find));
});
element("contents").addEventListener("click", ({ target }) => {
  const name = target.closest("button")?.dataset.section;
  if (name) document.querySelector(`section.${name}`).scrollIntoView();
});
element("site").addEventListener("change", ({ target }) => {
  location.hash = target.value && new URLSearchParams({ site: target.value });
});
element("search").addEventListener("input", ({ target }) => find(target.value));
element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", element("token").value.trim());
  refresh();
});
refresh();
