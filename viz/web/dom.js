// Making elements. A string that is given as a child becomes text, never markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Children may come in lists. Those that are false or missing are left out.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.onclick = action;
  return element;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const PAGE_LENGTH = 100;

// A list that makes its entries a page at a time, since there may be 100,000.
export function pagedList(things, entryOf, around = 0) {
  const list = html("ul", {});
  const more = (label, start, place) => {
    const entry = html("li", {});
    const show = () => {
      const added = things.slice(start, start + PAGE_LENGTH).map(entryFor);
      entry.replaceWith(...place(added, start));
      added[0].querySelector("a")?.focus();
    };
    return fill(entry, button(label, show));
  };
  const entryFor = (thing) => html("li", {}, entryOf(thing));
  const withEarlier = (entries, start) =>
    start > 0 ? [more("show earlier", start - PAGE_LENGTH, withEarlier), ...entries] : entries;
  const withLater = (entries, start) => {
    const next = start + PAGE_LENGTH;
    return next < things.length ? [...entries, more("show more", next, withLater)] : entries;
  };
  const first = Math.max(0, around - (around % PAGE_LENGTH));
  const entries = things.slice(first, first + PAGE_LENGTH).map(entryFor);
  return fill(list, withEarlier(withLater(entries, first), first));
}
