// What a run waits for.

/** @import { FormField, Question } from "./types" */
/** @import { Child } from "./dom.js" */
import { button, byId, el, field, select, show } from "./dom.js";
import { host } from "./hosts.js";
import { resume } from "./running.js";
import { canSteer, state, watch } from "./state.js";

/** @param {FormField} about */
function inputFor(about) {
  const options = about.type === "boolean" ? ["yes", "no"] : about.type === "array" ? [] : about.options;
  const given =
    about.type === "boolean" && about.default !== null ? (about.default ? "yes" : "no") : `${about.default ?? ""}`;
  return options.length
    ? select(
        ["", ...options].map((one) => [one, one]),
        given,
      )
    : el("input", { value: given });
}

/**
 * @param {Question} question @param {(choice: string, values?: object) => unknown} answer
 * @param {Child[]} more further buttons
 */
export function questionCard(question, answer, ...more) {
  const inputs = question.fields.map((about) => ({ about, input: inputFor(about) }));
  const values = () => Object.fromEntries(inputs.map(({ about, input }) => [about.name, input.value]));
  const choices = inputs.length ? ["accept", "decline", "cancel"] : question.choices;
  return el(
    "div",
    "question",
    el("p", "", question.text),
    question.detail && el("pre", { tabIndex: 0 }, question.detail),
    ...inputs.map(({ about, input }) =>
      field(
        `${about.title || about.name}${about.required ? "" : " (optional)"}`,
        input,
        about.description || about.hint,
      ),
    ),
    el(
      "div",
      "buttons",
      ...choices.map((choice) => {
        const label = (Object.hasOwn(question.labels, choice) && question.labels[choice]) || choice;
        const isPlay = ["pause", "budget"].includes(question.kind);
        // An agent words its own options, so a permission always says what kind it is.
        const name = question.kind === "permission" ? choice.replaceAll("_", " ") : choice;
        const words = isPlay ? "Play" : [name, choice].includes(label.toLowerCase()) ? label : `${name}: ${label}`;
        const act = () => answer(choice, inputs.length && choice === "accept" ? values() : undefined);
        return button(words, act, { disabled: !canSteer(), title: words });
      }),
      ...more,
    ),
  );
}

watch(["run", "host", "connected"], () => {
  const { run } = state;
  show(byId("questions"), [run?.id, run?.waiting, canSteer()], () =>
    (run?.waiting ?? []).map(({ session, output, ...question }) =>
      questionCard(
        { ...question, detail: question.detail || (output ?? "") },
        (choice, values) => host.ask("answer", { runId: run?.id, id: question.id, choice, values }),
        question.canChat && session && button(`Chat with ${session}`, () => resume(session), { disabled: !canSteer() }),
      ),
    ),
  );
});
