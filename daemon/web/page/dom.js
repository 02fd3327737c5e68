// Building and updating elements. A string always becomes text, so no name from a record can become markup.

const SVG = "http://www.w3.org/2000/svg";

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

export const section = (id, title, note, ...children) =>
  html("section", { class: id }, html("h2", {}, title), note && html("p", { class: "note" }, note), children);

export const legend = (entries) =>
  html("p", { class: "legend" }, Object.entries(entries).map(([key, name]) => html("span", { class: `key ${key}` }, name)));

// The first few items, and a button for the rest. `id` names the list in the set of those that are unfolded.
export function folded(page, id, items, few, noun) {
  const isOpen = page.unfolded.has(id);
  const label = isOpen ? "Show fewer" : few ? `Show all ${items.length} ${noun}` : `Show ${items.length} ${noun}`;
  const button = items.length > few && html("button", { class: "more", "data-fold": id, "aria-expanded": isOpen }, label);
  return [isOpen ? items : items.slice(0, few), button];
}

// Makes `element` hold what `children` do, in place, so that focus, selection and scrolling survive a refresh.
export function update(element, children) {
  children.forEach((fresh, place) => {
    const old = element.childNodes[place];
    if (!old) element.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old.nodeType === Node.TEXT_NODE) old.data === fresh.data || (old.data = fresh.data);
    else {
      for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) set(old, name, value);
      old.readout = fresh.readout;
      update(old, [...fresh.childNodes]);
    }
  });
  while (element.childNodes.length > children.length) element.lastChild.remove();
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

function set(element, name, value) {
  // The content security policy refuses a style attribute, and allows this.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}
