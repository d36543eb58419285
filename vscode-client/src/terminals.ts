// Opens the terminal in which a session is resumed.

import { isDeepStrictEqual } from "node:util";
import { type TerminalOptions, window } from "vscode";
import type { Terminal } from "./messages";
import { asPlainText } from "./wording";

export function openTerminal({ name, command, args, cwd, hold }: Terminal): void {
  // VS Code resolves variables in these, and has no escape. After an error the server shows the command to paste.
  if ([command, cwd, ...args].some((text) => text.includes("${"))) {
    throw new Error("VS Code would take a part of the command for a variable.");
  }
  const open = window.terminals.find(
    ({ creationOptions, exitStatus }) =>
      !exitStatus && isDeepStrictEqual((creationOptions as TerminalOptions).shellArgs, args),
  );
  const terminal =
    open ??
    window.createTerminal({
      name: asPlainText(name),
      shellPath: command,
      shellArgs: args,
      cwd,
      env: { SPECFLOW_HOLD_TERMINAL: hold ? "always" : "1" },
      // Else VS Code would start the agent again, unasked, when it restores the window.
      isTransient: true,
      // Extensions that type an activation command into new terminals skip hidden ones. Here it would be a prompt.
      hideFromUser: true,
    });
  terminal.show();
}
