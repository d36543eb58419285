// The pane beside the graph: the selected node or edge, a chat, or a list.

/** @import { Finding, GraphEdge, GraphNode } from "./server" */
/** @import { Child } from "./dom.js" */
import { Activations } from "./activations.js";
import { openFile, showCall, toggle } from "./calls.js";
import { diffView } from "./changes.js";
import { Chat } from "./chat.js";
import { button, byId, capitalised, el, show } from "./dom.js";
import { branchOf, change, changeBranch, changeWorkflow, reveal } from "./edits.js";
import { host } from "./hosts.js";
import { problemLink } from "./navigation.js";
import { resumeButton, sessionOf } from "./sessions.js";
import {
  activationsOf,
  addressOf,
  canChange,
  nodeNamed,
  selectedEdge,
  selectedNode,
  shownAddress,
  state,
  update,
  watch,
} from "./state.js";
import { KEY_LIST } from "./tools.js";
import { evaluationLine, runFacts, valueList } from "./values.js";

const side = byId("side");
const heading = el("h2", "");
const actions = el("div", "buttons");
const [findings, facts] = [el("div", "facts"), el("div", "facts")];
const activations = new Activations();
const body = el("div", { className: "scroll", tabIndex: 0 }, actions, findings, activations.element, facts);
const close = () => {
  update({ selected: null });
  byId("canvas").focus();
};
const top = el("div", "top", heading, button("✕", close, { ariaLabel: "Close the details", className: "plain" }));
/** They are kept, with what is typed in them. @type {Map<string, Chat>} */
const chats = new Map();

/** @param {Finding} finding @param {Child} [before] @param {Child} [after] */
const findingLine = ({ severity, message }, before, after) =>
  el("p", severity === "error" ? "notice bad" : "notice", before, `${capitalised(severity)}: ${message}`, after);

/** @param {string} title @param {boolean} open @param {Child[]} children */
const fold = (title, open, ...children) => el("details", { open }, el("summary", "", title), ...children);

/** @param {GraphNode | GraphEdge} part @param {boolean} open */
const yamlOf = (part, open) =>
  !state.host.hasEditor && fold(`YAML, from line ${part.line}`, open, el("pre", "", part.yaml));

/** @param {GraphNode | GraphEdge} part */
const inYaml = ({ file, call }) =>
  file
    ? button("Open its file", () => reveal(true), {
        title: `It is a part of the workflow that ${call} calls, and is edited there`,
      })
    : state.host.hasEditor && button("Go to YAML", () => reveal(true));

/** @param {string} title @param {string} [about] */
function head(title, about) {
  show(heading, [title, about], () => [title, about && el("small", "", about)]);
}

/** @param {GraphNode} node */
const textTitle = ({ kind, promptFiles }) =>
  promptFiles.length
    ? `Prompt from ${promptFiles.join(", ")}`
    : `${{ gate: "Criteria", command: "Command", end: "Message" }[kind] ?? "Prompt"} as written`;

/** @param {GraphNode} node */
function showNode(node) {
  const { run, picture } = state;
  const address = addressOf(node);
  const hasRun = activationsOf(address).length > 0;
  const own = hasRun && !node.isForEach && !["start", "end"].includes(node.kind) ? sessionOf(address) : undefined;
  const session = own ? shownAddress(own.id) : node.session;
  const can = { change: canChange(node), session: node.session, resume: own };
  const edges = (picture?.edges ?? []).filter(({ from }) => from === node.id);
  const ranOn = !run?.rehearsal && state.replayAt === null && own?.agent;
  const agent = ranOn || (!node.call && !node.isForEach && session && picture?.sessions[session]);
  const ending = node.kind === "end" && !node.call && hasRun && run;
  head(
    node.title,
    [`${node.kind} ${run ? shownAddress(address) : node.id}`, session && `session ${session}`, agent]
      .filter(Boolean)
      .join(" · "),
  );
  show(actions, [node.id, node.isOpen, node.canOpen, node.calls, can, state.host], () => [
    node.canOpen &&
      button(node.isOpen ? "Collapse" : "Expand", () => toggle(node), {
        title: "Show or hide the called workflow in the graph (X)",
      }),
    node.calls && button("Open the called file", () => node.calls && openFile(node.calls)),
    resumeButton(own),
    can.change && button("Change…", change, { title: "Change this node (E)" }),
    can.change && can.session && button("Its session…", () => changeWorkflow(`${can.session}`)),
    inYaml(node),
  ]);
  show(facts, [node, edges, hasRun, ending && [ending.outputs, ending.exitCode, ending.finished]], () => [
    ...(ending ? runFacts(ending) : []),
    node.lets.length > 0 && fold("Values as written", !hasRun, valueList(node.lets)),
    node.arguments.length > 0 && fold("Inputs as written", !hasRun, valueList(node.arguments)),
    node.text && node.kind !== "call" && fold(textTitle(node), !hasRun, el("pre", "", node.text)),
    edges.length > 0 && fold("Edges", !hasRun, ...edges.map(edgeLink)),
    yamlOf(node, !hasRun),
  ]);
}

