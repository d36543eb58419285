// Puts the extension together. All that knows about workflows and runs is in the server.

import { commands, type ExtensionContext, Uri, workspace } from "vscode";
import { Actions } from "./actions";
import { provideVersions } from "./changes";
import { Comparisons } from "./comparisons";
import { compose } from "./compose";
import { debugRun, debugWorkflow, provideDebugger } from "./debugging";
import { Graphs } from "./graphs";
import { Gutter } from "./gutter";
import { Installation } from "./installation";
import { provideMcpServer } from "./mcp";
import { PATH_SETTING, Program } from "./program";
import { Server } from "./server";
import { checkSetup, setUpAgents } from "./setup";
import { offerCommandLine } from "./shells";
import { StatusBar } from "./status";
import { newWorkflow } from "./templates";
import { Tests } from "./tests";
import { Transcript } from "./transcript";
import { type Item, Tree } from "./tree";
import { needsServer, pickFolder, windowUsesSpecflow } from "./workflows";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const [statusBar, transcript, installation] = [new StatusBar(), new Transcript(), new Installation(context)];
  const program = new Program(installation, (found) => offerCommandLine(context, found));
  const server: Server = new Server(program, (command, argument) => actions.lens(command, argument));
  const graphs = new Graphs(server, Uri.joinPath(context.extensionUri, "dist/icon.svg"));
  const actions = new Actions(server, graphs, transcript);
  const comparisons = new Comparisons(server);
  running = server;
  for (const display of [statusBar, transcript]) {
    server.runStatus.event((run) => display.runStatus(run));
    server.nodeStatus.event((node) => display.nodeStatus(node));
  }
  server.items.event((items) => statusBar.items(items));
  server.undone.event((run) => statusBar.undone(run));
  server.output.event((output) => transcript.output(output));
  server.history.event((history) => transcript.history(history));
  server.state.event((runs) => (runs ? transcript.clear() : statusBar.clear()));

  // `specflow.run` and the other short ids are the server's.
  const editorCommands: Record<string, (target?: Uri | Item) => unknown> = {
    run: (target) => actions.run(target, false),
    rehearse: (target) => actions.run(target, true),
    debug: (target) => debugWorkflow(actions.workflow(target), false),
    debugRehearsal: (target) => debugWorkflow(actions.workflow(target), true),
    debugRun: async (target) => debugRun(await actions.unfinishedRun(target)),
    showGraph: (target) => actions.showGraph(target),
    exportGraph: (target) => actions.exportGraph(target),
    resume: (target) => actions.resume(target),
    runDynamically: (target) => actions.run(target, false, true),
    runWithAgents: (target) => actions.runWithAgents(target),
    continueWithAgents: (target) => actions.continueWithAgents(target),
    editRun: (target) => actions.editRun(target),
    undo: (target) => actions.undo("undo", target),
    redo: (target) => actions.undo("redo", target),
    showChanges: (target) => actions.showChanges(target),
    runFromFirstEdit: (target) => actions.runFromFirstEdit(target),
    adopt: () => comparisons.adopt(),
    showOriginalChanges: () => comparisons.showChanges("original"),
    showAttemptChanges: () => comparisons.showChanges("attempt"),
    createWithAgent: () => actions.createWithAgent(),
    adaptWithAgent: (target) => actions.adaptWithAgent(target),
    showDesigner: () => pickFolder().then((folder) => folder && graphs.showDesigner(folder)),
    saveTest: (target) => actions.saveTest(target),
    compose: () => compose(server, graphs),
    newWorkflow: () => newWorkflow(server, graphs),
    setUpAgents: () => setUpAgents(server),
    checkSetup: () => checkSetup(server),
    showOutput: () => transcript.show(),
    restartServer: () => server.restart().then(() => {}),
    installServer: async () => void ((await installation.install()) && (await server.restart())),
  };
  for (const control of ["pause", "interrupt", "play", "stop", "continue"]) {
    editorCommands[control] = (target) => actions.steer(control, target);
  }
  context.subscriptions.push(
    statusBar,
    transcript,
    graphs,
    comparisons,
    new Tree(server),
    new Gutter(server),
    new Tests(server),
    provideVersions(server),
    provideMcpServer(server),
    provideDebugger(server),
    ...Object.entries(editorCommands).map(([name, act]) => commands.registerCommand(`specflow.editor.${name}`, act)),
    workspace.onDidOpenTextDocument((document) => needsServer(document) && server.start()),
    workspace.onDidGrantWorkspaceTrust(() => server.wanted && server.restart()),
    workspace.onDidChangeWorkspaceFolders(() => startIfUsed(server)),
    workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration(PATH_SETTING) && server.wanted && server.restart(),
    ),
  );
  void startIfUsed(server);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** Any YAML file activates the extension, since no activation event matches an opened file's path. */
async function startIfUsed(server: Server): Promise<void> {
  if (await windowUsesSpecflow()) await server.start();
}
