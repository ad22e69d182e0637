// What the page shows is kept in its address, so that it can be sent, and Back undoes a move:
// `in` is the open level, `at` the selected item, `q` the search and `by` the measure of cost.

import { html } from "./dom.js";
import { items, labelOf, opens, programs } from "./items.js";

export const state = {};
let render;

export function followAddress(show) {
  render = show;
  window.addEventListener("hashchange", readAddress);
  readAddress();
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const itemAt = (name) => (/^\d+$/.test(fields.get(name)) ? items[fields.get(name)] : undefined);
  const [asked, selected] = [itemAt("in"), itemAt("at")];
  const level = selected?.level ?? (asked && opens(asked) ? asked : programs[0]);
  apply({ level, selected, query: fields.get("q") ?? "", measure: fields.get("by") ?? "" });
}

function apply(changes) {
  const previous = { ...state };
  Object.assign(state, changes);
  render(previous);
}

function addressOf(changes) {
  const { level, selected, query, measure } = { ...state, ...changes };
  const fields = { in: level?.id, at: selected?.id, q: query, by: measure };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

export function go(changes) {
  if (addressOf(changes) !== addressOf({})) history.pushState(null, "", addressOf(changes));
  apply(changes);
}

// A change that Back should skip, such as one more letter in the search.
export function adjust(changes) {
  history.replaceState(null, "", addressOf(changes));
  apply(changes);
}

export const selecting = (item) => ({ level: item.level ?? item.program, selected: item });
export const visiting = (item) =>
  opens(item) ? { level: item, selected: undefined } : selecting(item);

// A link that opens the item if it is a level, and else selects it.
export function linkTo(item, ...children) {
  const label = children.length ? children : labelOf(item);
  const link = html("a", { href: addressOf(visiting(item)), "data-to": item.id }, label);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(visiting(item));
  };
  return link;
}
