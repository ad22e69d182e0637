// Drawing one level as SVG, at the places that Graphviz gave its boxes, frames and edges.

import { costOf, formatCost } from "./costs.js";
import { svg } from "./dom.js";
import { contents, items, levels } from "./items.js";

const { look } = contents;

// By Graphviz's names. The tip is at the origin, and the edge comes from the left.
const ARROWS = {
  normal: "M0 0L-8 -3.5V3.5Z",
  normalnormal: "M0 0L-8 -3.5V3.5ZM-8 0L-16 -3.5V3.5Z",
  box: "M0 -4H-8V4H0Z",
  odot: "M0 0A4 4 0 0 0 -8 0A4 4 0 0 0 0 0Z",
  vee: "M0 0L-8 -4L-5 0L-8 4Z",
};

export const layoutOf = (level) => contents.layouts[levels[level.id].layout];

export function drawLevel(level, measure) {
  const { frames, edges, boxes } = levels[level.id];
  const layout = layoutOf(level);
  const costs =
    measure && boxes.map((box) => ("item" in box ? costOf(items[box.item], measure) : 0));
  const heat = measure && { measure, most: Math.max(1, ...costs) };
  return [
    frames.map(([id, title], i) => drawFrame(items[id], title, layout.frames[i])),
    edges.map(([flow, mark, ...ends], i) =>
      drawEdge(
        flow,
        mark,
        layout.curves[i] ??
          straight(
            flow,
            ends.map((end) => layout.boxes[end]),
          ),
      ),
    ),
    boxes.map((box, i) => drawBox(box, layout.boxes[i], heat)),
  ];
}

// For an edge that Graphviz was not asked to route: from the bottom of a box to the top of another.
function straight(flow, ends) {
  const [upper, lower] = flow === "carry" ? ends.toReversed() : ends;
  const from = [upper[0] + upper[2] / 2, upper[1] + upper[3]];
  const to = [lower[0] + lower[2] / 2, lower[1]];
  return [from, from, to, to];
}

function drawFrame(item, title, [x, y, width, height]) {
  const control = { "data-item": item.id, tabindex: 0, role: "button" };
  return svg(
    "g",
    { class: `frame ${item.kind}` },
    svg("rect", { x, y, width, height, rx: 8 }),
    svg("text", { x: x + 10, y: y + 17, "font-size": look.fontSizes.fact, ...control }, title),
  );
}

export function drawEdge(flow, mark, curve) {
  const line = look.lines[flow];
  const points = flow === "carry" ? curve.toReversed() : curve; // it was laid out downwards
  const [x, y] = points.at(-1);
  const [fromX, fromY] = points.findLast((p) => Math.hypot(p[0] - x, p[1] - y) > 4) ?? points[0];
  const turn = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  const style = `--line: ${look.marks[mark]?.line ?? line.colour}`;
  return svg(
    "g",
    { class: `edge ${line.style}`, style, "stroke-width": line.width },
    svg("path", { d: `M${points[0]}C${points.slice(1).join(" ")}` }),
    svg("path", {
      class: `arrow ${line.arrow}`,
      d: ARROWS[line.arrow],
      transform: `translate(${x} ${y}) rotate(${turn})`,
    }),
  );
}

function drawBox(box, [x, y, width, height], heat) {
  const item = items[box.item];
  const mark = look.marks[box.mark];
  const cost = heat && item ? costOf(item, heat.measure) : 0;
  const colours = {
    fill: heat ? undefined : (mark?.fill ?? look.families[box.family]),
    line: mark?.line,
    heat: cost ? `${Math.round(12 + (88 * cost) / heat.most)}%` : undefined,
  };
  const attributes = {
    class: ["box", box.form, box.mark, cost && "costly"].filter(Boolean).join(" "),
    style: Object.entries(colours)
      .flatMap(([name, value]) => (value ? `--${name}: ${value}` : []))
      .join(";"),
    transform: `translate(${x} ${y})`,
    "data-item": box.item,
    "data-leads-to": box.leadsTo,
    ...(box.form !== "connector" && { tabindex: 0, role: "button" }),
    "aria-expanded": box.form === "group" ? false : undefined,
  };
  const rx = box.form === "op" || box.form === "value" || box.form === "outside" ? 7 : 2;
  return svg(
    "g",
    attributes,
    box.form === "group" && svg("rect", { x: 4, y: 4, width, height, rx }),
    svg("rect", { width, height, rx }),
    drawLines(box.lines, width / 2),
    cost && svg("text", { class: "cost", x: width, y: -4 }, formatCost(item, heat.measure)),
  );
}

function drawLines(lines, x) {
  let bottom = look.padding;
  return lines.map(([role, words]) => {
    const size = look.fontSizes[role];
    bottom += size + look.lineGap;
    return svg("text", { class: role, x, y: bottom - look.lineGap, "font-size": size }, words);
  });
}
