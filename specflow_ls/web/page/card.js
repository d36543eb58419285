// One question, with its choices and its form.

/** @import { HintedField, PageQuestion } from "./server" */
/** @import { Child } from "./dom.js" */
import { button, el, field, select } from "./dom.js";
import { markdownOf } from "./markdown.js";

/** @param {HintedField} about @param {string} option */
function wordsFor({ titles, descriptions }, option) {
  const title = Object.hasOwn(titles, option) ? `${titles[option]}` : option;
  return Object.hasOwn(descriptions, option) ? `${title} - ${descriptions[option]}` : title;
}

/** @param {HintedField} about */
function inputFor(about) {
  if (about.type === "array" && about.options.length) {
    const ticked = Array.isArray(about.default) ? about.default : [];
    const boxes = about.options.map((value) =>
      el("input", { type: "checkbox", value, checked: ticked.includes(value) }),
    );
    return el(
      "div",
      { className: "buttons", role: "group" },
      ...boxes.map((box) => el("label", "check", box, wordsFor(about, box.value))),
    );
  }
  const options = about.type === "boolean" ? ["yes", "no"] : about.options;
  const given =
    about.type === "boolean" && about.default !== null ? (about.default ? "yes" : "no") : `${about.default ?? ""}`;
  return options.length
    ? select(
        ["", ...options].map((one) => [one, wordsFor(about, one)]),
        given,
      )
    : el("input", { value: given });
}

/** @param {HTMLInputElement | HTMLSelectElement | HTMLDivElement} input */
function valueIn(input) {
  if (!(input instanceof HTMLDivElement)) return input.value;
  const ticked = [...input.querySelectorAll("input")].filter(({ checked }) => checked).map(({ value }) => value);
  return ticked.length ? ticked : "";
}

/** @param {string} line */
const signOf = (line) => ({ "+": "added", "-": "removed", "@": "quiet", "\\": "quiet" })[line.charAt(0)] ?? "";

/** One element for each stretch of lines of one kind, so that a long diff stays cheap. @param {string} text */
function patch(text) {
  /** @type {{sign: string, lines: string[]}[]} */
  const stretches = [];
  for (const line of text.split("\n")) {
    const [last, sign] = [stretches.at(-1), signOf(line)];
    if (last?.sign === sign) last.lines.push(line);
    else stretches.push({ sign, lines: [line] });
  }
  return stretches.map(({ sign, lines }) => el("div", sign, lines.join("\n")));
}

/** @param {PageQuestion["parts"][number]} part */
function partView({ kind, title, text }) {
  const body = kind === "diff" ? el("pre", "patch", ...patch(text)) : el("pre", { tabIndex: 0 }, text);
  return el("div", `part ${kind}`, title && el("b", "", title), body);
}

/**
 * A card that can allow something has no scrolling parts, and its buttons come last: the way to them leads past all.
 * @param {PageQuestion} question
 * @param {(choice: string, values?: object) => unknown} answer
 * @param {{files?: Child[], buttons?: Child[], isReply?: boolean}} [more]
 */
export function questionCard(question, answer, more = {}) {
  const { text, size, parts, options, fields, formChoices } = question;
  const inputs = fields.map((about) => ({ about, input: inputFor(about) }));
  const values = () => Object.fromEntries(inputs.map(({ about, input }) => [about.name, valueIn(input)]));
  const described = options.filter(({ description }) => description);
  const isApproval = options.some(({ allows }) => allows);
  const card = el(
    "fieldset",
    isApproval ? "question approval" : "question",
    el("p", "", text),
    isApproval && size && el("small", "", `It has ${size}. The answers are at the end.`),
    ...parts.map((part) => (more.isReply ? markdownOf(part.text, "output") : partView(part))),
    described.length > 0 &&
      el("ul", "", ...described.map((one) => el("li", "", el("b", "", `${one.title}: `), one.description))),
    ...(more.files ?? []),
    ...inputs.map(({ about, input }) =>
      field(
        `${about.title || about.name}${about.required ? "" : " (optional)"}`,
        input,
        [about.description, input instanceof HTMLInputElement && about.type !== "string" && `(${about.hint})`]
          .filter(Boolean)
          .join(" "),
      ),
    ),
    el(
      "div",
      "buttons",
      ...options.map(({ id, title }) => {
        const act = () => answer(id, inputs.length && formChoices.includes(id) ? values() : undefined);
        return button(title, act, id === question.default ? { title: "Enter", className: "primary" } : {});
      }),
      ...(more.buttons ?? []),
    ),
  );
  // A chat may still be scrolled to the end of the card before.
  queueMicrotask(() => card.closest(".composer")?.scrollTo(0, 0));
  return card;
}
