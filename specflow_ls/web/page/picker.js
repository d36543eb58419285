// A text field with a list of what it can be filled with: whole values, or names that go in at the cursor.

/** @import { FieldChoice } from "./server" */
import { el } from "./dom.js";

export class Picker {
  /** @type {FieldChoice[]} */
  #choices = [];
  #input;
  #button;
  #menu = el("div", { className: "menu", role: "group", hidden: true });

  /**
   * @param {HTMLInputElement | HTMLTextAreaElement} input
   * @param {() => (string | number)[]} path @param {boolean} isKey
   */
  constructor(input, path, isKey) {
    this.#input = input;
    this.path = path;
    this.isKey = isKey;
    const ariaLabel = `Choices for ${input.ariaLabel}`;
    this.#menu.ariaLabel = ariaLabel;
    this.#button = el(
      "button",
      { type: "button", ariaLabel, title: "Alt+↓", ariaExpanded: "false", hidden: true },
      "▾",
    );
    this.#button.onclick = () => this.#toggle(!!this.#menu.hidden);
    this.element = el("div", "picker", el("div", "line", input, this.#button), this.#menu);
    this.element.onkeydown = (event) => this.#onKey(event);
    this.element.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget instanceof Node && !this.element.contains(relatedTarget)) this.#show(false);
    });
  }

  /** @param {FieldChoice[]} choices */
  offer(choices) {
    this.#choices = choices;
    if (this.#menu.hidden) this.#button.hidden = !choices.length;
  }

  /** @param {boolean} isOpen */
  #show(isOpen) {
    [this.#menu.hidden, this.#button.ariaExpanded] = [!isOpen, `${isOpen}`];
  }

  /** @param {boolean} isOpen */
  #toggle(isOpen) {
    this.#show(isOpen);
    if (!isOpen) return this.#input.focus();
    const typed = this.#input.value.trim().toLowerCase();
    const isLike = (/** @type {FieldChoice} */ { text, isPart }) => Number(!isPart && text.includes(typed));
    const choices = this.#choices.toSorted((a, b) => isLike(b) - isLike(a));
    this.#menu.replaceChildren(
      ...choices.map((choice) => {
        const about = choice.about && el("small", "", ` ${choice.about}`);
        return el("button", { type: "button", onclick: () => this.#take(choice) }, el("code", "", choice.text), about);
      }),
    );
    this.#menu.querySelector("button")?.focus();
  }

  /** @param {FieldChoice} choice */
  #take({ text, isPart }) {
    const input = this.#input;
    const [start, end] = isPart ? [input.selectionStart ?? 0, input.selectionEnd ?? 0] : [0, input.value.length];
    input.setRangeText(text, start, end, "end");
    this.#toggle(false);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, altKey, target } = event;
    if (this.#menu.hidden) {
      if (key !== "ArrowDown" || !altKey || this.#button.hidden) return;
      this.#toggle(true);
    } else if (key === "Escape") this.#toggle(false);
    else if (["ArrowDown", "ArrowUp"].includes(key) && target instanceof Element && this.#menu.contains(target)) {
      const next = key === "ArrowDown" ? target.nextElementSibling : target.previousElementSibling;
      if (next instanceof HTMLElement) next.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
