// All that the page knows. Each part of the page watches the entries that it shows.

/** @import { EdgeMark, NodeMark, OneActivation } from "./server" */
/** @import { State, View } from "./types" */
import { host } from "./hosts.js";
import { store } from "./store.js";

const NO_RUN = {
  run: null,
  frames: [],
  replayAt: null,
  edited: false,
  chats: {},
  attempts: [],
  earlierAttempts: [],
  undone: [],
  compared: null,
};

export const { state, watch, update } = store(
  /** @type {State} */ ({
    ...NO_RUN,
    view: { run: "latest" },
    connected: true,
    host: { trusted: true, hasEditor: false },
    lists: null,
    undoneRuns: {},
    picture: null,
    broken: null,
    problems: [],
    steps: [],
    cursor: null,
    logged: null,
    selected: null,
  }),
);

/** @param {View} view */
export function open(view) {
  const elsewhere = view.path !== state.view.path ? { picture: null, selected: null } : {};
  update({ ...NO_RUN, view, broken: null, problems: [], steps: [], cursor: null, ...elsewhere });
  let replacesFrames = false;
  host.follow(view, (message) => {
    // A feed begins with `host`, also when it is taken up again, and then tells the run from its start.
    replacesFrames ||= "host" in message;
    const other = "run" in message && message.run?.id !== state.run?.id;
    const known = "run" in message && (other || replacesFrames) ? [] : state.frames;
    replacesFrames &&= !("run" in message);
    const frames = message.frames || known !== state.frames ? { frames: known.concat(message.frames ?? []) } : {};
    update({ ...(message.host && { connected: true }), ...(other && NO_RUN), ...message, ...frames });
  });
}

export const showsPresentText = () => ["latest", "none"].includes(state.view.run);
export const canEdit = () => showsPresentText() && !!state.picture && !state.broken && state.connected;
export const canSteer = () => state.host.trusted && state.connected;

/** @param {string | undefined} id */
export const nodeNamed = (id) => state.picture?.nodes.find((node) => node.id === id);
/** @param {string | undefined} id */
export const edgeNamed = (id) => state.picture?.edges.find((edge) => edge.id === id);
export const selectedNode = () =>
  state.selected && "node" in state.selected ? nodeNamed(state.selected.node) : undefined;
export const selectedEdge = () =>
  state.selected && "edge" in state.selected ? edgeNamed(state.selected.edge) : undefined;

/** @param {OneActivation} one @param {OneActivation} other */
const isSame = (one, other) => one.node === other.node && one.activation === other.activation;
/** @param {OneActivation} of */
export const attemptsAt = (of) => state.attempts.filter((one) => isSame(one, of));
/** A replay shows the run as it went. @param {OneActivation} of */
export const isUndone = (of) => state.replayAt === null && state.undone.some((one) => isSame(one, of));
export const canGoBack = () => canSteer() && !!state.run && state.run.status !== "running";

const shownFrames = () => state.frames.slice(0, (state.replayAt ?? state.frames.length) + 1);

/** The journal cannot say that its runner has died, but the run can. @param {string} id @param {NodeMark} mark */
function asItStands(id, mark) {
  const open = state.replayAt === null && state.run && Object.hasOwn(state.run.open, id) && state.run.open[id];
  return open && mark.endedAt === null ? { ...mark, status: open.status } : mark;
}

/** The run's marks, now or at the replay's frame. */
export function marks() {
  /** @type {{nodes: Map<string, NodeMark>, edges: Map<string, EdgeMark>}} */
  const found = { nodes: new Map(), edges: new Map() };
  for (const frame of shownFrames()) {
    for (const [id, mark] of Object.entries(frame.nodes)) found.nodes.set(id, mark);
    for (const [id, mark] of Object.entries(frame.edges)) found.edges.set(id, mark);
  }
  for (const [id, mark] of found.nodes) found.nodes.set(id, asItStands(id, mark));
  return found;
}

/** A step that took its error edge has finished too. @param {NodeMark | undefined} mark */
const hasFinished = (mark) =>
  !!mark && (["success", "turned-down"].includes(mark.status) || (mark.status === "error" && !!mark.branch));

/** @param {string} id @param {State["frames"]} frames */
export function activationsOf(id, frames = shownFrames()) {
  /** @type {NodeMark[]} */
  const found = [];
  for (const { nodes } of frames) {
    const mark = Object.hasOwn(nodes, id) ? nodes[id] : undefined;
    // A continued run names all its nodes again, which does not end them a second time.
    if (mark?.activation && !hasFinished(found[mark.activation - 1])) found[mark.activation - 1] = mark;
  }
  return found.map((mark) => asItStands(id, mark));
}

/** With its number, if the node has had several. @param {OneActivation} of */
export const activationName = ({ node, activation }) =>
  activationsOf(node, state.frames).length > 1 ? `${node} (activation ${activation})` : node;
