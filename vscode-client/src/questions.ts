// The tab of a whole question. Its text and its lenses are the server's.

import { TabInputText, Uri, window } from "vscode";

export const QUESTION_FILES = { scheme: "file", language: "specflow-question" };

export async function closeQuestion({ uri }: { uri: string }): Promise<void> {
  const tabs = window.tabGroups.all.flatMap((group) => group.tabs);
  const own = tabs.filter(({ input }) => input instanceof TabInputText && `${input.uri}` === `${Uri.parse(uri)}`);
  await window.tabGroups.close(own.filter(({ isDirty }) => !isDirty));
}
