// Shows a place in a workflow's text, without covering its graph.

import { Range, TabInputText, TabInputWebview, Uri, ViewColumn, window } from "vscode";
import type { ShowDocumentParams, ShowDocumentResult } from "vscode-languageclient/node";

export async function revealText({ uri, selection, takeFocus }: ShowDocumentParams): Promise<ShowDocumentResult> {
  const file = Uri.parse(uri);
  const groups = window.tabGroups.all.filter(({ activeTab }) => !(activeTab?.input instanceof TabInputWebview));
  const holder = groups.find(({ tabs }) =>
    tabs.some(({ input }) => input instanceof TabInputText && `${input.uri}` === `${file}`),
  );
  const { start, end } = selection ?? {};
  await window.showTextDocument(file, {
    viewColumn: (holder ?? groups[0])?.viewColumn ?? ViewColumn.Beside,
    preserveFocus: !takeFocus,
    selection: start && end && new Range(start.line, start.character, end.line, end.character),
  });
  return { success: true };
}
