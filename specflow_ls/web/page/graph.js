// Shows the picture, and puts a run's marks, the selection and the editor's cursor on it.

/** @import { GraphEdge, GraphNode } from "./server" */
import * as camera from "./camera.js";
import { byId, counted, figure, inert } from "./dom.js";
import { GROUPS, tallyOf } from "./items.js";
import {
  activationsOf,
  addressOf,
  edgeMarkAt,
  isUndone,
  markAt,
  selectedEdge,
  selectedNode,
  shownAddress,
  shownItem,
  shownScope,
  state,
  watch,
} from "./state.js";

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
  // An open call is where its title is, since its middle belongs to what is inside.
  return { x: box.left + box.width / 2, y: box.top + (element.matches(".open") ? 10 : box.height / 2) };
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
    Object.assign(svg, { role: "none", ariaLabel: null }); // its cards are the canvas's options
    svg.querySelectorAll(".node").forEach(prepare);
    canvas.replaceChildren(svg);
    camera.look(svg);
  }
  const openBefore = openCalls();
  const [cards, links] = [canvas.querySelectorAll("g.node"), canvas.querySelectorAll("g.edge")];
  nodes = picture.nodes.map((node, place) => ({ node, element: /** @type {SVGElement} */ (cards[place]) }));
  edges = picture.edges.map((edge, place) => ({ edge, element: /** @type {SVGElement} */ (links[place]) }));
  // The node nearest the middle stays where it is on the screen, however the layout shifts.
  const anchor = anchors.find(({ id }) => cardOf(id));
  const card = cardOf(anchor?.id);
  if (anchor && card) camera.shift(anchor.x - centreOf(card).x, anchor.y - centreOf(card).y);
  if (openCalls() !== openBefore) showSelected();
}

const openCalls = () => nodes.flatMap(({ node }) => (node.isOpen ? [node.id] : [])).join();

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
  if (!card.matches(".end, .failure") && !state.picture?.nodes[place]?.call) {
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

/** @param {string} address @param {import("./server").NodeMark | undefined} mark */
function noteOf(address, mark) {
  const pass = state.passes.get(address) ?? Infinity;
  return mark && pass < mark.activation ? `${pass} of ${mark.activation}` : (mark?.note ?? "");
}

/** Gives it in words. @param {Element} card @param {string} address */
function showTally(card, address) {
  const tally = tallyOf(shownScope(address));
  const full = Number(card.querySelector(".track")?.getAttribute("width"));
  const said = [tally ? counted(tally.total, "item") : "no items yet"];
  write(card.querySelector(".total"), `${said[0]}`);
  let left = 0;
  for (const [group, word] of GROUPS.filter(([group]) => group !== "rest")) {
    const count = tally?.counts[group] ?? 0;
    // One failure among thousands must still show.
    const size = tally && count ? Math.max(2, (full * count) / tally.total) : 0;
    set(card.querySelector(`rect.${group}`), "x", `${Math.min(left, full - size)}`);
    set(card.querySelector(`rect.${group}`), "width", `${size}`);
    write(card.querySelector(`tspan.${group}`), count ? `${left ? " · " : ""}${figure(count)} ${word}` : "");
    if (count) said.push(`${figure(count)} ${word}`);
    left += size;
  }
  return said.join(", ");
}

/** @param {Element} card @param {string} address */
function showItem(card, address) {
  const [line, item] = [card.querySelector(".shown-item"), shownItem(address)];
  const room = Number(card.querySelector(".well")?.getAttribute("width")) / 7.5;
  const text = item.label === undefined ? "" : inert(`${shownAddress(item.address)}: ${item.label}`);
  write(line, text.length > room ? `${text.slice(0, room - 1)}…` : text);
}

function mark() {
  let active = "";
  for (const { node, element } of nodes) {
    const address = addressOf(node);
    const mark = activationsOf(address)[(state.passes.get(address) ?? 0) - 1] ?? markAt(address);
    const tally = node.isForEach && showTally(element, address);
    if (node.isForEach && node.isOpen) showItem(element, address);
    if (!node.isOpen && (mark?.status === "running" || mark?.status === "paused")) active ||= node.id;
    set(element, "data-status", mark?.status);
    const undone = mark && isUndone({ node: address, activation: mark.activation }) ? "undone" : undefined;
    set(element, "data-undone", undone);
    set(
      element,
      "aria-description", // its tooltip is its name
      [
        node.call && `in ${node.call}`,
        node.canOpen && (node.isOpen ? "expanded" : "collapsed"),
        mark?.status,
        tally,
        undone,
      ]
        .filter(Boolean)
        .join(", "),
    );
    set(element.querySelector(".status use"), "href", `#icon-${mark?.status ?? "pending"}`);
    write(element.querySelector(".status .note"), undone ?? noteOf(address, markAt(address)));
  }
  for (const { edge, element } of edges) {
    const mark = edgeMarkAt(addressOf(edge));
    set(element, "data-taken", mark?.taken ? `${mark.taken}` : undefined);
    set(element, "data-declined", mark?.declined ? "true" : undefined);
    const isAsItRan = !edge.isBoundFixed || edge.bound === `up to ${mark?.bound}`;
    write(element.querySelector(".bound"), (isAsItRan && mark?.count) || edge.bound);
  }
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
    element.classList.toggle("at-cursor", !edge.call && edge.entry === state.cursor?.edge);
  }
  set(canvas, "aria-activedescendant", cardOf(chosenNode?.id)?.id);
  canvas.classList.toggle("stale", !!state.broken || !state.connected);
}

const showSelected = () => camera.bringIntoView(cardOf(selectedNode()?.id));

watch(["picture"], draw);
watch(["picture", "frames", "replayAt", "run", "undone", "items", "passes"], mark);
watch(["picture", "selected", "cursor", "broken", "connected"], highlight);
watch(["selected"], showSelected);
watch(["cursor"], () => camera.bringIntoView(cardOf(state.cursor?.node)));
camera.onResize(() => (state.selected || camera.isMoved() ? showSelected() : camera.bringIntoView(cardOf(lastActive))));
