// What the server asks before it starts work or changes files.

import { window, workspace } from "vscode";
import type { Confirm, Pick } from "./protocol";

export async function confirm({ message, detail, choices }: Confirm): Promise<string | null> {
  // A dialog drops indentation, which tells a heading from a program's text, and a list's dash from a removed line.
  const kept = detail.replace(/^[+-]? +/gm, (opening) => opening.replaceAll(" ", "\u00a0"));
  return (await window.showInformationMessage(message, { modal: true, detail: kept }, ...choices)) ?? null;
}

export async function pick({ title, items, many }: Pick): Promise<number[] | null> {
  const rows = items.map((item, place) => ({ ...item, place }));
  const chosen = await window.showQuickPick(rows, {
    title,
    canPickMany: many,
    ignoreFocusOut: true,
    matchOnDescription: true,
  });
  return chosen ? [chosen].flat().map(({ place }) => place) : null;
}

export function unsaved(): string[] {
  return edited().map(({ uri }) => `${uri}`);
}

export async function save({ uris }: { uris: string[] }): Promise<void> {
  for (const document of edited()) if (uris.includes(`${document.uri}`)) await document.save();
}

function edited() {
  return [...workspace.textDocuments, ...workspace.notebookDocuments].filter(({ isDirty }) => isDirty);
}
