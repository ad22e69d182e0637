// Pan and zoom for one figure.

const NATURAL_SCALE = 4 / 3; // pixels for each point of a picture that Graphviz drew
const SMALLEST_READABLE = 0.85;
const DRAG_THRESHOLD = 4; // pixels
const MARGIN = 24; // pixels
const fillsWindow = document.body.classList.contains("drawing");

export class Camera {
  constructor(figure, onClick) {
    this.figure = figure;
    this.svg = figure.querySelector("svg");
    this.size = { width: 1, height: 1 };
    this.view = { x: 0, y: 0, scale: 1 };
    this.largest = 1.1;
    if (figure.classList.contains("static")) this.adoptPicture();
    this.listen(onClick);
  }

  adoptPicture() {
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    this.largest = NATURAL_SCALE;
    if (!fillsWindow) {
      const scale = Math.min(NATURAL_SCALE, this.figure.clientWidth / width);
      this.figure.style.height = `${Math.min(Math.max(height * scale, 120), 760)}px`;
    }
    this.fit();
  }

  fittingScale() {
    const margin = fillsWindow ? 2 * MARGIN : 0;
    const across = (this.figure.clientWidth - margin) / this.size.width;
    const down = (this.figure.clientHeight - margin) / this.size.height;
    return Math.max(0.001, Math.min(this.largest, across, down));
  }

  fit() {
    this.look({ x: this.size.width / 2, y: this.size.height / 2, scale: this.fittingScale() });
    this.fittedView = this.view;
  }

  // A picture too large to read as a whole opens at its top, over its first box.
  start(firstX) {
    this.fit();
    if (this.view.scale >= SMALLEST_READABLE) return;
    const { clientWidth, clientHeight } = this.figure;
    const across = (clientWidth - MARGIN) / this.size.width;
    const scale = Math.min(Math.max(across, SMALLEST_READABLE), 1);
    const half = Math.min(clientWidth / 2 / scale - MARGIN / 2, this.size.width / 2);
    const x = Math.min(Math.max(firstX, half), this.size.width - half);
    const y = Math.min((clientHeight / 2 - MARGIN) / scale, this.size.height / 2);
    this.look({ x, y, scale });
  }

  // A picture that was shown as a whole stays so.
  resize() {
    if (this.view === this.fittedView) this.fit();
    else this.look(this.view);
  }

  look(view) {
    this.view = view;
    const width = this.figure.clientWidth / view.scale;
    const height = this.figure.clientHeight / view.scale;
    const corner = `${view.x - width / 2} ${view.y - height / 2}`;
    this.svg.setAttribute("viewBox", `${corner} ${width} ${height}`);
  }

  pan(right, down, { x, y, scale } = this.view) {
    this.look({ x: x + right / scale, y: y + down / scale, scale });
  }

  zoom(factor, fixed = this.view) {
    const { x, y } = this.view;
    const scale = Math.min(Math.max(this.view.scale * factor, this.fittingScale() / 2), 8);
    const kept = this.view.scale / scale;
    this.look({ x: fixed.x + (x - fixed.x) * kept, y: fixed.y + (y - fixed.y) * kept, scale });
  }

  pointAt(clientX, clientY) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  // Bring an element into sight at a readable size. One that is there already stays where it is.
  reveal(element) {
    this.resize(); // the details may just have taken some of the room
    const box = element.getBoundingClientRect();
    const { left, top, right, bottom } = this.figure.getBoundingClientRect();
    const isInside =
      box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
    if (!isInside || this.view.scale < SMALLEST_READABLE) {
      const { x, y } = this.pointAt(box.x + box.width / 2, box.y + box.height / 2);
      this.look({ x, y, scale: Math.max(this.view.scale, SMALLEST_READABLE) });
    }
    const { y } = element.getBoundingClientRect();
    const isOffScreen = y < 3 * MARGIN || y + box.height > this.figure.closest("main").clientHeight;
    if (!fillsWindow && isOffScreen) element.scrollIntoView({ block: "center" });
  }

  listen(onClick) {
    for (const control of this.figure.querySelectorAll("[data-zoom]")) {
      const factor = control.dataset.zoom;
      control.onclick = () => (factor === "fit" ? this.fit() : this.zoom(Number(factor)));
    }
    const wheel = (event) => {
      if (!fillsWindow && !event.ctrlKey && !event.metaKey) return; // the report scrolls
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), this.pointAt(event.clientX, event.clientY));
    };
    this.svg.addEventListener("wheel", wheel, { passive: false });
    this.svg.onpointerdown = (down) => this.drag(down, onClick);
    this.svg.addEventListener("focusin", ({ target }) => {
      if (target !== this.svg && target.matches(":focus-visible")) this.reveal(target);
    });
    new ResizeObserver(() => this.resize()).observe(this.figure);
  }

  // A press that does not move is a click.
  drag(down, onClick) {
    if (down.button !== 0) return;
    const from = this.view;
    let moved = false;
    this.svg.setPointerCapture(down.pointerId);
    this.svg.onpointermove = (move) => {
      const [right, lower] = [down.clientX - move.clientX, down.clientY - move.clientY];
      moved ||= Math.hypot(right, lower) > DRAG_THRESHOLD;
      if (moved) this.pan(right, lower, from);
    };
    this.svg.onpointerup = this.svg.onpointercancel = (up) => {
      this.svg.onpointermove = this.svg.onpointerup = this.svg.onpointercancel = null;
      if (!moved && up.type === "pointerup") onClick(down.target);
    };
  }
}
