// The tree of ops, values and groups that viz/items.py wrote, and questions about it.

import { byId, counted } from "./dom.js";

export const contents = JSON.parse(byId("contents").textContent);
export const { items, levels = {} } = contents;
export const programs = items.filter((item) => item.kind === "program");

// An item is drawn in its `level`. Its descendants follow it in the list, up to `end`.
items.forEach((item, id) => {
  const parent = items[item.parent];
  item.id = id;
  item.end = id + 1;
  item.parent = parent;
  item.partner = items[item.partner];
  item.program = parent?.program ?? item;
  item.level = parent && (parent.id in levels ? parent : parent.level);
  item.opCount = Number(item.kind === "op");
});
for (const item of items.toReversed()) {
  if (!item.parent) continue;
  item.parent.opCount += item.opCount;
  item.parent.end = Math.max(item.parent.end, item.end);
}

export const opens = (item) => item.id in levels;
export const isGroup = (item) => item.kind !== "op" && item.kind !== "value";
export const descendants = (item) => items.slice(item.id + 1, item.end);
export const rowsOf = (item, role) => (item.rows ?? []).filter((row) => row[0] === role);
export const attributesOf = (item) => contents.attributes[item.attributes] ?? [];

// What is directly in a group. Runs only cut a long row, so their members stand in their place.
export function partsOf(group) {
  const parts = [];
  for (let part = items[group.id + 1]; part?.id < group.end; ) {
    if (part.kind !== "run") parts.push(part);
    part = items[part.kind === "run" ? part.id + 1 : part.end];
  }
  return parts;
}

// From the program down to the item itself.
export function pathTo(item) {
  return item ? [...pathTo(item.parent), item] : [];
}

// A constant has no box of its own: it is written in the box of its first reader.
export function boxOf(item) {
  return isGroup(item) || isGroup(item.parent) ? item : item.parent;
}

export function labelOf(item) {
  if (item.kind === "value") return item.name;
  return item.number === undefined ? item.title : `${item.title} (op ${item.number})`;
}

// Where an item is, in a few words.
export function placeOf(item) {
  const [program, ...groups] = pathTo(item.parent).filter(isGroup);
  const names = groups.filter((group) => group.kind !== "run").map((group) => group.title);
  const side = programs.length > 1 && [program.name, program.title.split(":")[0]];
  const size = isGroup(item) && counted(item.opCount, "op");
  return [side, size, names.slice(-3).join(" › ")].flat().filter(Boolean).join(" · ");
}

// The producer and the readers of a value, by its name in the program of `item`.
export function valueNamed(name, item) {
  item.program.values ??= indexOfValues(item.program);
  return item.program.values.get(name) ?? { readers: [] };
}

function indexOfValues(program) {
  const values = new Map();
  for (const item of descendants(program)) {
    for (const [role, , name] of item.rows ?? []) {
      if (!values.has(name)) values.set(name, { readers: [] });
      const value = values.get(name);
      if (role === "gives") value.producer = item;
      if (role === "reads" && value.readers.at(-1) !== item) value.readers.push(item);
    }
  }
  return values;
}
