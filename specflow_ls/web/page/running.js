// Starting and steering runs.

import { dialog } from "./dialog.js";
import { el, field } from "./dom.js";
import { host } from "./hosts.js";
import { moreOptions, permissionsPicker, programsField, typedValues, variableField } from "./starting.js";
import { open, showsPresentText, state, update } from "./state.js";

/** @type {Map<string, string>} */
const lastValues = new Map();

/** @param {boolean} rehearse */
export async function start(rehearse) {
  const { variables = [] } = state.picture ?? {};
  const { path } = state.view;
  const inputs = variables.map((one) => variableField(one, lastValues.get(`${path} ${one.name}`) ?? one.defaultValue));
  const permissions = await permissionsPicker();
  const more = moreOptions();
  const programs = rehearse ? undefined : programsField(path, inputs, more.supervisor);
  await programs?.ready;

  async function begin() {
    await programs?.checkUnchanged();
    const values = typedValues(inputs);
    // A default is not remembered, so that an edit to it shows at the next run.
    for (const { name } of inputs) lastValues.delete(`${path} ${name}`);
    for (const [name, value] of Object.entries(values)) lastValues.set(`${path} ${name}`, value);
    await host.ask("run", { path, variables: values, rehearse, permissions: permissions.value, ...more.read() });
    open({ path, run: "latest" });
  }

  if (rehearse && !inputs.length) return begin();
  const fields = [
    programs?.element ?? el("p", "quiet", "Replies are scripted. No model is asked, and no file changes."),
    ...inputs.map(({ element }) => element),
    !rehearse && field("Requests for permission", permissions),
    !rehearse && more.element,
  ];
  return dialog(rehearse ? "Rehearse" : "Run", fields, "Start", begin);
}

/** @param {import("./server").RunState["controls"][number]} control */
export const steer = (control) => (control === "continue" ? goOn({}) : host.ask(control, { runId: state.run?.id }));

/** @param {{from?: string, withEdits?: boolean}} how */
export async function goOn(how) {
  const { runId } = await host.ask("continue", { runId: state.run?.id, ...how });
  // The new run may have the old text, so it is shown with its own.
  const isPresent = showsPresentText() && (!state.edited || how.withEdits);
  open({ path: state.view.path, run: isPresent ? "latest" : runId });
}

/** @param {string} node */
export function runAgainFrom(node) {
  const withEdits = el("input", { type: "checkbox" });
  const fields = [
    el("p", "", `A new run keeps all that came before ${node}, and does the rest again. Files are not put back.`),
    state.edited && el("label", "check", withEdits, "Use the edits made to the workflow since"),
  ];
  dialog(`Run again from ${node}`, fields, "Start", () => goOn({ from: node, withEdits: withEdits.checked }));
}

/** @param {string} session */
export function resume(session) {
  return host.inPanel ? host.ask("resume", { runId: state.run?.id, session }) : update({ selected: { chat: session } });
}
