// Keeps the page in step with its address and with the API.

import { backtestView } from "./backtest.js";
import { address, html, link, section, update } from "./dom.js";
import { Clock, HOUR, inNaturalOrder } from "./format.js";
import { troubleCards } from "./health.js";
import { player } from "./replay.js";
import { Embedded, Live } from "./source.js";
import { canWarn, forecastView, jobNames, madeFrom, reportNotes, shownTogether } from "./views.js";
import { warningCount } from "./warnings.js";

const PAUSE = { live: 5000, simulated: 1000, replay: 1000 }, SOON = 200, MOST_RETRIES = 20;
const BADGES = { simulated: "Simulated data, at a faster clock", replay: "A replay of recorded history", forecast: "Forecast report", backtest: "Backtest report" };

const element = (id) => document.getElementById(id);
const source = element("data") ? await Embedded.open(element("data").textContent) : new Live();
// What the reader has opened or sorted, until the tab is closed.
const choices = new Map();
let timer, round = 0, retries = 0, pause = PAUSE.live, pointer, answeredAt, drawnAddress, enteredAddress;

async function load() {
  const query = Object.fromEntries(new URLSearchParams(location.hash.slice(1))), { report } = source;
  const page = {
    source, query, report,
    recall: (name) => choices.get(name),
    remember: (name, value) => refresh(choices.set(name, value)),
    missing: (text) => section("missing", "Not found", html("p", { class: "card trouble" }, text, " ", link({}, "Go to the overview"), ".")),
  };
  if (report?.kind === "backtest") {
    const { jobs, zones } = await source.get("backtest");
    return Object.assign(page, { all: [], sites: [], troubles: [], zones: Object.entries(zones), jobs, view: await backtestView(page) });
  }
  const overview = await source.get("overview");
  const all = overview.sites.map((site) => ({ ...site, clock: new Clock(site.timezone, site.now) }));
  Object.assign(page, overview, { all, sites: all.filter(({ site }) => site === (query.site ?? site)), zones: all.map((site) => [site.site, site.timezone]) });
  const together = shownTogether(page);
  page.jobs = Object.fromEntries(jobNames(together).map((name) => [name, together.find((site) => site.jobs[name]).jobs[name]]));
  page.view = await forecastView(page).catch((error) => (error.status === 404 ? page.missing(`Nothing is shown here, because ${error.message}.`) : Promise.reject(error)));
  return page;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round, { hash } = location, page = await load().catch((error) => error);
  // A change of address starts a refresh of its own, but only a moment later.
  if (mine !== round || hash !== location.hash) return;
  pause = PAUSE[page.mode] ?? pause;
  retries = page.isOvertaken ? retries + 1 : 0;
  if (!source.report) timer = setTimeout(refresh, page.isOvertaken ? SOON : pause);
  if (page.isOvertaken && retries < MOST_RETRIES) return;
  const hasFailed = page instanceof Error;
  element("login").hidden = page.status !== 401;
  element("problem").hidden = !hasFailed || (page.status === 401 && !sessionStorage.getItem("token"));
  document.body.classList.toggle("outdated", hasFailed);
  if (hasFailed) return drawFailure(page);
  answeredAt = new Date();
  source.sweep();
  drawHeader(page);
  draw(page);
  if (enteredAddress === hash) openFirstFound();
  enteredAddress = null;
}

function openFirstFound() {
  element("search").blur();
  element("view").querySelector(".found td a")?.click();
}

function drawFailure(error) {
  const since = answeredAt && !source.report ? ` What is shown is from ${answeredAt.toLocaleTimeString("en-GB")}, and is not being updated.` : "";
  const cause = error.status === 0 ? "quaycast does not answer." : `quaycast cannot ${error.status ? "answer" : "draw this view"}: ${error.message}.`;
  const text = error.status === 401 ? "That token is not the right one." : cause + since;
  update(element("problem"), [new Text(text)]);
  if (error.status == null) reportError(error);
}

