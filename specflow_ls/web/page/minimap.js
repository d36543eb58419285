// The whole graph in a corner, with the part that is in view. It reads the screen, so it follows whatever moves a node.

import * as camera from "./camera.js";
import { byId, el } from "./dom.js";
import { edges, nodes, svgElement } from "./graph.js";

const [WIDEST, TALLEST, LEAST] = [170, 190, 56]; // pixels. A long chain is drawn wider than it is
const SEEN_ENOUGH = 0.6; // with so much of the graph in view, it stays away
const canvas = byId("canvas");
const [shapes, frame] = [svgElement("g", {}), svgElement("rect", { class: "in-view" })];
const map = svgElement("svg", { preserveAspectRatio: "none" });
// The arrow keys and the search do its job for the keyboard.
const holder = el(
  "div",
  { id: "minimap", ariaHidden: "true", hidden: true, title: "Click or drag to look there" },
  map,
);
/** By the person's choice. @type {boolean | undefined} */
let isWanted;
let whole = new DOMRect();
/** @type {DOMRect[]} */
let boxes = [];
let [hasMoved, isStale, isDue, isDragged] = [true, true, false, false];

function measure() {
  boxes = camera.boxesOf(nodes.map(({ element }) => element.querySelector(".shape") ?? element));
  const { x, y, width, height } = camera.around(boxes);
  const scale = Math.min(WIDEST / width, TALLEST / height);
  const [across, down] = [Math.max(LEAST, width * scale), Math.max(LEAST, height * scale)];
  whole = new DOMRect(x, y, width, height);
  map.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  Object.assign(map.style, { width: `${across}px`, height: `${down}px` });
}

function drawShapes() {
  const middles = new Map(
    boxes.map(({ x, y, width, height }, at) => [nodes[at]?.node.id, `${x + width / 2} ${y + height / 2}`]),
  );
  const lines = edges.flatMap(({ edge: { from, to } }) =>
    middles.has(from) && middles.has(to) ? [`M${middles.get(from)}L${middles.get(to)}`] : [],
  );
  const faulty = new Set(
    [...nodes, ...edges]
      .filter(({ element }) => element.querySelector(".finding.error"))
      .map((part) => /** @type {string | undefined} */ ("node" in part ? part.node.id : part.edge.from)),
  );
  const marks = boxes.map(({ x, y, width, height }, at) => {
    const card = nodes[at]?.element;
    const looks = ["open", "found", "selected"].filter((name) => card?.classList.contains(name));
    const status = faulty.has(nodes[at]?.node.id) ? "error" : (card?.dataset.status ?? "");
    const isLoud = looks.some((name) => name !== "open") || ["running", "paused", "error"].includes(status);
    return { isLoud, rect: svgElement("rect", { x, y, width, height, class: [...looks, status].join(" ") }) };
  });
  // Where nodes are thinner than a pixel, those that matter lie on top.
  marks.sort((a, b) => Number(a.isLoud) - Number(b.isLoud));
  shapes.replaceChildren(svgElement("path", { d: lines.join("") }), ...marks.map(({ rect }) => rect));
}

function draw() {
  isDue = false;
  if (!nodes.length) {
    holder.hidden = true;
    return;
  }
  if (hasMoved) measure();
  const seen = camera.inPicture(canvas.getBoundingClientRect());
  /** @param {number} value @param {number} least @param {number} most */
  const within = (value, least, most) => Math.max(least, Math.min(most, value));
  const [x, y] = [within(seen.x, whole.x, whole.right), within(seen.y, whole.y, whole.bottom)];
  const [width, height] = [within(seen.right, x, whole.right) - x, within(seen.bottom, y, whole.bottom) - y];
  const hasRoom = canvas.clientHeight > TALLEST + LEAST && canvas.clientWidth > 2.5 * WIDEST;
  const isOfUse = hasRoom && width * height < SEEN_ENOUGH * whole.width * whole.height;
  holder.hidden = !(isWanted ?? (isDragged || isOfUse));
  for (const [key, value] of Object.entries({ x, y, width, height })) frame.setAttribute(key, `${value}`);
  if (isStale && !holder.hidden) drawShapes();
  [hasMoved, isStale] = [false, isStale && holder.hidden === true];
}

function drawSoon() {
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

export function toggleMinimap() {
  isWanted = holder.hidden === true;
  draw();
}

/** @param {PointerEvent} event */
function lookThere({ clientX, clientY }) {
  const { left, top, width, height } = map.getBoundingClientRect();
  const share = (/** @type {number} */ part) => Math.max(0, Math.min(1, part));
  camera.centreOn(
    whole.x + share((clientX - left) / width) * whole.width,
    whole.y + share((clientY - top) / height) * whole.height,
  );
}

holder.onpointerdown = (event) => {
  if (event.button) return;
  event.preventDefault();
  holder.setPointerCapture(event.pointerId);
  isDragged = true;
  lookThere(event);
};
holder.onclick = () => canvas.focus();
holder.onpointermove = (event) => void (isDragged && lookThere(event));
holder.onlostpointercapture = () => {
  isDragged = false;
  drawSoon();
};
map.append(shapes, frame);
byId("board").append(holder);

new MutationObserver((changes) => {
  for (const { target, attributeName } of changes) {
    if (!attributeName && target !== canvas) continue; // a note or a count has changed
    hasMoved ||= !attributeName || attributeName === "transform";
    isStale ||= attributeName !== "viewBox";
  }
  drawSoon();
}).observe(canvas, {
  subtree: true,
  childList: true,
  attributeFilter: ["viewBox", "transform", "data-status", "class"],
});
