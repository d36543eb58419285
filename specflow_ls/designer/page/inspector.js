// The side panel: the selected element, or a frame's description.

/** @import { Chip, ElementChip, Place } from "./types" */
import { attempt, button, byId, el, field, show } from "../../web/page/dom.js";
import { built } from "../../web/page/markdown.js";
import { selectIn } from "./canvas.js";
import { fileAndLine } from "./reports.js";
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
/** The selected element's form is brought up to date in place, so that typing goes on while a frame reloads. */
let refreshForm = () => {};

/** @param {string} title @param {string} subtitle */
const top = (title, subtitle) =>
  el(
    "div",
    "top",
    el("h2", "", title, el("small", "", subtitle)),
    button("✕", () => update({ selected: null, describing: null }), { className: "plain", ariaLabel: "Close" }),
  );

/** The selected element's. Of its comments, only the one that is in the box. @param {ElementChip["kind"]} kind */
const chipOf = (kind) =>
  /** @type {ElementChip | undefined} */ (
    state.chips.find(
      (chip) =>
        chip.kind === kind &&
        "element" in chip &&
        chip.frame === state.selected?.frame &&
        chip.element.key === state.selected.element.key &&
        (kind !== "comment" || chip.isOpen),
    )
  );

/** @param {ElementChip["kind"]} kind @param {Partial<ElementChip> | null} more null: none is wanted */
function putChip(kind, more) {
  if (!state.selected) return;
  const old = chipOf(kind);
  /** @type {Chip[]} */
  const wanted = more ? [{ ...old, ...state.selected, kind, ...more }] : [];
  update({
    chips: old ? state.chips.flatMap((chip) => (chip === old ? wanted : [chip])) : [...state.chips, ...wanted],
  });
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

/** @param {string} key @param {string} label */
function trial(key, label) {
  const isColour = key.endsWith("color");
  const input = el("input", { type: isColour ? "color" : "text", maxLength: 2000 });
  const element = field(label, input);
  const was = () => (key === "text" ? state.selected?.element.text : state.selected?.element.styles[key]) ?? "";
  const typed = () =>
    !["text", "font-weight"].includes(key) && /^-?[\d.]+$/.test(input.value) ? `${input.value}px` : input.value;
  input.oninput = () => {
    const { [key]: _, ...changes } = chipOf("change")?.changes ?? {};
    // One that is no CSS shows nothing, but "a bit larger" still tells the agent something.
    if (typed() !== was() && (key === "text" || typed().trim())) changes[key] = typed();
    putChip("change", Object.keys(changes).length ? { changes } : null);
  };
  let shown = "";
  function refresh() {
    const tried = chipOf("change")?.changes?.[key];
    const now = tried ?? was();
    const isTyping = document.activeElement === input && (typed() === now || !input.value.trim());
    if (now !== shown && !isTyping) input.value = isColour ? hex(now) : now;
    shown = now;
    input.ariaInvalid = `${key !== "text" && tried !== undefined && !CSS.supports(key, tried)}`;
    element.hidden = key === "text" && tried === undefined && !state.selected?.element.canRetext;
  }
  return { element, refresh };
}

/** @param {Place} place */
function whereItIs({ element: { box, selector, page, sources } }) {
  const used = sources.slice(1).map((one) => `used in ${[one.component, fileAndLine(one)].filter(Boolean).join(", ")}`);
  return [
    el("p", "quiet", `${box.width} × ${box.height} at ${box.x}, ${box.y} on ${page}`),
    ...[...used, selector].map((line) => el("pre", "quiet", line)),
  ];
}

function elementForm() {
  // It is a chip from its first letter, so it is sent, and stays with its element, also if it is never added.
  const comment = el("textarea", { rows: 2, ariaLabel: "Comment", placeholder: "What should change here?" });
  comment.oninput = () => putChip("comment", comment.value.trim() ? { comment: comment.value, isOpen: true } : null);
  function addComment() {
    if (!comment.value.trim()) throw new Error("Type the comment first.");
    putChip("comment", { comment: comment.value.trim(), isOpen: false });
  }
  comment.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void attempt(addComment);
  };
  const [heading, about, where] = [el("div", ""), el("div", "about"), el("div", "")];
  const [text, styles] = [trial("text", "Text"), Object.entries(TRIED).map(([key, label]) => trial(key, label))];
  const body = el(
    "div",
    "scroll",
    about,
    comment,
    el(
      "div",
      "buttons",
      button("Add comment", addComment, { className: "primary" }),
      button("Attach element", () => putChip("element", {})),
    ),
    el("h3", "", "Try a change"),
    text.element,
    el("div", "trials", ...styles.map(({ element }) => element)),
    el("h3", "", "Where it is"),
    where,
  );

  function refresh() {
    if (!state.selected) return;
    const place = state.selected;
    const { anchor, tag, ancestors, sources } = place.element;
    const titles = /** @type {const} */ ([anchor || `<${tag}>`, `${tag} in ${frameNamed(place.frame)?.title}`]);
    show(heading, titles, () => [top(...titles)]);
    show(about, [ancestors, sources[0], place.isMissing], () => [
      place.isMissing &&
        el("p", "notice", "The page does not show this element now. What you say about it is still sent."),
      sources[0] && el("p", "source", el("b", "", sources[0].component), " ", el("code", "", fileAndLine(sources[0]))),
      !place.isMissing &&
        el(
          "nav",
          { className: "path", ariaLabel: "Ancestors" },
          ...ancestors
            .toReversed()
            .map(({ anchor, tag, selector }) =>
              button(anchor || tag, () => selectIn(place.frame, selector), { className: "link", title: selector }),
            ),
        ),
    ]);
    show(where, place.element, () => whereItIs(place));
    const typed = chipOf("comment")?.comment ?? "";
    if (comment.value.trim() !== typed.trim()) comment.value = typed;
    for (const one of [text, ...styles]) one.refresh();
  }
  return { parts: [heading, body], refresh };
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

watch(["selected", "describing", "project", "chips"], () => {
  const { selected } = state;
  const frame = frameNamed(selected?.frame ?? state.describing);
  side.hidden = !frame;
  if (!frame) return;
  if (!selected) return show(side, [frame.id, frame.title, frame.described], () => frameView(frame));
  show(side, [frame.id, selected.element.key], () => {
    const form = elementForm();
    refreshForm = form.refresh;
    return form.parts;
  });
  refreshForm();
});
