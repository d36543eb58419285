// Finds a node by its id, its title or its prompt.

/** @import { GraphNode } from "./server" */
import { byId, counted, el, figure } from "./dom.js";
import { nodes } from "./graph.js";
import { lookAt } from "./looking.js";
import { state, watch } from "./state.js";

const MOST_LISTED = 50;
const input = el("input", {
  role: "combobox",
  ariaLabel: "Find a node",
  ariaAutoComplete: "list",
  placeholder: "Id, title or prompt",
  spellcheck: false,
});
const list = el("div", { id: "found", role: "listbox", ariaLabel: "Nodes found" });
const tally = el("p", { className: "quiet", role: "status" });
const box = el("div", { id: "search", role: "search", hidden: true }, input, list, tally);
/** @type {GraphNode[]} */
let found = [];
let place = 0;

/** Case, accents and the kind of gap between words do not count. @param {string} text */
const plain = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ");

/** @type {WeakMap<GraphNode, string[]>} */
const searched = new WeakMap();

/** Lower is better, and -1 no match. @param {GraphNode} node @param {string} query */
function rank(node, query) {
  if (!searched.has(node)) searched.set(node, [node.id, node.title, node.text].map(plain));
  const [id = "", title = "", text = ""] = searched.get(node) ?? [];
  const hasAll = (/** @type {string} */ where) => query.split(" ").every((word) => where.includes(word));
  if (!hasAll(`${id} ${title} ${text}`)) return -1;
  const names = [id, title];
  return [
    names.includes(query),
    names.some((name) => name.startsWith(query)),
    names.some((name) => name.includes(query)),
    hasAll(`${id} ${title}`),
    text.includes(query),
    true,
  ].indexOf(true);
}

/** From a little before what the name does not explain. @param {GraphNode} node @param {string} query */
function excerpt({ id, title, text }, query) {
  const wanted = query.split(" ").find((word) => !plain(`${id} ${title}`).includes(word));
  if (!wanted) return "";
  const words = text.split(/\s+/);
  const first = Math.max(0, words.findIndex((word) => plain(word).includes(wanted)) - 3);
  return `${first ? "…" : ""}${words.slice(first, first + 20).join(" ")}`.slice(0, 300);
}

/** @param {GraphNode | undefined} [kept] stays the one that Enter takes */
function search(kept) {
  const query = box.hidden ? "" : plain(input.value).trim();
  const ranked = query ? nodes.map(({ node }) => ({ node, rank: rank(node, query) })) : [];
  const all = ranked.filter((one) => one.rank >= 0).sort((a, b) => a.rank - b.rank);
  const marked = new Set(all.map(({ node }) => node));
  for (const { node, element } of nodes) element.classList.toggle("found", marked.has(node));
  found = [...marked].slice(0, MOST_LISTED);
  list.replaceChildren(
    ...found.map((node, at) =>
      el(
        "div",
        { id: `found-${at}`, role: "option", onclick: () => take(node) },
        el(
          "div",
          "one-line",
          el("b", "", node.title),
          el("small", "", ` ${node.kind}${node.id === node.title ? "" : ` ${node.id}`}`),
        ),
        el("div", "one-line quiet", excerpt(node, query)),
      ),
    ),
  );
  list.hidden = !found.length;
  input.ariaExpanded = `${found.length > 0}`;
  const closed = nodes.some(({ node }) => node.canOpen && !node.isOpen) ? " Collapsed calls are not searched." : "";
  const cut = all.length > found.length ? `, of which the first ${figure(found.length)} are listed` : "";
  tally.textContent = query && `${all.length ? `${counted(all.length, "node")}${cut}.` : "No node has this."}${closed}`;
  moveTo(found.findIndex(({ id }) => id === kept?.id));
}

/** @param {number} to */
function moveTo(to) {
  place = Math.max(0, Math.min(found.length - 1, to));
  for (const [at, row] of [...list.children].entries()) row.ariaSelected = `${at === place}`;
  list.children[place]?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
}

function close() {
  box.hidden = true;
  search();
}

/** @param {GraphNode | undefined} node */
function take(node) {
  if (!node) return;
  close();
  lookAt({ node: node.id });
}

/** With the last search, which typing replaces, at the node that it led to. */
export function openSearch() {
  if (!state.picture) return;
  box.hidden = false;
  box.style.top = `${byId("canvas").offsetTop + 4}px`;
  input.focus();
  input.select();
  search(nodes.find(({ element }) => element.matches(".selected"))?.node);
}

input.setAttribute("aria-controls", list.id);
input.oninput = () => search();
input.onblur = close;
box.onmousedown = (event) => void (event.target !== input && event.preventDefault()); // the field keeps the focus
input.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8 }[event.key];
  if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
  event.preventDefault();
  event.stopPropagation();
  if (step) moveTo(place + step);
  else if (event.key === "Enter") take(found[place]);
  else byId("canvas").focus();
};
byId("board").append(box);
watch(["picture"], () => box.hidden || search(found[place]));
