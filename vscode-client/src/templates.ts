// New Workflow.

import { Uri, window, workspace } from "vscode";
import type { Graphs } from "./graphs";
import type { Replies } from "./messages";
import type { Server } from "./server";
import { agentsOf } from "./setup";
import { asPlainText, showError } from "./wording";
import { pickFolder } from "./workflows";

const TITLE = "New Workflow";

export async function newWorkflow(server: Server, graphs: Graphs): Promise<void> {
  const folder = await pickFolder();
  if (!folder || !(await server.needed())) return;
  try {
    const templates = Object.entries(await server.page<Replies["templates"]>({ request: "templates" }));
    const choices = templates.map(([label, detail]) => ({ label, detail }));
    const template = (await window.showQuickPick(choices, { title: TITLE, placeHolder: "Choose a template" }))?.label;
    const id = template && (await askName(server, folder.fsPath, template));
    if (!id) return;
    if (workspace.isTrusted) await agentsOf(server, folder); // so that the template can name one
    const argument = { root: folder.fsPath, id, template };
    const file = Uri.file((await server.page<Replies["create"]>({ request: "create", argument })).path);
    await window.showTextDocument(file);
    await graphs.show(file);
  } catch (error) {
    void showError((error as Error).message);
  }
}

/** The box stays open until the name can be used. */
async function askName(server: Server, root: string, template: string): Promise<string | undefined> {
  const typed = await window.showInputBox({
    title: TITLE,
    prompt: "The workflow's name, in lower-case letters, digits and hyphens.",
    value: await server.page<Replies["unusedName"]>({ request: "unusedName", argument: { root, id: template } }),
    ignoreFocusOut: true,
    validateInput: async (text) => {
      const argument = { root, id: text.trim() };
      const fault = await server.page<Replies["checkName"]>({ request: "checkName", argument }).catch(() => null);
      return fault && asPlainText(fault);
    },
  });
  return typed?.trim();
}
