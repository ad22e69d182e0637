"use strict";
// Pan, zoom, search and details for every picture on the page. Text is only ever set as text.

const PIXELS_PER_POINT = 4 / 3;
const SMALLEST_READABLE = 0.8; // pixels for each point
const DRAG_THRESHOLD = 4; // pixels
const fillsWindow = document.body.classList.contains("drawing");
const search = document.getElementById("search");
const found = document.getElementById("found");
const details = document.getElementById("details");

class Viewer {
  constructor(figure) {
    this.figure = figure;
    this.svg = figure.querySelector("svg");
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    if (!fillsWindow) {
      const scale = Math.min(PIXELS_PER_POINT, figure.clientWidth / width);
      figure.style.height = `${Math.min(Math.max(height * scale, 120), 760)}px`;
    }
    this.listen();
    this.start();
  }

  fittingScale() {
    const { clientWidth, clientHeight } = this.figure;
    const { width, height } = this.size;
    return Math.min(PIXELS_PER_POINT, clientWidth / width, clientHeight / height);
  }

  fit() {
    this.look(this.size.width / 2, this.size.height / 2, this.fittingScale());
  }

  // A picture too large to read as a whole opens at its first op.
  start() {
    this.fit();
    const first = this.svg.querySelector("[data-details]");
    if (fillsWindow && first && this.scale < SMALLEST_READABLE) {
      const fitsAcross = this.size.width <= this.figure.clientWidth;
      const x = fitsAcross ? this.x : this.centreOf(first).x;
      this.look(x, this.figure.clientHeight / 2, 1);
    }
  }

  look(x, y, scale) {
    Object.assign(this, { x, y, scale });
    const width = this.figure.clientWidth / scale;
    const height = this.figure.clientHeight / scale;
    this.svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  }

  pointAt(clientX, clientY) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  centreOf(node) {
    const box = node.getBoundingClientRect();
    return this.pointAt(box.x + box.width / 2, box.y + box.height / 2);
  }

  zoom(factor, fixed = this) {
    const scale = Math.min(Math.max(this.scale * factor, this.fittingScale() / 2), 8);
    const kept = this.scale / scale;
    this.look(fixed.x + (this.x - fixed.x) * kept, fixed.y + (this.y - fixed.y) * kept, scale);
  }

  reveal(node) {
    this.figure.scrollIntoView({ block: "center" });
    if (fillsWindow || this.scale < SMALLEST_READABLE) {
      const centre = this.centreOf(node);
      this.look(centre.x, centre.y, Math.max(this.scale, 1));
    }
  }

  listen() {
    for (const button of this.figure.querySelectorAll("[data-zoom]")) {
      const factor = button.dataset.zoom;
      button.onclick = () => (factor === "fit" ? this.fit() : this.zoom(Number(factor)));
    }
    const wheel = (event) => {
      if (!fillsWindow && !event.ctrlKey && !event.metaKey) return; // the report scrolls
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), this.pointAt(event.clientX, event.clientY));
    };
    this.svg.addEventListener("wheel", wheel, { passive: false });
    this.svg.onpointerdown = (down) => this.drag(down);
    new ResizeObserver(() => this.look(this.x, this.y, this.scale)).observe(this.figure);
  }

  // A press that does not move is a click.
  drag(down) {
    if (down.button !== 0) return;
    const { x, y } = this;
    let moved = false;
    this.svg.setPointerCapture(down.pointerId);
    this.svg.onpointermove = (move) => {
      const dx = move.clientX - down.clientX;
      const dy = move.clientY - down.clientY;
      moved ||= Math.hypot(dx, dy) > DRAG_THRESHOLD;
      if (moved) this.look(x - dx / this.scale, y - dy / this.scale, this.scale);
    };
    this.svg.onpointerup = this.svg.onpointercancel = (up) => {
      this.svg.onpointermove = this.svg.onpointerup = this.svg.onpointercancel = null;
      if (!moved && up.type === "pointerup") select(down.target.closest("[data-details]"));
    };
  }
}

const viewers = new Map([...document.querySelectorAll("figure")].map((f) => [f, new Viewer(f)]));
const nodes = [...document.querySelectorAll("[data-details]")];
let hits = [];
let current = -1;

const query = () => search.value.trim().toLowerCase();
const mentions = (words) => words.toLowerCase().includes(query());

// A collapsed box has a paragraph for each op in it; a search narrows them to those that it finds.
function select(node) {
  document.querySelector(".selected")?.classList.remove("selected");
  details.hidden = !node;
  if (!node) return;
  node.classList.add("selected");
  const [heading, ...ops] = node.dataset.details.split("\n\n");
  const shown = ops.some(mentions) ? ops.filter(mentions) : ops;
  details.querySelector("pre").textContent = [heading, ...shown].join("\n\n");
}

search.oninput = () => {
  hits = query() ? nodes.filter((n) => mentions(n.dataset.details) || mentions(n.textContent)) : [];
  current = -1;
  const isHit = new Set(hits);
  for (const node of nodes) node.classList.toggle("hit", isHit.has(node));
  document.body.classList.toggle("searching", Boolean(query()));
  found.textContent = query() && `${hits.length} found${hits.length ? "; Enter goes to each" : ""}`;
};

search.onkeydown = (event) => {
  if (event.key !== "Enter" || !hits.length) return;
  current = (event.shiftKey ? Math.max(current, 0) - 1 + hits.length : current + 1) % hits.length;
  found.textContent = `${current + 1} of ${hits.length}`;
  select(hits[current]);
  viewers.get(hits[current].closest("figure")).reveal(hits[current]);
};

document.onkeydown = (event) => {
  if (event.key === "Escape") select(null);
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
};

details.querySelector("button").onclick = () => select(null);