function drawHeader(page) {
  const { all, sites, query, report } = page, [{ clock } = {}] = sites, badge = BADGES[report?.kind ?? page.mode];
  element("mode").hidden = !badge;
  element("mode").textContent = badge ?? "";
  const isShared = sites.every((site) => site.timezone === sites[0].timezone && Math.abs(site.clock.now - clock.now) < HOUR);
  const zones = [...new Set(page.zones.map(([, zone]) => zone))], present = clock && `${report ? "As of " : ""}${clock.date(clock.now)}, ${clock.time(clock.now)} · ${clock.zone}`;
  element("clock").textContent = clock && isShared ? present : zones.length > 1 ? "Times are each site's own" : (zones[0] ?? "");
  const names = all.map(({ site }) => site).sort(inNaturalOrder);
  update(element("site"), [html("option", { value: "" }, "All sites"), names.map((name) => html("option", { value: name }, name))]);
  element("site").hidden = names.length < 2;
  element("site").value = query.site ?? "";
  if (document.activeElement !== element("search")) element("search").value = query.q ?? "";

  const site = all.length ? query.site : null, alerts = warningCount(sites, "alerts");
  const entry = (to, ...label) => html("a", { href: address({ site, ...to }), "aria-current": query.q == null && to.job === query.job && to.view === query.view ? "page" : null }, label);
  update(element("contents"), [
    entry({}, "Overview"),
    canWarn(page) && entry({ view: "warnings" }, "Warnings", alerts > 0 && html("b", {}, `${alerts}`)),
    Object.entries(page.jobs).map(([job, { title }]) => entry({ job }, title)),
    all.length > 0 && !report && [entry({ view: "accuracy" }, "Accuracy"), entry({ view: "health" }, "Sites")],
  ]);
}

function draw(page) {
  const isNew = location.hash !== drawnAddress, alerts = warningCount(page.sites, "alerts");
  const isHome = !page.query.job && !page.query.view && page.query.q == null;
  update(element("player"), [player(page, (steering) => source.post("replay", steering).then(refresh, drawFailure))]);
  update(element("troubles"), troubleCards(page));
  update(element("view"), [isHome && page.report?.kind === "backtest" && reportNotes(page), page.view, !isHome && reportNotes(page), madeFrom(page)]);
  const heading = !isHome && element("view").querySelector("h2")?.textContent;
  document.title = `${alerts && !page.report ? `(${alerts}) ` : ""}${[heading, "quaycast", page.report?.kind ?? (page.mode !== "live" && page.mode)].filter(Boolean).join(" · ")}`;
  // A change of tab within a view keeps its place.
  const viewOf = (hash) => hash?.replace(/&by=\w+/, "");
  if (isNew && drawnAddress != null && viewOf(location.hash) !== viewOf(drawnAddress)) {
    scrollTo(0, 0);
    if (!document.activeElement.closest("header")) element("view").focus({ preventScroll: true });
  }
  drawnAddress = location.hash;
  drawReadout();
}

function drawReadout() {
  const picture = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest("svg"), readout = element("readout");
  readout.hidden = !picture?.readout;
  if (readout.hidden) return;
  const { left, width } = picture.getBoundingClientRect();
  readout.textContent = picture.readout((pointer.x - left) / width);
  readout.style.cssText = `left: ${Math.max(4, Math.min(pointer.x - readout.offsetWidth / 2, innerWidth - readout.offsetWidth - 20))}px; top: ${pointer.y - 46}px`;
}

for (const name of ["pointermove", "pointerdown", "scroll"]) {
  addEventListener(name, (event) => {
    pointer = name === "scroll" ? null : { x: event.clientX, y: event.clientY };
    drawReadout();
  });
}
addEventListener("hashchange", refresh);
element("site").addEventListener("change", ({ target }) => location.assign(address({ site: target.value || null })));
element("search").addEventListener("input", ({ target }) => {
  // A search is one step of the history, however many letters it has.
  const to = address({ q: target.value.trim() ? target.value : null });
  location.hash.startsWith("#q=") ? location.replace(to) : location.assign(to);
});
element("finder").addEventListener("submit", (event) => {
  event.preventDefault();
  // A later refresh may overtake this one, so whichever draws the search opens its first name.
  enteredAddress = location.hash;
  refresh();
});
element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", element("token").value.trim());
  refresh();
});
refresh();
