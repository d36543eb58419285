// Starting and steering runs.

import { choicesField } from "./choices.js";
import { dialog } from "./dialog.js";
import { el, field } from "./dom.js";
import { host } from "./hosts.js";
import {
  agentProgramsField,
  moreOptions,
  permissionsPicker,
  programsField,
  typedValues,
  unfinishedField,
  variableField,
} from "./starting.js";
import { open, plainAddress, showsPresentText, state, update } from "./state.js";
import { afterEdits } from "./unapplied.js";

/** @type {Map<string, string>} */
const lastValues = new Map();

/** @param {boolean} rehearse */
export async function start(rehearse) {
  const { variables = [], sessions = {}, calledSessions } = state.picture ?? {};
  const { path } = state.view;
  const inputs = variables.map((one) => variableField(one, lastValues.get(`${path} ${one.name}`) ?? one.defaultValue));
  const permissions = await permissionsPicker();
  const more = moreOptions();
  const choices = rehearse ? undefined : await choicesField(path, { ...sessions, ...calledSessions });
  const programs = rehearse ? undefined : programsField(path, inputs, more.supervisor, choices);
  const others = rehearse ? undefined : unfinishedField(path);
  await Promise.all([programs?.ready, others?.refresh()]);

  async function begin() {
    await programs?.checkUnchanged();
    const values = typedValues(inputs);
    // A default is not remembered, so that an edit to it shows at the next run.
    for (const { name } of inputs) lastValues.delete(`${path} ${name}`);
    for (const [name, value] of Object.entries(values)) lastValues.set(`${path} ${name}`, value);
    const options = { permissions: permissions.value, ...more.read(), ...choices?.read() };
    try {
      await host.ask("run", { path, variables: values, rehearse, beside: others?.ids(), ...options });
    } catch (error) {
      await others?.refresh(); // one may have begun while the form was open
      throw error;
    }
    open({ path, run: "latest" });
  }

  if (rehearse && !inputs.length) return begin();
  const fields = [
    programs?.element ?? el("p", "quiet", "Replies are scripted. No model is asked, and no file changes."),
    ...inputs.map(({ element }) => element),
    !rehearse && field("Requests for permission", permissions),
    choices?.element,
    !rehearse && more.element,
    others?.element,
  ];
  return dialog(rehearse ? "Rehearse" : "Run", fields, others?.ids().length ? "Start another" : "Start", begin);
}

/** @param {import("./server").RunState["controls"][number]} control */
export function steer(control) {
  const of = { runId: state.run?.id };
  if (control === "continue") return goOn({});
  const seen = state.run?.asked;
  return control === "play" ? afterEdits(of, () => host.ask(control, { ...of, seen })) : host.ask(control, of);
}

/** @param {{withEdits?: boolean, fromEdit?: boolean, attempt?: number} & Record<string, unknown>} how */
export async function goOn(how) {
  const { runId } = await host.ask("continue", { runId: state.run?.id, ...how });
  // The new run may have the old text, so it is shown with its own.
  const isPresent = showsPresentText() && (!state.edited || how.withEdits || how.fromEdit || how.attempt);
  open({ path: state.view.path, run: isPresent ? "latest" : runId });
}

/** The fields for agents that take a new run's sessions over. A rehearsal has none. @param {boolean} isOpen */
export async function takeoverFields(isOpen) {
  const { path } = state.view;
  const choices = state.run?.rehearsal
    ? undefined
    : await choicesField(path, { ...state.run?.agents, ...state.picture?.calledSessions });
  const programs = agentProgramsField(path, () => Object.values(choices?.read().agents ?? {}));
  if (choices) choices.element.open = isOpen;
  choices?.element.addEventListener("change", programs.refresh);
  return { fields: [choices?.element, programs.element], read: () => choices?.read() };
}

export async function continueWithOthers() {
  const withEdits = el("input", { type: "checkbox" });
  const others = await takeoverFields(true);
  const fields = [
    el("p", "", "A new run keeps the finished work. Another agent is told what its session has said."),
    state.edited && el("label", "check", withEdits, "Use the edits made to the workflow since"),
    ...others.fields,
  ];
  dialog("Continue", fields, "Start", () => goOn({ withEdits: withEdits.checked, ...others.read() }));
}

/** @param {string} session */
export function resume(session) {
  return host.inPanel
    ? host.ask("resume", { runId: state.run?.id, session: plainAddress(session) })
    : update({ selected: { chat: session } });
}
