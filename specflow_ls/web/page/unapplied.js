// Before a run goes on, offers to apply the edits that it lacks.

import { patchView } from "./changes.js";
import { dialog } from "./dialog.js";
import { button, el } from "./dom.js";
import { host } from "./hosts.js";

/**
 * `goOn` is called once no edit is left open, and not at all if the person cancels.
 * @param {{runId: string | undefined, question?: string}} of @param {() => Promise<unknown>} goOn
 * @param {string[]} settled
 */
export async function afterEdits(of, goOn, settled = []) {
  const edit = (await host.ask("unapplied", of)).find(({ id }) => !settled.includes(id));
  if (!edit) return void (await goOn());
  /** @param {boolean} apply */
  const settle = async (apply) => {
    await host.ask("settleEdit", { ...of, edit: edit.id, apply });
    await afterEdits(of, goOn, [...settled, edit.id]);
  };
  const fields = [
    el("p", "", edit.text),
    edit.diff.length > 0 && patchView(edit.diff),
    edit.notes.length > 0 && el("p", edit.canApply ? "notice" : "notice bad", edit.notes.join("\n")),
  ];
  const without = "Go on without it";
  const main = dialog("An edit is not applied", fields, edit.canApply ? "Apply and go on" : without, () =>
    settle(edit.canApply),
  );
  if (edit.canApply) main.after(button(without, () => settle(false).finally(() => main.closest("dialog")?.close())));
}
