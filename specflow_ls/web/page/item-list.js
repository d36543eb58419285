// A list to pick an item from. Only the rows in view exist, so 10,000 cost no more than ten.

/** @import { Group } from "./items.js" */
import { arrange, badge, counted, el, figure, show } from "./dom.js";
import { GROUPS, MERGE_GROUPS, rowAt, tallyOf } from "./items.js";
import { listAt } from "./state.js";

const [ROW, IN_VIEW, SPARE] = [24, 8, 4]; // pixels, as in items.css, and rows
/** Others keep their order, so that rows do not jump as items end. @type {Group[]} */
const FIRST = ["waiting", "failed"];
let made = 0;

export class ItemList {
  #id = `items-${++made}`;
  #scope;
  #pick;
  /** @type {Group | "all"} */
  #only = "all";
  /** The numbers of the items that pass the filters. @type {number[]} */
  #order = [];
  /** @type {number | undefined} */
  #picked;
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #chips;
  #search = el("input", { type: "search", placeholder: "Filter by text or number", ariaLabel: "Filter the items" });
  #sheet = el("div", { className: "rows", role: "presentation" });
  #box = el("div", { className: "item-list", role: "listbox", ariaLabel: "Items", tabIndex: 0 }, this.#sheet);
  #none = el("p", "quiet");

  /** @param {string} scope @param {boolean} isMerge @param {(index: number) => void} pick */
  constructor(scope, isMerge, pick) {
    this.#scope = scope;
    this.#pick = pick;
    this.isMerge = isMerge;
    /** @type {[Group | "all", string][]} */
    const groups = [["all", "all"], ...(isMerge ? MERGE_GROUPS : GROUPS)];
    this.#chips = groups.map(([group, word]) => {
      const onclick = () => this.#filter(group === this.#only ? "all" : group);
      return { group, word, chip: el("button", { type: "button", className: `chip ${group}`, onclick }) };
    });
    const chips = el(
      "div",
      { className: "buttons", role: "group", ariaLabel: "Items to show" },
      ...this.#chips.map(({ chip }) => chip),
    );
    this.element = el("div", "item-picker", chips, this.#search, this.#box, this.#none);
    this.#search.oninput = () => this.#filter(this.#only);
    this.#box.onscroll = () => this.#drawRows();
    this.#box.onkeydown = (event) => this.#move(event);
    this.#search.onkeydown = (event) => {
      if (["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) this.#move(event);
    };
  }

  /** @param {number | undefined} picked */
  update(picked) {
    const [tally, labels] = [tallyOf(this.#scope, this.isMerge), listAt(this.#scope)?.labels ?? []];
    if (!tally) return;
    for (const { group, word, chip } of this.#chips) {
      const count = group === "all" ? tally.total : tally.counts[group];
      const text = group === "all" ? `All ${figure(count)}` : `${figure(count)} ${word}`;
      if (chip.textContent !== text) chip.textContent = text;
      chip.hidden = !count && group !== this.#only;
      chip.ariaPressed = `${group === this.#only}`;
    }
    const text = this.#search.value.trim().toLowerCase();
    /** @type {number[][]} */
    const ranks = [[], [], []];
    for (const [index, group] of tally.groups.entries()) {
      const fits = !text || text === `${index}` || labels[index]?.toLowerCase().includes(text);
      if (fits && (this.#only === "all" || this.#only === group)) ranks.at(FIRST.indexOf(group))?.push(index);
    }
    this.#order = ranks.flat();
    this.#search.hidden = tally.total <= IN_VIEW;
    this.#box.hidden = !this.#order.length;
    this.#none.textContent = this.#order.length
      ? ""
      : tally.total
        ? `None of the ${counted(tally.total, "item")} fits.`
        : "The list is empty.";
    this.#sheet.style.height = `${this.#order.length * ROW}px`;
    if (picked !== this.#picked) this.#scrollTo(picked);
    this.#picked = picked;
    this.#drawRows();
  }

  /** @param {Group | "all"} only */
  #filter(only) {
    [this.#only, this.#box.scrollTop] = [only, 0];
    this.update(this.#picked);
  }

  /** @param {number | undefined} index */
  #scrollTo(index) {
    const top = this.#order.indexOf(index ?? -1) * ROW;
    if (top >= 0) this.#box.scrollTop = Math.min(top, Math.max(this.#box.scrollTop, top - (IN_VIEW - 1) * ROW));
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const [at, last] = [this.#order.indexOf(this.#picked ?? -1), this.#order.length - 1];
    const places = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + IN_VIEW,
      PageUp: at - IN_VIEW,
      Home: 0,
      End: last,
      Enter: at,
    };
    const place = Object.entries(places).find(([key]) => key === event.key)?.[1];
    if (place === undefined) return;
    event.preventDefault();
    const index = this.#order[Math.max(0, Math.min(last, place))];
    if (index !== undefined) this.#pick(index);
  }

  #drawRows() {
    const first = Math.max(0, Math.floor(this.#box.scrollTop / ROW) - SPARE);
    const before = this.#rows;
    this.#rows = new Map();
    for (const [offset, index] of this.#order.slice(first, first + IN_VIEW + 2 * SPARE + 1).entries()) {
      const row =
        before.get(index) ??
        el("div", { id: `${this.#id}-${index}`, role: "option", onclick: () => this.#pick(index) });
      const item = rowAt(this.#scope, index, this.isMerge);
      show(row, item, () => [
        el("span", "quiet", `${index}`),
        el("span", { className: "one-line", title: item?.label }, item?.label),
        item && badge(item.status, item.words),
      ]);
      row.style.top = `${(first + offset) * ROW}px`;
      Object.assign(row, {
        ariaSelected: `${index === this.#picked}`,
        ariaPosInSet: `${first + offset + 1}`,
        ariaSetSize: `${this.#order.length}`,
      });
      this.#rows.set(index, row);
    }
    arrange(this.#sheet, [...this.#rows.values()]);
    this.#box.setAttribute("aria-activedescendant", this.#rows.get(this.#picked ?? -1)?.id ?? "");
  }
}
