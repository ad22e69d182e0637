// The pictures of a page: which level each shows, the path to it, and what is lit in it.

import { go, linkTo, selecting, state, visiting } from "./address.js";
import { Camera } from "./camera.js";
import { measureNamed } from "./costs.js";
import { button, fill, html } from "./dom.js";
import { boxOf, descendants, items, opens, pathTo, programs } from "./items.js";
import { drawLevel, layoutOf } from "./level.js";

export const cameras = new Map(
  [...document.querySelectorAll("figure")].map((figure) => [figure, new Camera(figure, activate)]),
);

export const elementOf = (item) => document.querySelector(`[data-item="${boxOf(item).id}"]`);

// A click or Enter opens a closed box, selects any other, and follows a value out of the level.
export function activate(target) {
  const { item, leadsTo } = target.closest("[data-item], [data-leads-to]")?.dataset ?? {};
  const chosen = items[item ?? leadsTo];
  go(chosen ? visiting(chosen) : { selected: undefined });
}

export function closeLevel(level = state.level) {
  if (level?.level) go(selecting(level));
}

class Pane {
  constructor(section, program) {
    this.program = program;
    this.path = section.querySelector("nav");
    this.camera = cameras.get(section.querySelector("figure"));
    this.views = new Map(); // a level is found again as it was left
  }

  show(level) {
    if (level === this.level && state.measure === this.measure) return;
    const { camera } = this;
    this.views.set(this.level, camera.view);
    Object.assign(this, { level, measure: state.measure });
    this.showPath(level);
    fill(camera.svg, drawLevel(level, measureNamed(state.measure)));
    const { size, boxes } = layoutOf(level);
    const [x, , width] = boxes[0] ?? [0, 0, 0];
    camera.size = { width: size[0], height: size[1] };
    if (this.views.has(level)) camera.look(this.views.get(level));
    else camera.start(x + width / 2);
  }

  showPath(level) {
    const up = button("↑ close", () => closeLevel(level), { title: "Key: Backspace" });
    up.disabled = !level.level;
    const outer = pathTo(level.parent).map((group) => [linkTo(group), html("span", {}, "›")]);
    fill(this.path, up, outer, html("b", { "aria-current": "location" }, level.title));
  }
}

const panes = [...document.querySelectorAll(".pane")].map((p, i) => new Pane(p, programs[i]));

// What the other side of a diff shows for an item: its partner, or else that of an op close by.
function counterpartOf(item) {
  const { id, end } = item.program;
  for (let distance = 0; distance < end - id; distance++) {
    const near = [items[item.id + distance], items[item.id - distance]];
    const paired = near.find((other) => other?.program === item.program && other.partner);
    if (paired) return paired.partner;
  }
}

// The level of the other side that has most in common with this one, for its size.
function similarLevel(level) {
  if (!level.level) return undefined;
  const shared = new Map();
  for (const { partner } of descendants(level)) {
    for (let at = partner?.level; at; at = at.level) shared.set(at, (shared.get(at) ?? 0) + 1);
  }
  const likeness = ([other, count]) => count / (level.opCount + other.opCount - count);
  const [best] = [...shared].sort((a, b) => likeness(b) - likeness(a));
  return best?.[0] ?? counterpartOf(level)?.level;
}

export function showPictures(hasMoved) {
  const { level, selected } = state;
  const isOp = selected && !opens(selected) && selected.rows;
  const across = panes.length > 1 && isOp ? counterpartOf(boxOf(selected)) : undefined;
  for (const pane of hasMoved ? panes : []) {
    if (pane.program === level.program) pane.show(level);
    else pane.show(across?.level ?? similarLevel(level) ?? pane.program);
  }
  for (const pane of panes) pane.show(pane.level); // the measure may have changed
  const lit = [selected, selected?.partner].map((item) => item && elementOf(item));
  for (const element of document.querySelectorAll(".selected"))
    element.classList.remove("selected");
  for (const element of lit) element?.classList.add("selected");
  for (const element of hasMoved ? [across && elementOf(across), lit[0]] : []) {
    if (element) cameras.get(element.closest("figure")).reveal(element);
  }
}

// Dim every box that neither is nor holds one of these items. Without any, dim nothing.
export function highlight(found) {
  const holders = new Set();
  for (const item of found.flatMap((hit) => [hit, hit.partner])) {
    for (let at = item; at && !holders.has(at); at = at.parent) holders.add(at);
  }
  document.body.classList.toggle("searching", found.length > 0);
  for (const element of document.querySelectorAll("[data-item]")) {
    element.classList.toggle("hit", holders.has(items[element.dataset.item]));
  }
}
