// What has gone wrong in a frame, shown on top of it.

/** @import { FrameError } from "./types" */
import { button, el, show } from "../../web/page/dom.js";
import { sendAlone } from "./conversation.js";
import { fileAndLine } from "./reports.js";
import { state } from "./state.js";

const MOST_ERRORS = 5;
const EXCERPT = /^[\s\d>]*[|│╭─]/; // a line of a compiler's excerpt of the source

export class FrameErrors {
  element = el("div", { className: "errors", role: "group", hidden: true });
  /** @type {FrameError[]} */
  #errors = [];
  #page = "";
  #frame;

  /** @param {string} frame its id */
  constructor(frame) {
    this.#frame = frame;
    this.element.ariaLabel = `Errors in ${frame}`;
    // Or the canvas would move in place of a long message.
    this.element.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { passive: true });
  }

  /** @param {FrameError} error @param {string} page where the frame was */
  add(error, page) {
    const isKnown = this.#errors.some((other) => JSON.stringify(other) === JSON.stringify(error));
    if (isKnown || this.#errors.length >= MOST_ERRORS) return;
    [this.#errors, this.#page] = [[...this.#errors, error], page];
    this.#draw();
  }

  clear() {
    this.#errors = [];
    this.#draw();
  }

  #draw() {
    const [errors, frame, page] = [this.#errors, this.#frame, this.#page];
    const send = () => sendAlone({ kind: "error", frame, isWireframe: state.showsWireframes, page, errors });
    this.element.hidden = !errors.length;
    show(this.element, errors, () => [
      el(
        "div",
        "top",
        button("Send to the agent", send, { className: "primary" }),
        button("✕", () => this.clear(), { className: "plain", ariaLabel: "Hide the errors" }),
      ),
      el(
        "div",
        { className: "messages", role: "alert", tabIndex: 0 },
        ...errors.flatMap(({ message, sources }) => [
          sources?.[0] && el("b", "", fileAndLine(sources[0])),
          el("pre", "", ...message.split(/(?<=\n)/).map((line) => el("span", EXCERPT.test(line) ? "code" : "", line))),
        ]),
      ),
    ]);
  }
}
