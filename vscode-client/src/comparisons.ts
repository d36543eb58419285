// An attempt beside the original, in the diff editor, with buttons in its title bar.

import { commands, type Disposable, languages, type Tab, Uri, window, workspace } from "vscode";
import { showChanges, versionOf } from "./changes";
import type { Comparison } from "./messages";
import type { Server } from "./server";

const SCHEME = "specflow-comparison";
// Plain text whose lines wrap. Markdown would wrap too, but would make links of an agent's words.
const LANGUAGE = "specflow-text";

export class Comparisons implements Disposable {
  private readonly texts = new Map<string, string>();
  /** By title, which is all that a tab of several diffs tells of itself. */
  private readonly shown = new Map<string, Comparison>();
  private readonly listeners: Disposable[];

  constructor(private readonly server: Server) {
    this.listeners = [
      server.comparison.event((comparison) => this.show(comparison)),
      workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.texts.get(`${uri}`) ?? "Click Compare to see this again.",
      }),
      window.tabGroups.onDidChangeTabs(() => this.offerButtons()),
      window.tabGroups.onDidChangeTabGroups(() => this.offerButtons()),
    ];
  }

  async adopt(): Promise<void> {
    const [tab, comparison] = this.active();
    if (!comparison) return;
    const argument = { runId: comparison.original.runId, attempt: comparison.attempt.attempt };
    const result = await this.server.execute<{ runId: string | null }>("specflow.adopt", argument);
    // The new run shows in the workflow, behind this tab.
    if (result?.runId && tab) await window.tabGroups.close(tab);
  }

  async showChanges(side: "original" | "attempt"): Promise<void> {
    const one = this.active()[1]?.[side];
    if (!one) return;
    const argument = { runId: one.runId, node: one.nodeId, activation: one.activation };
    await showChanges(this.server, argument, one.attempt ? `${one.nodeId}, attempt ${one.attempt}` : undefined);
  }

  dispose(): void {
    for (const listener of this.listeners) listener.dispose();
  }

  private async show(comparison: Comparison): Promise<void> {
    const { original, attempt, texts, files } = comparison;
    const text = (name: string, side: string, content: string) => {
      // With the status, since the editor keeps the text of a URI.
      const uri = Uri.from({
        scheme: SCHEME,
        path: `/${name}`,
        query: `${attempt.runId} ${attempt.status} ${side}`,
      });
      this.texts.set(`${uri}`, content);
      return uri;
    };
    const pairs = [
      ...texts.map((one) => [text(one.name, "original", one.original), text(one.name, "attempt", one.attempt)]),
      ...files.map((one) => [one.original, one.attempt].map((blob) => versionOf(attempt.runId, one.path, blob))),
    ];
    for (const uri of pairs.flat()) {
      if (uri?.scheme === SCHEME)
        await languages.setTextDocumentLanguage(await workspace.openTextDocument(uri), LANGUAGE);
    }
    const rows = pairs.filter(([left, right]) => left ?? right).map(([left, right]) => [right ?? left, left, right]);
    const title = `${attempt.nodeId} in ${original.runId.slice(0, 6)}: original ↔ attempt ${attempt.attempt}`;
    this.shown.set(title, comparison);
    await commands.executeCommand("vscode.changes", title, rows);
    await commands.executeCommand("workbench.action.keepEditor"); // or the next diff would take its tab
    this.offerButtons();
  }

  /** VS Code adds the number of files to a title. */
  private active(): [Tab | undefined, Comparison | undefined] {
    const tab = window.tabGroups.activeTabGroup.activeTab;
    return [tab, tab && this.shown.get(tab.label.replace(/(attempt \d+)\D.*$/, "$1"))];
  }

  private offerButtons(): void {
    void commands.executeCommand("setContext", "specflow.comparedAttempt", this.active()[1]?.attempt.status);
  }
}
