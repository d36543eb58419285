// The original or one attempt, in a comparison.

/** @import { AttemptRow, Column as Summary } from "./server" */
import { questionCard } from "./card.js";
import { diffView } from "./changes.js";
import { badge, button, el, show } from "./dom.js";
import { host } from "./hosts.js";
import { markdownOf } from "./markdown.js";
import { adopt } from "./rewinding.js";
import { activationsOf, canGoBack, canSteer, nodeAt, state } from "./state.js";
import { Transcript } from "./transcript.js";

export class Column {
  #head = el("div", "head");
  #written = el("div", "");
  #questions = el("div", "");
  #result = el("div", "result");
  #changes = el("div", "");
  #transcript = new Transcript();
  #pull = () => {};
  #pulled = "";
  #wasAtWork = false;
  /** They are kept, with what is typed in them. @type {Map<string, HTMLFieldSetElement>} */
  #cards = new Map();
  #turns = el(
    "details",
    { ontoggle: () => this.#pull() },
    el("summary", "", "All that was sent and done"),
    el("div", { className: "scroll", tabIndex: 0 }, this.#transcript.element),
  );
  element = el(
    "article",
    "column",
    this.#head,
    this.#written,
    el("div", "", this.#questions, this.#result, this.#turns),
    this.#changes,
  );

  /** @param {Summary} summary @param {AttemptRow} [row] the original has none */
  update(summary, row) {
    const { runId, nodeId: node, activation, branch, output, error, status } = summary;
    const isAtWork = !!row && !row.finished;
    this.#showHead(summary, row);
    this.#showQuestions(row);
    show(this.#written, summary.text, () => [
      el("b", "", nodeAt(node)?.kind === "gate" ? "Criteria" : "Prompt"),
      el("pre", { className: "written", tabIndex: 0 }, summary.text),
    ]);
    const blocked = row?.blocked;
    show(this.#result, [branch, output, error, blocked, isAtWork], () => [
      error && el("p", "notice bad", error),
      blocked && el("p", "notice", `Waiting, because ${blocked}.`),
      branch && el("p", "", "Takes the branch ", el("b", "", branch)),
      !isAtWork && !!output && el("b", "", branch ? "Reason" : "Output"),
      !isAtWork && !!output && markdownOf(output, "output"),
      !isAtWork && !output && !error && el("p", "quiet", "There is no output."),
    ]);
    const isOver = !["running", "paused"].includes(status) || !row;
    show(this.#changes, [isOver, summary.changes, state.host.trusted], () => [
      isOver && !summary.changes.length && !branch && el("div", "changes", el("p", "", el("b", "", "No file changed"))),
      isOver && summary.changes.length > 0 && state.host.trusted && diffView({ runId, node, activation }),
    ]);
    // It shows the work while that goes on, and then makes room for the result.
    if (isAtWork !== this.#wasAtWork) this.#turns.open = this.#wasAtWork = isAtWork;
    this.#transcript.isGrowing = isAtWork;
    const mark = row ? undefined : activationsOf(node, Infinity)[activation - 1];
    this.#pull = () => {
      const wanted = JSON.stringify([row ? row.logged : state.logged]);
      if (!this.#turns.open || wanted === this.#pulled) return;
      this.#pulled = wanted;
      void this.#transcript.pull({ runId, node, since: row?.createdAt ?? mark?.beganAt ?? 0, until: mark?.endedAt });
    };
    this.#pull();
  }

  /** @param {Summary} summary @param {AttemptRow} [row] */
  #showHead({ runId, nodeId: node, activation, attempt, agent, model, used, status }, row) {
    const title = row ? `Attempt ${attempt}` : "Original";
    const can = {
      adopt: !!row && status === "success" && canGoBack(),
      play: row?.status === "interrupted" && canSteer(),
      stop: !!row && !row.finished && canSteer(),
    };
    this.element.ariaLabel = title;
    show(this.#head, [status, agent, model, used, can], () => [
      el(
        "div",
        "buttons",
        el("h3", "", title),
        badge(status),
        el("span", "spacer"),
        can.adopt && button("Adopt…", () => adopt({ node, activation }, attempt), { title: "Go on from this result" }),
        can.play && button("Play", () => host.ask("play", { runId }), { title: "Go on with this attempt" }),
        can.stop && button("Stop", () => host.ask("stop", { runId }), { title: "End this attempt" }),
      ),
      el("p", "quiet", [agent, model, used].filter(Boolean).join(" · ")),
    ]);
  }

  /** @param {AttemptRow} [row] */
  #showQuestions(row) {
    const cards = (row?.waiting ?? []).map((question) => {
      const { id } = question;
      const card =
        this.#cards.get(id) ??
        questionCard(question, (choice, values) => host.ask("answer", { runId: row?.id, id, choice, values }));
      this.#cards.set(id, card);
      card.disabled = !canSteer();
      return card;
    });
    show(this.#questions, row?.waiting, () => cards);
  }
}
