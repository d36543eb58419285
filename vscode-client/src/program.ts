// Finds the specflow-ls program.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { commands, window, workspace } from "vscode";
import { BIN, type Installation } from "./installation";
import { lookUp } from "./lookup";
import { showError } from "./wording";

export const PATH_SETTING = "specflow.server.path";
const PROGRAM = "specflow-ls";
const OPEN_SETTING = "Open Setting";

export class Program {
  constructor(
    private readonly installation: Installation,
    private readonly onFound: (program: string) => Promise<void>,
  ) {}

  /** If there is none, tells the person what to do. */
  async find(): Promise<string | undefined> {
    const configured = workspace.getConfiguration().get<string>(PATH_SETTING)?.trim();
    const folders = [...besideSamples(), ...(this.installation.programs ? [this.installation.programs] : [])];
    const usual = [PROGRAM, ...folders.map((folder) => join(folder, PROGRAM))];
    for (const candidate of configured ? [configured.replace(/^~(?=[\\/])/, homedir)] : usual) {
      const found = await lookUp(candidate);
      if (found) return this.onFound(found).then(() => found);
    }
    void (configured ? offerSetting(configured) : offerInstallation());
    return undefined;
  }
}

/** `make demo` opens the checkout's samples, and a VS Code that is already running does not get its PATH. */
function besideSamples(): string[] {
  return (workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [])
    .map(({ uri }) => uri.fsPath)
    .filter((folder) => basename(folder) === "samples")
    .map((folder) => dirname(folder))
    .filter((checkout) => existsSync(join(checkout, "specflow_ls", "__init__.py")))
    .map((checkout) => join(checkout, ".venv", BIN));
}

async function offerSetting(configured: string): Promise<void> {
  const fault = workspace.isTrusted ? "not a program" : "no program outside this untrusted workspace";
  const message = `The setting ${PATH_SETTING} names "${configured}", which is ${fault}. Correct it, or empty it to use PATH.`;
  if (await showError(message, OPEN_SETTING)) await openSetting();
}

async function offerInstallation(): Promise<void> {
  const message =
    `${PROGRAM} is not on PATH. The extension can install the copy that it carries into a private environment. ` +
    "That needs Python 3.11 or newer, and downloads the libraries that the server uses.";
  const choice = await window.showWarningMessage(message, "Install", OPEN_SETTING);
  if (choice === OPEN_SETTING) await openSetting();
  else if (choice) await commands.executeCommand("specflow.editor.installServer");
}

async function openSetting(): Promise<void> {
  await commands.executeCommand("workbench.action.openSettings", PATH_SETTING);
}
