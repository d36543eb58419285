// The mouse on the graph: select, pan, zoom, move a node, and draw an edge from a node's handle.

import { canMove, Move } from "./arranging.js";
import { toggle } from "./calls.js";
import * as camera from "./camera.js";
import { attempt, byId } from "./dom.js";
import { change, connect, reveal } from "./edits.js";
import { edges, nodes, svgElement } from "./graph.js";
import { canChange, canEdit, selectedEdge, selectedNode, update, watch } from "./state.js";

const canvas = byId("canvas");
let [wasDragged, wasOnKnob] = [false, false];

/** @param {EventTarget | null} target */
const nodeAt = (target) => nodes.find(({ element }) => target instanceof Node && element.contains(target))?.node;
/** @param {EventTarget | null} target */
const edgeAt = (target) => edges.find(({ element }) => target instanceof Node && element.contains(target))?.edge;

/** @param {PointerEvent} event */
function inPicture(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(
    canvas.querySelector("svg")?.getScreenCTM()?.inverse(),
  );
}

/** @param {EventTarget | null} target */
function choose(target) {
  const [node, edge] = [nodeAt(target), edgeAt(target)];
  update({ selected: node ? { node: node.id } : edge ? { edge: edge.id } : null });
  if (node || edge) void attempt(() => reveal(false));
}

canvas.addEventListener("pointerdown", (down) => {
  if (down.button > 1) return;
  const origin = down.target instanceof Element && down.target.matches(".handle") && nodeAt(down.target);
  const from = inPicture(down);
  const line = origin ? svgElement("line", { class: "drawing", x1: from.x, y1: from.y }) : undefined;
  const held = !origin && down.button === 0 && canMove(nodeAt(down.target)) ? nodeAt(down.target) : undefined;
  const dragging = new AbortController();
  let [last, moved] = [down, false];
  /** @type {Move | undefined} */
  let carried;

  /** @param {PointerEvent} event */
  function move(event) {
    if (!moved && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < 4) return;
    if (!moved) canvas.setPointerCapture(down.pointerId);
    moved = true;
    if (line) {
      line.setAttribute("x2", `${inPicture(event).x}`);
      line.setAttribute("y2", `${inPicture(event).y}`);
      canvas.firstElementChild?.append(line);
    } else if (held) {
      carried ??= new Move(held.id);
      canvas.classList.add("moving");
      const [start, now] = [inPicture(down), inPicture(event)];
      carried.show(now.x - start.x, now.y - start.y);
    } else camera.pan(event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  }

  function end() {
    dragging.abort();
    wasDragged = moved;
    line?.remove();
    canvas.classList.remove("moving");
  }

  function cancel() {
    end();
    carried?.cancel();
  }

  /** @param {PointerEvent} event */
  function finish(event) {
    end();
    carried?.drop();
    const target = nodeAt(document.elementFromPoint(event.clientX, event.clientY));
    if (moved && origin && target && !target.call && target.id !== origin.id) {
      void attempt(() => connect(origin.id, target.id));
    }
  }

  addEventListener("pointermove", move, dragging);
  addEventListener("pointerup", finish, dragging);
  addEventListener("pointercancel", cancel, dragging);
  addEventListener("keydown", ({ key }) => key === "Escape" && cancel(), { capture: true, signal: dragging.signal });
});

canvas.addEventListener("click", (event) => {
  // The first click of two opens the details, which may move the node from under the second.
  if (event.detail < 2 && !wasDragged) {
    wasOnKnob = event.target instanceof Element && !!event.target.closest(".knob");
    if (wasOnKnob) toggle(nodeAt(event.target));
    else choose(event.target);
  } else if (event.detail === 2 && !wasOnKnob) {
    if (selectedNode()?.canOpen) toggle(selectedNode());
    else if (canChange(selectedNode() ?? selectedEdge())) void attempt(change);
  }
});

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 24 : 1));
    // A pinch on a touchpad comes as the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) camera.zoom(Math.exp(-Math.max(-30, Math.min(30, Number(y))) / 120), event);
    else camera.pan(-Number(x), -Number(y));
  },
  { passive: false },
);

watch(["picture", "broken", "view", "connected"], () => canvas.classList.toggle("editable", canEdit()));
