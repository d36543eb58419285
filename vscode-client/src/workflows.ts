// Which files are workflows.

import { languages, TabInputText, type TextDocument, Uri, window, workspace } from "vscode";
import { showError } from "./wording";

const FOLDER = ".aflow/.specflow/agentflow";
// The activation events in package.json repeat these.
const PATTERNS = [`**/${FOLDER}/{agentflows,agentflows-local}/*.{yaml,yml}`, "**/*.specflow.yaml"];

export const SELECTOR = PATTERNS.map((pattern) => ({ scheme: "file", pattern }));
const TASK_FILES = { scheme: "file", pattern: "**/openspec/changes/*/tasks.md" };
export const TEST_FILES = { scheme: "file", pattern: `**/${FOLDER}/**/tests/*.{yaml,yml}` };
// Specs lie in a folder that is a setting, so the server has to see each file to know. Skills are among these too.
// The server asks for prompt files with other endings by name.
export const MARKDOWN_FILES = { scheme: "file", pattern: "**/*.md" };
export const MANIFESTS = { scheme: "file", pattern: "**/.aflow/.specflow/design/projects/*/manifest.json" };
export const AGENT_FILES = { scheme: "file", pattern: "**/{agent-servers,agent-servers.local}.json" };

export function isWorkflow(document: TextDocument): boolean {
  return languages.match(SELECTOR, document) > 0;
}

export function isTestFile(document: TextDocument): boolean {
  return languages.match(TEST_FILES, document) > 0;
}

export async function pickFolder(): Promise<Uri | undefined> {
  const folders = workspace.workspaceFolders ?? [];
  if (!folders.length) void showError("Open a folder first. A workflow is kept in the project that it works on.");
  return (folders.length > 1 ? await window.showWorkspaceFolderPick() : folders[0])?.uri;
}

export function needsServer(document: TextDocument): boolean {
  return languages.match([...SELECTOR, TASK_FILES, TEST_FILES, MANIFESTS], document) > 0;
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
