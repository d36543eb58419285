// A conversation with one of the run's sessions. In VS Code a terminal has this job.

import { questionCard } from "./card.js";
import { attempt, button, el, show } from "./dom.js";
import { host } from "./hosts.js";
import { canSteer, shownAddress, state } from "./state.js";
import { Transcript } from "./transcript.js";

export class Chat {
  #of;
  #transcript = new Transcript();
  #note = el("div", "");
  #buttons = el("div", "buttons");
  #input = el("textarea", {
    rows: 2,
    ariaLabel: "Message",
    placeholder: "Enter sends, and Shift+Enter starts a new line.",
  });
  #sending = false;
  #isCancelled = false;
  #logged = "";
  history = el(
    "div",
    { className: "scroll chat", tabIndex: 0, role: "group", ariaLabel: "Turns" },
    this.#transcript.element,
  );
  composer = el("div", "composer", this.#note, this.#input, this.#buttons);

  /** @param {string} runId @param {string} session */
  constructor(runId, session) {
    this.#of = { runId, session };
    // A question or an alert takes room from it, which must not push the last lines out of sight.
    let height = 0;
    new ResizeObserver(() => {
      this.history.scrollTop += Math.max(0, height - this.history.clientHeight);
      height = this.history.clientHeight;
    }).observe(this.history);
    this.#input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      void attempt(() => this.#send());
    };
  }

  focus() {
    this.#input.focus();
  }

  update() {
    const { session } = this.#of;
    const request = Object.hasOwn(state.chats, session) ? state.chats[session] : undefined;
    const step = state.run?.waiting.find((question) => question.canChat && question.session === session)?.nodeId;
    const busy = this.#sending || request !== undefined;
    show(this.#note, [request, step], () => [
      request &&
        questionCard(request, (choice, values) =>
          host.ask("answerChat", { ...this.#of, id: request.id, choice, values }).then(() => this.focus()),
        ),
      step &&
        el("p", "quiet", `Step ${shownAddress(step)} is paused: the last finished reply here becomes its output.`),
    ]);
    show(this.#buttons, [busy, canSteer()], () => [
      busy
        ? button("Cancel the turn", () => this.#cancel())
        : button("Send", () => this.#send(), { className: "primary", disabled: !canSteer() }),
      busy && el("span", "quiet", "The agent is working…"),
    ]);
    if (this.#logged !== `${state.logged}`) void this.#transcript.pull(this.#of);
    this.#logged = `${state.logged}`;
  }

  #cancel() {
    this.#isCancelled = true;
    this.focus();
    return host.ask("cancelChat", this.#of);
  }

  async #send() {
    const text = this.#input.value;
    if (!text.trim() || this.#sending) return;
    [this.#sending, this.#isCancelled, this.#input.value] = [true, false, ""];
    this.focus();
    this.history.scrollTop = this.history.scrollHeight;
    this.update();
    try {
      await host.ask("chat", { ...this.#of, text });
    } catch (error) {
      this.#input.value = `${text}${this.#input.value && "\n"}${this.#input.value}`;
      if (!this.#isCancelled) throw error; // the transcript says so
    } finally {
      this.#sending = false;
      this.update();
    }
  }
}
