// Offers `specflow mcp` to the editor's own agents.

import * as vscode from "vscode";
import type { Terminal } from "./messages";
import type { Server } from "./server";

/** VS Code has this from 1.101, and the extension also runs in 1.100. */
interface McpApi {
  McpStdioServerDefinition?: new (label: string, command: string, args: string[]) => object;
  lm: { registerMcpServerDefinitionProvider?(id: string, provider: object): vscode.Disposable };
}

export function provideMcpServer(server: Server): vscode.Disposable {
  const { McpStdioServerDefinition: Definition, lm } = vscode as unknown as McpApi;
  if (!Definition || !lm.registerMcpServerDefinitionProvider) return vscode.Disposable.from();
  const changed = new vscode.EventEmitter<void>();

  async function provideMcpServerDefinitions(): Promise<object[]> {
    if (!Definition || !vscode.workspace.isTrusted || !(await server.running())) return [];
    const folders = vscode.workspace.workspaceFolders ?? [];
    const definitions: object[] = [];
    for (const { uri, name } of folders.filter((folder) => folder.uri.scheme === "file")) {
      const program = await server.execute<Terminal | null>("specflow.mcpServer", { uri: `${uri}` });
      const label = folders.length > 1 ? `Specflow (${name})` : "Specflow";
      if (program) definitions.push(new Definition(label, program.command, program.args));
    }
    return definitions;
  }

  const provider = { onDidChangeMcpServerDefinitions: changed.event, provideMcpServerDefinitions };
  return vscode.Disposable.from(
    lm.registerMcpServerDefinitionProvider("specflow", provider),
    server.state.event(() => changed.fire()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
  );
}
