// Shows the picture, and puts a run's marks, the selection and the editor's cursor on it.

/** @import { GraphEdge, GraphNode } from "./server" */
import * as camera from "./camera.js";
import { byId } from "./dom.js";
import { isUndone, marks, selectedEdge, selectedNode, state, watch } from "./state.js";

const canvas = byId("canvas");
let drawn = "";
/** @type {{node: GraphNode, element: SVGElement}[]} */
export let nodes = [];
/** @type {{edge: GraphEdge, element: SVGElement}[]} */
export let edges = [];
let lastActive = "";

/** @param {string} name @param {Record<string, string | number>} attributes */
export function svgElement(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
  return element;
}

/** @param {Element} element */
export function centreOf(element) {
  const box = (element.querySelector(".shape") ?? element).getBoundingClientRect();
  return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
}

function draw() {
  const { picture } = state;
  const isNew = (picture?.svg ?? "") !== drawn;
  const anchors = isNew && camera.isMoved() ? places() : [];
  drawn = picture?.svg ?? "";
  if (!picture) {
    [nodes, edges] = [[], []];
    canvas.replaceChildren();
    camera.reset();
    return;
  }
  if (isNew) {
    const svg = new DOMParser().parseFromString(picture.svg, "image/svg+xml").documentElement;
    svg.querySelectorAll(".node").forEach(prepare);
    canvas.replaceChildren(svg);
    camera.look(svg);
  }
  const [cards, links] = [canvas.querySelectorAll("g.node"), canvas.querySelectorAll("g.edge")];
  nodes = picture.nodes.map((node, place) => ({ node, element: /** @type {SVGElement} */ (cards[place]) }));
  edges = picture.edges.map((edge, place) => ({ edge, element: /** @type {SVGElement} */ (links[place]) }));
  // The node nearest the middle stays where it is on the screen, however the layout shifts.
  const anchor = anchors.find(({ id }) => cardOf(id));
  const card = cardOf(anchor?.id);
  if (anchor && card) camera.shift(anchor.x - centreOf(card).x, anchor.y - centreOf(card).y);
}

function places() {
  const box = canvas.getBoundingClientRect();
  /** @param {{x: number, y: number}} point */
  const away = ({ x, y }) => Math.hypot(x - box.left - box.width / 2, y - box.top - box.height / 2);
  return nodes.map(({ node, element }) => ({ id: node.id, ...centreOf(element) })).sort((a, b) => away(a) - away(b));
}

/** @param {Element} card @param {number} place */
function prepare(card, place) {
  card.id = `card-${place}`;
  card.role = "option";
  const [width, height] = ["width", "height"].map(
    (side) => Number(card.querySelector(".halo")?.getAttribute(side)) - 10,
  );
  if (!card.matches(".end, .failure")) {
    card.append(svgElement("circle", { class: "handle", cx: Number(width) / 2, cy: Number(height), r: 6 }));
  }
}

/** @param {string | undefined} id */
const cardOf = (id) => nodes.find(({ node }) => node.id === id)?.element;

/** @param {Element | null} element @param {string} name @param {string | undefined} value */
function set(element, name, value) {
  if (!value) element?.removeAttribute(name);
  else if (element?.getAttribute(name) !== value) element?.setAttribute(name, value);
}

/** @param {Element | null} element @param {string} text */
function write(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

function mark() {
  const now = marks();
  for (const { node, element } of nodes) {
    const mark = now.nodes.get(node.id);
    set(element, "data-status", mark?.status);
    const undone = mark && isUndone({ node: node.id, activation: mark.activation }) ? "undone" : undefined;
    set(element, "data-undone", undone);
    set(element, "aria-label", [node.title, node.kind, mark?.status, undone].filter(Boolean).join(", "));
    set(element.querySelector(".status use"), "href", `#icon-${mark?.status ?? "pending"}`);
    write(element.querySelector(".status .note"), undone ?? mark?.note ?? "");
  }
  for (const { edge, element } of edges) {
    const mark = now.edges.get(edge.id);
    set(element, "data-taken", mark?.taken ? `${mark.taken}` : undefined);
    set(element, "data-declined", mark?.declined ? "true" : undefined);
    const isAsItRan = !edge.isBoundFixed || edge.bound === `up to ${mark?.bound}`;
    write(element.querySelector(".bound"), (isAsItRan && mark?.count) || edge.bound);
  }
  const active = [...now.nodes].find(([, { status }]) => status === "running" || status === "paused")?.[0] ?? "";
  if (active !== lastActive && !camera.isMoved() && !state.selected) camera.bringIntoView(cardOf(active));
  lastActive = active;
}

function highlight() {
  const [chosenNode, chosenEdge] = [selectedNode(), selectedEdge()];
  for (const { node, element } of nodes) {
    set(element, "aria-selected", `${node === chosenNode}`);
    element.classList.toggle("selected", node === chosenNode);
    element.classList.toggle("at-cursor", node.id === state.cursor?.node);
  }
  for (const { edge, element } of edges) {
    element.classList.toggle("selected", edge === chosenEdge);
    element.classList.toggle("at-cursor", edge.entry === state.cursor?.edge);
  }
  set(canvas, "aria-activedescendant", cardOf(chosenNode?.id)?.id);
  canvas.classList.toggle("stale", !!state.broken || !state.connected);
}

const showSelected = () => camera.bringIntoView(cardOf(selectedNode()?.id));

watch(["picture"], draw);
watch(["picture", "frames", "replayAt", "run", "undone"], mark);
watch(["picture", "selected", "cursor", "broken", "connected"], highlight);
watch(["selected"], showSelected);
watch(["cursor"], () => camera.bringIntoView(cardOf(state.cursor?.node)));
camera.onResize(() => (state.selected || camera.isMoved() ? showSelected() : camera.bringIntoView(cardOf(lastActive))));
