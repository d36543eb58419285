// What going back would do to the files, for a person to read before it happens.

/** @import { RestoreReport } from "./server" */
import { button, counted, el } from "./dom.js";

const MOST_FILES = 200;

/** @param {{path: string, tree: string}} file */
const named = ({ path, tree }) => (tree ? `${path} (in the worktree of ${tree})` : path);

/** @param {RestoreReport | null} report */
export const touchesFiles = (report) => !!report && report.files.length + report.conflicts.length > 0;

/** @param {RestoreReport} report @param {string} opening names the action */
export function reportView({ files, conflicts, notes }, opening) {
  /** @param {RestoreReport["files"][number]} file */
  const row = (file) => el("li", "", el("span", "quiet", `${file.action} `), named(file));
  const list = el(
    "ul",
    { className: "files", ariaLabel: "Files", tabIndex: 0 },
    ...files.slice(0, MOST_FILES).map(row),
  );
  const more = button(`List all ${counted(files.length, "file")}`, () => {
    for (const file of files.slice(MOST_FILES)) list.append(row(file));
    list.focus();
    more.remove();
  });
  return [
    conflicts.length > 0 &&
      el(
        "div",
        "notice bad",
        el("b", "", "Nothing can change while these are in conflict:"),
        el("ul", { ariaLabel: "Conflicts" }, ...conflicts.map((one) => el("li", "", `${named(one)}: ${one.why}`))),
      ),
    files.length > 0 && el("p", "", el("b", "", `${opening} would change ${counted(files.length, "file")}:`)),
    files.length > 0 && list,
    files.length > MOST_FILES && el("div", "buttons", el("span", "quiet", `These are the first ${MOST_FILES}.`), more),
    ...notes.map((note) => el("p", "quiet", note)),
  ];
}

/** It shows once there has been a conflict. */
export function forceField() {
  const input = el("input", { type: "checkbox" });
  const words = "Force: replace my changes where they are in conflict. A copy of them is kept.";
  const element = el("label", { className: "check", hidden: true }, input, words);
  /** @param {RestoreReport | null} report */
  const follow = (report) => {
    element.hidden = !report || !(input.checked || report.conflicts.length);
  };
  return { input, element, follow };
}

/**
 * Keeps a preview on screen as its options change, and makes sure that it still holds when the person agrees.
 * @template Preview
 * @param {() => Promise<Preview>} read @param {(preview: Preview | Error) => void} draw
 */
export function previewing(read, draw) {
  /** @type {Preview | Error | undefined} */
  let shown;
  let requests = 0;

  async function refresh() {
    const request = ++requests;
    const preview = await read().catch((/** @type {Error} */ error) => error);
    if (request === requests) {
      shown = preview;
      draw(preview);
    }
    return preview;
  }

  async function agreed() {
    const seen = JSON.stringify(shown);
    const preview = await refresh();
    if (preview instanceof Error) throw new Error("Nothing was started or changed.");
    if (JSON.stringify(preview) !== seen) throw new Error("This has changed meanwhile. Read it again first.");
    return preview;
  }

  return { refresh, agreed };
}

/** @param {RestoreReport | null} report */
export function checkNoConflict(report) {
  if (report?.conflicts.length) throw new Error("Nothing was changed, since files are in conflict.");
}
