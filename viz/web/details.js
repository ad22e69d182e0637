// The panel that tells all about the selected item. In a diff it has both sides next to each other.

import { go, linkTo, state } from "./address.js";
import { costOf, formatCost, formatShare, MEASURES } from "./costs.js";
import { button, byId, fill, html, pagedList } from "./dom.js";
import { attributesOf, boxOf, labelOf, opens, placeOf, rowsOf, valueNamed } from "./items.js";

export const detailsPanel = byId("details");

export function showDetails() {
  const item = state.selected;
  detailsPanel.hidden = !item;
  if (!item) return;
  const sides = item.partner ? [item, item.partner].sort((a, b) => a.id - b.id) : [item];
  const notes = new Set([item.mark, ...sides.flatMap((side) => side.notes ?? [])]);
  if ([...notes].some((note) => note?.startsWith(`the ${item.mark}`))) notes.delete(item.mark);
  fill(
    detailsPanel,
    button("close", () => go({ selected: undefined }), { title: "Key: Escape" }),
    html("h2", {}, labelOf(item)),
    item.parent && html("p", { class: "quiet" }, placeOf(item)),
    [...notes].map((note) => note && html("p", { class: `remark ${item.mark}` }, note)),
    opens(item) && html("p", {}, linkTo(item, "Open it")),
    tableOf(sides),
  );
  detailsPanel.scrollTop = 0;
}

function tableOf(sides) {
  const isDiff = sides.length > 1;
  const sections = Object.entries(SECTIONS).map(([title, entriesOf]) => [
    title,
    aligned(sides.map(entriesOf)),
  ]);
  const same = sections.map(([title, rows]) => [title, rows.filter((row) => !differs(row))]);
  const different = sections.flatMap(([, rows]) => rows.filter(differs));
  const body = [["What differs", different], ...same].flatMap(([title, rows]) => {
    const heading = html("th", { colspan: sides.length + 1, class: "heading" }, title);
    return rows.length ? [html("tr", {}, heading), ...rows.map(tableRow)] : [];
  });
  const heads = ["", "before", "after"].map((word) => html("th", {}, word));
  return html(
    "table",
    { class: isDiff ? "two-sides" : undefined },
    html("colgroup", {}, html("col", {})),
    isDiff && html("tr", {}, heads),
    body,
  );
}

// An entry has a label, the `text` by which two sides are compared, and what to show if not that.
// A row has the entries of one label, one for each side.
function aligned(sides) {
  const keyed = sides.map((entries) => new Map(entries.map((e, i) => [e.label || i, e])));
  const labels = new Set(keyed.flatMap((side) => [...side.keys()]));
  return [...labels].map((label) => keyed.map((side) => side.get(label)));
}

const differs = (row) => row.some((entry) => entry?.text !== row[0]?.text);

function tableRow(row) {
  return html(
    "tr",
    { class: differs(row) ? "differs" : undefined },
    html("th", {}, row.find(Boolean).label),
    row.map((entry) => html("td", {}, entry ? (entry.shown ?? entry.text) : "(none)")),
  );
}

const SECTIONS = {
  Op: (item) =>
    [
      { label: "name", text: item.kind === "op" && item.name },
      { label: "source", text: item.source },
      { label: "made by the rule", text: item.origin },
    ].filter((entry) => entry.text),
  Reads: (item) => rowsOf(item, "reads").map((row) => operandEntry(item, row)),
  Gives: (item) => [
    ...rowsOf(item, "gives").map((...each) => resultEntry(item, ...each)),
    ...rowsOf(item, "related").map((row) => operandEntry(item, row)),
  ],
  Cost: (item) =>
    MEASURES.filter((measure) => costOf(item, measure)).map((measure) => ({
      label: measure.name,
      text: costOf(item, measure),
      shown: `${formatCost(item, measure)} (${formatShare(item, measure)} of all)`,
    })),
  Attributes: (item) => attributesOf(item).map(([label, text]) => ({ label, text })),
};

// Two sides read the same if the text is the same, and the value comes from partners or constants.
function operandEntry(item, [, label, name, text]) {
  const { producer } = valueNamed(name, item);
  const link = producer ? linkTo(producer, `${name} from ${producer.title}`) : name;
  const isComputed = producer?.kind === "op" && boxOf(producer) === producer;
  const origin = isComputed && Math.min(producer.id, producer.partner?.id ?? producer.id);
  return { label, text: `${origin} ${text}`, shown: [link, html("div", {}, text)] };
}

function resultEntry(item, [, , name, text], index, all) {
  const { readers } = valueNamed(name, item);
  const links = pagedList(readers, (reader) => ["read by ", linkTo(reader)]);
  const label = all.length > 1 ? `result ${index}` : "result";
  return { label, text, shown: [html("b", {}, name), html("div", {}, text), links] };
}
