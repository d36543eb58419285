// Starting and steering runs.

import { dialog } from "./dialog.js";
import { el, field } from "./dom.js";
import { host } from "./hosts.js";
import { permissionsPicker, variableField } from "./starting.js";
import { open, showsPresentText, state, update } from "./state.js";

/** @type {Map<string, string>} */
const lastValues = new Map();

/** @param {boolean} rehearse */
export async function start(rehearse) {
  const { variables = [], sessions = {}, commands = [] } = state.picture ?? {};
  const { path } = state.view;
  const inputs = variables.map((one) => variableField(one, lastValues.get(`${path} ${one.name}`) ?? one.defaultValue));
  const permissions = await permissionsPicker();

  async function begin() {
    const typed = inputs.filter(({ input, defaultValue }) => input.value !== defaultValue);
    // A default is not remembered, so that an edit to it shows at the next run.
    for (const { name } of inputs) lastValues.delete(`${path} ${name}`);
    for (const { name, input } of typed) lastValues.set(`${path} ${name}`, input.value);
    const values = Object.fromEntries(typed.map(({ name, input }) => [name, input.value]));
    await host.ask("run", { path, variables: values, rehearse, permissions: permissions.value });
    open({ path, run: "latest" });
  }

  if (rehearse && !inputs.length) return begin();
  const agents = [...new Set(Object.values(sessions))].join(", ");
  const fields = [
    el("p", "quiet", rehearse ? "Replies are scripted. No model is asked, and no file changes." : `Agents: ${agents}.`),
    !rehearse && commands.length > 0 && el("pre", "quiet", commands.map((line) => `$ ${line}`).join("\n")),
    ...inputs.map(({ element }) => element),
    !rehearse && field("Requests for permission", permissions),
  ];
  return dialog(rehearse ? "Rehearse" : "Run", fields, "Start", begin);
}

/** @param {string} control */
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
