// Puts the extension together. All that knows about workflows and runs is in the server.

import { commands, type ExtensionContext, workspace } from "vscode";
import { PATH_SETTING } from "./program";
import { Server } from "./server";
import { StatusBar } from "./status";
import { Transcript } from "./transcript";
import { showError } from "./wording";
import { activeWorkflow, isWorkflow, windowUsesSpecflow } from "./workflows";

const SHOW_OUTPUT = "specflow.editor.showOutput";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const statusBar = new StatusBar(SHOW_OUTPUT);
  const transcript = new Transcript();
  const server = new Server(statusBar, transcript);
  running = server;
  context.subscriptions.push(
    statusBar,
    transcript,
    // `specflow.run` and the other short ids are the server's.
    commands.registerCommand("specflow.editor.run", () => runActive(server, false)),
    commands.registerCommand("specflow.editor.rehearse", () => runActive(server, true)),
    commands.registerCommand("specflow.editor.restartServer", () => server.restart().then(() => {})),
    commands.registerCommand(SHOW_OUTPUT, () => transcript.show()),
    workspace.onDidOpenTextDocument((document) => isWorkflow(document) && server.start()),
    workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration(PATH_SETTING) && server.wanted && server.restart(),
    ),
  );
  // Any YAML file activates the extension, since no activation event matches an opened file's path.
  void windowUsesSpecflow().then((uses) => (uses ? server.start() : undefined));
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function runActive(server: Server, rehearse: boolean): Promise<void> {
  const workflow = activeWorkflow();
  if (workflow) {
    await server.execute("specflow.run", [{ uri: workflow.uri.toString(), rehearse }]);
  } else {
    void showError(
      "Open a workflow first: a YAML file in .aflow/.specflow/agentflow/agentflows, or one named *.specflow.yaml.",
    );
  }
}
