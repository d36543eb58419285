// The files that a run or an activation changed, as git saw them.

/** @import { FileDiff, NodeMark } from "./server" */
import { attempt, button, counted, el } from "./dom.js";
import { host } from "./hosts.js";
import { plainAddress, state } from "./state.js";

const OPEN_LINES = 400; // of a diff's files, those are open that fit in so many

/** @param {string} line */
const kindOf = (line) => ({ "+": "added", "-": "removed", "@": "quiet", "\\": "quiet" })[line.charAt(0)] ?? "";

/** @param {{status: string, path: string, oldPath: string | null}} file */
const nameOf = ({ status, path, oldPath }) => [
  el("span", "quiet", `${status} `),
  oldPath ? `${oldPath} → ${path}` : path,
];

/** @param {FileDiff} file */
function linesOf({ lines, facts, isCut }) {
  const none = facts.includes("binary") ? "A binary file has no lines to show." : "No line has changed.";
  if (!lines.length && !isCut) return el("p", "quiet", none);
  const rest = isCut && '… "specflow diff" prints the rest.';
  return patchView(lines, rest);
}

/** @param {string[]} lines @param {string | false} rest */
export function patchView(lines, rest = false) {
  return el("pre", "patch", ...lines.map((line) => el("div", kindOf(line), line)), rest);
}

/** @param {FileDiff} file @param {boolean} open */
function fileView(file, open) {
  const { added, removed, facts } = file;
  const about = [...facts, added + removed > 0 && `+${added} −${removed}`].filter(Boolean).join(", ");
  const view = el("details", { open }, el("summary", "", ...nameOf(file), el("span", "quiet", ` ${about}`)));
  view.ontoggle = () => view.open && view.children.length === 1 && view.append(linesOf(file));
  return view;
}

/** It fills itself. @param {{runId: string, node?: string, activation?: number}} of */
export function diffView(of) {
  const element = el("div", "changes", el("p", "quiet", "Reading the changes…"));
  host.ask("diff", of).then(
    ({ files, notes }) => {
      let room = OPEN_LINES;
      const views = files.map((file) => {
        room -= file.lines.length;
        return fileView(file, room >= 0 && file.lines.length > 0);
      });
      const heading = el(
        "p",
        "",
        el("b", "", files.length ? `${counted(files.length, "file")} changed` : "No file changed"),
      );
      element.replaceChildren(heading, ...views, ...notes.map((note) => el("p", "notice", note)));
    },
    (error) => element.replaceChildren(el("p", "notice bad", error.message)),
  );
  return element;
}

/** Each file is read when it is opened. @param {string} node @param {NodeMark} mark @param {boolean} isUndone */
export function changeList(node, { changes, changed, activation }, isUndone) {
  const of = { runId: state.run?.id, node, activation };
  const views = changes.map((change) => {
    const view = el("details", "", el("summary", "", ...nameOf(change)));
    view.ontoggle = () =>
      attempt(async () => {
        if (!view.open || view.children.length > 1) return;
        const { files, notes } = await host.ask("diff", { ...of, path: change.path });
        const facts = files.flatMap(({ facts }) => facts).join(", ");
        const words = [facts, ...notes].filter(Boolean).map((text) => el("p", "quiet", text));
        if (view.children.length === 1) view.append(...words, ...files.map(linesOf));
      });
    return view;
  });
  const inEditor =
    host.inPanel &&
    button("Open the diff", () => host.ask("showChanges", { ...of, node: plainAddress(node) }), { className: "link" });
  return [
    el("p", "", el("b", "", `${counted(changed, "file")} changed${isUndone ? ", and undone" : ""} `), inEditor),
    ...views,
  ];
}
