// The controls of a form, built from the shapes that the server derives from the models. It knows no field by name.

/** @import { FieldShape, Shape } from "./server" */
import { el, select } from "./dom.js";
import { Picker } from "./picker.js";

/** @typedef {(string | number)[]} Path */
/** @typedef {any} Value see specflow_ls/ide/forms/values.py */
/**
 * A place in the form that can have problems. Its path changes when a row is renamed or moved.
 * @typedef {{path(): Path, element: HTMLElement, note: HTMLElement, problems: HTMLElement}} Spot
 */
/**
 * Where a control's value is kept, and what it is called.
 * @typedef {object} Slot
 * @property {() => Value} get
 * @property {(value: Value) => void} set
 * @property {() => Path} path
 * @property {string} label
 * @property {Partial<FieldShape>} [field]
 * @property {boolean} [isRepeated] its help has been given in the first row
 */

/** @type {Shape} */
const JSON_SHAPE = { kind: "json", blank: { json: "" } };
/** @type {Record<string, string>} */
const FORM_NAMES = { text: "as text", list: "as a list", map: "as names and values", json: "as JSON" };
let lastId = 0;

const newId = () => `field-${++lastId}`;
/** @param {Value} one @param {Value} other */
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The models' descriptions mark code with backticks. @param {string} text */
const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? el("code", "", part) : part));

/** @param {Shape} shape @param {Value} value */
function fits({ kind }, value) {
  if (typeof value !== "object") return ["text", "choice", "flag"].includes(kind);
  return kind === (Array.isArray(value) ? "list" : "rows" in value ? "map" : "json" in value ? "json" : "group");
}

/** @param {string} sign @param {string} ariaLabel @param {() => void} onclick */
const smallButton = (sign, ariaLabel, onclick) =>
  el("button", { type: "button", className: "plain", ariaLabel, title: ariaLabel, onclick }, sign);

