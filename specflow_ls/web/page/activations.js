// Each time that a node ran, with its turns.

/** @import { NodeMark, OneActivation } from "./server" */
import { drawnId, isPart, scopeOf } from "./addresses.js";
import { goTo, pickItem, showPass } from "./calls.js";
import { changeList, diffView } from "./changes.js";
import { arrange, badge, button, clock, counted, el, show } from "./dom.js";
import { ItemList } from "./item-list.js";
import { rowAt } from "./items.js";
import { runAgainFrom } from "./rewinding.js";
import { resumeButton, sessionOf } from "./sessions.js";
import {
  activationsOf,
  attemptsAt,
  canGoBack,
  isUndone,
  listAt,
  nodeAt,
  prefixIn,
  resultAt,
  shownAddress,
  state,
  update,
} from "./state.js";
import { Transcript } from "./transcript.js";
import { TRY, tryOnce, tryWithOthers } from "./trying.js";
import { undo } from "./undoing.js";
import { evaluationLine, valueList } from "./values.js";

/** @param {OneActivation} of */
const isInGraph = ({ node, activation }) => prefixIn(drawnId(node)) === `${scopeOf(node, activation)}/`;

/** @param {string} title @param {import("./server").NamedValue[]} [values] */
const titled = (title, values = []) => (values.length ? [el("p", "quiet", title), valueList(values)] : []);

/** It is read when it is opened. @param {OneActivation} of */
function changesInside(of) {
  const view = el("details", "", el("summary", "", "What it changed"));
  view.ontoggle = () =>
    view.open && view.children.length === 1 && view.append(diffView({ runId: `${state.run?.id}`, ...of }));
  return view;
}

/** Each acts on this activation, whichever is the node's last. @param {OneActivation} of @param {NodeMark} mark */
function waysBack(of, mark) {
  const { kind = "", hasAgent, isForEach, isOpen, canOpen } = nodeAt(of.node) ?? {};
  const [isItem, hasItems] = [isForEach && isPart(of.node), isForEach && !isPart(of.node)];
  const isResolving = kind === "merge" && isPart(of.node);
  const again = canGoBack() && !["start", "end"].includes(kind) && !isResolving;
  const isReal = again && !state.run?.rehearsal;
  const attempts = attemptsAt(of);
  return {
    again: again && (isItem && mark.status === "error" ? "Run this item again" : "Run again from here"),
    graph: canOpen && !hasItems && !(isOpen && isInGraph(of)),
    attempts: attempts.length,
    // While one is at work, a second click must not start another.
    tries: isReal && hasAgent && !hasItems && attempts.every(({ finished }) => finished),
    undo: isReal && !!state.run?.changing && mark.changed > 0 && (isUndone(of) ? "redo" : "undo"),
  };
}

/** @param {OneActivation} of @param {ReturnType<typeof waysBack>} can */
const wayButtons = (of, can) => [
  can.graph && button("Show in the graph", () => showPass(of)),
  can.tries && button("Try", () => tryOnce(of), { title: TRY }),
  can.tries && button("Try with…", () => tryWithOthers(of), { title: "Other agents or models, or several times" }),
  can.attempts > 0 && button(`Compare ${counted(can.attempts, "attempt")}`, () => update({ compared: of })),
  can.again && button(can.again, () => runAgainFrom(of)),
  can.undo === "undo" && button("Undo from here…", () => undo("undo", of)),
  can.undo === "redo" && button("Redo from here…", () => undo("redo", of)),
];

/** The items of one activation of a for-each node or a merge, and below them the one that is picked. */
class Items {
  #scope;
  #list;
  #head = el("div", "head");
  #activations = new Activations();
  #picked = el("section", "picked", this.#head, this.#activations.element);
  element;

