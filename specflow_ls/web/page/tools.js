// The graph's toolbar, and the keys that do the same.

import { canTidy, tidy } from "./arranging.js";
import { toggle } from "./calls.js";
import * as camera from "./camera.js";
import { attempt, button, byId, el, show } from "./dom.js";
import { addNode, change, changeWorkflow, connect, go, remove, reveal } from "./edits.js";
import { centreOf, nodes } from "./graph.js";
import { FINDING, FINDING_KEYS } from "./navigation.js";
import { canChange, canEdit, selectedEdge, selectedNode, showsPresentText, state, update, watch } from "./state.js";

const canvas = byId("canvas");
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

/** @typedef {{label: string, about: string, keys: string[], act(): unknown, applies?(): boolean}} Tool */

/** @param {string} direction */
const canGo = (direction) => () => state.connected && state.steps.includes(direction);

/** @type {Tool[]} */
const EDITING = [
  { label: "Add node", about: "Add a node after the selection", keys: ["A"], act: addNode, applies: canEdit },
  { label: "Connect", about: "Connect two nodes", keys: ["C"], act: () => connect(), applies: canEdit },
  {
    label: "Workflow",
    about: "Change the sessions, variables, outputs and budget",
    keys: ["S"],
    act: () => changeWorkflow(),
    applies: canEdit,
  },
  {
    label: "Delete",
    about: "Delete the selection",
    keys: ["Delete", "Backspace"],
    act: remove,
    applies: () => canChange(selectedNode() ?? selectedEdge()),
  },
  {
    label: "Undo",
    about: "Undo an edit of the graph",
    keys: ["Ctrl+Z"],
    act: () => go("undo"),
    applies: canGo("undo"),
  },
  { label: "Redo", about: "Redo it", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], act: () => go("redo"), applies: canGo("redo") },
  { label: "Tidy", about: "Go back to the automatic layout", keys: ["T"], act: tidy, applies: canTidy },
];
/** @type {Tool[]} */
const VIEWING = [
  ...FINDING,
  { label: "−", about: "Zoom out", keys: ["-"], act: () => camera.zoom(0.8) },
  { label: "+", about: "Zoom in", keys: ["+", "="], act: () => camera.zoom(1.25) },
  { label: "Fit", about: "Fit the whole graph", keys: ["F", "0"], act: camera.fit },
  { label: "Keys", about: "List the keys", keys: ["?"], act: () => update({ selected: { list: "keys" } }) },
];
/** @type {Tool[]} */
const KEYS_ONLY = [
  { label: "", about: "Go to the selection in the YAML", keys: ["Enter"], act: () => reveal(true) },
  {
    label: "",
    about: "Change the selection",
    keys: ["E"],
    act: change,
    applies: () => canChange(selectedNode() ?? selectedEdge()),
  },
  { label: "", about: "Expand or collapse a call", keys: ["X", " "], act: () => toggle(selectedNode()) },
  { label: "", about: "Select nothing", keys: ["Escape"], act: () => update({ selected: null }) },
];
export const TOOLS = [...KEYS_ONLY, ...EDITING, ...VIEWING, ...FINDING_KEYS];

export const KEY_LIST = [
  ["Arrows", "Select the next node"],
  ["Shift+Arrows", "Pan, as do dragging and the wheel"],
  ["Alt+Arrows", "Move the selected node, as does dragging it"],
  ["Ctrl+Wheel", "Zoom"],
  ...TOOLS.map(({ keys, about }) => [keys[0], about]),
];

/** @param {number} dx @param {number} dy */
function step(dx, dy) {
  const from = nodes.find(({ node }) => node === selectedNode());
  const here = from && centreOf(from.element);
  const ahead = nodes.flatMap(({ node, element }) => {
    const { x, y } = centreOf(element);
    if (!here) return [{ node, cost: y }];
    const [along, aside] = [(x - here.x) * dx + (y - here.y) * dy, Math.abs((x - here.x) * dy + (y - here.y) * dx)];
    return along > 1 ? [{ node, cost: along + aside * (dy ? 0.4 : 3) }] : [];
  });
  const [next] = ahead.sort((a, b) => a.cost - b.cost);
  if (next) update({ selected: { node: next.node.id } });
}

/** @param {KeyboardEvent} event */
export function keyName(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  return event.ctrlKey || event.metaKey ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : event.altKey ? "" : key;
}

canvas.addEventListener("keydown", (event) => {
  const [arrow, tool] = [ARROWS[keyName(event)], TOOLS.find(({ keys }) => keys.includes(keyName(event)))];
  if (!arrow && !tool) return;
  event.preventDefault();
  event.stopPropagation(); // or VS Code acts on the key too
  if (arrow && event.shiftKey) camera.pan(-80 * arrow[0], -80 * arrow[1]);
  else if (arrow) step(...arrow);
  else if (tool && tool.applies?.() !== false) void attempt(tool.act);
});

/** @param {Tool} tool */
function toolButton({ label, about, keys, act, applies }) {
  const disabled = applies?.() === false;
  return button(label, act, { title: `${about} (${keys[0]})`, ariaLabel: label.length > 1 ? null : about, disabled });
}

watch(["picture", "broken", "view", "selected", "steps", "connected", "run"], () => {
  byId("tools").hidden = !state.picture;
  show(byId("tools"), [showsPresentText(), TOOLS.map((tool) => tool.applies?.())], () => [
    ...(showsPresentText() ? EDITING.map(toolButton) : []),
    el("span", "viewing", ...VIEWING.map(toolButton)),
  ]);
});
