// Turns from a log, shown as they arrive.

/** @import { LogEntry } from "./server" */
import { complain, el, inert } from "./dom.js";
import { host } from "./hosts.js";
import { Markdown } from "./markdown.js";

const MOST_CHARACTERS = 2_000_000;
/** @type {Record<string, string>} */
const PROMPTS = {
  step: "Prompt",
  command: "Command",
  setup: "Setup",
  gate: "Gate request",
  repair: "Repair request",
  handoff: "Handoff request",
  chat: "You",
};
/** @type {Record<string, string>} */
const SIGNS = { completed: "✓", failed: "✗", in_progress: "●" };

export class Transcript {
  element = el("div", "transcript");
  /** A finished turn is read from its beginning, and a growing one or a chat at its end. */
  isGrowing = true;
  #offset = 0;
  #size = 0;
  #busy = false;
  /** @type {object | undefined} */
  #wanted;
  /** @type {{kind: string, add(text: string): void} | undefined} */
  #stream;
  /** Those with text that is not shown yet. @type {Set<Markdown>} */
  #grown = new Set();
  /** Of the last turn. @type {HTMLElement[]} */
  #replies = [];
  /** @type {Map<string, {summary: HTMLElement, detail: HTMLElement, status: string}>} */
  #tools = new Map();
  /** @type {HTMLElement | undefined} */
  #plan;

  #request;

  /** @param {"log" | "design.log"} request gives a part of the log */
  constructor(request = "log") {
    this.#request = request;
  }

  /** Adds what is new in a part of the log. @param {object} part */
  async pull(part) {
    this.#wanted = part;
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#wanted && this.#size < MOST_CHARACTERS) {
        /** @type {object} */
        const asked = this.#wanted;
        this.#wanted = undefined;
        const { entries, offset, more } = await host.ask(this.#request, { ...asked, offset: this.#offset });
        const follows = this.#offset > 0 || this.isGrowing;
        this.#keepingTheEnd(follows, () => this.#append(entries));
        this.#offset = offset;
        this.#wanted ??= more ? asked : undefined;
        await this.#render(follows);
      }
    } catch (error) {
      complain(error);
    }
    this.#busy = false;
  }

  /** @param {boolean} follows */
  async #render(follows) {
    const [grown, began] = [[...this.#grown], performance.now()];
    this.#grown.clear();
    if (!grown.length) return;
    this.#keepingTheEnd(follows, await Markdown.prepare(grown));
    // One long table or listing is read anew as it grows, which must not keep the server busy.
    if (this.#wanted) await new Promise((go) => setTimeout(go, Math.min(2000, 2 * (performance.now() - began))));
  }

  /** @param {boolean} follows @param {() => void} change */
  #keepingTheEnd(follows, change) {
    const pane = this.element.closest(".scroll");
    const atEnd = pane && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
    change();
    if (atEnd && follows) pane.scrollTop = pane.scrollHeight;
  }

  /** @param {LogEntry[]} entries */
  #append(entries) {
    for (const entry of entries) this.#add(entry);
    if (this.#size >= MOST_CHARACTERS) {
      this.element.append(el("p", "notice", 'This is too long for a page. "specflow logs" prints all of it.'));
    }
  }

  /** @param {LogEntry} entry */
  #add(entry) {
    this.#size += entry.text?.length ?? 0;
    if (entry.kind === "text" || entry.kind === "thought") {
      if (this.#stream?.kind !== entry.kind) this.#stream = { kind: entry.kind, add: this.#begin(entry) };
      this.#stream.add(entry.text);
    } else if (entry.kind === "prompt") {
      this.#tools.clear();
      this.#replies = [];
      this.#plan = undefined;
      const summary = el("summary", "", PROMPTS[entry.purpose] ?? "Prompt");
      this.#block(el("details", { className: "prompt", open: true }, summary, el("pre", "", entry.text)));
    } else if (entry.kind === "tool") this.#tool(entry);
    else if (entry.kind === "plan") {
      this.#plan ??= this.#block(el("ul", { className: "plan", ariaLabel: "Plan" }));
      this.#plan.replaceChildren(
        ...entry.entries.map(({ status, content }) => el("li", "", `${SIGNS[status] ?? "○"} ${content}`)),
      );
    } else {
      for (const reply of entry.unfinished ? this.#replies : []) reply.classList.replace("reply", "unfinished");
      this.#block(el("p", "notice", entry.text));
    }
  }

  /** Gives what takes its text. @param {LogEntry} entry @returns {(text: string) => void} */
  #begin({ kind, purpose }) {
    if (["command", "setup"].includes(purpose)) {
      const printed = new Text();
      this.#block(el("pre", "", printed));
      return (text) => printed.appendData(inert(text));
    }
    const said = new Markdown(kind === "text" ? "reply" : "");
    if (kind === "text") this.#replies.push(said.element);
    this.#block(kind === "text" ? said.element : el("details", "thought", el("summary", "", "Thinking"), said.element));
    return (text) => {
      said.add(text);
      this.#grown.add(said);
    };
  }

  /** An update names only what has changed. @param {LogEntry} entry */
  #tool(entry) {
    let tool = this.#tools.get(entry.id);
    if (!tool) {
      tool = { summary: el("summary", ""), detail: el("pre", { tabIndex: 0 }), status: "" };
      this.#tools.set(entry.id, tool);
      this.#block(el("details", "tool", tool.summary, tool.detail));
    }
    tool.status = entry.status || tool.status;
    tool.summary.textContent = inert(`Tool ${SIGNS[tool.status] ?? "○"} ${entry.title}`);
    if (entry.detail) tool.detail.textContent = inert(entry.detail);
  }

  /** @param {HTMLElement} element */
  #block(element) {
    this.#stream = undefined;
    this.element.append(element);
    return element;
  }
}
