// Finds the specflow-ls program.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { commands, workspace } from "vscode";
import which from "which";
import { showError } from "./wording";

export const PATH_SETTING = "specflow.server.path";
const PROGRAM = "specflow-ls";

/** If there is none, tells the person what to do. */
export async function findProgram(): Promise<string | undefined> {
  const configured = workspace.getConfiguration().get<string>(PATH_SETTING)?.trim();
  const candidates = configured ? [configured.replace(/^~(?=[\\/])/, homedir)] : [PROGRAM, ...besideSamples()];
  for (const candidate of candidates) {
    const found = await which(candidate, { nothrow: true });
    if (found) return found;
  }
  void offerSetting(
    configured
      ? `The setting ${PATH_SETTING} names "${configured}", which is not a program. Correct it, or empty it to use PATH.`
      : `${PROGRAM} is not on PATH. Install it from a checkout with "pipx install /path/to/checkout", or with ` +
          `"pipx install git+URL". It is not on PyPI, so do not install it by name. ` +
          `Then run "Specflow: Restart Server", or give the program's path in the settings.`,
  );
  return undefined;
}

/** `make demo` opens the checkout's samples, and a VS Code that is already running does not get its PATH. */
function besideSamples(): string[] {
  return (workspace.isTrusted ? (workspace.workspaceFolders ?? []) : [])
    .map(({ uri }) => uri.fsPath)
    .filter((folder) => basename(folder) === "samples")
    .map((folder) => dirname(folder))
    .filter((checkout) => existsSync(join(checkout, "specflow_ls", "__init__.py")))
    .map((checkout) => join(checkout, ".venv", process.platform === "win32" ? "Scripts" : "bin", PROGRAM));
}

async function offerSetting(message: string): Promise<void> {
  if (await showError(message, "Open Setting")) {
    await commands.executeCommand("workbench.action.openSettings", PATH_SETTING);
  }
}
