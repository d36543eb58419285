// An activation's changes, in the diff editor.

import { commands, type Disposable, Uri, workspace } from "vscode";
import type { ChangedFile } from "./messages";
import type { Server } from "./server";

const SCHEME = "specflow-change";

interface Changes {
  runId: string;
  activation: number;
  changes: ChangedFile[];
}

export function provideVersions(server: Server): Disposable {
  return workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent({ query }) {
      const { side, ...argument } = JSON.parse(query);
      await server.start();
      return (await server.page<Record<string, string>>({ request: "versions", argument }))[side];
    },
  });
}

export async function showChanges(server: Server, argument: { node?: string }): Promise<void> {
  const found = await server.execute<Changes>("specflow.showChanges", argument);
  if (!found) return;
  const { runId, activation, changes } = found;
  const files = changes.map(({ path, oldPath, before, after }) => {
    const version = (side: string, name: string) =>
      Uri.from({
        scheme: SCHEME,
        path: `/${name}`,
        query: JSON.stringify({ runId, node: argument.node, activation, path, side }),
      });
    return [
      version("after", path),
      before ? version("before", oldPath ?? path) : undefined,
      after ? version("after", path) : undefined,
    ];
  });
  await commands.executeCommand("vscode.changes", `Changes of ${argument.node}, activation ${activation}`, files);
}
