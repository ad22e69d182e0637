// What each op and group costs. The figures are those of `pirw info --layers`.

import { items } from "./items.js";

const COUNT_UNITS = ["", " k", " M", " G", " T"];
const BYTE_UNITS = [" B", " kB", " MB", " GB", " TB"];

// In the order of an item's `cost`.
export const MEASURES = [
  { name: "multiply-adds", units: COUNT_UNITS },
  { name: "parameters", units: COUNT_UNITS },
  { name: "activation bytes", units: BYTE_UNITS },
].map((measure, index) => ({ ...measure, index }));

for (const { cost, parent } of items.toReversed()) {
  if (cost && parent) parent.cost = cost.map((amount, i) => amount + (parent.cost?.[i] ?? 0));
}

export const measureNamed = (name) => MEASURES.find((measure) => measure.name === name);
export const costOf = (item, measure) => item.cost?.[measure.index] ?? 0;

export function formatCost(item, measure) {
  const amount = Number(costOf(item, measure).toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(amount || 1) / 3), measure.units.length - 1);
  return `${amount / 1000 ** power}${measure.units[power]}`;
}

export function formatShare(item, measure) {
  const percent = (100 * costOf(item, measure)) / (costOf(item.program, measure) || 1);
  return `${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
}
