// The workflows and the runs, in a browser. VS Code has a view of its own for these.

import { dialog } from "./dialog.js";
import { badge, button, byId, el, field, moment, runName, select, show, withHandled } from "./dom.js";
import { host } from "./hosts.js";
import { open, showsPresentText, state, watch } from "./state.js";

const nav = byId("lists");
const content = el("div", { id: "listed" });
const fold = button("☰", () => unfold(content.hidden === true), {
  id: "fold",
  className: "plain",
  ariaLabel: "Workflows and runs",
  title: "Show or hide the workflows and runs",
});
/** There the lists lie over the page, as navigation.css has it. */
const narrow = matchMedia("(width < 900px)");
let listedRuns = 30;

/** @param {boolean} isOpen */
function unfold(isOpen) {
  if (!isOpen && content.contains(document.activeElement)) fold.focus();
  content.hidden = !isOpen;
  fold.ariaExpanded = `${isOpen}`;
}

/** A list is one tab stop, and the arrow keys move in it. @param {string} name @param {HTMLElement[]} rows */
function list(name, rows) {
  const element = el("ul", { ariaLabel: name }, ...rows);
  const links = [...element.querySelectorAll("a")];
  /** @param {EventTarget | null | undefined} stop */
  const stopAt = (stop) => {
    for (const one of links) one.tabIndex = one === stop ? 0 : -1;
  };
  stopAt(links.find(({ ariaCurrent }) => ariaCurrent) ?? links[0]);
  element.addEventListener("focusin", ({ target }) => stopAt(target));
  element.onkeydown = (event) => {
    const at = links.indexOf(/** @type {HTMLAnchorElement} */ (event.target));
    const place = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    links[place]?.focus();
  };
  element.onclick = () => void (narrow.matches && unfold(false));
  return element;
}

async function newWorkflow() {
  const template = select(Object.entries(await host.ask("templates")));
  const name = el("input", { required: true });
  const root = state.lists?.workflows.find(({ path }) => path === state.view.path)?.root;
  const fields = [field("Name", name, "Lower-case letters, digits and hyphens."), field("Template", template)];
  dialog("New workflow", fields, "Create", async () => {
    const { path } = await host.ask("create", { root, id: name.value.trim(), template: template.value });
    open({ path, run: "latest" });
    unfold(!narrow.matches);
  });
}

/** @param {string} path @param {string} run @param {boolean} isCurrent @param {(Node | string)[]} children */
function link(path, run, isCurrent, ...children) {
  const href = `#${new URLSearchParams({ path, run })}`;
  return el("li", "", el("a", { href, title: path, ariaCurrent: isCurrent ? "page" : null }, ...children));
}

function draw() {
  const { lists, view } = state;
  if (!lists) return;
  const [first] = lists.workflows;
  if (!view.path && first) return open({ path: first.path, run: "latest" });
  if (!view.path) unfold(true); // for New workflow
  const workflows = () =>
    lists.workflows.map(({ path, id }) => link(path, "latest", path === view.path && showsPresentText(), id));
  const runs = () =>
    lists.runs
      .slice(0, listedRuns)
      .map((run) =>
        link(
          run.path,
          run.id,
          run.id === view.run,
          el("span", "", run.workflowId),
          state.undoneRuns[run.id] ? badge("undone", `${run.status}, ${state.undoneRuns[run.id]}`) : badge(run.status),
          el("small", "", `${runName(run)} · ${moment(run.createdAt)}${withHandled(run.handled)}`),
        ),
      );
  const more = () => {
    listedRuns += 100;
    draw();
  };
  show(content, [lists, view, listedRuns, state.undoneRuns], () => [
    el("h2", "", "Workflows"),
    list("Workflows", workflows()),
    el("p", "", el("a", { href: `/design${location.search}`, className: "away" }, "Designer →")),
    button("New workflow", newWorkflow),
    el("h2", "", "Runs"),
    lists.runs.length ? list("Runs", runs()) : el("p", "quiet", "None yet."),
    lists.runs.length > listedRuns && button("Earlier runs", more),
  ]);
}

if (!host.inPanel) {
  nav.hidden = false;
  nav.append(fold, content);
  unfold(!narrow.matches);
  narrow.onchange = () => unfold(!narrow.matches);
  nav.onkeydown = ({ key }) => void (key === "Escape" && narrow.matches && unfold(false));
  for (const type of ["pointerdown", "focusin"]) {
    document.querySelector("main")?.addEventListener(type, () => narrow.matches && unfold(false));
  }
  watch(["lists", "view", "undoneRuns"], draw);
}
