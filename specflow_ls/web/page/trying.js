// Starts attempts at an activation.

/** @import { OneActivation } from "./server" */
import { dialog } from "./dialog.js";
import { counted, el, field, select } from "./dom.js";
import { host } from "./hosts.js";
import { agentProgramsField } from "./starting.js";
import { activationName, state, update } from "./state.js";

export const TRY = "Do this again with the prompt that is in the file, in a scratch copy. Your files do not change";

/** @param {OneActivation} of @param {object} [options] */
export async function tryOnce(of, options) {
  await host.ask("try", { runId: state.run?.id, ...of, seen: state.attempts.length, ...options });
  update({ compared: of });
}

/** @param {OneActivation} of */
export async function tryWithOthers(of) {
  const offered = await host.ask("agents", { path: state.view.path });
  const boxes = Object.keys(offered).map((value) => el("input", { type: "checkbox", value }));
  const [models, times] = [el("input", {}), el("input", { type: "number", min: "1", value: "1", required: true })];
  const permissions = select([
    ["", "As in the run"],
    ["ask", "Ask me"],
    ["allow", "Allow each"],
    ["deny", "Refuse each"],
  ]);
  const read = () => ({
    agents: boxes.filter(({ checked }) => checked).map(({ value }) => value),
    models: [...new Set(models.value.split(",").map((name) => name.trim()))].filter(Boolean),
    times: Number(times.value),
    permissions: permissions.value || null,
  });
  const programs = agentProgramsField(state.view.path, () => read().agents);
  const known = [...new Set(Object.values(offered).flat())].slice(0, 12).join(", ");
  const fields = [
    el("p", "", `${TRY}. There is an attempt for each agent with each model.`),
    el(
      "div",
      { className: "field", role: "group", ariaLabel: "Agents", onchange: programs.refresh },
      el("span", "", "Agents"),
      el("div", "buttons", ...boxes.map((box) => el("label", "check", box, box.value))),
      el("small", "", "With none, the session's own."),
    ),
    programs.element,
    field("Models", models, `With commas between them. With none, the node's own.${known && ` Known: ${known}.`}`),
    field("Times", times),
    field("Requests for permission", permissions),
  ];
  const submit = dialog(`Try ${activationName(of)}`, fields, "Start 1 attempt", () => tryOnce(of, read()));
  submit.form?.addEventListener("input", () => {
    const now = read();
    submit.textContent = `Start ${counted((now.agents.length || 1) * (now.models.length || 1) * now.times, "attempt")}`;
  });
}
