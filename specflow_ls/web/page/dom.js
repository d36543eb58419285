// Builds elements. Text only ever becomes text nodes, so none of it is taken for markup.

import { keepingFocus } from "./focus.js";

/** @typedef {Node | string | false | null | undefined} Child */

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is spelt out
const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/** @type {Record<string, string>} */
const SIGNS = {
  "turned-down": "✗",
  running: "●",
  paused: "‖",
  interrupted: "!",
  success: "✓",
  error: "✗",
  stopped: "■",
  cancelled: "■",
  undone: "↶",
};

/** Spells out the characters that would be invisible, or would reorder the text. @param {string} text */
export function inert(text) {
  return text.replace(CONTROLS, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** @param {Child[]} children */
const present = (children) =>
  children.flatMap((child) => (child ? [typeof child === "string" ? inert(child) : child] : []));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, unknown> | string} properties or only a class
 * @param {Child[]} children
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...present(children));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fills a holder anew only if `key` has changed, so that focus, selection and scrolling last.
 * @param {Element} holder @param {unknown} key @param {() => Child[]} build
 */
export function show(holder, key, build) {
  const written = JSON.stringify(key) ?? "";
  if (shown.get(holder) === written) return;
  shown.set(holder, written);
  keepingFocus(holder, () => holder.replaceChildren(...present(build())));
}

/** @param {unknown} error */
export function complain(error) {
  const alert = byId("alert");
  const close = button("Close", () => {
    alert.hidden = true;
  });
  alert.replaceChildren(el("span", "", error instanceof Error ? error.message : `${error}`), close);
  alert.hidden = false;
}

/** @param {() => unknown} action */
export async function attempt(action) {
  byId("alert").hidden = true;
  try {
    await action();
  } catch (error) {
    complain(error);
  }
}

/**
 * Outside the toolbar, it takes no second click while its action is under way.
 * @param {string} label @param {() => unknown} action @param {Record<string, unknown>} [properties]
 */
export function button(label, action, properties) {
  const element = el("button", { type: "button", ...properties }, label);
  element.onclick = async (event) => {
    // The second half of a double click may meet another button, such as the next question's.
    if ((element.ariaBusy || event.detail > 1) && !element.closest("#tools")) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  };
  return element;
}

/** @param {[string, string][]} choices values with their labels @param {string | null} [chosen] */
export function select(choices, chosen) {
  return el(
    "select",
    "",
    ...choices.map(([value, label]) => el("option", { value, selected: value === chosen }, label)),
  );
}

/** @param {string} label @param {HTMLElement} input @param {string} [help] */
export function field(label, input, help) {
  input.ariaLabel = label;
  return el("label", "field", el("span", "", label), input, help && el("small", "", help));
}

/** @param {string} status @param {string} [words] */
export const badge = (status, words = status) => el("span", `state ${status}`, `${SIGNS[status] ?? "○"} ${words}`);

/** Goes after a run's status. @param {number} count */
export const withHandled = (count) => (count ? `, with ${counted(count, "handled failure")}` : "");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en");

/** The first few. @param {string[]} names */
export const some = (names) =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${figure(names.length - 8)} more` : "");

/** Moves no child that can stay, so that the focus and what is typed last. @param {Element} holder @param {Element[]} children */
export function arrange(holder, children) {
  keepingFocus(holder, () => {
    for (const child of [...holder.children]) if (!children.includes(child)) child.remove();
    for (const [place, child] of children.entries()) {
      if (holder.children[place] !== child) holder.insertBefore(child, holder.children[place] ?? null);
    }
  });
}

/** @param {string} word */
export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {number} at seconds */
export const clock = (at) => new Date(at * 1000).toLocaleTimeString();

/** @param {number} at seconds */
export const moment = (at) =>
  new Date(at * 1000).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** @param {{id: string, rehearsal: boolean}} run */
export const runName = (run) => `${run.rehearsal ? "Rehearsal" : "Run"} ${run.id.slice(0, 6)}`;
