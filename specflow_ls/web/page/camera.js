// Which part of the picture is in view. Until the person moves it, it keeps the picture fitted.

import { byId } from "./dom.js";

const [SMALLEST, READABLE, CLOSE, LARGEST] = [0.01, 0.75, 1.2, 3];
const canvas = byId("canvas");
const view = { x: 0, y: 0, scale: 1 };
let size = { width: 1, height: 1 };
let beginning = 0; // how far across the start is, where a picture that is too wide is first seen
/** @type {"readable" | "whole" | null} */
let fitting = "readable";

function apply() {
  const box = [view.x, view.y, canvas.clientWidth / view.scale, canvas.clientHeight / view.scale];
  const svg = canvas.firstElementChild;
  if (svg?.getAttribute("viewBox") !== box.join(" ")) svg?.setAttribute("viewBox", box.join(" "));
}

function refit() {
  const [across, down] = [canvas.clientWidth / size.width, canvas.clientHeight / size.height];
  if (fitting && across && down) {
    const wasCut = view.y > 0;
    view.scale = Math.max(fitting === "whole" ? 0 : READABLE, Math.min(1.1, across, down));
    const width = canvas.clientWidth / view.scale;
    const beside = size.width - width;
    view.x = beside <= 0 ? beside / 2 : Math.max(0, Math.min(beside, beginning - width / 2));
    const spare = size.height - canvas.clientHeight / view.scale;
    view.y = spare <= 0 ? spare / 2 : wasCut ? Math.min(view.y, spare) : 0;
  }
  apply();
}

/** @param {() => void} then is called after each change of the canvas's size */
export const onResize = (then) =>
  new ResizeObserver(() => {
    refit();
    then();
  }).observe(canvas);

/** @param {Element} svg */
export function look(svg) {
  size = { width: Number(svg.getAttribute("width")), height: Number(svg.getAttribute("height")) };
  const start = /** @type {SVGGraphicsElement | null} */ (svg.querySelector(".node.start"));
  beginning = start?.transform.baseVal[0]?.matrix.e ?? size.width / 2;
  refit();
}

export function reset() {
  [fitting, view.y] = ["readable", 0];
}

export function fit() {
  fitting = "whole";
  refit();
}

export const isMoved = () => fitting === null;

/** In pixels, as the picture moves. @param {number} x @param {number} y */
export function shift(x, y) {
  view.x -= x / view.scale;
  view.y -= y / view.scale;
  apply();
}

/** @param {number} x @param {number} y */
export function pan(x, y) {
  fitting = null;
  shift(x, y);
}

/** @param {number} factor @param {{clientX: number, clientY: number}} [at] by default, the middle */
export function zoom(factor, at) {
  const box = canvas.getBoundingClientRect();
  const [x, y] = at ? [at.clientX - box.left, at.clientY - box.top] : [box.width / 2, box.height / 2];
  shift(-x, -y);
  view.scale = Math.min(LARGEST, Math.max(SMALLEST, view.scale * factor));
  pan(x, y);
}

/** Moves as little as it can. @param {Element | undefined} element */
export function bringIntoView(element) {
  if (!element) return;
  const [inner, outer] = [element.getBoundingClientRect(), canvas.getBoundingClientRect()];
  /** @param {number} before @param {number} after how far it sticks out on each side */
  const by = (before, after) => (before > 0 === after > 0 ? 0 : before > 0 ? before + 24 : -after - 24);
  shift(by(outer.left - inner.left, inner.right - outer.right), by(outer.top - inner.top, inner.bottom - outer.bottom));
}

/** Of the picture, in its own units. @param {DOMRect} box on the screen */
export function inPicture({ left, top, width, height }) {
  const outer = canvas.getBoundingClientRect();
  const [x, y] = [view.x + (left - outer.left) / view.scale, view.y + (top - outer.top) / view.scale];
  return new DOMRect(x, y, width / view.scale, height / view.scale);
}

/** What is on the screen now, in the picture's units. @param {Element[]} elements */
export function boxesOf(elements) {
  apply(); // the canvas may have changed its size this very moment
  return elements.map((element) => inPicture(element.getBoundingClientRect()));
}

/** @param {DOMRect[]} boxes */
export function around(boxes) {
  const [left, top] = [Math.min(...boxes.map((box) => box.left)), Math.min(...boxes.map((box) => box.top))];
  const [right, bottom] = [Math.max(...boxes.map((box) => box.right)), Math.max(...boxes.map((box) => box.bottom))];
  return new DOMRect(left, top, right - left, bottom - top);
}

/** In the picture's units. @param {number} x @param {number} y */
export function centreOn(x, y) {
  fitting = null;
  view.x = x - canvas.clientWidth / view.scale / 2;
  view.y = y - canvas.clientHeight / view.scale / 2;
  apply();
}

/** Puts them in the middle, as large as fits and is easy to read. @param {Element[]} elements */
export function closeUp(elements) {
  if (!elements.length) return;
  const { x, y, width, height } = around(boxesOf(elements));
  const fits = Math.min(canvas.clientWidth / (width + 48), canvas.clientHeight / (height + 48));
  view.scale = Math.max(SMALLEST, Math.min(CLOSE, fits));
  centreOn(x + width / 2, y + height / 2);
}