/** @param {Element | null | undefined} element */
export function focusIn(element) {
  for (let fold = element?.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  const found = element?.querySelector("input, textarea, select:not(.form)") ?? element?.querySelector("button");
  if (found instanceof HTMLElement) found.focus();
}

export class Fields {
  /** @type {Spot[]} */
  #spots = [];
  /** @type {Picker[]} */
  #pickers = [];

  /** The controls change `value` in place, and then send an input event. @param {Shape} shape @param {Value} value */
  constructor(shape, value) {
    this.element = this.#group(shape, { get: () => value, set() {}, path: () => [], label: "" });
  }

  get spots() {
    return this.#spots.filter(({ element }) => this.element.contains(element));
  }

  get pickers() {
    return this.#pickers.filter(({ element }) => this.element.contains(element));
  }

  /** The one that is nearest to that path, and not hidden. @param {Path} path */
  spotAt(path) {
    const around = this.spots.filter((one) => !one.element.hidden && one.path().every((key, at) => key === path[at]));
    return around.sort((a, b) => b.path().length - a.path().length)[0];
  }

  /** Of a value that is no part of the shape. @param {Shape} shape @param {Slot} slot */
  entry(shape, slot) {
    const { help = "", isRequired } = slot.field ?? {};
    const [control, about] = [this.#control(shape, slot), el("small", { id: newId() }, ...withCode(help))];
    about.hidden = !help || !!slot.isRepeated;
    const title = el("span", { className: "title", title: slot.isRepeated ? help : "" }, slot.label);
    const head = el("div", "head", title, isRequired && shape.kind !== "choice" && el("small", "", "needed"));
    // A click on the title does what it does on a label. The control may be replaced, and has its own name.
    title.onclick = () => (shape.kind === "flag" ? control.click() : focusIn(control));
    if (shape.kind === "flag") head.prepend(control);
    const isLarge = ["list", "map", "group"].includes(shape.kind);
    const parts = shape.kind === "flag" ? [about] : isLarge ? [about, control] : [control, about];
    return this.#spot(`entry ${shape.kind}`, slot.path, about.id, head, ...parts);
  }

  /** @param {string} className @param {() => Path} path @param {string} helpId @param {HTMLElement[]} parts */
  #spot(className, path, helpId, ...parts) {
    const [note, problems] = ["note", "problems"].map((name) => el("div", { className: name, id: newId() }));
    const element = el("div", className, ...parts, note, problems);
    if (note && problems) this.#spots.push({ path, element, note, problems });
    element.dataset.describedBy = `${problems?.id} ${note?.id} ${helpId}`.trim();
    element.addEventListener("focusin", ({ target }) => {
      const isOwn = target instanceof Element && target.closest("[data-described-by]") === element;
      if (isOwn && !target.matches("button")) target.setAttribute("aria-describedby", `${element.dataset.describedBy}`);
    });
    return element;
  }

  /** @param {Shape} shape @param {Slot} slot @returns {HTMLElement} */
  #control(shape, slot) {
    const ariaLabel = slot.label;
    switch (shape.kind) {
      case "text":
        return this.#text(slot);
      case "json": {
        const lines = slot.get().json.split("\n").length;
        const input = el("textarea", { ariaLabel, className: "json", rows: Math.min(12, Math.max(3, lines)) });
        Object.assign(input, { value: slot.get().json, placeholder: "JSON or YAML", spellcheck: false });
        input.oninput = () => slot.set({ json: input.value });
        return el("div", "line", input);
      }
      case "flag": {
        const box = el("input", { ariaLabel, type: "checkbox", checked: slot.get() === true });
        box.oninput = () => slot.set(box.checked);
        return box;
      }
      case "choice": {
        /** @type {[string, string][]} */
        const options = (shape.options ?? []).map(({ value, label }) => [value, label]);
        if (!options.some(([value]) => value === slot.get())) options.push([slot.get(), slot.get()]);
        const choice = Object.assign(select(options, slot.get()), { ariaLabel });
        choice.oninput = () => slot.set(choice.value);
        return el("div", "line", choice);
      }
      case "either":
        return this.#either(shape.forms ?? [], slot);
      case "group":
        return Object.assign(this.#group(shape, slot), { role: "group", ariaLabel });
      default:
        return this.#rows(shape, slot);
    }
  }

  /** @param {Slot} slot @param {boolean} [isKey] then its path is that of the map */
  #text(slot, isKey = false) {
    const { isLong, example = "" } = slot.field ?? {};
    const lines = slot.get().split("\n").length;
    const input =
      isLong || lines > 1
        ? el("textarea", { rows: Math.min(14, Math.max(4, lines + 1)) })
        : el("input", { autocomplete: "off", spellcheck: false });
    Object.assign(input, { ariaLabel: slot.label, value: slot.get(), placeholder: example });
    input.oninput = () => slot.set(input.value);
    const picker = new Picker(input, slot.path, isKey);
    this.#pickers.push(picker);
    return picker.element;
  }

  /** Each form keeps what was typed in it. @param {Shape[]} forms @param {Slot} slot */
  #either(forms, slot) {
    let form = forms.find((one) => fits(one, slot.get())) ?? JSON_SHAPE;
    const kept = new Map();
    const choice = select(
      forms.map(({ kind }) => [kind, FORM_NAMES[kind] ?? kind]),
      form.kind,
    );
    Object.assign(choice, { className: "form", ariaLabel: `How ${slot.label} is written` });
    const holder = el("div", "holder", this.#control(form, slot));
    choice.oninput = () => {
      const old = slot.get();
      kept.set(form.kind, old);
      form = forms.find(({ kind }) => kind === choice.value) ?? form;
      const fitsAsItem = form.kind === "list" && old && typeof old === "string" && form.item?.kind !== "group";
      const first = form.kind === "text" && Array.isArray(old) && old.length === 1 && typeof old[0] === "string";
      slot.set(kept.get(form.kind) || (fitsAsItem ? [old] : first ? old[0] : structuredClone(form.blank)));
      holder.replaceChildren(this.#control(form, slot));
    };
    return el("div", "line", holder, choice);
  }

  /** @param {Shape} shape @param {Slot} slot */
  #group({ fields = [] }, slot) {
    const value = slot.get();
    const others = Object.keys(value).filter((key) => !fields.some((one) => one.key === key));
    /** @type {(Partial<FieldShape> & Pick<FieldShape, "key" | "label" | "shape">)[]} */
    const all = [...fields, ...others.map((key) => ({ key, label: key, shape: JSON_SHAPE }))];
    /** @type {[HTMLElement[], HTMLElement[], string[]]} */
    const [open, folded, names] = [[], [], []];
    for (const field of all) {
      const { key, label, shape, isCommon } = field;
      const entry = this.entry(shape, {
        get: () => value[key],
        set: (now) => Object.assign(value, { [key]: now }),
        path: () => [...slot.path(), key],
        label,
        field,
        isRepeated: slot.isRepeated,
      });
      const isOpen = isCommon || !isSame(value[key], shape.blank);
      (isOpen ? open : folded).push(entry);
      if (!isOpen && !key.startsWith("@")) names.push(label.toLowerCase());
    }
    const listed = names.slice(0, 4).join(", ") + (names.length > 4 ? ", …" : "");
    const summary = el("summary", "", "More", el("small", "", ` ${listed}`));
    return el(
      "div",
      "fields",
      ...open,
      folded.length > 0 && el("details", "", summary, el("div", "fields", ...folded)),
    );
  }

  /** A list's items, or a map's rows. @param {Shape} shape @param {Slot} slot */
  #rows({ kind, item = JSON_SHAPE, keyStart = "" }, slot) {
    const isMap = kind === "map";
    /** @type {{key: string, was: string | null, value: Value}[]} */
    const rows = isMap ? slot.get().rows : slot.get().map((/** @type {Value} */ value) => ({ key: "", value }));
    // An item that was added and left blank does not count.
    const items = () => rows.filter(({ was, value }) => was !== null || !isSame(value, item.blank));
    const changed = () => whole.dispatchEvent(new Event("input", { bubbles: true }));

    /** @param {(typeof rows)[number]} row */
    const draw = (row) => {
      const path = () => [...slot.path(), isMap ? row.key.trim() : [...items(), row].indexOf(row)];
      const rename = (/** @type {string} */ key) => {
        row.key = key;
        element.ariaLabel = `${slot.label}: ${isMap ? key : rows.indexOf(row) + 1}`;
      };
      const set = (/** @type {Value} */ value) => Object.assign(row, { value });
      const [label, isRepeated] = [isMap ? "Value" : "Item", slot.isRepeated || rows[0] !== row];
      const own = { get: () => row.value, set, path, label, isRepeated };
      const control = item.kind === "group" ? this.#group(item, own) : this.#control(item, own);
      const name = { get: () => row.key, set: rename, path: slot.path, label: "Name", field: { example: "name" } };
      const up = smallButton("↑", "Move up", () => {
        const place = rows.indexOf(row);
        if (!place) return;
        rows.splice(place - 1, 0, ...rows.splice(place, 1));
        element.after(element.previousElementSibling ?? "");
        if (place === 1) focusIn(element); // the first row has no such button
        changed();
      });
      const remove = smallButton("✕", "Remove", () => {
        rows.splice(rows.indexOf(row), 1);
        add.focus();
        element.remove();
        changed();
      });
      const key = isMap && el("div", "key", this.#text(name, true));
      const top = el("div", "line", key, item.kind === "group" ? el("span", "spacer") : control, up, remove);
      const element = this.#spot(`row ${item.kind}`, path, "", top);
      if (item.kind === "group") element.append(control);
      element.role = "group";
      rename(row.key);
      return element;
    };

    const add = smallButton("+ Add", `Add to ${slot.label}`, () => {
      const row = { key: keyStart, was: null, value: structuredClone(item.blank) };
      rows.push(row);
      add.before(draw(row));
      focusIn(add.previousElementSibling);
      changed();
    });
    add.className = "add";
    const whole = el("div", { className: "rows", role: "group", ariaLabel: slot.label }, ...rows.map(draw), add);
    if (!isMap) whole.addEventListener("input", () => slot.set(items().map(({ value }) => value)));
    return whole;
  }
}
