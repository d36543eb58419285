// The fields of a form that starts a run.

/** @import { StartVariable } from "./server" */
import { el, field, inert, select } from "./dom.js";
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

/** The options that `specflow run` has as flags. An empty one is left out. */
export function moreOptions() {
  const jobs = el("input", { type: "number", min: "1", placeholder: "4" });
  const maxEdits = el("input", { type: "number", min: "0", placeholder: "5" });
  const [branch, supervisor] = [el("input", {}), el("input", {})];
  const [dynamic, neverAsk] = [el("input", { type: "checkbox" }), el("input", { type: "checkbox" })];
  const element = el(
    "details",
    "options",
    el("summary", "", "More options"),
    field("Nodes at work at once", jobs),
    field("Branch", branch, "For a workflow with a worktree of its own."),
    el("label", "check", neverAsk, "Let the run make the decisions that steps ask for"),
    el("label", "check", dynamic, "Pause after each node"),
    field("Supervisor", supervisor, "An agent that looks and edits after each node."),
    field("Edits that the supervisor may make", maxEdits),
  );
  const read = () => ({
    jobs: jobs.value ? Number(jobs.value) : null,
    maxEdits: maxEdits.value ? Number(maxEdits.value) : null,
    branch: branch.value.trim() || null,
    supervisor: supervisor.value.trim() || null,
    dynamic: dynamic.checked,
    neverAsk: neverAsk.checked,
  });
  return { element, supervisor, read };
}

/** @param {StartVariable} variable @param {string} value */
function controlFor({ control, choices, required, schema }, value) {
  if (control === "choice") {
    // A required one has no preset unless the workflow gives it: a stray Enter must not decide.
    const offered = new Set([...(required && value ? [] : [""]), ...choices, value]);
    const options = [...offered].map((one) => /** @type {[string, string]} */ ([one, one]));
    return Object.assign(select(options, value), { required });
  }
  // A number field would drop a default that is masked or does not fit.
  if ((control === "integer" || control === "number") && /^(-?\d+(\.\d+)?(e[+-]?\d+)?)?$/i.test(value)) {
    const { minimum, maximum } = /** @type {Record<string, unknown>} */ (schema ?? {});
    const limit = (/** @type {unknown} */ one, /** @type {(n: number) => number} */ whole) =>
      typeof one === "number" ? `${control === "integer" ? whole(one) : one}` : "";
    const [min, max] = [limit(minimum, Math.ceil), limit(maximum, Math.floor)];
    return el("input", { type: "number", step: control === "integer" ? "1" : "any", min, max, value, required });
  }
  const forJson = control === "json" ? { className: "json", spellcheck: false } : {};
  return el("textarea", { rows: 3, value, required, ...forJson });
}

/** @param {StartVariable} variable @param {string} value */
export function variableField(variable, value) {
  const { name, title, description, required, control, hint } = variable;
  const input = controlFor(variable, value);
  const help = [description, control === "json" && `As JSON: ${hint}.`].filter(Boolean).join(" ");
  return { ...variable, input, element: field(`${title || name}${required ? "" : " (optional)"}`, input, help) };
}

/**
 * A default may be shown masked, so it is not sent back.
 * @param {ReturnType<typeof variableField>[]} inputs
 */
export function typedValues(inputs) {
  const typed = inputs.filter(({ input, defaultValue }) => input.value !== defaultValue);
  return Object.fromEntries(typed.map(({ name, input }) => [name, input.value]));
}

/** @param {string[]} lines */
const programLines = (lines) => lines.map((line) => el("div", line.startsWith(" ") ? "" : "heading", line));

/** The programs of agents that the person picks. @param {string | undefined} path @param {() => string[]} wanted */
export function agentProgramsField(path, wanted) {
  const element = el("pre", { className: "programs", ariaLabel: "Agents that will take over", hidden: true });
  async function refresh() {
    const agents = wanted();
    const lines = await host.ask("agentPrograms", { path, agents }).catch((error) => [inert(error.message)]);
    if (`${agents}` !== `${wanted()}`) return;
    element.replaceChildren(...programLines(lines));
    element.hidden = !lines.length;
  }
  return { element, refresh };
}

/**
 * Every program that the run may start. It follows the variables, since a command may take one.
 * @param {string | null | undefined} path @param {ReturnType<typeof variableField>[]} inputs
 * @param {HTMLInputElement} [supervisor] @param {{element: HTMLElement, read: () => object}} [choices]
 */
export function programsField(path, inputs, supervisor, choices) {
  const element = el(
    "pre",
    { className: "programs", ariaLabel: "Programs that will run" },
    "Looking up what will run…",
  );
  /** @param {Record<string, string>} variables @returns {Promise<string>} */
  const read = async (variables) => {
    const options = { supervisor: supervisor?.value.trim() || null, ...choices?.read() };
    return (await host.ask("programs", { path, variables, ...options })).join("\n");
  };
  /** @type {{variables: Record<string, string>, text: string} | undefined} */
  let shown;
  let requests = 0;

  async function refresh() {
    const [variables, request] = [typedValues(inputs), ++requests];
    try {
      const text = await read(variables);
      if (request !== requests) return;
      shown = { variables, text };
      element.replaceChildren(...programLines(text.split("\n")));
    } catch (error) {
      if (request === requests) element.textContent = inert(/** @type {Error} */ (error).message);
    }
  }

  /** The workflow or an agent file may have been saved while the form was open. */
  async function checkUnchanged() {
    const seen = shown;
    if ((await read(seen?.variables ?? {})) === seen?.text) return;
    await refresh();
    throw new Error("What will run has changed. Read it again, and then start.");
  }

  for (const { input } of inputs) input.addEventListener("input", refresh);
  supervisor?.addEventListener("input", refresh);
  choices?.element.addEventListener("input", refresh);
  return { element, ready: refresh(), checkUnchanged };
}

/** The workflow's runs that have not ended. @param {string | null | undefined} path */
export function unfinishedField(path) {
  const element = el("p", { className: "notice", hidden: true });
  /** @type {string[]} */
  let ids = [];
  async function refresh() {
    const found = await host.ask("unfinished", { path });
    ids = found.ids ?? [];
    element.textContent = (found.lines ?? []).join("\n");
    element.hidden = !ids.length;
  }
  return { element, refresh, ids: () => ids };
}
