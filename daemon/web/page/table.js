// Figures as a table that can be sorted, and as CSV.

import { html, scrolling } from "./dom.js";
import { amount, inNaturalOrder } from "./format.js";

const FIRST_ROWS = 60, MORE_ROWS = 500;

// `key` is the rows' field and the CSV's heading. A column without a title is only in the CSV.
export const column = (title, key, show = amount) => ({ title, key, show });
export const textColumn = (title, key, show = (text) => text) => ({ title, key, show, isText: true });

export const button = (label, onclick, attributes) => html("button", { class: "plain", onclick, ...attributes }, label);

// Columns that are empty throughout are left out. `name` says what it holds, and is unique in its view.
export function table(page, name, columns, rows, few = FIRST_ROWS) {
  if (!rows.length) return null;
  const { by, isFalling, shown = few } = page.recall(`table ${name}`) ?? {};
  const change = (changes) => () => page.remember(`table ${name}`, { by, isFalling, shown, ...changes });
  const used = withFigures(columns, rows).filter(({ title }) => title), ordered = by ? sorted(rows, by, isFalling) : rows;
  const heading = ({ title, key, isText }) =>
    html("th", { scope: "col", class: isText && "text", "aria-sort": key !== by ? null : isFalling ? "descending" : "ascending" },
      button(title, change({ by: key, isFalling: key === by ? !isFalling : !isText })));
  const line = (row) => html("tr", { class: row.tone }, used.map(({ key, show, isText }) => html("td", { class: isText && "text" }, show(row[key], row))));
  const left = rows.length - shown;
  return html(
    "div",
    { class: "table" },
    scrolling(name, html("table", {}, html("thead", {}, html("tr", {}, used.map(heading))), html("tbody", {}, ordered.slice(0, shown).map(line)))),
    html("p", { class: "tools" },
      left > 0 && [html("span", {}, `${amount(shown)} of ${amount(rows.length)} rows`), button(left > MORE_ROWS ? `Show ${MORE_ROWS} more` : "Show all", change({ shown: shown + MORE_ROWS }))],
      csvButton(name, columns, ordered)),
  );
}

export const tableCard = (...given) => given[3].length > 0 && html("div", { class: "card" }, table(...given));

// A drawing, with its figures behind a button.
export function figure(page, { name, title, remark, columns, rows }, ...drawing) {
  const isOpen = page.recall(`figure ${name}`) ?? false;
  const toggle = button("Table", () => page.remember(`figure ${name}`, !isOpen), { "aria-expanded": isOpen, "aria-label": `Table of ${name}` });
  return html(
    "figure",
    { class: isOpen ? "card wide" : "card" },
    html("figcaption", {}, html("b", {}, title ?? name), html("span", {}, remark)),
    drawing,
    columns && [html("p", { class: "tools" }, toggle, !isOpen && csvButton(name, columns, rows)), isOpen && table(page, name, columns, rows, MORE_ROWS)],
  );
}

const withFigures = (columns, rows) => columns.flat().filter((one) => one && rows.some((row) => row[one.key] != null));

function sorted(rows, key, isFalling) {
  const compare = (one, other) => (typeof one === "string" ? inNaturalOrder(one, other) : one - other);
  const known = rows.filter((row) => row[key] != null).sort((one, other) => (isFalling ? -1 : 1) * compare(one[key], other[key]));
  return [...known, ...rows.filter((row) => row[key] == null)];
}

function csvButton(name, columns, rows) {
  // A name that a spreadsheet would run as a formula gets the apostrophe that marks text.
  const cell = (value) => (typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (value ?? ""));
  const save = () => {
    const keys = withFigures(columns, rows).map(({ key }) => key), lines = [keys, ...rows.map((row) => keys.map((key) => row[key]))];
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines.map((line) => `${line.map(cell)}\r\n`)], { type: "text/csv" }));
    html("a", { href, download: `${name.replace(/[^\p{L}\p{N}]+/gu, "-")}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return button("CSV", save, { "aria-label": `CSV of ${name}` });
}
