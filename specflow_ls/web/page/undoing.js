// Undo and Redo of a run's changes to the files.

/** @import { OneActivation } from "./server" */
import { dialog } from "./dialog.js";
import { capitalised, el, runName, show } from "./dom.js";
import { host } from "./hosts.js";
import { checkNoConflict, forceField, previewing, reportView, touchesFiles } from "./preview.js";
import { activationName, state } from "./state.js";

const ABOUT = {
  undo: "out of the files. Your own edits stay, and Redo brings the changes back.",
  redo: "back into the files. Your own edits stay.",
};

/** @param {"undo" | "redo"} direction @param {OneActivation} [from] by default, the whole run */
export async function undo(direction, from) {
  const { run } = state;
  if (!run) return;
  const [force, report, verb] = [forceField(), el("div", "report"), capitalised(direction)];
  const how = () => ({
    runId: run.id,
    direction,
    to: from?.node,
    activation: from?.activation,
    force: force.input.checked,
  });
  const preview = previewing(
    () => host.ask("previewUndo", how()),
    (now) => {
      if (now instanceof Error) return show(report, now.message, () => [el("p", "notice bad", now.message)]);
      force.follow(now);
      const nothing = !touchesFiles(now) && el("p", "", el("b", "", "No file would change."));
      show(report, now, () => [nothing, ...reportView(now, verb)]);
    },
  );
  force.input.onchange = preview.refresh;
  const first = await preview.refresh();
  if (first instanceof Error) throw first;
  const what = from ? `the changes of ${activationName(from)} and of all after it` : "the run's changes";
  const fields = [el("p", "", `This takes ${what} ${ABOUT[direction]}`), report, force.element];
  dialog(`${verb} ${from ? `from ${activationName(from)}` : runName(run).toLowerCase()}`, fields, verb, async () => {
    checkNoConflict(await preview.agreed());
    await host.ask("undo", how());
  });
}
