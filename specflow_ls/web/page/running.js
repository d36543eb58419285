// Starting and steering runs.

import { choicesField } from "./choices.js";
import { dialog } from "./dialog.js";
import { el, field, inert } from "./dom.js";
import { host } from "./hosts.js";
import { moreOptions, permissionsPicker, programLines, programsField, typedValues, variableField } from "./starting.js";
import { open, showsPresentText, state, update } from "./state.js";

/** @type {Map<string, string>} */
const lastValues = new Map();

/** @param {boolean} rehearse */
export async function start(rehearse) {
  const { variables = [], sessions = {} } = state.picture ?? {};
  const { path } = state.view;
  const inputs = variables.map((one) => variableField(one, lastValues.get(`${path} ${one.name}`) ?? one.defaultValue));
  const permissions = await permissionsPicker();
  const more = moreOptions();
  const choices = rehearse ? undefined : await choicesField(path, sessions);
  const programs = rehearse ? undefined : programsField(path, inputs, more.supervisor, choices);
  await programs?.ready;

  async function begin() {
    await programs?.checkUnchanged();
    const values = typedValues(inputs);
    // A default is not remembered, so that an edit to it shows at the next run.
    for (const { name } of inputs) lastValues.delete(`${path} ${name}`);
    for (const [name, value] of Object.entries(values)) lastValues.set(`${path} ${name}`, value);
    const options = { permissions: permissions.value, ...more.read(), ...choices?.read() };
    await host.ask("run", { path, variables: values, rehearse, ...options });
    open({ path, run: "latest" });
  }

  if (rehearse && !inputs.length) return begin();
  const fields = [
    programs?.element ?? el("p", "quiet", "Replies are scripted. No model is asked, and no file changes."),
    ...inputs.map(({ element }) => element),
    !rehearse && field("Requests for permission", permissions),
    choices?.element,
    !rehearse && more.element,
  ];
  return dialog(rehearse ? "Rehearse" : "Run", fields, "Start", begin);
}

/** @param {import("./server").RunState["controls"][number]} control */
export const steer = (control) => (control === "continue" ? goOn({}) : host.ask(control, { runId: state.run?.id }));

/** @param {{from?: string, withEdits?: boolean, agents?: object, models?: object}} how */
export async function goOn(how) {
  const { runId } = await host.ask("continue", { runId: state.run?.id, ...how });
  // The new run may have the old text, so it is shown with its own.
  const isPresent = showsPresentText() && (!state.edited || how.withEdits);
  open({ path: state.view.path, run: isPresent ? "latest" : runId });
}

/** @param {string} node */
export const runAgainFrom = (node) =>
  askHowToGoOn(
    `Run again from ${node}`,
    `A new run keeps all that came before ${node}, and does the rest again. Files are not put back.`,
    node,
  );

export const continueWithOthers = () =>
  askHowToGoOn("Continue", "A new run keeps the finished work. Another agent is told what its session has said.");

/** @param {string} title @param {string} about @param {string} [from] */
async function askHowToGoOn(title, about, from) {
  const { path } = state.view;
  const withEdits = el("input", { type: "checkbox" });
  const choices = state.run?.rehearsal ? undefined : await choicesField(path, state.run?.agents ?? {});
  const programs = el("pre", { className: "programs", ariaLabel: "Agents that will take over", hidden: true });
  if (choices) choices.element.open = !from;
  choices?.element.addEventListener("change", async () => {
    const wanted = () => Object.values(choices.read().agents);
    const agents = wanted();
    const lines = await host.ask("agentPrograms", { path, agents }).catch((error) => [inert(error.message)]);
    if (`${agents}` !== `${wanted()}`) return;
    programs.replaceChildren(...programLines(lines));
    programs.hidden = !lines.length;
  });
  const fields = [
    el("p", "", about),
    state.edited && el("label", "check", withEdits, "Use the edits made to the workflow since"),
    choices?.element,
    programs,
  ];
  dialog(title, fields, "Start", () => goOn({ from, withEdits: withEdits.checked, ...choices?.read() }));
}

/** @param {string} session */
export function resume(session) {
  return host.inPanel ? host.ask("resume", { runId: state.run?.id, session }) : update({ selected: { chat: session } });
}
