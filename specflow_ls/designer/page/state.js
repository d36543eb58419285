// All that the Designer page knows.

/** @import { View } from "../../web/page/types" */
/** @import { Replies } from "./server" */
/** @import { Place, State } from "./types" */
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
  draft: null,
  unanswered: [],
  draftFault: "",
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

/** A note that lasts as long as this tab, for the open project. @param {string} name */
export function tabNote(name) {
  const key = JSON.stringify([name, state.view.path, state.view.design]);
  return {
    read: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    write: (/** @type {unknown} */ value) => sessionStorage.setItem(key, JSON.stringify(value)),
  };
}

/** @param {View} wanted */
export function open(wanted) {
  const view = { ...wanted, design: wanted.design ?? "" };
  update({ ...(view.design === state.view.design ? {} : NO_PROJECT), view });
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

/** Where a chip points. @param {Place} chip */
export const placeOf = ({ frame, isWireframe, element, isMissing }) => ({ frame, isWireframe, element, isMissing });

/** @param {string | null | undefined} id */
export const frameNamed = (id) => state.project?.frames.find((frame) => frame.id === id);
