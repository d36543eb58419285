// The files that an activation changed, as git saw them.

/** @import { NodeMark } from "./server" */
import { attempt, button, el } from "./dom.js";
import { host } from "./hosts.js";
import { state } from "./state.js";

const MOST_LINES = 5000;

/** @param {string} patch */
function coloured(patch) {
  const lines = patch.replace(/^diff --git [\s\S]*?\n(?=@@)/, "").split("\n");
  const kindOf = (/** @type {string} */ line) => ({ "+": "added", "-": "removed", "@": "quiet" })[line.charAt(0)] ?? "";
  const rest = lines.length > MOST_LINES ? '… "specflow diff" prints the rest.' : "";
  return el("pre", "patch", ...lines.slice(0, MOST_LINES).map((line) => el("div", kindOf(line), line)), rest);
}

/** @param {string} node @param {NodeMark} mark */
export function changeList(node, { changes, changed, activation }) {
  const of = { runId: state.run?.id, node, activation };
  const files = changes.map(({ path, status, oldPath }) => {
    const name = oldPath ? `${oldPath} → ${path}` : path;
    const file = el("details", "", el("summary", "", el("span", "quiet", `${status} `), name));
    file.ontoggle = () =>
      attempt(async () => {
        if (file.open) file.replaceChildren(file.children[0] ?? "", coloured(await host.ask("patch", { ...of, path })));
      });
    return file;
  });
  const inEditor = host.inPanel && button("Open the diff", () => host.ask("showChanges", of), { className: "link" });
  return [el("p", "", el("b", "", `${changed} file${changed === 1 ? "" : "s"} changed `), inEditor), ...files];
}
