// The side panel: the selected element, or a frame's description.

/** @import { ElementChip, Place, Pointed } from "./types" */
import { attempt, button, byId, el, field, show } from "../../web/page/dom.js";
import { built } from "../../web/page/markdown.js";
import { selectIn } from "./canvas.js";
import { ask, frameNamed, state, update, watch } from "./state.js";

const side = byId("side");
const TRIED = {
  color: "Colour",
  "background-color": "Background",
  "font-size": "Font size",
  "font-weight": "Weight",
  width: "Width",
  height: "Height",
  padding: "Padding",
  margin: "Margin",
  gap: "Gap",
  "border-radius": "Corners",
};
/** A comment that is being typed outlasts a reload of its frame. */
const comment = el("textarea", { rows: 2, ariaLabel: "Comment", placeholder: "What should change here?" });

/** @param {string} title @param {string} subtitle */
const top = (title, subtitle) =>
  el(
    "div",
    "top",
    el("h2", "", title, el("small", "", subtitle)),
    button("✕", () => update({ selected: null, describing: null }), { className: "plain", ariaLabel: "Close" }),
  );

/** @param {Place} place @param {ElementChip["kind"]} kind */
const chipOf = ({ frame, element }, kind) =>
  /** @type {ElementChip | undefined} */ (
    state.chips.find(
      (chip) =>
        chip.kind === kind &&
        "frame" in chip &&
        chip.frame === frame &&
        chip.element.page === element.page &&
        chip.element.selector === element.selector,
    )
  );

/** @param {Place} place @param {ElementChip["kind"]} kind @param {Partial<ElementChip> | null} more null: none is wanted */
function putChip({ frame, isWireframe, element }, kind, more) {
  const replaced = kind !== "comment" && chipOf({ frame, isWireframe, element }, kind);
  const others = state.chips.filter((chip) => chip !== replaced);
  update({ chips: more ? [...others, { kind, frame, isWireframe, element, ...more }] : others });
}

/** @param {string} colour as the browser has computed it */
function hex(colour) {
  const parts = colour.startsWith("rgb") ? (colour.match(/[\d.]+/g) ?? []).map(Number) : [];
  return /^#[0-9a-f]{6}$/i.test(colour)
    ? colour
    : parts.length < 3 || parts[3] === 0
      ? "#ffffff"
      : `#${parts
          .slice(0, 3)
          .map((part) => Math.round(part).toString(16).padStart(2, "0"))
          .join("")}`;
}

/** @param {Place} place @param {string} key @param {string} label @param {string} was */
function trial(place, key, label, was) {
  const isColour = key.endsWith("color");
  const now = chipOf(place, "change")?.changes?.[key] ?? was;
  const input = el("input", { type: isColour ? "color" : "text", value: isColour ? hex(now) : now, maxLength: 2000 });
  input.oninput = () => {
    const needsUnit = !["text", "font-weight"].includes(key) && /^-?[\d.]+$/.test(input.value);
    const value = needsUnit ? `${input.value}px` : input.value;
    const isValid = key === "text" || CSS.supports(key, value);
    input.ariaInvalid = `${!isValid}`;
    const { [key]: _, ...changes } = chipOf(place, "change")?.changes ?? {};
    if (isValid && value !== was) changes[key] = value;
    putChip(place, "change", Object.keys(changes).length ? { changes } : null);
  };
  return field(label, input);
}

/** @param {Place} place @param {Pointed} element @param {boolean} canRetext */
function elementView(place, element, canRetext) {
  function addComment() {
    if (!comment.value.trim()) throw new Error("Type the comment first.");
    putChip(place, "comment", { comment: comment.value.trim() });
    comment.value = "";
  }
  comment.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void attempt(addComment);
  };
  const path = [...element.ancestors]
    .reverse()
    .map(({ anchor, tag, selector }) =>
      button(anchor || tag, () => selectIn(place.frame, selector), { className: "link", title: selector }),
    );
  const { x, y, width, height } = element.box;
  return [
    top(element.anchor || `<${element.tag}>`, `${element.tag} in ${frameNamed(place.frame)?.title ?? place.frame}`),
    el(
      "div",
      "scroll",
      el("nav", { className: "path", ariaLabel: "Ancestors" }, ...path),
      comment,
      el(
        "div",
        "buttons",
        button("Add comment", addComment, { className: "primary" }),
        button("Attach element", () => putChip(place, "element", {})),
      ),
      el("h3", "", "Try a change"),
      canRetext && trial(place, "text", "Text", element.text),
      el(
        "div",
        "trials",
        ...Object.entries(TRIED).map(([key, label]) => trial(place, key, label, element.styles[key] ?? "")),
      ),
      el("h3", "", "Where it is"),
      el("p", "quiet", `${width} × ${height} at ${x}, ${y}`),
      el("pre", "quiet", element.selector),
    ),
  ];
}

/** @param {import("./server").CanvasFrame} frame */
function frameView({ id, title, kind, width, height, described }) {
  const body = el(
    "div",
    "scroll",
    !described && el("p", "quiet", "This frame has no description. Ask the agent for one."),
  );
  if (described)
    void attempt(async () =>
      body.append(el("div", "markdown", ...(await ask("description", { frame: id })).map(built))),
    );
  return [top(title, `${kind} · ${width} × ${height}`), body];
}

let commentedOn = state.view.design;
watch(["view"], () => {
  if (commentedOn !== state.view.design) [comment.value, commentedOn] = ["", state.view.design];
});

/** Goes up when a chip of a change is removed or sent, after which the fields show what is there again. */
let resets = 0;
let hadChange = false;

watch(["selected", "describing", "project", "chips"], () => {
  const { selected } = state;
  const [frame, hasChange] = [
    frameNamed(selected?.frame ?? state.describing),
    !!(selected && chipOf(selected, "change")),
  ];
  if (hadChange && !hasChange && !side.contains(document.activeElement)) resets++;
  hadChange = hasChange;
  side.hidden = !frame;
  if (!frame) return;
  show(side, selected ? [selected, resets] : [frame.id, frame.title, frame.described], () =>
    selected ? elementView(selected, selected.element, selected.canRetext) : frameView(frame),
  );
});
