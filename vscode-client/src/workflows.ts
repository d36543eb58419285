// Which files are workflows.

import { languages, TabInputText, type TextDocument, Uri, window, workspace } from "vscode";

const FOLDER = ".aflow/.specflow/agentflow";
// The activation events in package.json repeat these.
const PATTERNS = [`**/${FOLDER}/{agentflows,agentflows-local}/*.{yaml,yml}`, "**/*.specflow.yaml"];

export const SELECTOR = PATTERNS.map((pattern) => ({ scheme: "file", pattern }));
export const TASK_FILES = { scheme: "file", pattern: "**/openspec/changes/*/tasks.md" };
export const AGENT_FILES = { scheme: "file", pattern: "**/.aflow/.specflow/{agent-servers,agent-servers.local}.json" };

export function isWorkflow(document: TextDocument): boolean {
  return languages.match(SELECTOR, document) > 0;
}

export function needsServer(document: TextDocument): boolean {
  return languages.match([...SELECTOR, TASK_FILES], document) > 0;
}

/** By tab, because the Output view counts as the active text editor while it has the focus. */
export function activeWorkflow(): TextDocument | undefined {
  const input = window.tabGroups.activeTabGroup.activeTab?.input;
  const uri = input instanceof TabInputText ? input.uri : window.activeTextEditor?.document.uri;
  return workspace.textDocuments.find((document) => `${document.uri}` === `${uri}` && isWorkflow(document));
}

export async function windowUsesSpecflow(): Promise<boolean> {
  if (workspace.textDocuments.some(needsServer)) return true;
  const folders = (workspace.workspaceFolders ?? []).map(({ uri }) => workspace.fs.stat(Uri.joinPath(uri, FOLDER)));
  if ((await Promise.allSettled(folders)).some(({ status }) => status === "fulfilled")) return true;
  const found = await Promise.all(PATTERNS.map((pattern) => workspace.findFiles(pattern, "**/node_modules/**", 1)));
  return found.flat().length > 0;
}
