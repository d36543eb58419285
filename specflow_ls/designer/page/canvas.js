// The frames side by side, the tools above them, and the messages between this page and each frame.

/** @import { Chip, Place, Pointed } from "./types" */
import { button, byId, el, show } from "../../web/page/dom.js";
import { draggable, fit, pan, refit, turn, view, zoom } from "./camera.js";
import { takeFocusFrom } from "./focus.js";
import { FrameView } from "./frame.js";
import { address, failure, number, pointed, text } from "./reports.js";
import { state, update, watch } from "./state.js";

/** @type {Map<string, FrameView>} */
const views = new Map();
const hint = el("span", "quiet hint");
let shownOrigin = "";

function drawFrames() {
  const { frames = [], origin = "" } = state.project ?? {};
  for (const [id, { element }] of views) {
    if (origin === shownOrigin && frames.some((frame) => frame.id === id)) continue;
    element.remove();
    views.delete(id);
  }
  for (const frame of frames) {
    const shown = views.get(frame.id) ?? new FrameView(frame);
    if (!views.has(frame.id)) byId("world").append(shown.element);
    views.set(frame.id, shown);
    shown.update(frame);
  }
  if (origin === shownOrigin) refit();
  else fit();
  shownOrigin = origin;
}

/** @param {FrameView} shown */
function instruct(shown) {
  const { selected, chips, isPointing, showsWireframes } = state;
  const wanted = [selected, ...chips].flatMap((place) => {
    if (!place || !("element" in place) || place.frame !== shown.frame.id) return [];
    const { key, page, fingerprint } = place.element;
    return [{ key, page, fingerprint, changes: "changes" in place ? place.changes : undefined }];
  });
  shown.tell({
    type: "state",
    isPointing,
    selected: selected?.frame === shown.frame.id ? selected.element.key : "",
    wanted,
    sketch: showsWireframes && !shown.frame.wireframe,
    scale: view.scale,
  });
}

/** @param {string} frame @param {string} selector */
export const selectIn = (frame, selector) => views.get(frame)?.tell({ type: "select", selector });

/**
 * Brings what was pointed at up to date, so that the agent gets its present selector and line.
 * @param {string} frame @param {string} key @param {Pointed | null} element null if its page no longer shows it
 */
function relocate(frame, key, element) {
  /** @template {Chip | Place | null} One @param {One} one @returns {One} */
  const moved = (one) =>
    one && "element" in one && one.frame === frame && one.element.key === key && (element || !one.isMissing)
      ? { ...one, element: element ?? one.element, isMissing: !element }
      : one;
  update({ chips: state.chips.map(moved), selected: moved(state.selected) });
}

addEventListener("message", ({ source, origin, data }) => {
  const shown = source && [...views.values()].find(({ iframe }) => iframe.contentWindow === source);
  if (!shown || origin !== state.project?.origin || data?.specflow !== true) return;
  const element = pointed(data.element);
  const place = element && { frame: shown.frame.id, isWireframe: state.showsWireframes, element };
  // Only the frame that is under the pointer, or has the selection, has news of either.
  const isUsed =
    state.isPointing && (document.activeElement === shown.iframe || state.selected?.frame === shown.frame.id);
  shown.hear();
  if (data.type === "begun") shown.errors.clear();
  else if (data.type === "focused") takeFocusFrom(shown.iframe);
  else if (data.type === "place") shown.arriveAt(address(data.page), data.isLoaded === true);
  else if (data.type === "failure") shown.errors.add(failure(data.failure), address(data.page));
  else if (data.type === "found") relocate(shown.frame.id, text(data.key, 40), element);
  else if (data.type === "ready") {
    if (state.hovered?.frame === shown.frame.id) update({ hovered: null });
    shown.scrollBack(data.isLoaded === true);
    instruct(shown);
  } else if (data.type === "scrolled") shown.scrollTo(number(data.y, 1e7));
  else if (data.type === "hover" && state.isPointing) update({ hovered: place });
  else if (data.type === "select" && isUsed) {
    update({ selected: place, describing: null });
  } else if (data.type === "wheel" && state.hovered?.frame === shown.frame.id) {
    const box = shown.iframe.getBoundingClientRect();
    turn({
      deltaX: number(data.deltaX, 500),
      deltaY: number(data.deltaY, 500),
      ctrlKey: data.ctrlKey === true,
      clientX: box.left + number(data.x, 1e5) * view.scale,
      clientY: box.top + number(data.y, 1e5) * view.scale,
    });
  }
});

function drawTools() {
  const { showsWireframes, isPointing, project } = state;
  /** @param {string} label @param {boolean} isOn @param {Partial<typeof state>} changes @param {string} title */
  const choice = (label, isOn, changes, title) =>
    button(label, () => update({ ...changes, hovered: null, selected: null }), { ariaPressed: `${isOn}`, title });
  byId("tools").hidden = !project?.frames.length;
  show(byId("tools"), [showsWireframes, isPointing], () => [
    el(
      "div",
      "switch",
      choice("High fidelity", !showsWireframes, { showsWireframes: false }, "As it is designed"),
      choice("Wireframe", showsWireframes, { showsWireframes: true }, "Its structure alone"),
    ),
    el(
      "div",
      "switch",
      choice("Point", isPointing, { isPointing: true }, "A click selects an element"),
      choice("Try out", !isPointing, { isPointing: false }, "A click goes to the design"),
    ),
    hint,
    button("−", () => zoom(0.8), { ariaLabel: "Zoom out" }),
    button("+", () => zoom(1.25), { ariaLabel: "Zoom in" }),
    button("Fit", fit),
  ]);
}

function drawHint() {
  const { tag, anchor, box } = state.hovered?.element ?? {};
  show(hint, [tag, anchor, box], () => [box && `${anchor || tag} · ${box.width} × ${box.height}`]);
}

draggable(byId("canvas"), pan, (hasMoved) => hasMoved || update({ selected: null, describing: null }));
watch(["project", "preview", "showsWireframes", "describing"], drawFrames);
watch(["selected", "chips", "isPointing", "showsWireframes"], () => views.forEach(instruct));
watch(["project", "showsWireframes", "isPointing"], drawTools);
watch(["hovered"], drawHint);
