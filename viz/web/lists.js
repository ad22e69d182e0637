// The list beside the picture: what a search found, or else costs, hazards, changes or layers.

import { linkTo, state } from "./address.js";
import { costOf, formatCost, formatShare, measureNamed } from "./costs.js";
import { byId, counted, fill, html, pagedList, svg } from "./dom.js";
import {
  contents,
  isGroup,
  items,
  labelOf,
  levels,
  opens,
  partsOf,
  placeOf,
  programs,
} from "./items.js";
import { drawEdge } from "./level.js";

const list = byId("list");
const { findings = [], captions = [] } = contents;
export const changes = (contents.changes ?? []).map((id) => items[id]);
export const hazardSteps = [
  ...new Set(findings.flatMap((finding) => finding.steps.map(([, id]) => items[id]))),
];

const KEYS = [
  ["click, Enter", "open a stacked box; show an op"],
  ["Backspace", "close the open layer"],
  ["Tab", "go from box to box"],
  ["drag, arrows", "pan"],
  ["wheel, + − 0", "zoom in, out, to fit"],
  ["/", "search"],
  ["n, p", "next, previous in the list"],
];

const heading = (title, count) => html("h2", {}, title, count && html("small", {}, ` ${count}`));
const aside = (words) => html("small", { class: "quiet" }, words);
let shownFor = [];

export function showList(sections) {
  const followsLevel =
    !state.query.trim() && (state.measure || !(changes.length || findings.length));
  const cause = [state.query, state.measure, followsLevel && listedGroup()];
  const current = () =>
    [state.selected, state.selected?.partner]
      .map((item) => item && list.querySelector(`[data-to="${item.id}"]`))
      .find(Boolean);
  const isPagedAway = state.selected && !current() && !followsLevel;
  if (isPagedAway || cause.some((part, i) => part !== shownFor[i])) {
    fill(list, state.query.trim() ? searchList(sections) : overview());
    list.scrollTop = 0;
  }
  shownFor = cause;
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  current()?.setAttribute("aria-current", "true");
}

// Only once the details have taken their room is it known what part of the list can be seen.
export function scrollListToSelection() {
  list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function searchList(sections) {
  return sections.map(({ title, hits }) => [heading(title, hits.length), listOf(hits)]);
}

function listOf(hits) {
  const entryOf = (hit) => (hit instanceof Element ? passEntry(hit) : itemEntry(hit));
  return pagedList(hits, entryOf, Math.max(0, hits.indexOf(state.selected)));
}

function itemEntry(item, role = item.mark) {
  const mark = role && html("span", { class: `remark ${role}` }, role);
  return linkTo(item, html("b", {}, labelOf(item)), mark, aside(placeOf(item)));
}

function passEntry(element) {
  const place = { H3: "its rewrites", TR: "in the table", SPAN: "changed nothing" }[
    element.tagName
  ];
  const link = html(
    "a",
    { href: location.hash },
    html("b", {}, element.dataset.name),
    aside(place),
  );
  link.onclick = (event) => {
    event.preventDefault();
    showPass(element);
  };
  return link;
}

export function showPass(element) {
  document.querySelector(".sought")?.classList.remove("sought");
  element.classList.add("sought");
  element.scrollIntoView({ block: "start" });
}

function overview() {
  if (!(state.level?.id in levels)) return [];
  const measure = measureNamed(state.measure);
  if (measure) return costList(measure);
  return [
    captions.map((line) => html("p", {}, line)),
    findings.length && pagedList(findings, findingEntry),
    changes.length && [heading("Changes", changes.length), listOf(changes)],
    !findings.length && !changes.length && layerList(),
    legend(),
  ];
}

function findingEntry({ headline, steps, explanation }) {
  const stepEntry = ([role, id]) => html("li", {}, itemEntry(items[id], role));
  return html(
    "article",
    {},
    html("h2", {}, headline),
    explanation.map((line) => html("p", {}, line)),
    html("ul", {}, steps.map(stepEntry)),
  );
}

// A frame is open already, so to select it is the way to look into it.
function listedGroup() {
  const { level, selected } = state;
  return selected && isGroup(selected) && !opens(selected) ? selected : level;
}

// The parts that are wanted. A layer that is all of its group gives way to its own parts.
function wantedParts(group, isWanted) {
  const parts = partsOf(group).filter(isWanted);
  const inner =
    parts.length === 1 && parts[0].kind === "layer" ? wantedParts(parts[0], isWanted) : [];
  return inner.length ? inner : parts;
}

function layerList() {
  const group = listedGroup();
  const entryOf = (item) =>
    linkTo(item, html("b", {}, item.title), aside(counted(item.opCount, "op")));
  return [
    heading(group.title, counted(group.opCount, "op")),
    pagedList(wantedParts(group, isGroup), entryOf),
  ];
}

function costList(measure) {
  const group = listedGroup();
  const parts = wantedParts(group, (item) => costOf(item, measure));
  parts.sort((a, b) => costOf(b, measure) - costOf(a, measure));
  const entryOf = (item) => {
    const width = (100 * costOf(item, measure)) / costOf(parts[0], measure);
    const figures = aside(`${formatCost(item, measure)}, ${formatShare(item, measure)} of all`);
    const bar = html("span", { class: "bar", style: `width: ${width}%` });
    return linkTo(item, html("b", {}, labelOf(item)), figures, bar);
  };
  return [
    heading(group.title, `${formatCost(group, measure)} ${measure.name}`),
    html("p", { class: "quiet" }, contents.costNotes[programs.indexOf(state.level.program)]),
    pagedList(parts, entryOf),
  ];
}

function legend() {
  const { families, lines } = contents.look;
  const row = (sample, meaning) => html("tr", {}, html("th", {}, sample), html("td", {}, meaning));
  const swatch = (colour) => html("span", { class: "swatch", style: `--fill: ${colour}` });
  const curve = [0, 14, 28, 44].map((x) => [x, 6]);
  const sample = (flow) => svg("svg", { width: 46, height: 12 }, drawEdge(flow, null, curve));
  const table = (title, rows, open) =>
    html("details", { open }, html("summary", {}, title), html("table", {}, rows));
  return [
    table(
      "How to move",
      KEYS.map(([keys, action]) => row(keys, action)),
      "",
    ),
    table("Colours and lines", [
      Object.entries(families).map(([name, colour]) => row(swatch(colour), name)),
      Object.entries(lines).map(([flow, line]) => row(sample(flow), line.meaning)),
    ]),
  ];
}