  /** @param {OneActivation} of */
  constructor(of) {
    this.#scope = scopeOf(of.node, of.activation);
    this.#list = new ItemList(this.#scope, nodeAt(of.node)?.kind === "merge", (index) => pickItem(of, index));
    this.element = el("div", "items", this.#list.element, this.#picked);
  }

  update() {
    const [list, index] = [listAt(this.#scope), state.items.get(this.#scope)];
    this.element.hidden = !list;
    this.#list.update(index);
    const row = index === undefined ? undefined : rowAt(this.#scope, index, this.#list.isMerge);
    this.#picked.hidden = !row;
    if (!row) return;
    const address = `${this.#scope}/${index}`;
    const [session, hasRun] = [sessionOf(address), activationsOf(address).length > 0];
    const [item, reason] = [list?.of && `${list.of}/${index}`, resultAt(address)?.reason];
    const name = shownAddress(item || address);
    show(this.#head, [row, name, session, reason, hasRun], () => [
      el("div", "buttons", el("h3", "", name), badge(row.status, row.words)),
      el("pre", "", row.label),
      reason && el("p", "", reason),
      row.words === "left out" && el("p", "quiet", 'It did not succeed, or "where" did not pick it.'),
      item &&
        el(
          "p",
          "",
          button("Show the item", () => goTo(item), { className: "link" }),
        ),
      this.#list.isMerge && hasRun && el("p", "", el("b", "", `Resolving its conflict, as ${shownAddress(address)}`)),
      session &&
        el(
          "div",
          "buttons",
          resumeButton(session),
          el("span", "quiet", `session ${shownAddress(session.id)} · ${session.agent}`),
        ),
    ]);
    this.#activations.update(address);
  }
}

/** @param {string} address */
function hasList(address) {
  const node = nodeAt(address);
  return !!node && (node.isForEach || node.kind === "merge") && !isPart(address);
}

class Activation {
  /** @type {Items | undefined} */
  #items;
  #summary = el("summary", "");
  #ways = el("div", "buttons ways");
  #outcome = el("div", "outcome");
  #changes = el("div", "changes");
  #transcript = new Transcript();
  #pull = () => {};
  #pulled = "";
  element = el(
    "details",
    { className: "activation", ontoggle: () => this.#pull() },
    this.#summary,
    this.#ways,
    this.#outcome,
    this.#changes,
    this.#transcript.element,
  );

  /** @param {string} node @param {NodeMark} mark @param {number | null} until */
  update(node, mark, until) {
    const blocked = mark.endedAt === null && state.replayAt === null ? state.run?.open[node]?.blocked : null;
    const facts = [clock(mark.beganAt ?? mark.endedAt ?? 0), mark.used].filter(Boolean).join(" · ");
    const of = { node, activation: mark.activation };
    const [can, undone] = [waysBack(of, mark), isUndone(of)];
    show(this.#ways, can, () => wayButtons(of, can));
    show(this.#summary, [mark, undone], () => [
      el("b", "", `Activation ${mark.activation}`),
      badge(mark.status, mark.branch ? `took ${mark.branch}` : mark.status),
      undone && badge("undone"),
      el("span", "quiet", facts),
    ]);
    const isByConditions = mark.evaluations.some(({ subject }) => subject.startsWith("branch ")); // which say it all
    show(
      this.#outcome,
      [
        mark.reason,
        mark.error,
        blocked,
        mark.lets,
        mark.evaluations,
        mark.notes,
        mark.inputs,
        mark.outputs,
        mark.words,
      ],
      () => [
        mark.lets.length > 0 && valueList(mark.lets),
        ...titled("Inputs", mark.inputs),
        ...titled("Outputs", mark.outputs),
        ...mark.notes.map((told) => el("p", "notice", told)),
        ...mark.evaluations.map((one) => evaluationLine(one)),
        mark.reason &&
          !isByConditions &&
          !(mark.error && isPart(node)) &&
          el("p", "reason", el("b", "", "Reason: "), mark.reason),
        ...(mark.words ?? []).map((words) => el("p", "words", el("b", "", "Sent with the answer: "), words)),
        mark.error && el("p", "notice bad", mark.error),
        blocked && el("p", "notice", `Waiting, because ${blocked}.`),
      ],
    );
    const isOver = nodeAt(node)?.kind === "call" && !hasList(node) && mark.endedAt !== null;
    const hasDiff = isOver && state.run?.hasSnapshots && state.host.trusted;
    show(this.#changes, [mark.changes, undone, hasDiff], () =>
      hasDiff ? [changesInside(of)] : mark.changes.length ? changeList(node, mark, undone) : [],
    );
    this.#transcript.isGrowing = until === null;
    this.#pull = () => {
      if (this.element.open && hasList(node)) {
        this.#items ??= new Items(of);
        if (!this.#items.element.parentNode) this.#outcome.after(this.#items.element);
        this.#items.update();
      }
      const wanted = JSON.stringify(until ?? state.logged);
      if (!this.element.open || mark.beganAt === null || wanted === this.#pulled) return;
      this.#pulled = wanted;
      void this.#transcript.pull({ runId: state.run?.id, node, since: mark.beganAt, until });
    };
    this.#pull();
  }
}

export class Activations {
  element = el("div", "activations");
  /** @type {Map<string, Activation>} */
  #shown = new Map();
  /** @type {number | undefined} */
  #pass;

  /** @param {string} node */
  update(node) {
    const marks = activationsOf(node);
    const nextFrameAt = state.replayAt === null ? null : (state.frames[state.replayAt + 1]?.at ?? null);
    const [before, pass] = [this.#shown, state.passes.get(node)];
    this.#shown = new Map();
    for (const mark of marks) {
      // A transcript cannot take back what it has shown, so a replay gets a new one for each frame.
      const key = `${state.run?.id} ${node} ${mark.activation} ${mark.endedAt === null && !hasList(node) ? nextFrameAt : null}`;
      const activation = before.get(key) ?? new Activation();
      if (!before.has(key)) activation.element.open = mark === (marks[(pass ?? 0) - 1] ?? marks.at(-1));
      else if (pass !== this.#pass && mark.activation === (pass ?? marks.length)) activation.element.open = true;
      activation.update(node, mark, mark.endedAt ?? nextFrameAt);
      this.#shown.set(key, activation);
    }
    this.#pass = pass;
    arrange(
      this.element,
      [...this.#shown.values()].map(({ element }) => element),
    );
  }
}
