// All that the Designer page knows.

/** @import { View } from "../../web/page/types" */
/** @import { Replies } from "./server" */
/** @import { State } from "./types" */
import { host } from "../../web/page/hosts.js";
import { store } from "../../web/page/store.js";

const NO_PROJECT = {
  project: null,
  saved: null,
  preview: { status: "stopped", fault: "", commands: [] },
  talks: null,
  live: null,
  hovered: null,
  selected: null,
  describing: null,
  chips: [],
  images: [],
  text: "",
  handedOver: null,
};

export const { state, watch, update } = store(
  /** @type {State} */ ({
    ...NO_PROJECT,
    view: { run: "latest" },
    connected: true,
    fault: null,
    projects: null,
    references: [],
    agents: [],
    agentFault: null,
    showsWireframes: false,
    isPointing: true,
  }),
);

/** Each project's unsent message. It also outlasts a reload, but for its images, which are too large for that. */
const drafts = new Map();
/** @param {View} view */
const draftKey = ({ path, design }) => JSON.stringify(["draft", path, design]);

/** @param {View} view @param {Pick<State, "chips" | "images" | "text">} draft */
function keep(view, { chips, images, text }) {
  drafts.set(draftKey(view), { chips, images, text });
  sessionStorage.setItem(draftKey(view), JSON.stringify({ chips, text }));
}

watch(["chips", "images", "text"], () => keep(state.view, state));

/** Takes a sent message out of its draft, also if another project is open by now. @param {View} view @param {string} text */
export function dropSent(view, text) {
  /** @param {{text: string}} draft */
  const rest = (draft) => ({ text: draft.text.replace(text, ""), chips: [], images: [] });
  if (draftKey(view) === draftKey(state.view)) update(rest(state));
  else keep(view, rest(drafts.get(draftKey(view)) ?? { text }));
}

/** @param {View} wanted */
export function open(wanted) {
  const view = { ...wanted, design: wanted.design ?? "" };
  const draft = drafts.get(draftKey(view)) ?? JSON.parse(sessionStorage.getItem(draftKey(view)) ?? "{}");
  update({ ...(view.design === state.view.design ? {} : { ...NO_PROJECT, ...draft }), view });
  host.follow(view, (message) =>
    update(/** @type {Partial<State>} */ ({ ...(message.host && { connected: true }), ...message })),
  );
}

/** @param {string} name */
export const openProject = (name) => open({ ...state.view, design: name });

/** What names the open project in a request. */
export const here = () => ({ root: state.view.path, project: state.view.design });

/** @template {keyof Replies} Name @param {Name} request @param {object} [argument] */
export const ask = (request, argument) => host.ask(`design.${request}`, { ...here(), ...argument });

/** @param {string | null | undefined} id */
export const frameNamed = (id) => state.project?.frames.find((frame) => frame.id === id);
