// The project, its preview and its actions, and what is wrong with any of them.

import { dialog } from "../../web/page/dialog.js";
import { badge, button, byId, el, field, select, show } from "../../web/page/dom.js";
import { host } from "../../web/page/hosts.js";
import { implement } from "./handover.js";
import { ask, openProject, state, watch } from "./state.js";
import { savedSign, showVersions } from "./versions.js";

/** @type {Record<string, [string, string]>} */
const PREVIEWS = {
  installing: ["running", "Installing packages…"],
  starting: ["running", "Starting the preview…"],
  running: ["success", "Preview running"],
};

function newProject() {
  const name = el("input", { required: true });
  const kind = select([
    ["html", "HTML: static files, with nothing to install"],
    ["react", "React: a Vite app, which needs Node.js"],
  ]);
  dialog("New project", [field("Name", name), field("Kind", kind)], "Create", async () => {
    const project = name.value.trim();
    await ask("create", { project, react: kind.value === "react" });
    openProject(project);
  });
}

function drawHeader() {
  const { projects, project, preview, view, connected } = state;
  if (!view.design && projects?.[0]) return openProject(projects[0]);
  document.title = view.design ? `${view.design} · Designer` : "Designer";
  const [status, disabled] = [PREVIEWS[preview.status], !connected];
  show(byId("header"), [projects, view, !!project, status, disabled], () => {
    const picker = select(
      [...new Set([...(projects ?? []), view.design ?? ""])].filter(Boolean).map((name) => [name, name]),
      view.design,
    );
    Object.assign(picker, { ariaLabel: "Project", onchange: () => openProject(picker.value) });
    return [
      el("h1", "", "Designer"),
      !!projects?.length && picker,
      !!projects?.length && button("New project", newProject, { disabled }),
      status && badge(...status),
      status && button("Stop preview", () => ask("stopPreview"), { disabled }),
      el(
        "div",
        "buttons",
        !host.inPanel && el("a", { href: `/${location.search}` }, "Workflows"),
        project && savedSign,
        project && button("Versions", showVersions, { disabled }),
        project && button("Implement this design", implement, { disabled }),
      ),
    ];
  });
}

function drawNotices() {
  const { fault, project, preview, connected, handedOver } = state;
  const isIdle = project?.isReact && !PREVIEWS[preview.status];
  const graph =
    handedOver && `/${location.search}#${new URLSearchParams({ path: handedOver.path, run: handedOver.runId })}`;
  show(byId("notices"), [fault, project?.problems, isIdle, preview, connected, handedOver], () => [
    !connected && el("p", "notice bad", `${host.lost} What you see may be out of date.`),
    fault && el("p", "notice bad", fault),
    isIdle &&
      el(
        "div",
        `notice buttons ${preview.fault ? "bad" : ""}`,
        button("Start preview", () => ask("startPreview", { commands: preview.commands }), { className: "primary" }),
        el("span", "", "This runs the project's own code: ", el("code", "", preview.commands.join(" && "))),
      ),
    isIdle && preview.fault && el("pre", "notice bad", preview.fault),
    ...(project?.problems ?? []).map((problem) => el("p", "notice", problem)),
    handedOver &&
      el(
        "p",
        "notice good",
        `Run ${handedOver.runId.slice(0, 6)} has a copy of this design, which later changes do not reach. `,
        host.inPanel
          ? button("Show its graph", () => host.ask("showGraph", handedOver), { className: "link" })
          : el("a", { href: graph }, "Show its graph"),
      ),
  ]);
}

function drawEmpty() {
  const { projects, project, view } = state;
  const isFirst = projects?.length === 0 && !view.design;
  byId("empty").hidden = !(isFirst || project?.frames.length === 0);
  show(byId("empty"), isFirst, () =>
    isFirst
      ? [
          el("h2", "", "Turn an idea into screens"),
          el("p", "quiet", "An agent draws them as frames. You point at what should change."),
          button("New project", newProject, { className: "primary" }),
        ]
      : [
          el("h2", "", "No frame yet"),
          el("p", "quiet", "Describe the interface in the conversation. Its screens appear here."),
        ],
  );
}

watch(["projects", "project", "preview", "view", "connected"], drawHeader);
watch(["fault", "project", "preview", "connected", "handedOver"], drawNotices);
watch(["projects", "project"], drawEmpty);
