// "Implement this design".

import { dialog } from "../../web/page/dialog.js";
import { counted, el, field, select } from "../../web/page/dom.js";
import { permissionsPicker, programsField, typedValues, variableField } from "../../web/page/starting.js";
import { skippedList } from "./skipped.js";
import { ask, state, update } from "./state.js";

const TASK = "Implement the attached design: its frames, as their descriptions say.";
/** What was typed for a variable. It outlasts the dialog, until a run has it. @type {Map<string, string>} */
const typed = new Map();

export async function implement() {
  const { workflows, files, count, skipped } = await ask("workflows");
  if (!workflows.length) throw new Error('There is no workflow that can run. "specflow init" creates one.');
  const [picker, details, permissions] = [
    select(workflows.map(({ path, id }) => [path, id])),
    el("div", "field"),
    await permissionsPicker(),
  ];
  /** @type {ReturnType<typeof variableField>[]} */
  let inputs = [];
  /** @type {ReturnType<typeof programsField>} */
  let programs;
  const pick = async () => {
    const { variables = [] } = workflows.find(({ path }) => path === picker.value) ?? {};
    inputs = variables.map((variable) => {
      const isTask = /_(task|goal)$/.test(variable.name) && variable.control === "text";
      const key = `${state.view.design} ${variable.control} ${variable.name} ${variable.choices}`;
      const made = variableField(variable, typed.get(key) ?? (isTask ? TASK : variable.defaultValue));
      made.input.addEventListener("input", () => typed.set(key, made.input.value));
      return made;
    });
    programs = programsField(picker.value, inputs);
    details.replaceChildren(programs.element, ...inputs.map((one) => one.element));
    await programs.ready;
  };
  picker.onchange = pick;
  await pick();
  const fields = [
    el("p", "", `The run gets a fixed copy of the design as it is now: ${counted(count, "file")}.`),
    el("p", "quiet", `Each of its sessions starts with: ${files.join(", ")}.`),
    skippedList(skipped),
    field("Workflow", picker),
    details,
    field("Requests for permission", permissions),
  ];
  dialog("Implement this design", fields, "Start", async () => {
    await programs.checkUnchanged();
    const variables = typedValues(inputs);
    const runId = await ask("implement", { path: picker.value, variables, permissions: permissions.value });
    typed.clear();
    update({ handedOver: { runId, path: picker.value } });
  });
}
