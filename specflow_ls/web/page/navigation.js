// The ways to a node in a large graph.

/** @import { Problem } from "./server" */
/** @import { Tool } from "./tools.js" */
import { drawnId, holdersOf } from "./addresses.js";
import { goTo } from "./calls.js";
import { button } from "./dom.js";
import { lookAt, zoomOnSelection } from "./looking.js";
import { toggleMinimap } from "./minimap.js";
import { goToQuestion } from "./questions.js";
import { openSearch } from "./search.js";
import { markAt, nodeNamed, selectedEdge, selectedNode, state } from "./state.js";

const AT_WORK = ["paused", "interrupted", "running"]; // what needs a person comes first
let [lastAddress, lastProblem] = ["", -1];

/** The innermost nodes and items at work. Without any: those that failed, or else the last that ran. */
function placesOfWork() {
  const frames = state.frames.slice(0, (state.replayAt ?? Infinity) + 1);
  const moved = frames
    .flatMap(({ nodes }) => Object.keys(nodes))
    .filter((one) => nodeNamed(drawnId(one).split("/")[0]));
  const known = [...new Set(moved)];
  /** @param {string[]} statuses */
  const innermost = (statuses) => {
    const found = statuses.flatMap((status) => known.filter((one) => markAt(one)?.status === status));
    const holders = new Set(found.flatMap((one) => holdersOf(one).map(({ node }) => node)));
    return found.filter((one) => !holders.has(one));
  };
  const last = moved.filter((one) => markAt(one)?.activation && markAt(one)?.status !== "skipped").slice(-1);
  return [innermost(AT_WORK), innermost(["error"])].find(({ length }) => length) ?? last;
}

/** Each use leads to the next. */
function goToWork() {
  const places = placesOfWork();
  const isThere = selectedNode()?.id === drawnId(lastAddress);
  const next = places[isThere ? (places.indexOf(lastAddress) + 1) % places.length : 0];
  if (!next) throw new Error("No node of this graph has begun in the run.");
  lastAddress = next;
  goTo(next);
  lookAt(state.selected);
}

/** @param {Problem} problem */
function placeOf({ node, edge, message }) {
  if (node !== null) return nodeNamed(node) && { name: node, selected: { node } };
  // The edges of a list share their entry.
  const written = state.picture?.edges.filter(({ call, entry }) => !call && entry === edge) ?? [];
  const found = written.find(({ findings }) => findings.some((one) => one.message === message)) ?? written[0];
  return found && { name: `${found.from} → ${found.to}`, selected: { edge: found.id } };
}

/** @param {Problem} problem */
export function problemLink(problem) {
  const place = placeOf(problem);
  return (
    place && button(place.name, () => lookAt(place.selected), { className: "link", title: "Show it in the graph" })
  );
}

function goToProblem() {
  const places = [
    ...new Map(state.problems.flatMap((one) => placeOf(one) ?? []).map((one) => [one.name, one])).values(),
  ];
  lastProblem = (lastProblem + 1) % (places.length || 1);
  lookAt(places[lastProblem]?.selected ?? { list: "problems" });
}

/** @type {Tool[]} */
export const FINDING = [
  { label: "Find", about: "Find a node by its id, title or prompt", keys: ["/"], act: openSearch },
  { label: "At work", about: "Go to what is at work", keys: ["W"], act: goToWork, applies: () => !!state.run },
  {
    label: "Close-up",
    about: "Zoom on the selection",
    keys: ["Z"],
    act: zoomOnSelection,
    applies: () => !!(selectedNode() ?? selectedEdge()),
  },
  { label: "Map", about: "Show or hide the minimap", keys: ["M"], act: toggleMinimap },
];
/** @type {Tool[]} */
export const FINDING_KEYS = [
  { label: "", about: "Go to the next problem", keys: ["P"], act: goToProblem },
  { label: "", about: "Go to the open question", keys: ["Q"], act: goToQuestion },
];
