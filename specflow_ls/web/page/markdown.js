// What an agent wrote, as Markdown. The server parses it (service/markdown.py), and sends a tree of harmless elements.

/** @import { Piece, Rendered } from "./server" */
import { el, inert } from "./dom.js";
import { host } from "./hosts.js";

const TAGS = new Set("p div ul li blockquote hr br pre code em strong s thead tbody tr".split(" "));

/** @param {Piece} piece @returns {Node} */
export function built(piece) {
  if (typeof piece === "string") return new Text(inert(piece));
  const [[tag = "", detail = ""], holder] = [`${piece[0]}`.split(" "), new DocumentFragment()];
  for (const child of piece.slice(1)) holder.append(built(child));
  // An agent's headings are no part of the page's outline.
  if (/^h\d$/.test(tag)) return el("p", `heading ${tag}`, holder);
  if (tag === "a") return el("a", { href: detail, title: detail, target: "_blank", rel: "noreferrer" }, holder);
  if (tag === "ol") return el("ol", { start: Number(detail || 1) }, holder);
  if (tag === "th" || tag === "td") return el(tag, detail, holder);
  if (tag === "table") return el("div", { className: "table", tabIndex: 0 }, el("table", "", holder));
  return el(TAGS.has(tag) ? /** @type {"p"} */ (tag) : "span", "", holder);
}

/** A text that may grow. Only its last blocks are parsed and built again. */
export class Markdown {
  #body = el("div", "markdown");
  #source = "";
  /** The source of the blocks that may still change. After a failure or too long a block, the rest is plain text. */
  #rest = /** @type {string | null} */ ("");
  #unread = "";
  /** @type {Node[]} */
  #open = [];
  #written = el("pre", "");
  // Markdown swallows some characters, and the next step gets them all.
  #switch = el("button", {
    type: "button",
    className: "plain as-written",
    ariaLabel: "Show it as written",
    title: "Show it as written",
    ariaPressed: "false",
    hidden: true,
    onclick: () => this.#toggle(),
  });
  element;

  /** @param {string} className */
  constructor(className) {
    this.element = el("div", `said ${className}`, this.#switch, this.#body);
  }

  /** It shows after `prepare`. @param {string} text */
  add(text) {
    this.#source += text;
    this.#unread += text;
  }

  /** Gives the function that shows what was added. It takes one request for all. @param {Markdown[]} all */
  static async prepare(all) {
    const parsed = all.filter((one) => one.#rest !== null);
    const texts = parsed.map((one) => one.#rest + one.#unread);
    const results = parsed.length ? await host.ask("markdown", { texts }).catch(() => []) : [];
    return () => {
      for (const one of all) one.#show(results[parsed.indexOf(one)]);
    };
  }

  /** @param {Rendered | undefined} rendered */
  #show(rendered) {
    const plain = (this.#rest ?? "") + this.#unread;
    if (this.#written.isConnected) this.#written.append(inert(this.#unread));
    this.#unread = "";
    if (this.#rest === null) return this.#body.lastElementChild?.append(inert(plain));
    const { settled, open, rest } = rendered ?? { settled: [["div", plain]], open: [], rest: null };
    for (const node of this.#open) this.#body.removeChild(node);
    [this.#open, this.#rest] = [open.map(built), rest];
    for (const node of [...settled.map(built), ...this.#open]) this.#body.append(node);
    this.#switch.hidden &&= !/[*_`#|[\\~>]/.test(plain) || this.#body.textContent === this.#source.trim();
  }

  #toggle() {
    const isOn = this.#switch.ariaPressed !== "true";
    this.#switch.ariaPressed = `${isOn}`;
    this.#written.textContent = inert(this.#source.slice(0, this.#source.length - this.#unread.length));
    this.element.lastChild?.replaceWith(isOn ? this.#written : this.#body);
  }
}

/** Of a text that is complete. @param {string} text @param {string} className */
export function markdownOf(text, className) {
  const said = new Markdown(className);
  said.add(text);
  void Markdown.prepare([said]).then((show) => show());
  return Object.assign(said.element, { tabIndex: 0 }); // it may have to be scrolled
}
