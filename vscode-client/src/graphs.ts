// The panels of graphs and of the Designer. The page and all its rules are the server's: this only carries its messages.

import { basename } from "node:path";
import {
  commands,
  type Disposable,
  type TextEditor,
  Uri,
  ViewColumn,
  type WebviewPanel,
  window,
  workspace,
} from "vscode";
import { showChanges } from "./changes";
import { CURSOR, type PageRequest } from "./protocol";
import type { Server } from "./server";
import { showError } from "./wording";
import { isWorkflow } from "./workflows";

const TYPE = "specflow.graph";

const COMMANDS: Record<string, string> = { resume: "resumeSession", editRun: "editRun", showQuestion: "showQuestion" };

const titleFor = (file: Uri) => `Graph of ${basename(file.fsPath)}`;

interface View {
  path: string;
  run: string;
  /** For the Designer, whose `path` is a folder. */
  design?: string;
}

class Graph {
  private feed: string | undefined;
  private closed = false;

  constructor(
    readonly panel: WebviewPanel,
    public view: View,
    private readonly server: Server,
  ) {
    const listeners = [
      panel.webview.onDidReceiveMessage((message) => this.carry(message)),
      server.feed.event((message) => message.feed === this.feed && this.post(message)),
      server.state.event((running) => (running ? this.load() : this.post({ lost: true }))),
    ];
    panel.onDidDispose(() => {
      for (const listener of listeners) listener.dispose();
      this.closed = true;
      this.leave();
    });
    void this.load();
  }

  turnTo(view: View): void {
    this.view = view;
    this.post({ open: view });
  }

  /** After a restart, the page stays if it is the same, and so does its zoom. */
  private async load(): Promise<void> {
    const { webview } = this.panel;
    if (!(await this.server.start())) return;
    try {
      const root = Uri.file(await this.server.page<string>({ request: "root" }));
      const sources = ["script", "style", "img"].map((kind) => `${kind}-src ${webview.cspSource}`);
      const isDesigner = this.view.design !== undefined;
      if (isDesigner) sources.push(`${sources.pop()} data:`, "frame-src http://*.localhost:*");
      const policy = ["default-src 'none'", ...sources, "base-uri 'none'", "form-action 'none'"].join("; ");
      const argument = { base: `${webview.asWebviewUri(root)}`, policy, folder: isDesigner ? "design" : "page" };
      const html = await this.server.page<string>({ request: "html", argument });
      if (html === webview.html) return this.turnTo(this.view);
      webview.options = { enableScripts: true, localResourceRoots: [root] };
      webview.html = html;
    } catch (error) {
      void showError(`The graph cannot be shown. ${(error as Error).message}`);
    }
  }

  private async carry({ id, ...request }: PageRequest & { id?: number }): Promise<void> {
    if (request.request === "ready") return this.turnTo(this.view);
    if (request.request === "permissions")
      return this.post({ id, result: workspace.getConfiguration().get("specflow.run.permissions") });
    if (request.request === "showGraph") {
      const { path } = request.argument as View;
      return this.post({ id, result: await commands.executeCommand("specflow.editor.showGraph", Uri.file(path)) });
    }
    if (request.request === "follow") {
      this.leave();
      [this.feed, this.view] = [request.feed, request.argument as View];
    }
    try {
      const result = await (Object.hasOwn(COMMANDS, request.request)
        ? this.server.execute(`specflow.${COMMANDS[request.request]}`, request.argument ?? {})
        : request.request === "showChanges"
          ? showChanges(this.server, request.argument ?? {})
          : this.server.page(request));
      this.post({ id, result });
    } catch (error) {
      this.post({ id, error: (error as Error).message });
    }
  }

  private leave(): void {
    if (this.feed) this.server.page({ request: "leave", feed: this.feed }).catch(() => {});
    this.feed = undefined;
  }

  private post(message: object): void {
    if (!this.closed) void this.panel.webview.postMessage(message);
  }
}

export class Graphs implements Disposable {
  private readonly open = new Set<Graph>();
  private readonly listeners: Disposable[];

  constructor(
    private readonly server: Server,
    private readonly icon: Uri,
  ) {
    this.listeners = [
      window.onDidChangeTextEditorSelection(({ textEditor }) => this.tellCursor(textEditor)),
      workspace.onDidRenameFiles(({ files }) => {
        for (const { oldUri, newUri } of files) {
          const graph = this.of(oldUri);
          if (graph) graph.panel.title = titleFor(newUri);
          graph?.turnTo({ path: newUri.fsPath, run: "latest" });
        }
      }),
      window.registerWebviewPanelSerializer(TYPE, {
        deserializeWebviewPanel: async (panel, view?: View) =>
          void (view?.path ? this.adopt(panel, view) : panel.dispose()),
      }),
    ];
  }

  /** The workflow whose graph has the focus. */
  get active(): Uri | undefined {
    const graph = [...this.open].find(({ panel, view }) => panel.active && view.design === undefined);
    return graph && Uri.file(graph.view.path);
  }

  isVisible(file: Uri): boolean {
    return this.of(file)?.panel.visible ?? false;
  }

  /** Without a run, it shows the present text and its latest run. */
  async show(file: Uri, run = "latest"): Promise<void> {
    if (!(await this.server.needed())) return;
    const [view, graph] = [{ path: file.fsPath, run }, this.of(file)];
    if (graph) {
      graph.panel.reveal(undefined, true);
      if (graph.view.run !== run) graph.turnTo(view);
      return;
    }
    const viewColumn =
      [...this.open][0]?.panel.viewColumn ?? (window.activeTextEditor ? ViewColumn.Beside : ViewColumn.Active);
    const title = titleFor(file);
    const options = { retainContextWhenHidden: true };
    this.adopt(window.createWebviewPanel(TYPE, title, { viewColumn, preserveFocus: true }, options), view);
  }

  async showDesigner(folder: Uri): Promise<void> {
    if (!(await this.server.needed())) return;
    if (this.of(folder)) return this.of(folder)?.panel.reveal();
    const panel = window.createWebviewPanel(TYPE, "Designer", ViewColumn.Active, { retainContextWhenHidden: true });
    this.adopt(panel, { path: folder.fsPath, run: "latest", design: "" });
  }

  dispose(): void {
    for (const listener of this.listeners) listener.dispose();
  }

  private of(file: Uri): Graph | undefined {
    return [...this.open].find(({ view }) => view.path === file.fsPath);
  }

  private adopt(panel: WebviewPanel, view: View): void {
    const graph = new Graph(panel, view, this.server);
    panel.iconPath = this.icon;
    this.open.add(graph);
    panel.onDidDispose(() => this.open.delete(graph));
    if (window.activeTextEditor) void this.tellCursor(window.activeTextEditor);
  }

  private async tellCursor({ document, selection }: TextEditor): Promise<void> {
    if (!this.open.size || !isWorkflow(document)) return;
    const position = { line: selection.active.line, character: selection.active.character };
    await (await this.server.running())?.sendNotification(CURSOR, { uri: `${document.uri}`, position });
  }
}
