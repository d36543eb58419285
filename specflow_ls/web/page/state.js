// All that the page knows. Each part of the page watches the entries that it shows.

/** @import { GraphNode, NodeMark, OneActivation } from "./server" */
/** @import { State, View } from "./types" */
import { drawnId, scopeOf, spelt } from "./addresses.js";
import { History } from "./history.js";
import { host } from "./hosts.js";
import { store } from "./store.js";

const NO_RUN = {
  run: null,
  frames: [],
  replayAt: null,
  edited: false,
  lacking: null,
  chats: {},
  attempts: [],
  earlierAttempts: [],
  undone: [],
  compared: null,
  passes: new Map(),
};

export const { state, watch, update } = store(
  /** @type {State} */ ({
    ...NO_RUN,
    view: { run: "latest" },
    connected: true,
    host: { trusted: true, hasEditor: false },
    lists: null,
    undoneRuns: {},
    outline: null,
    picture: null,
    opened: [],
    items: new Map(),
    broken: null,
    unready: null,
    problems: [],
    steps: [],
    cursor: null,
    logged: null,
    selected: null,
  }),
);

/** @param {View} view */
export function open(view) {
  const elsewhere =
    view.path !== state.view.path ? { outline: null, picture: null, opened: [], items: new Map(), selected: null } : {};
  update({ ...NO_RUN, view, broken: null, unready: null, problems: [], steps: [], cursor: null, ...elsewhere });
  let replacesFrames = false;
  host.follow(view, ({ picture, ...message }) => {
    // A feed begins with `host`, also when it is taken up again, and then tells the run from its start.
    replacesFrames ||= "host" in message;
    const other = "run" in message && message.run?.id !== state.run?.id;
    const known = "run" in message && (other || replacesFrames) ? [] : state.frames;
    replacesFrames &&= !("run" in message);
    const frames = message.frames || known !== state.frames ? { frames: known.concat(message.frames ?? []) } : {};
    update({
      ...(message.host && { connected: true }),
      ...(other && NO_RUN),
      ...message,
      ...frames,
      ...(picture && { outline: picture }),
    });
  });
}

export const showsPresentText = () => ["latest", "none"].includes(state.view.run);
export const canEdit = () => showsPresentText() && !!state.picture && !state.broken && state.connected;
export const canSteer = () => state.host.trusted && state.connected;

/** @param {string | undefined} id */
export const nodeNamed = (id) => state.picture?.nodes.find((node) => node.id === id);
/** @param {string | undefined} id */
export const edgeNamed = (id) => state.picture?.edges.find((edge) => edge.id === id);
/** An item has its for-each node's card. @param {string} address */
export const nodeAt = (address) => nodeNamed(drawnId(address));
export const selectedNode = () =>
  state.selected && "node" in state.selected ? nodeNamed(state.selected.node) : undefined;
export const selectedEdge = () =>
  state.selected && "edge" in state.selected ? edgeNamed(state.selected.edge) : undefined;

/** What is inside a call belongs to another file. @param {{call: string} | undefined} part */
export const canChange = (part) => canEdit() && !!part && !part.call;

/** @param {OneActivation} one @param {OneActivation} other */
const isSame = (one, other) => one.node === other.node && one.activation === other.activation;
/** @param {OneActivation} of */
export const attemptsAt = (of) => state.attempts.filter((one) => isSame(one, of));
/** A replay shows the run as it went. @param {OneActivation} of */
export const isUndone = (of) => state.replayAt === null && state.undone.some((one) => isSame(one, of));
export const canGoBack = () => canSteer() && !!state.run && state.run.status !== "running";

const history = new History();
const past = () => history.of(state.frames);
const now = () => state.replayAt ?? Infinity;

/** The journal cannot say that its runner has died, but the run can. @param {string} id @param {NodeMark} mark */
function asItStands(id, mark) {
  const open = state.replayAt === null && state.run && Object.hasOwn(state.run.open, id) && state.run.open[id];
  return open && mark.endedAt === null ? { ...mark, status: open.status } : mark;
}

/** These four are as things stand now, or at the replay's frame. @param {string | undefined} address */
export function markAt(address = "") {
  const mark = past().nodes.last(address, now());
  return mark && asItStands(address, mark);
}
/** @param {string} key */
export const edgeMarkAt = (key) => past().edges.last(key, now());
/** @param {string} scope */
export const listAt = (scope) => past().lists.last(scope, now());
/** @param {string} address */
export const resultAt = (address) => past().results.last(address, now());

/** Of the activation that the graph shows. @param {string} address */
export function shownScope(address) {
  const latest = markAt(address)?.activation || 1;
  return scopeOf(address, Math.min(state.passes.get(address) ?? latest, latest));
}

/** The item that an open for-each call shows. @param {string} address */
export function shownItem(address) {
  const scope = shownScope(address);
  const [picked, labels] = [state.items.get(scope) ?? 0, listAt(scope)?.labels ?? []];
  const index = picked < labels.length ? picked : 0; // it may have been picked in another run
  return { address: `${scope}/${index}`, label: labels[index] };
}

/** What goes before an id to make it an address, in the open call with that id. @param {string} call @returns {string} */
export function prefixIn(call) {
  const node = call ? nodeNamed(call) : undefined;
  if (!node) return "";
  return `${shownScope(node.isForEach ? shownItem(addressOf(node)).address : addressOf(node))}/`;
}

/** In the run, of a node or an edge in the picture. @param {Pick<GraphNode, "id" | "call">} part */
export const addressOf = ({ id, call }) => (call ? prefixIn(call) + id.slice(call.length + 1) : id);

/** @param {string} address */
const countOf = (address) => past().nodes.last(address, Infinity)?.activation ?? 1;
/** As people and the command line write it. @param {string} address */
export const shownAddress = (address) => spelt(address, countOf, true);
/** For the editor's commands, to which `fix/2` means the latest activation. @param {string} address */
export const plainAddress = (address) => spelt(address, countOf, false);

/** A step that took its error edge has finished too. @param {NodeMark | undefined} mark */
const hasFinished = (mark) =>
  !!mark && (["success", "turned-down"].includes(mark.status) || (mark.status === "error" && !!mark.branch));

/** @param {string} id @param {number} until a frame */
export function activationsOf(id, until = now()) {
  /** @type {NodeMark[]} */
  const found = [];
  for (const mark of past().nodes.all(id, until)) {
    // A continued run names all its nodes again, which does not end them a second time.
    if (mark.activation && !hasFinished(found[mark.activation - 1])) found[mark.activation - 1] = mark;
  }
  return found.map((mark) => asItStands(id, mark));
}

/** With its number, if the node has had several. @param {OneActivation} of */
export const activationName = ({ node, activation }) =>
  `${shownAddress(node)}${countOf(node) > 1 ? ` (activation ${activation})` : ""}`;
