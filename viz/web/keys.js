// The keyboard, and where its focus goes when the element that had it is replaced.

import { go, state } from "./address.js";
import { detailsPanel } from "./details.js";
import { byId } from "./dom.js";
import { activate, cameras, closeLevel, elementOf } from "./panes.js";

const PAN_STEP = 80; // pixels
const CAMERA_KEYS = {
  ArrowLeft: (camera) => camera.pan(-PAN_STEP, 0),
  ArrowRight: (camera) => camera.pan(PAN_STEP, 0),
  ArrowUp: (camera) => camera.pan(0, -PAN_STEP),
  ArrowDown: (camera) => camera.pan(0, PAN_STEP),
  "+": (camera) => camera.zoom(1.4),
  "=": (camera) => camera.zoom(1.4),
  "-": (camera) => camera.zoom(0.7),
  0: (camera) => camera.fit(),
};

// `step` goes to the next entry of the list, or with -1 to the previous one.
export function listenToKeys(step) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event, step);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function actionFor({ key, target, shiftKey }, step) {
  if (key === "Escape") return state.selected ? closeDetails : focusPicture;
  if (target === byId("search")) return key === "Enter" && (() => step(shiftKey ? -1 : 1));
  if (target.matches("select")) return undefined;
  if ((key === "Enter" || key === " ") && target.matches("svg [role=button]")) {
    return () => {
      activate(target);
      if (state.selected) detailsPanel.focus();
    };
  }
  const inPane = target === document.body ? document.querySelector(".drawing figure") : undefined;
  const camera = cameras.get(target.closest("figure") ?? inPane);
  if (camera && key in CAMERA_KEYS) return () => CAMERA_KEYS[key](camera);
  return {
    "/": startSearch,
    n: () => step(1),
    p: () => step(-1),
    Backspace: () => closeLevel(),
  }[key];
}

function startSearch() {
  byId("search").focus();
  byId("search").select();
}

function closeDetails() {
  const box = elementOf(state.selected);
  go({ selected: undefined });
  box?.focus({ preventScroll: true });
}

// After a change of the page, go on from where `focused` was.
export function keepFocus(focused) {
  if (focused.isConnected && !focused.closest("[hidden]")) return;
  const wasInPicture = focused instanceof SVGElement;
  const selected = state.selected && (wasInPicture ? elementOf(state.selected) : detailsPanel);
  if (selected) selected.focus({ preventScroll: true });
  else focusPicture();
}

function focusPicture() {
  const side = state.level?.program.id ? "last" : "first";
  document.querySelector(`.pane:${side}-child svg`)?.focus({ preventScroll: true });
}
