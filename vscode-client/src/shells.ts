// Gives VS Code's terminals the `specflow` and `aflow` that came with the server. Messages and the manual name them.

import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { ExtensionContext } from "vscode";
import { lookUp } from "./lookup";
import { showError } from "./wording";

const IS_WINDOWS = process.platform === "win32";
const COMMANDS = ["specflow", "aflow"].map((name) => (IS_WINDOWS ? `${name}.exe` : name));

/** They go last on PATH, in a folder of their own: beside the server there are also a `python` and a `pip`. */
export async function offerCommandLine(context: ExtensionContext, server: string): Promise<void> {
  const [terminals, beside] = [context.environmentVariableCollection, dirname(realpathSync(server))];
  const found = COMMANDS.filter((name) => existsSync(join(beside, name)));
  if (!found.length || (await lookUp("specflow"))) return terminals.clear();
  const digest = createHash("sha256").update(beside).digest("hex");
  const folder = join(context.globalStorageUri.fsPath, `commands-${digest.slice(0, 12)}`);
  try {
    mkdirSync(folder, { recursive: true });
    for (const name of found.filter((name) => !existsSync(join(folder, name)))) {
      // A link needs special rights on Windows, where pip's launchers work from any folder.
      (IS_WINDOWS ? copyFileSync : symlinkSync)(join(beside, name), join(folder, name));
    }
  } catch (error) {
    // Another window may have been quicker. In any case the server has to start.
    if (!found.every((name) => existsSync(join(folder, name)))) {
      return void showError(`The terminal cannot be given the specflow command. ${(error as Error).message}`);
    }
  }
  terminals.description = "Adds the commands `specflow` and `aflow`.";
  // A login shell's profile may set PATH anew, so it is also added after that.
  terminals.append("PATH", delimiter + folder, { applyAtProcessCreation: true, applyAtShellIntegration: true });
}
