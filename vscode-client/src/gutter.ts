// Marks each node's line with its status in the last run.

import { type Disposable, Range, type TextEditor, type TextLine, Uri, window, workspace } from "vscode";
import { MARKS } from "./protocol";
import type { Server } from "./server";
import { isWorkflow } from "./workflows";

const SETTING = "specflow.gutterMarks";
const DELAY_MILLISECONDS = 80;
// A shape of its own for each, in a colour that shows on light and dark.
const LOOKS = {
  running: ["#2f81f7", "M6.5 5v6l4.5-3Z"],
  paused: ["#bf8700", "M6.3 5.3v5.4M9.7 5.3v5.4"],
  interrupted: ["#bf8700", "M8 4.5v4M8 11.3h0"],
  success: ["#2da44e", "M5 8.3l2 2 4-4.4"],
  error: ["#e5484d", "M5.5 5.5l5 5m0-5-5 5"],
  skipped: ["#768390", "M5 8h6"],
  undone: ["#768390", "M6.5 4.5 4.7 6.5l1.8 2M5 6.5h4a2.3 2.3 0 0 1 0 4.6H7.5"],
  cancelled: ["#768390", "M6 6h4v4H6Z"],
};

function startOf({ lineNumber, firstNonWhitespaceCharacterIndex: column }: TextLine): Range {
  return new Range(lineNumber, column, lineNumber, column);
}

export class Gutter implements Disposable {
  private readonly kinds = Object.entries(LOOKS).map(([status, [colour, path]]) => {
    const svg =
      `<svg xmlns="http://www.w3.org/2000/svg" width="14" height="14" viewBox="0 0 16 16">` +
      `<circle cx="8" cy="8" r="7" fill="${colour}"/>` +
      `<path d="${path}" fill="none" stroke="#fff" stroke-width="1.6" stroke-linecap="round" stroke-linejoin="round"/></svg>`;
    const contentIconPath = Uri.parse(`data:image/svg+xml;base64,${btoa(svg)}`);
    // In the line's indentation, since VS Code takes no click for a breakpoint where the gutter has an icon.
    const before = { contentIconPath, width: "14px", height: "11px", margin: "0 2px -2px -16px" };
    return { status, decoration: window.createTextEditorDecorationType({ before }) };
  });
  private readonly listeners: Disposable[];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    const later = () => this.later();
    this.listeners = [
      server.state.event(later),
      server.runStatus.event(later),
      server.nodeStatus.event(later),
      server.lenses.event(later),
      window.onDidChangeVisibleTextEditors(later),
      workspace.onDidChangeTextDocument(({ document }) => isWorkflow(document) && later()),
      workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(SETTING) && later()),
    ];
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const part of [...this.listeners, ...this.kinds.map(({ decoration }) => decoration)]) part.dispose();
  }

  private later(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      for (const editor of window.visibleTextEditors) if (isWorkflow(editor.document)) void this.draw(editor);
    }, DELAY_MILLISECONDS);
  }

  private async draw(editor: TextEditor): Promise<void> {
    const client = workspace.getConfiguration().get(SETTING) ? await this.server.running() : undefined;
    const marks = (await client?.sendRequest(MARKS, { uri: `${editor.document.uri}` }).catch(() => [])) ?? [];
    for (const { status, decoration } of this.kinds) {
      const lines = marks.filter((mark) => mark.status === status && mark.line < editor.document.lineCount);
      editor.setDecorations(
        decoration,
        lines.map(({ line }) => startOf(editor.document.lineAt(line))),
      );
    }
  }
}
