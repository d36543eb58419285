// The fields for other agents and models than the workflow's.

import { el, select } from "./dom.js";
import { host } from "./hosts.js";

const ALL = "";

/**
 * A row for all sessions, and one for each if there are several.
 * @param {string | null | undefined} path @param {Record<string, string>} sessions each with its present agent
 */
export async function choicesField(path, sessions) {
  const offered = await host.ask("agents", { path });
  const names = Object.keys(sessions);
  const rows = (names.length > 1 ? [ALL, ...names] : names).map((name, place) => {
    const about = name || "all sessions";
    const others = Object.keys(offered).map((id) => /** @type {[string, string]} */ ([id, id]));
    const agent = Object.assign(select([["", ""], ...others]), { ariaLabel: `Agent for ${about}` });
    const model = el("input", { ariaLabel: `Model for ${about}`, placeholder: "Model" });
    const models = el("datalist", { id: `models-${place}` });
    model.setAttribute("list", models.id);
    return { name, agent, model, models, label: el("span", "", name || "All sessions") };
  });

  /** @param {"agent" | "model"} what */
  const chosen = (what) =>
    Object.fromEntries(rows.map((row) => [row.name, row[what].value.trim()]).filter(([, value]) => value));

  /** What a row falls back on follows the row for all. */
  function adapt() {
    const forAll = { agent: chosen("agent")[ALL], model: chosen("model")[ALL] };
    for (const { name, agent, model, models } of rows) {
      const inherited = name && (forAll.agent ?? sessions[name]);
      agent.options[0]?.replaceChildren(inherited ? `(${inherited})` : "(unchanged)");
      model.placeholder = (name && forAll.model) || "Model";
      const known = Object.hasOwn(offered, agent.value || inherited) ? offered[agent.value || inherited] : [];
      models.replaceChildren(...(known ?? []).map((value) => el("option", { value })));
    }
  }

  const cells = rows.flatMap(({ label, agent, model, models }) => [label, agent, model, models]);
  const element = el(
    "details",
    { className: "options", hidden: !rows.length, oninput: adapt },
    el("summary", "", "Agents and models"),
    el("div", "choices", ...cells),
  );
  adapt();
  return { element, read: () => ({ agents: chosen("agent"), models: chosen("model") }) };
}
