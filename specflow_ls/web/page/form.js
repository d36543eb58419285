// A form for a part of the workflow. The server tries what is typed as it is typed, and says what is wrong with it.

/** @import { Form, Shape, Verdict } from "./server" */
/** @import { Path, Value } from "./fields.js" */
import { dialog } from "./dialog.js";
import { byId, capitalised, el, inert, show } from "./dom.js";
import { Fields, focusIn, isSame } from "./fields.js";
import { host } from "./hosts.js";
import { state, update, watch } from "./state.js";

/** @typedef {{section: string, name?: string, target?: string}} Subject */

const PAUSE = 250; // milliseconds without typing
/** @type {PartForm | "opening" | undefined} */
let current;

/**
 * @param {Subject} subject @param {string} title @param {string} label of its main button
 * @param {Path} [focus] a field, or a map's row, which is added if it is missing
 */
export async function openForm(subject, title, label, focus) {
  if (current) return;
  current = "opening";
  try {
    const about = { path: state.view.path, ...subject };
    const form = await host.ask("openForm", about);
    const first = await host.ask("fillForm", { ...about, base: form.value, value: form.value });
    current = new PartForm(about, form, first, title, label, focus);
  } catch (error) {
    current = undefined;
    throw error;
  }
}

class PartForm {
  #about;
  #shape;
  /** As the file had it. */
  #base;
  /** What the fields of the present kind began with. @type {Value} */
  #start;
  /** @type {Value} */
  #value;
  /** What was typed under any kind of node. @type {Record<string, Value>} */
  #held = {};
  /** Each prompt file as it was read, and as it is typed. @type {Map<string, [string | null, string]>} */
  #files = new Map();
  #fields;
  #fileEntries = el("div", "fields");
  #body = el("div", "body");
  #elsewhere = el("div", "problems");
  #anyway = el("button", { type: "button", hidden: true });
  #conflict = el("div", { className: "buttons notice", hidden: true });
  #box;
  #timer = 0;
  #asked = 0;
  #switching = Promise.resolve();
  #wasSent = false;
  #isTouched = false;
  #hasFailed = false;
  /** @type {string[]} */
  #hidden = [];

