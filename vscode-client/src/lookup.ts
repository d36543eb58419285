// Finds a program, but never one that a workspace supplies before it is trusted.

import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { workspace } from "vscode";
import which from "which";

export async function lookUp(name: string): Promise<string | undefined> {
  const found = ((await which(name, { nothrow: true, all: true })) ?? []).map((path) => resolve(path));
  return found.find((path) => workspace.isTrusted || ![path, realpathSync(path)].some(isInWorkspace));
}

function isInWorkspace(path: string): boolean {
  return (workspace.workspaceFolders ?? [])
    .flatMap(({ uri }) => [uri.fsPath, realpathSync(uri.fsPath)])
    .map((folder) => relative(folder, path))
    .some((way) => !way.startsWith(`..${sep}`) && !isAbsolute(way));
}
