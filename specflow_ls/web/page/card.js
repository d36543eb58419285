// One question, with its choices and its form.

/** @import { HintedField, PageQuestion } from "./server" */
/** @import { Child } from "./dom.js" */
import { button, el, field, select } from "./dom.js";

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

/**
 * @param {PageQuestion & {formChoices?: string[], tradeOffs?: Record<string, string>, default?: string | null}} question
 * @param {(choice: string, values?: object) => unknown} answer
 * @param {Child[]} more further buttons
 */
export function questionCard(question, answer, ...more) {
  const inputs = question.fields.map((about) => ({ about, input: inputFor(about) }));
  const values = () => Object.fromEntries(inputs.map(({ about, input }) => [about.name, valueIn(input)]));
  const choices = inputs.length && question.kind === "elicitation" ? ["accept", "decline", "cancel"] : question.choices;
  const tradeOffs = Object.entries(question.tradeOffs ?? {}).map(([choice, text]) =>
    el("li", "", el("b", "", `${question.labels[choice]}: `), text),
  );
  return el(
    "fieldset",
    "question",
    el("p", "", question.text),
    tradeOffs.length > 0 && el("ul", "", ...tradeOffs),
    question.detail && el("pre", { tabIndex: 0 }, question.detail),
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
      ...choices.map((choice) => {
        const label = (Object.hasOwn(question.labels, choice) && question.labels[choice]) || choice;
        const isPlay = ["pause", "budget", "checkpoint", "breakpoint"].includes(question.kind);
        // An agent words its own options, so a permission always says what kind it is.
        const name = question.kind === "permission" ? choice.replaceAll("_", " ") : choice;
        const words = isPlay ? "Play" : [name, choice].includes(label.toLowerCase()) ? label : `${name}: ${label}`;
        const takesForm = inputs.length && (question.formChoices ?? ["accept"]).includes(choice);
        const act = () => answer(choice, takesForm ? values() : undefined);
        const isDefault = choice === question.default;
        return button(words, act, isDefault ? { title: `${words} (Enter)`, className: "primary" } : { title: words });
      }),
      ...more,
    ),
  );
}
