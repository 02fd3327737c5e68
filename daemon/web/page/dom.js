// Building and updating elements. A string always becomes text, so no name from a record can become markup.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "onsubmit", "readout"];

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

// Every view has an address, in the fragment, so that it works in a file too.
export const address = (query) => `#${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
export const link = (query, ...children) => html("a", { href: address(query) }, children);

export const note = (...children) => html("p", { class: "note" }, children);
export const section = (id, title, ...children) => html("section", { class: id }, html("h2", {}, title), children);
export const part = (title, ...children) => [html("h3", {}, title), children];
export const grid = (...children) => html("div", { class: "plots" }, children);

export const legend = (entries) =>
  html("p", { class: "legend" }, Object.entries(entries).map(([key, name]) => name && html("span", { class: `key ${key}` }, name)));

// Each is a title, its figure, a remark and a tone.
export const tiles = (...entries) =>
  html("div", { class: "tiles" }, entries.filter(Boolean).map(([title, value, remark, tone]) =>
    html("p", { class: "card" }, html("span", {}, title), html("b", { class: tone }, value), html("span", {}, remark))));

// What is too wide for a phone scrolls by itself, also by the keyboard.
export const scrolling = (label, ...children) => html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": label }, children);

// Makes `element` hold what `children` do, in place, so that focus, selection and scrolling survive a refresh.
export function update(element, nested) {
  const children = nested.flat(Infinity).filter(Boolean);
  children.forEach((fresh, place) => {
    const old = element.childNodes[place];
    if (!old) element.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old.nodeType === Node.TEXT_NODE) old.data === fresh.data || (old.data = fresh.data);
    else {
      for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
      for (const name of HANDLERS) if (old[name] || fresh[name]) old[name] = fresh[name];
      update(old, [...fresh.childNodes]);
    }
  });
  while (element.childNodes.length > children.length) element.lastChild.remove();
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) setAttribute(element, name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function setAttribute(element, name, value) {
  if (HANDLERS.includes(name)) element[name] = value;
  // The content security policy refuses a style attribute, and allows this.
  else if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}
