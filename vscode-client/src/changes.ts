// What a run or an activation changed, in the diff editor.

import { commands, type Disposable, Uri, window, workspace } from "vscode";
import type { ChangedFile } from "./messages";
import type { Server } from "./server";

const SCHEME = "specflow-change";

interface Changes {
  runId: string;
  nodeId: string | null;
  activation: number | null;
  changes: ChangedFile[];
}

export function provideVersions(server: Server): Disposable {
  return workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: ({ query }) => server.execute<string>("specflow.fileVersion", JSON.parse(query)),
  });
}

export function versionOf(runId: string, path: string, blob: string | null): Uri | undefined {
  return blob ? Uri.from({ scheme: SCHEME, path: `/${path}`, query: JSON.stringify({ runId, blob }) }) : undefined;
}

export async function showChanges(server: Server, argument: object, whose?: string): Promise<void> {
  const found = await server.execute<Changes>("specflow.showChanges", argument);
  if (!found) return;
  const { runId, nodeId, activation, changes } = found;
  const of =
    whose ??
    (nodeId ? `${nodeId}, ${activation ? `activation ${activation}` : "all activations"}` : `run ${runId.slice(0, 6)}`);
  if (!changes.length) return void window.showInformationMessage(`There are no changes of ${of}.`);
  const files = changes.map(({ path, oldPath, before, after }) => [
    versionOf(runId, path, after ?? before),
    versionOf(runId, oldPath ?? path, before),
    versionOf(runId, path, after),
  ]);
  await commands.executeCommand("vscode.changes", `Changes of ${of}`, files);
}
