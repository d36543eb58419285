// A new run that goes back to a node: to run it again, or with an attempt as its result.

/** @import { OneActivation, PagePreview } from "./server" */
import { dialog } from "./dialog.js";
import { el, runName, show, some } from "./dom.js";
import { host } from "./hosts.js";
import { checkNoConflict, forceField, previewing, reportView, touchesFiles } from "./preview.js";
import { goOn, takeoverFields } from "./running.js";
import { activationName, shownAddress, state } from "./state.js";

/** @param {PagePreview} preview */
const stopNotice = ({ stopsRun }) =>
  stopsRun &&
  state.run &&
  el(
    "p",
    "notice",
    `${runName(state.run)} is ${state.run.status}. It is stopped first, and cannot be played after that.`,
  );

/** @param {PagePreview} preview */
const conversations = ({ newConversations: names }) =>
  names.length > 0 &&
  el(
    "p",
    "quiet",
    `A new conversation, which knows nothing of the later turns, for: ${some(names.map(shownAddress))}.`,
  );

/** @param {PagePreview} preview */
const remarks = ({ notes }) => notes.map((note) => el("p", "notice", note));

/** @param {PagePreview} preview @param {boolean} readsFile */
function beginning({ nodeId, activation, activations, takesEdits, text }, readsFile) {
  const name = shownAddress(nodeId ?? "");
  const which = (activations ?? 0) > 1 ? `${name} (activation ${activation} of ${activations})` : name;
  const where = nodeId
    ? /\/\d+(\/|@|$)/.test(nodeId)
      ? `A new run keeps what the other items have finished. It does ${which} again, and then what follows.`
      : `A new run keeps all that came before ${which}, and does the rest again.`
    : "Nothing that has run was edited, so a new run goes on from where this one ended.";
  const isFile = takesEdits || (readsFile && !state.run?.revisions.length);
  const words = isFile ? "It takes the workflow as it is in the file now" : "It takes the workflow as this run had it";
  return [
    el("p", "", where),
    el("p", "", `${words}${text ? `, where ${name} has:` : "."}`),
    text && el("pre", { className: "written", tabIndex: 0 }, text),
  ];
}

/** There is no preset: a stray Enter must not decide about the files. */
function filesQuestion() {
  const radio = () => el("input", { type: "radio", name: "files", required: true });
  const [restore, keep, report] = [radio(), radio(), el("div", "report")];
  const element = el(
    "fieldset",
    { className: "files-question", hidden: true },
    el("legend", "", "Files have changed since then"),
    el("label", "check", restore, "Restore the files, and the agents' conversations"),
    el("label", "check", keep, "Keep the files, and run on top of them"),
    report,
  );
  return { element, restore, report };
}

/** @param {string} title @param {{from?: string, activation?: number, fromEdit?: boolean}} place */
async function askToRunAgain(title, place) {
  const runId = state.run?.id;
  const [about, question, force] = [el("div", "report"), filesQuestion(), forceField()];
  const withEdits = el("input", { type: "checkbox", checked: true });
  const editsField = el(
    "label",
    { className: "check", hidden: true },
    withEdits,
    "Use the workflow's file as it is now",
  );
  const others = await takeoverFields(false);
  const how = () => ({ runId, ...place, withEdits: withEdits.checked, stop: true });
  const preview = previewing(
    () => host.ask("previewContinue", { ...how(), force: force.input.checked }),
    (now) => {
      const hasFailed = now instanceof Error;
      if (!place.fromEdit && (hasFailed || now.takesEdits)) editsField.hidden = false;
      question.element.hidden = question.element.disabled = hasFailed || !touchesFiles(now.restore);
      force.follow(hasFailed ? null : now.restore);
      if (hasFailed) return show(about, now.message, () => [el("p", "notice bad", now.message)]);
      const files = now.whyNoRestore ? `The files stay as they are. ${now.whyNoRestore}` : "No file has to go back.";
      show(about, [now, withEdits.checked], () => [
        stopNotice(now),
        ...remarks(now),
        ...beginning(now, withEdits.checked),
        !touchesFiles(now.restore) && !state.run?.rehearsal && el("p", "quiet", files),
      ]);
      show(question.report, now, () => [
        ...(now.restore ? reportView(now.restore, "Restoring") : []),
        conversations(now),
      ]);
    },
  );
  withEdits.onchange = force.input.onchange = preview.refresh;
  const first = await preview.refresh();
  if (first instanceof Error && place.fromEdit) throw first;
  question.element.append(force.element);
  const label = state.run?.finished ? "Start" : "Stop the run and start";
  dialog(title, [about, editsField, question.element, ...others.fields], label, async () => {
    const now = await preview.agreed();
    const restore = touchesFiles(now.restore) ? question.restore.checked : null;
    if (restore) checkNoConflict(now.restore);
    await goOn({ ...how(), stop: now.stopsRun, restore, force: !!restore && force.input.checked, ...others.read() });
  });
}

/** @param {OneActivation} of */
export const runAgainFrom = (of) =>
  askToRunAgain(`Run again from ${activationName(of)}`, { from: of.node, activation: of.activation });

export const runAgainFromEdit = () => askToRunAgain("Run again from the first edit", { fromEdit: true });

/** @param {OneActivation} of @param {number} attempt */
export async function adopt(of, attempt) {
  const [runId, report, force] = [state.run?.id, el("div", "report"), forceField()];
  const how = () => ({ runId, attempt, force: force.input.checked, stop: true });
  const preview = previewing(
    () => host.ask("previewContinue", how()),
    (now) => {
      if (now instanceof Error) return show(report, now.message, () => [el("p", "notice bad", now.message)]);
      force.follow(now.restore);
      show(report, now, () => [
        stopNotice(now),
        ...remarks(now),
        !touchesFiles(now.restore) && el("p", "", el("b", "", "No file changes.")),
        ...(now.restore ? reportView(now.restore, "Adopting") : []),
      ]);
    },
  );
  force.input.onchange = preview.refresh;
  const first = await preview.refresh();
  if (first instanceof Error) throw first;
  const about = `A new run takes this attempt as the result of ${activationName(of)}, and runs what follows again. It has the workflow that the attempt was made with, and the workflow's file stays as it is.`;
  dialog(
    `Adopt attempt ${attempt}`,
    [el("p", "", about), report, force.element],
    first.stopsRun ? "Stop the run and adopt" : "Adopt",
    async () => {
      const now = await preview.agreed();
      checkNoConflict(now.restore);
      await goOn({ ...how(), stop: now.stopsRun });
    },
  );
}
