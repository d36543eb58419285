// Moves nodes. While one is dragged its edges only bend, and the server routes them anew once it is dropped.

/** @import { GraphNode } from "./server" */
import * as camera from "./camera.js";
import { attempt, byId } from "./dom.js";
import { edges, nodes } from "./graph.js";
import { host } from "./hosts.js";
import { canChange, canEdit, canSteer, selectedNode, state } from "./state.js";

const STEP = 20;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [0, -STEP], ArrowDown: [0, STEP], ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0] };
const PAIR = /(-?[\d.]+) (-?[\d.]+)/g;
let lastMove = Promise.resolve();

/** @param {GraphNode | undefined} node */
export const canMove = (node) => canChange(node) && canSteer() && !node?.isOpen;
export const canTidy = () =>
  canEdit() && canSteer() && !!(state.picture?.hasPositions || state.picture?.positionsFault);

export async function tidy() {
  await host.ask("tidy", { path: state.view.path });
  camera.reset();
  const svg = byId("canvas").firstElementChild;
  if (svg) camera.look(svg);
}

export class Move {
  #node;
  #by = { x: 0, y: 0 };
  /** Each attribute that follows the node, with how far each of its points does. */
  #parts = /** @type {{element: Element, name: string, text: string, share(place: number): number}[]} */ ([]);

  /** @param {string} node */
  constructor(node) {
    this.#node = node;
    camera.pan(0, 0); // or the next picture would be fitted, and jump
  }

  #grab() {
    this.#parts = [];
    /** @param {Element | null | undefined} element @param {string} name @param {(place: number) => number} share */
    const take = (element, name, share) =>
      element && this.#parts.push({ element, name, text: element.getAttribute(name) ?? "", share });
    take(nodes.find(({ node }) => node.id === this.#node)?.element, "transform", () => 1);
    for (const { edge, element } of edges) {
      const [first, last] = [Number(edge.from === this.#node), Number(edge.to === this.#node)];
      if (!first && !last) continue;
      const share = (/** @type {number} */ place) => first + (last - first) * place;
      for (const line of element.querySelectorAll(".halo, .line")) take(line, "d", share);
      take(element.querySelector(".head"), "transform", () => last);
      for (const mark of element.querySelectorAll(".label, .finding")) take(mark, "transform", () => share(0.5));
    }
  }

  /** From where it was, in the picture's units. @param {number} x @param {number} y */
  show(x, y) {
    this.#by = { x: Math.round(x), y: Math.round(y) };
    if (!this.#parts[0]?.element.isConnected) this.#grab(); // the picture may be drawn anew meanwhile
    for (const { element, name, text, share } of this.#parts) {
      const count = text.match(PAIR)?.length ?? 1;
      let place = 0;
      const moved = text.replace(PAIR, (_, across, down) => {
        const part = share(place++ / Math.max(1, count - 1));
        return `${(Number(across) + this.#by.x * part).toFixed(1)} ${(Number(down) + this.#by.y * part).toFixed(1)}`;
      });
      element.setAttribute(name, moved);
    }
  }

  cancel() {
    for (const { element, name, text } of this.#parts) element.setAttribute(name, text);
  }

  drop() {
    const move = { path: state.view.path, node: this.#node, ...this.#by };
    if (!move.x && !move.y) return;
    const send = () =>
      host.ask("move", move).catch((error) => {
        this.cancel();
        throw error;
      });
    lastMove = lastMove.then(() => attempt(send));
  }
}

byId("canvas").addEventListener("keydown", (event) => {
  const [arrow, node] = [ARROWS[event.key], selectedNode()];
  if (!arrow || !event.altKey || !node || !canMove(node)) return;
  event.preventDefault();
  event.stopPropagation();
  const move = new Move(node.id);
  move.show(...arrow);
  move.drop();
});
