// The fields of a form that starts a run.

/** @import { Variable } from "./types" */
import { el, field, select } from "./dom.js";
import { host } from "./hosts.js";

export async function permissionsPicker() {
  const picker = select([
    ["ask", "Ask me"],
    ["allow", "Allow each"],
    ["deny", "Refuse each"],
  ]);
  if (host.inPanel) picker.value = await host.ask("permissions");
  return picker;
}

/** @param {Variable} variable @param {string} value */
export function variableField(variable, value) {
  const { name, title, description, required } = variable;
  const input = el("textarea", { rows: 3, value, required });
  return { ...variable, input, element: field(`${title || name}${required ? "" : " (optional)"}`, input, description) };
}
