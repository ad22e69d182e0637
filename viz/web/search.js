// Finding ops, layers, passes and rules by any part of what is said of them.

import { attributesOf, isGroup, items } from "./items.js";

// A pass that changed nothing is listed once, and not at all if another run of it did something.
const namedElements = [...document.querySelectorAll("[data-name]:not(span)")];
for (const idle of document.querySelectorAll("span[data-name]")) {
  if (!namedElements.some((e) => e.dataset.name === idle.dataset.name)) namedElements.push(idle);
}
const attributeWords = new Map();

// Sections of hits, the closest first. The first section is the one that is counted and walked.
// A hit is an item or, for a pass or a rule of a report, an element.
export function search(text) {
  const query = text.trim().toLowerCase();
  if (!query) return [];
  const has = (words) => words?.toLowerCase().includes(query);
  const [exact, named, layers, others] = [[], [], [], []];
  for (const item of items) {
    if (isGroup(item)) {
      if (item.kind === "layer" && has(item.title)) layers.push(item);
    } else if (isCalled(item, query)) exact.push(item);
    else if (item.kind === "op" && has(item.name)) named.push(item);
    else if (item.kind === "op" && mentions(item, query)) others.push(item);
  }
  const passes = namedElements.filter((element) => has(element.dataset.name));
  const inOrder = (hits) => hits.sort((a, b) => a.program.id - b.program.id || a.number - b.number);
  return [
    { title: "Exact matches", hits: inOrder(exact) },
    { title: "Passes and rules", hits: passes },
    { title: "Ops with this in their name", hits: inOrder(named) },
    { title: "Layers", hits: layers },
    { title: "Ops that mention it", hits: inOrder(others) },
  ].filter((section) => section.hits.length);
}

// By its kind, by its mark, or by the name of a value that it gives. A change counts on one side.
function isCalled(item, query) {
  if (item.mark === query) return !item.partner || item.id < item.partner.id;
  if (query.startsWith("%")) {
    return item.rows?.some(([role, , name]) => role === "gives" && name.toLowerCase() === query);
  }
  return (
    item.kind === "op" && [item.title, item.name].some((name) => name?.toLowerCase() === query)
  );
}

function mentions(item, query) {
  if (!attributeWords.has(item.attributes)) {
    const lines = attributesOf(item).map((pair) => pair.join(" = "));
    attributeWords.set(item.attributes, lines.join("\n").toLowerCase());
  }
  item.words ??= [
    item.number !== undefined && `op ${item.number}`,
    item.source,
    item.origin,
    item.notes,
    item.rows?.map(([, , name, text]) => `${name} ${text}`),
  ]
    .filter(Boolean)
    .join("\n")
    .toLowerCase();
  return item.words.includes(query) || attributeWords.get(item.attributes).includes(query);
}
