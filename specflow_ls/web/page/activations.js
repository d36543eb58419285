// Each time that a node ran, with its turns.

/** @import { NodeMark, OneActivation } from "./server" */
import { changeList } from "./changes.js";
import { badge, button, clock, counted, el, show } from "./dom.js";
import { runAgainFrom } from "./rewinding.js";
import { activationsOf, attemptsAt, canGoBack, isUndone, nodeNamed, state, update } from "./state.js";
import { Transcript } from "./transcript.js";
import { TRY, tryOnce, tryWithOthers } from "./trying.js";
import { undo } from "./undoing.js";
import { evaluationLine, valueList } from "./values.js";

/** Each acts on this activation, whichever is the node's last. @param {OneActivation} of @param {NodeMark} mark */
function waysBack(of, mark) {
  const { kind = "", hasAgent } = nodeNamed(of.node) ?? {};
  const again = canGoBack() && !["start", "end"].includes(kind);
  const isReal = again && !state.run?.rehearsal;
  const attempts = attemptsAt(of);
  return {
    again,
    attempts: attempts.length,
    // While one is at work, a second click must not start another.
    tries: isReal && hasAgent && attempts.every(({ finished }) => finished),
    undo: isReal && !!state.run?.changing && mark.changed > 0 && (isUndone(of) ? "redo" : "undo"),
  };
}

/** @param {OneActivation} of @param {ReturnType<typeof waysBack>} can */
const wayButtons = (of, can) => [
  can.tries && button("Try", () => tryOnce(of), { title: TRY }),
  can.tries && button("Try with…", () => tryWithOthers(of), { title: "Other agents or models, or several times" }),
  can.attempts > 0 && button(`Compare ${counted(can.attempts, "attempt")}`, () => update({ compared: of })),
  can.again && button("Run again from here", () => runAgainFrom(of)),
  can.undo === "undo" && button("Undo from here…", () => undo("undo", of)),
  can.undo === "redo" && button("Redo from here…", () => undo("redo", of)),
];

class Activation {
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
    show(this.#outcome, [mark.reason, mark.error, blocked, mark.lets, mark.evaluations, mark.notes], () => [
      mark.lets.length > 0 && valueList(mark.lets),
      ...mark.notes.map((told) => el("p", "notice", told)),
      ...mark.evaluations.map((one) => evaluationLine(one)),
      mark.reason && !isByConditions && el("p", "reason", el("b", "", "Reason: "), mark.reason),
      mark.error && el("p", "notice bad", mark.error),
      blocked && el("p", "notice", `Waiting, because ${blocked}.`),
    ]);
    show(this.#changes, [mark.changes, undone], () => (mark.changes.length ? changeList(node, mark, undone) : []));
    this.#transcript.isGrowing = until === null;
    this.#pull = () => {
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

  /** @param {string} node */
  update(node) {
    const marks = activationsOf(node);
    const nextFrameAt = state.replayAt === null ? null : (state.frames[state.replayAt + 1]?.at ?? null);
    const before = this.#shown;
    this.#shown = new Map();
    for (const mark of marks) {
      // A transcript cannot take back what it has shown, so a replay gets a new one for each frame.
      const key = `${state.run?.id} ${node} ${mark.activation} ${mark.endedAt === null ? nextFrameAt : null}`;
      const activation = before.get(key) ?? new Activation();
      if (!before.has(key)) activation.element.open = mark === marks.at(-1);
      activation.update(node, mark, mark.endedAt ?? nextFrameAt);
      this.#shown.set(key, activation);
    }
    for (const [key, { element }] of before) if (!this.#shown.has(key)) element.remove();
    for (const [place, { element }] of [...this.#shown.values()].entries()) {
      if (this.element.children[place] !== element)
        this.element.insertBefore(element, this.element.children[place] ?? null);
    }
  }
}
