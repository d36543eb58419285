// What a person does to the workflow from the graph. The server works out each edit, and may refuse it.

/** @import { GraphEdge } from "./server" */
import { openFile } from "./calls.js";
import { byId } from "./dom.js";
import { openForm } from "./form.js";
import { host } from "./hosts.js";
import { selectedEdge, selectedNode, showsPresentText, state, update } from "./state.js";

/** @template {keyof import("./server").Replies} Name @param {Name} request @param {object} [argument] */
const edit = (request, argument) =>
  host.ask(request, { path: state.view.path, version: state.picture?.version, ...argument });

/** @param {boolean} focus whether the editor gets the keyboard */
export async function reveal(focus) {
  const [node, edge] = [selectedNode(), selectedEdge()];
  const inner = (node ?? edge)?.file;
  if (inner) return focus ? openFile(inner, node ?? edge) : undefined;
  const isAsDrawn = showsPresentText() && !state.broken && !state.unready;
  const where = node ? { node: node.id } : edge && isAsDrawn && { offset: edge.offset };
  if (where && state.host.hasEditor) await host.ask("reveal", { path: state.view.path, ...where, focus });
}

/** @param {string} direction */
export const go = (direction) => host.ask("go", { path: state.view.path, direction });

export const convert = () => edit("convert");

export async function remove() {
  const [node, edge] = [selectedNode(), selectedEdge()];
  await (node ? edit("deleteNode", { node: node.id }) : edit("deleteEdge", { index: edge?.index }));
  update({ selected: null });
  byId("canvas").focus();
}

/** Also of what was added a moment ago, and is not drawn yet. */
function selectedId() {
  const { selected } = state;
  return !selected ? "" : "node" in selected ? selected.node : "edge" in selected ? selected.edge : "";
}

export const addNode = () => openForm({ section: "newNode", name: selectedId() }, "Add a node", "Add");

/** @param {string} [name] the origin @param {string} [target] */
export const connect = (name = selectedId(), target = "") =>
  openForm({ section: "newEdge", name, target }, "Connect two nodes", "Connect");

/** The selected node or edge. */
export function change() {
  const [name, edge] = [selectedId(), selectedEdge()];
  const title = edge ? `Change the edge from ${edge.from} to ${edge.to}` : `Change ${name}`;
  return openForm({ section: edge ? "edge" : "node", name }, title, "Apply");
}

/** @param {GraphEdge} edge */
export const branchOf = ({ id, from, to }) => id.slice(from.length + 1, -to.length - 1);

/** Its bound and its condition are written in the node that it leaves. @param {GraphEdge} edge */
export const changeBranch = (edge) =>
  openForm({ section: "node", name: edge.from }, `Change ${edge.from}`, "Apply", ["branches", branchOf(edge)]);

/** @param {string} [session] the one to begin at */
export const changeWorkflow = (session) =>
  openForm({ section: "workflow" }, "Change the workflow", "Apply", session ? ["sessions", session] : undefined);
