// Finds any site, node, group, ship or warning by a part of its name.

import { link, note, part, section } from "./dom.js";
import { chance, counted, inNaturalOrder } from "./format.js";
import { getListing } from "./jobs.js";
import { column, tableCard, textColumn } from "./table.js";
import { headline, openWarnings, warningTable } from "./warnings.js";

// These have no plain letter and accent to be split into.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[ßæœøłđı]/g, (letter) => PLAIN_LETTERS[letter]).trim();

// Each entry has a `name`, any `aliases`, its `kind` and its address, `to`. One that is named exactly comes first.
export function results(page, entries, ...more) {
  const wanted = folded(page.query.q), isExact = (entry) => [entry.name, ...(entry.aliases ?? [])].some((name) => name && folded(name) === wanted);
  const found = entries.filter((entry) => [entry.name, ...(entry.aliases ?? [])].some((name) => name && folded(name).includes(wanted)));
  const rows = found.map((entry) => ({ ...entry, isExact: isExact(entry) })).sort((one, other) => other.isExact - one.isExact || inNaturalOrder(one.name, other.name));
  const columns = [textColumn("Name", "name", (name, row) => link(row.to, name)), textColumn("What", "kind"), textColumn("Site", "site"), column("Chance to reach capacity", "probability", chance)];
  return section("found", `Search for “${page.query.q}”`, note(`${counted(rows.length, "name")} found.`), tableCard(page, "names found", columns, rows), more);
}

export async function searchView(page) {
  const ofJob = async (site, [job, { noun }]) => (await getListing(page, site, job)).map((line) => ({
    name: line.vessel ?? line.name, aliases: [line.name, line.berth, line.members && line.name.replace("group:", "")], site: site.site, probability: line.probability,
    kind: line.members ? "group" : line.call ? `ship, call ${line.call}` : noun, to: { site: site.site, job, series: line.name },
  }));
  const [warnings, ...lists] = await Promise.all([openWarnings(page, page.all), ...page.all.flatMap((site) => Object.entries(site.jobs).map((job) => ofJob(site, job)))]);
  const sites = page.all.map(({ site }) => ({ name: site, kind: "site", to: { site } })), wanted = folded(page.query.q);
  const warned = warnings.filter(([, warning]) => folded(`${headline(warning)} ${warning.subject} ${warning.kind}`).includes(wanted));
  return results(page, [...sites, ...lists.flat()], warned.length > 0 && part("Warnings", warningTable(page, "warnings found", warned)));
}
