// Opens calls in the picture, chooses the item and the activation that each shows, and leads to what is inside.

/** @import { CalledFile, GraphEdge, GraphNode, OneActivation } from "./server" */
import { drawnId, holdersOf, isPart, scopeOf } from "./addresses.js";
import { complain } from "./dom.js";
import { host } from "./hosts.js";
import { mostUrgent } from "./items.js";
import { addressOf, markAt, nodeAt, open, shownScope, showsPresentText, state, update, watch } from "./state.js";

let [wanted, isDrawing, wasAskedFor] = [0, false, false];

/** One request at a time, until the last answer is to the last wish. */
async function draw() {
  wanted += 1;
  if (isDrawing) return;
  isDrawing = true;
  for (let asked = 0; asked !== wanted; ) {
    asked = wanted;
    const { outline, opened: calls, view } = state;
    let picture = outline;
    try {
      if (outline?.nodes.some(({ id, canOpen }) => canOpen && calls.includes(id))) {
        picture = await host.ask("openCalls", { path: view.path, runId: showsPresentText() ? null : view.run, calls });
      }
    } catch (error) {
      // While a person types, the text may have broken since, which the feed is about to say.
      if (wasAskedFor) complain(error);
    }
    if (asked === wanted) update({ picture });
  }
  [isDrawing, wasAskedFor] = [false, false];
}

/** @param {string[]} calls */
function withOpen(calls) {
  const added = calls.filter((id) => !state.opened.includes(id));
  wasAskedFor ||= added.length > 0;
  return added.length ? { opened: [...state.opened, ...added] } : {};
}

/** @param {GraphNode | undefined} call */
export function toggle(call) {
  if (!call?.canOpen) return;
  if (!call.isOpen) return update({ ...withFirstItem(call), opened: state.opened, ...withOpen([call.id]) });
  const { selected } = state;
  const id = selected && ("node" in selected ? selected.node : "edge" in selected && selected.edge);
  const isInside = !!id && id.startsWith(`${call.id}/`);
  update({ opened: state.opened.filter((id) => id !== call.id), ...(isInside && { selected: { node: call.id } }) });
}

/** @param {GraphNode} call */
function withFirstItem(call) {
  const scope = shownScope(addressOf(call));
  const index = call.isForEach && !state.items.has(scope) ? mostUrgent(scope) : undefined;
  return index === undefined ? {} : { items: new Map(state.items).set(scope, index) };
}

/** @param {GraphNode | undefined} call */
export const showCall = (call) => call && update({ selected: { node: call.id }, ...withOpen([call.id]) });

/** The choices by which the graph shows that address. @param {string} address */
function wayTo(address) {
  const [items, passes] = [new Map(state.items), new Map(state.passes)];
  for (const { node, activation, index } of holdersOf(address)) {
    if (activation < (markAt(node)?.activation ?? 0)) passes.set(node, activation);
    else passes.delete(node);
    if (index !== undefined) items.set(scopeOf(node, activation), index);
  }
  return { items, passes };
}

/** @param {string} address */
function callsAround(address) {
  const parts = drawnId(address).split("/");
  return parts.slice(1).map((_, place) => parts.slice(0, place + 1).join("/"));
}

/** Selects a node or an item wherever it is. @param {string} address */
export function goTo(address) {
  const own = isPart(address) && nodeAt(address)?.canOpen ? [drawnId(address)] : [];
  const calls = withOpen([...callsAround(address), ...own]);
  update({ ...wayTo(address), ...calls, selected: { node: drawnId(address) }, compared: null });
}

/** @param {OneActivation} of @param {number} index */
export function pickItem({ node, activation }, index) {
  const calls = nodeAt(node)?.canOpen ? [drawnId(node)] : [];
  update({ ...wayTo(`${scopeOf(node, activation)}/${index}`), ...withOpen(calls) });
}

/** @param {OneActivation} of a call, or an item of one */
export const showPass = ({ node, activation }) =>
  update({ ...wayTo(`${scopeOf(node, activation)}/`), ...withOpen([drawnId(node)]) });

/** In the editor if there is one, or else as a graph of its own. @param {CalledFile} file @param {GraphNode | GraphEdge} [part] */
export async function openFile(file, part) {
  const { path } = await host.ask("findCalled", { path: state.view.path, file });
  const node = part && "kind" in part ? part.id.slice(part.call.length + 1) : undefined;
  if (state.host.hasEditor) {
    return void (await host.ask("reveal", {
      path,
      node,
      offset: showsPresentText() ? (part?.offset ?? 0) : 0,
      focus: true,
    }));
  }
  history.pushState(null, ""); // so that Back leads to the caller
  open({ path, run: "latest" });
  if (node) update({ selected: { node } });
}

watch(["outline", "opened"], draw);
