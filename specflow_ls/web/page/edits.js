// What a person does to the workflow from the graph. The server works out each edit, and may refuse it.

import { openFile } from "./calls.js";
import { dialog } from "./dialog.js";
import { byId, el, field, select } from "./dom.js";
import { host } from "./hosts.js";
import { edgeNamed, nodeNamed, selectedEdge, selectedNode, showsPresentText, state, update } from "./state.js";

/** @template {keyof import("./server").Replies} Name @param {Name} request @param {object} argument */
const edit = (request, argument) =>
  host.ask(request, { path: state.view.path, version: state.picture?.version, ...argument });

/** @param {string | null | undefined} chosen */
function sessionChoice(chosen) {
  const sessions = Object.entries(state.picture?.sessions ?? {});
  if (typeof chosen === "string" && !sessions.some(([name]) => name === chosen)) sessions.push([chosen, "not defined"]);
  const choice = select(
    sessions.map(([name, agent]) => [name, `${name} (${agent})`]),
    chosen,
  );
  choice.required = true;
  return choice;
}

/** @param {boolean} focus whether the editor gets the keyboard */
export async function reveal(focus) {
  const [node, edge] = [selectedNode(), selectedEdge()];
  const inner = (node ?? edge)?.file;
  if (inner) return focus ? openFile(inner, node ?? edge) : undefined;
  const where = node ? { node: node.id } : edge && showsPresentText() && !state.broken && { offset: edge.offset };
  if (where && state.host.hasEditor) await host.ask("reveal", { path: state.view.path, ...where, focus });
}

/** @param {string} direction */
export const go = (direction) => host.ask("go", { path: state.view.path, direction });

export async function remove() {
  const [node, edge] = [selectedNode(), selectedEdge()];
  await (node ? edit("deleteNode", { node: node.id }) : edit("deleteEdge", { index: edge?.index }));
  update({ selected: null });
  byId("canvas").focus();
}

export function addStep() {
  const { nodes = [], edges = [], sessions = {} } = state.outline ?? {};
  const node = nodes.find(({ id }) => id === selectedNode()?.id);
  const edge = edges.find(({ id }) => id === selectedEdge()?.id);
  const leaving = (/** @type {string} */ id) => edges.filter((one) => one.from === id && !one.isOnError);
  const loose = nodes.filter(({ id, kind }) => ["start", "step", "call"].includes(kind) && leaving(id).length !== 1);
  /** @type {[string, string][]} */
  const places = edges.map(({ id, from, to, label }) => [
    `edge ${id}`,
    `Between ${from} and ${to}${label && ` (${label})`}`,
  ]);
  for (const { id } of loose) places.push([`node ${id}`, `After ${id}, on a new edge`]);
  const near = edge ?? (node ? (leaving(node.id)[0] ?? edges.find(({ to }) => to === node.id)) : undefined);
  const last = edges.find(({ to }) => nodeNamed(to)?.kind === "end");
  const preset = node && loose.includes(node) ? `node ${node.id}` : (near ?? last) ? `edge ${(near ?? last)?.id}` : "";
  const place = select([...places, ["", "Not connected yet"]], preset);
  const title = el("input", "");
  const session = sessionChoice(node?.session ?? nodeNamed((near ?? last)?.from)?.session ?? Object.keys(sessions)[0]);
  const prompt = el("textarea", { rows: 6 });
  const fields = [
    field("Title", title),
    field(
      "Where",
      place,
      "On an edge with a <tag>, the target gets this step's output instead. Use the token here to read what it got.",
    ),
    field("Session", session),
    field("Prompt", prompt),
  ];
  dialog("Add a step", fields, "Add", async () => {
    const [kind, id] = [place.value.slice(0, 4), place.value.slice(5)];
    if (kind === "edge" && !edgeNamed(id)) throw new Error("That edge is gone. Choose another place.");
    const where = kind === "edge" ? { onEdge: edgeNamed(id)?.index } : kind === "node" ? { after: id } : {};
    const added = await edit("addStep", { title: title.value, session: session.value, prompt: prompt.value, ...where });
    update({ selected: { node: added.node } });
  });
}

/** @param {string} [origin] @param {string} [target] */
export function connect(origin, target) {
  /** @param {string} but @param {string | undefined} chosen */
  function nodeChoice(but, chosen) {
    const nodes = (state.outline?.nodes ?? []).filter(({ kind }) => kind !== but);
    const named = nodes.map(
      ({ id, title }) => /** @type {[string, string]} */ ([id, id === title ? id : `${id} (${title})`]),
    );
    return Object.assign(select([["", ""], ...named], chosen), { required: true });
  }
  const [from, to] = [nodeChoice("end", origin), nodeChoice("start", target)];
  const branch = el("input", "");
  const branches = el("datalist", { id: "branches" });
  branch.setAttribute("list", branches.id);
  const branchField = field("Branch", branch, "One of its branches, or for a gate a new name.");
  const transmit = el("input", { type: "checkbox" });
  const transmitField = el("label", "check", transmit, "Put the output into the target's prompt");
  from.onchange = to.onchange = adapt;

  function adapt() {
    const [first, second] = [nodeNamed(from.value), nodeNamed(to.value)];
    branch.required = first?.kind === "gate";
    const canFail = first?.kind === "step" || first?.kind === "call";
    const offered = canFail ? ["error"] : (first?.branches ?? []);
    branchField.hidden = !offered.length;
    branches.replaceChildren(...offered.map((value) => el("option", { value })));
    branch.placeholder = canFail ? "None, or error for when it fails" : "";
    branch.value ||=
      first?.branches.find((name) => !state.picture?.edges.some(({ id }) => id.startsWith(`${first.id}>${name}>`))) ??
      "";
    transmitField.hidden =
      !first ||
      first.kind === "start" ||
      second?.kind !== "step" ||
      second.promptFiles.length > 0 ||
      (first.kind === "step" && !first.isForEach && !second.isForEach && first.session === second.session);
  }

  adapt();
  dialog(
    "Connect two nodes",
    [field("From", from), branchField, branches, field("To", to), transmitField],
    "Connect",
    () =>
      edit("connect", {
        from: from.value,
        to: to.value,
        branch: branch.value.trim(),
        transmit: transmit.checked && !transmitField.hidden,
      }),
  );
}

export function changeStep() {
  const step = selectedNode();
  if (!step) return;
  const [session, prompt] = [sessionChoice(step.session), el("textarea", { rows: 12, value: step.text })];
  const offered = prompt.value; // a text area changes line ends, which is no edit
  let seen = step.text;
  const promptField = step.promptFiles.length
    ? el("p", "quiet", `Its prompt is in ${step.promptFiles.join(", ")}. Edit it there.`)
    : field("Prompt", prompt);
  dialog(`Change ${step.id}`, [field("Session", session), promptField], "Apply", () => {
    const [before, now] = [seen, nodeNamed(step.id)?.text ?? seen];
    seen = now;
    if (prompt.value !== offered && now !== before) {
      throw new Error("The prompt has changed in the file meanwhile. Apply again to replace it.");
    }
    return edit("changeStep", {
      node: step.id,
      session: session.value === step.session ? null : session.value,
      prompt: prompt.value === offered ? null : prompt.value,
    });
  });
}
