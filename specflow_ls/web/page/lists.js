// The workflows and the runs, in a browser. VS Code has a view of its own for these.

import { dialog } from "./dialog.js";
import { badge, button, byId, el, field, moment, runName, select, show, withHandled } from "./dom.js";
import { host } from "./hosts.js";
import { open, showsPresentText, state, watch } from "./state.js";

const nav = byId("lists");
let listedRuns = 30;

async function newWorkflow() {
  const template = select(Object.entries(await host.ask("templates")));
  const name = el("input", { required: true });
  const root = state.lists?.workflows.find(({ path }) => path === state.view.path)?.root;
  const fields = [field("Name", name, "Lower-case letters, digits and hyphens."), field("Template", template)];
  dialog("New workflow", fields, "Create", async () => {
    const { path } = await host.ask("create", { root, id: name.value.trim(), template: template.value });
    open({ path, run: "latest" });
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
  show(nav, [lists, view, listedRuns, state.undoneRuns], () => [
    el("h2", "", "Workflows"),
    el("ul", { ariaLabel: "Workflows" }, ...workflows()),
    el("p", "", el("a", { href: `/design${location.search}`, className: "away" }, "Designer →")),
    button("New workflow", newWorkflow),
    el("h2", "", "Runs"),
    lists.runs.length ? el("ul", { ariaLabel: "Runs" }, ...runs()) : el("p", "quiet", "None yet."),
    lists.runs.length > listedRuns && button("Earlier runs", more),
  ]);
}

if (!host.inPanel) {
  nav.hidden = false;
  watch(["lists", "view", "undoneRuns"], draw);
}