  /**
   * @param {Subject & {path?: string}} about @param {Form} form @param {Verdict} first
   * @param {string} title @param {string} label @param {Path} [focus]
   */
  constructor(about, form, first, title, label, focus) {
    this.#about = about;
    this.#shape = form.shape;
    this.#base = form.value;
    this.#start = this.#isNew ? form.value : form.shape.blank;
    this.#value = structuredClone(form.value);
    if (focus) addRow(this.#shape, this.#value, focus);
    this.#fields = this.#build();
    const converts = state.unready === "version 1" && el("p", "notice", "This also converts the file to version 2.");
    const scrolled = el("div", "scrolled", converts, this.#body);
    const submit = dialog(title, [scrolled, this.#elsewhere, this.#conflict], label, () => this.#save());
    const box = /** @type {HTMLDialogElement} */ (submit.closest("dialog"));
    this.#box = box;
    box.classList.add("authoring");
    submit.after(this.#anyway);
    this.#anyway.textContent = `${label} anyway`;
    this.#anyway.onclick = () => {
      this.#anyway.value = "pressed";
      submit.click();
    };
    this.#conflict.append(
      el("span", "spacer", "The file has other changes to the same fields."),
      el("button", { type: "button", onclick: () => this.#settle("mine") }, "Keep mine"),
      el("button", { type: "button", onclick: () => this.#settle("theirs") }, "Take the file's"),
    );
    box.addEventListener("input", ({ target }) => this.#onInput(target));
    // What is typed now would not be in what is being saved.
    box.addEventListener("beforeinput", (event) => submit.ariaBusy && event.preventDefault());
    const guard = (/** @type {Event} */ event) => this.#isTouched && event.preventDefault();
    addEventListener("beforeunload", guard);
    box.addEventListener("close", () => {
      removeEventListener("beforeunload", guard);
      clearTimeout(this.#timer);
      current = undefined;
      if (box.returnValue === "saved" && about.section !== "workflow") byId("canvas").focus();
    });
    this.#show(first);
    this.#focusFirst(focus);
    void this.check();
  }

  get #isNew() {
    return this.#about.section.startsWith("new");
  }

  #build() {
    const fields = new Fields(this.#shape, this.#value);
    this.#body.replaceChildren(fields.element);
    this.#fileEntries.replaceChildren();
    fields.spotAt(["promptFile"])?.element.after(this.#fileEntries);
    return fields;
  }

  /** @param {Path} [wanted] */
  #focusFirst(wanted) {
    const own = this.#fields.spots.filter((one) => one.path().length === 1 && one.element.checkVisibility());
    const isOpen = (/** @type {Element} */ element) => element.querySelector("select")?.value === "";
    const main = this.#isNew
      ? (own.find(({ element }) => isOpen(element))?.element ?? own[0]?.element)
      : ([...this.#body.querySelectorAll("textarea")].find((one) => one.checkVisibility())?.parentElement ??
        own.find((one) => one.path()[0] !== "kind")?.element);
    focusIn(wanted ? this.#fields.spotAt(wanted)?.element : main);
  }

  /** @param {EventTarget | null} target */
  #onInput(target) {
    this.#isTouched = true;
    this.#anyway.hidden = true;
    this.#asked += 1;
    this.#say("");
    clearTimeout(this.#timer);
    if (target instanceof Node && this.#fields.spotAt(["kind"])?.element.contains(target)) {
      this.#switching = this.#switching.then(() => this.#switchKind()).catch((error) => this.#say(error.message));
    } else {
      const isTyping = target instanceof Element && target.matches("textarea, input:not([type=checkbox])");
      this.#timer = setTimeout(() => this.check(), isTyping ? PAUSE : 0);
    }
  }

  /** What both kinds have is kept, and the rest comes back with its kind. */
  async #switchKind() {
    const { kind } = this.#value;
    const { shape, value } = await host.ask("openForm", { ...this.#about, kind });
    if (kind !== this.#value.kind) return; // the next switch is waiting
    const known = new Set(this.#shape.fields?.map(({ key }) => key));
    const start = /** @type {Value} */ (value);
    const next = structuredClone(start);
    for (const [key, one] of Object.entries(this.#value)) {
      if (!known.has(key)) Object.assign(next, key in next ? {} : { [key]: one });
      else if (isSame(one, this.#start[key])) delete this.#held[key];
      else this.#held[key] = one;
    }
    for (const { key, shape: own } of shape.fields ?? []) {
      const isOffered = own.options?.some((one) => one.value === this.#held[key]) ?? true;
      if (key in this.#held && isOffered) next[key] = this.#held[key];
    }
    const hadFocus = this.#body.contains(document.activeElement);
    [this.#shape, this.#start, this.#value] = [shape, start, Object.assign(next, { kind })];
    this.#fields = this.#build();
    for (const { element, path } of this.#fields.spots) {
      element.hidden = path().length === 1 && this.#hidden.includes(`${path()[0]}`);
    }
    if (hadFocus) focusIn(this.#fields.spotAt(["kind"])?.element);
    await this.check();
  }

  /** @param {"no" | "if sound" | "anyway"} save */
  async #ask(save) {
    const [pickers, number] = [this.#fields.pickers, ++this.#asked];
    const verdict = await host.ask("fillForm", {
      ...this.#about,
      base: this.#base,
      value: this.#value,
      files: Object.fromEntries(this.#files),
      asked: save === "no" ? pickers.map((one) => [one.path(), one.isKey]) : [],
      save,
    });
    if (number !== this.#asked) return { verdict, isCurrent: false };
    for (const [place, choices] of verdict.choices.entries()) pickers[place]?.offer(choices);
    this.#show(verdict);
    return { verdict, isCurrent: true };
  }

  async check() {
    if (this.#box.querySelector(".primary[aria-busy]")) return;
    const number = this.#asked + 1;
    try {
      if ((await this.#ask("no")).isCurrent && this.#hasFailed) this.#say("");
    } catch (error) {
      if (number !== this.#asked) return;
      this.#say(/** @type {Error} */ (error).message);
      this.#hasFailed = true;
    }
  }

  /** @param {string} fault */
  #say(fault) {
    this.#hasFailed = false;
    const line = this.#box.querySelector(".fault");
    if (line) line.textContent = inert(fault);
  }

  async #save() {
    const save = this.#anyway.value ? "anyway" : "if sound";
    [this.#anyway.value, this.#wasSent] = ["", true];
    await this.#switching;
    clearTimeout(this.#timer);
    const { verdict } = await this.#ask(save);
    if (verdict.outcome === "sound" || (verdict.outcome === "breaks" && save === "anyway")) {
      const { node, edge } = verdict;
      if (node !== null || edge !== null) update({ selected: node !== null ? { node } : { edge: `${edge}` } });
      this.#box.returnValue = "saved";
      return;
    }
    this.#anyway.hidden = verdict.outcome !== "breaks";
    const wrong = this.#body.querySelector(".problems .bad")?.closest("[data-described-by]");
    if (wrong && !wrong.contains(document.activeElement)) focusIn(wrong);
    wrong?.scrollIntoView({ block: "nearest" });
    throw new Error(
      verdict.outcome === "breaks"
        ? "Nothing was changed, since this would add an error to the workflow."
        : "Nothing was changed. Fix what is marked first.",
    );
  }

  /** @param {"mine" | "theirs"} side */
  async #settle(side) {
    try {
      const { verdict, isCurrent } = await this.#ask("no");
      if (!isCurrent || !verdict.conflict) return;
      [this.#base, this.#value] = [verdict.conflict.base, verdict.conflict[side]];
      for (const [name, [read, typed]] of this.#files) {
        const now = verdict.files[name] ?? null;
        if (name in verdict.files && now !== read) this.#files.set(name, [now, side === "mine" ? typed : (now ?? "")]);
      }
      this.#fields = this.#build();
      this.#say("");
      this.#box.querySelector(".primary")?.closest("button")?.focus();
      await this.check();
    } catch (error) {
      this.#say(/** @type {Error} */ (error).message);
    }
  }

  /** @param {Verdict} verdict */
  #show({ problems, hidden, examples, notes, files, conflict }) {
    this.#showFiles(files);
    [this.#hidden, this.#conflict.hidden] = [hidden, !conflict];
    const spots = this.#fields.spots;
    for (const { element, path, note } of spots.filter((one) => one.path().length === 1)) {
      const [key, input] = [`${path()[0]}`, element.querySelector("input, textarea")];
      element.hidden = hidden.includes(key) && !element.contains(document.activeElement);
      show(note, notes[key], () => [notes[key]]);
      if (key in examples) input?.setAttribute("placeholder", `${examples[key]}`);
    }
    const placed = problems.map((problem) => ({ problem, spot: this.#fields.spotAt(problem.path) }));
    /** @param {HTMLElement} holder @param {typeof problems} own */
    const list = (holder, own) =>
      show(holder, own, () =>
        own.map(({ severity, message }) =>
          el("p", severity === "error" ? "bad" : "", `${capitalised(severity)}: ${message}`),
        ),
      );
    for (const spot of [...spots, undefined]) {
      const input = /** @type {HTMLInputElement | null | undefined} */ (
        spot?.element.querySelector("input, textarea, select:not(.form)")
      );
      // Nobody is told off for a field that they have not come to yet.
      const isEarly = this.#isNew && !this.#wasSent && input?.value === "";
      const own = isEarly ? [] : placed.filter((one) => one.spot === spot).map(({ problem }) => problem);
      list(spot?.problems ?? this.#elsewhere, own);
      const isWrong = own.some(({ severity }) => severity === "error");
      if (input?.closest("[data-described-by]") === spot?.element && input) input.ariaInvalid = `${isWrong}`;
      const fold = spot?.element.closest("details");
      if (fold && isWrong) fold.open = true;
    }
  }

  /** A text that nobody has typed in follows its file. @param {Verdict["files"]} files */
  #showFiles(files) {
    let isStale = this.#fileEntries.childElementCount !== Object.keys(files).length;
    for (const [name, now] of Object.entries(files)) {
      const [read, typed] = this.#files.get(name) ?? [];
      const follows = typed === undefined || (typed === (read ?? "") && now !== read);
      if (follows) this.#files.set(name, [now, now ?? ""]);
      isStale ||= follows || !this.#fields.spotAt(["@files", name]);
    }
    if (!isStale) return;
    const entries = Object.entries(files).map(([name, now]) => {
      const pair = this.#files.get(name) ?? [null, ""];
      const help = now === null ? "This file does not exist yet. Type its text to create it." : "";
      return this.#fields.entry(
        { kind: "text", blank: "" },
        {
          get: () => pair[1],
          set: (text) => pair.splice(1, 1, text),
          path: () => ["@files", name],
          label: `Text of ${name}`,
          field: { isLong: true, help },
        },
      );
    });
    this.#fileEntries.replaceChildren(...entries);
  }
}

/** @param {Shape} shape @param {Value} value @param {Path} path */
function addRow(shape, value, [field, key]) {
  const item = shape.fields?.find((one) => one.key === field)?.shape.item;
  const rows = value[`${field}`]?.rows;
  if (item && key && rows?.every((/** @type {Value} */ row) => row.key !== key)) {
    rows.push({ key, was: null, value: structuredClone(item.blank) });
  }
}

watch(["outline", "broken", "problems", "connected"], () => current instanceof PartForm && void current.check());
