// What a run computed: its conditions, its `let` values and its outputs.

/** @import { Evaluation, NamedValue, RunState } from "./server" */
import { badge, el } from "./dom.js";

/** @param {Evaluation} evaluation @param {string} [subject] */
export const evaluationLine = ({ subject: own, when, holds, why }, subject = own) =>
  el(
    "div",
    "evaluation",
    el("div", "", badge(holds ? "success" : "skipped", `${holds}`), " ", subject),
    el("code", "", when),
    why && el("div", "quiet", `Here ${why}.`),
  );

/** @param {NamedValue[]} values */
export const valueList = (values) =>
  el("dl", "values", ...values.flatMap(({ name, text }) => [el("dt", "", name), el("dd", "", el("pre", "", text))]));

/** @param {RunState} run */
export const runFacts = (run) => [
  run.outputs.length
    ? valueList(run.outputs)
    : el("p", "quiet", run.finished ? "The run has no output." : "The outputs are computed when the run ends."),
  run.exitCode !== null && el("p", "", el("b", "", "Exit code: "), `${run.exitCode}`),
  el("h3", "", "The run's folder, run.dir"),
  el("pre", "", run.dir),
];