/** @param {GraphEdge} edge */
function edgeLink({ id, to, label }) {
  const choose = () => {
    update({ selected: { edge: id } });
    byId("canvas").focus();
  };
  return el("p", "", button(`→ ${to}`, choose, { className: "link" }), label && el("span", "quiet", ` ${label}`));
}

/** @param {GraphEdge} edge */
function showEdge(edge) {
  head(`${edge.from} → ${edge.to}`, ["edge", edge.label].filter(Boolean).join(" · "));
  show(actions, [state.host, edge.id, canChange(edge)], () => [
    canChange(edge) && button("Change…", change, { title: "Change this edge (E)" }),
    canChange(edge) && branchOf(edge) && button("Its branch and bound…", () => changeBranch(edge)),
    inYaml(edge),
  ]);
  const passes = activationsOf(addressOf({ id: edge.from, call: edge.call })).flatMap(({ activation, evaluations }) =>
    evaluations.filter(({ edges }) => edges.includes(edge.id)).map((one) => ({ activation, one })),
  );
  show(facts, [edge, passes], () => [
    ...(passes.length ? [] : edge.conditions.map((condition) => el("p", "", el("code", "", condition)))),
    ...passes.map(({ activation, one }) => evaluationLine(one, `in activation ${activation} of ${edge.from}`)),
    el("pre", "", edge.yaml),
  ]);
}

/** @param {string} list */
function showList(list) {
  head(capitalised(list));
  show(actions, null, () => []);
  const { run } = state;
  if (list === "outputs") {
    const key = [list, run && [run.dir, run.outputs, run.exitCode, run.finished]];
    return show(facts, key, () => (run ? runFacts(run) : ["There is no run."]));
  }
  if (list === "changes") {
    const undone = state.undone.length > 0;
    return show(facts, [list, run?.id, run?.status, undone], () => [
      el("p", "quiet", run ? "What the run's nodes changed, without your own edits in between." : "There is no run."),
      undone && el("p", "notice", "Changes that were undone are listed too."),
      run && diffView({ runId: run.id }),
    ]);
  }
  const keys = () => el("dl", "", ...KEY_LIST.flatMap(([key, about]) => [el("dt", "", key), el("dd", "", about)]));
  const problems = () =>
    state.problems.map((problem) => {
      const go = () => host.ask("reveal", { path: state.view.path, offset: problem.offset, focus: true });
      const line = `Line ${problem.line}`;
      return findingLine(
        problem,
        el("span", "line", state.host.hasEditor ? button(line, go, { className: "link" }) : line, problemLink(problem)),
        problem.call !== null &&
          el(
            "span",
            "",
            " ",
            button("Show the call", () => showCall(nodeNamed(`${problem.call}`)), { className: "link" }),
          ),
      );
    });
  show(facts, [list, state.problems, state.picture?.version], () =>
    list === "keys" ? [keys()] : state.problems.length ? problems() : ["There are none."],
  );
}

/** @param {string} runId @param {string} session */
function showChat(runId, session) {
  const key = `${runId} ${session}`;
  const chat = chats.get(key) ?? new Chat(runId, session);
  chats.set(key, chat);
  head(`Chat with ${shownAddress(session)}`);
  const isNew = !chat.composer.isConnected;
  show(side, key, () => [top, chat.history, chat.composer]);
  chat.update();
  if (isNew) chat.focus();
}

function draw() {
  const [node, edge, { selected, run }] = [selectedNode(), selectedEdge(), state];
  const list = selected && "list" in selected && selected.list;
  const session = selected && "chat" in selected && selected.chat;
  side.hidden = !(node || edge || list || (session && run));
  if (session && run) return showChat(run.id, session);
  show(side, "details", () => [top, body]);
  const found = (node ?? edge)?.findings ?? [];
  show(findings, found, () => found.map((finding) => findingLine(finding)));
  activations.update(node ? addressOf(node) : "");
  if (node) showNode(node);
  else if (edge) showEdge(edge);
  else if (list) showList(list);
}

watch(
  [
    "selected",
    "picture",
    "problems",
    "run",
    "frames",
    "replayAt",
    "logged",
    "chats",
    "broken",
    "connected",
    "host",
    "attempts",
    "undone",
    "items",
    "passes",
  ],
  draw,
);
watch(["selected"], () => body.scrollTo(0, 0));
