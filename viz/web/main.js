// Connects the parts: the controls change the address, and the page follows the address.

import { adjust, followAddress, go, state, visiting } from "./address.js";
import { MEASURES, measureNamed } from "./costs.js";
import { showDetails } from "./details.js";
import { byId, counted, fill, html } from "./dom.js";
import { contents } from "./items.js";
import { keepFocus, listenToKeys } from "./keys.js";
import { changes, hazardSteps, scrollListToSelection, showList, showPass } from "./lists.js";
import { highlight, showPictures } from "./panes.js";
import { search } from "./search.js";

const marked = changes.length ? changes : hazardSteps;
const markedNoun = changes.length ? "change" : "marked op";
let sections = [];
let lastVisited; // a hit keeps its turn when its details are closed

const hits = () => sections[0]?.hits ?? [];
const turnIn = (entries) =>
  entries.findIndex((entry) => entry === lastVisited || entry === lastVisited?.partner);

function stepThrough(entries, direction) {
  if (!entries.length) return;
  const turn = turnIn(entries);
  lastVisited = entries.at(turn < 0 ? Math.min(direction, 0) : (turn + direction) % entries.length);
  if (lastVisited instanceof Element) showPass(lastVisited);
  else go(visiting(lastVisited));
  showCounts();
}

function showCounts() {
  const count = (entries, total) =>
    turnIn(entries) < 0 ? total : `${turnIn(entries) + 1} of ${entries.length}`;
  byId("found").textContent = state.query.trim() && count(hits(), `${hits().length} found`);
  byId("step").textContent = count(marked, counted(marked.length, markedNoun));
}

function showState(previous) {
  const focused = document.activeElement;
  const isNewSearch = state.query !== previous.query;
  const isNewSelection = state.selected !== previous.selected;
  if (isNewSearch) {
    sections = search(state.query);
    byId("search").value = state.query;
    lastVisited = undefined;
  }
  if (isNewSelection) {
    lastVisited = state.selected ?? lastVisited;
    showDetails();
  }
  byId("measure").value = measureNamed(state.measure)?.name ?? "";
  showList(sections);
  scrollListToSelection();
  showPictures(state.level !== previous.level || (isNewSelection && Boolean(state.selected)));
  highlight(hits().filter((hit) => !(hit instanceof Element)));
  showCounts();
  keepFocus(focused);
}

const option = (value, label) => html("option", { value }, `Colour by ${label}`);
const measures = MEASURES.map(({ name }) => option(name, name));
fill(byId("measure"), option("", changes.length ? "change" : "kind"), measures);
byId("measure").hidden = !contents.costNotes;
byId("measure").onchange = (event) => go({ measure: event.target.value });
byId("search").oninput = (event) => adjust({ query: event.target.value });
byId("stepper").hidden = !marked.length;
byId("previous").onclick = () => stepThrough(marked, -1);
byId("next").onclick = () => stepThrough(marked, 1);
listenToKeys((direction) => stepThrough(hits().length ? hits() : marked, direction));
followAddress(showState);
