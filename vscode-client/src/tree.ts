// The Specflow view: workflows, their runs, and the runs' sessions.

import { basename } from "node:path";
import {
  commands,
  type Disposable,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  type TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
} from "vscode";
import type { Lists, RunRow, WorkflowRow } from "./messages";
import type { FeedMessage } from "./protocol";
import type { Server } from "./server";
import { iconOf, withUndone } from "./status";
import { asPlainText, counted } from "./wording";

const FEED = "tree";
const MOST_RUNS = 50;
const COLOURS: Record<string, string> = {
  success: "testing.iconPassed",
  error: "testing.iconFailed",
  paused: "list.warningForeground",
  interrupted: "list.warningForeground",
};

type Row = RunRow & { undone?: string | undefined };

/** What a command in the view's menus is given. */
export class Item extends TreeItem {
  children: Item[] = [];

  constructor(
    label: string,
    looks: Partial<TreeItem>,
    readonly about: { file?: Uri; run?: RunRow; session?: string } = {},
  ) {
    super(asPlainText(label));
    Object.assign(this, looks);
  }

  holding(children: Item[], expanded = false): this {
    const { None, Collapsed, Expanded } = TreeItemCollapsibleState;
    this.children = children;
    this.collapsibleState = children.length ? (expanded ? Expanded : Collapsed) : None;
    return this;
  }
}

/** The server has the last word. This only keeps menus short. */
export function controlsOf({ status, needsAnswer }: RunRow): string[] {
  if (status === "running") return ["pause", "interrupt", "stop"];
  if (status === "paused" || status === "interrupted") return needsAnswer ? ["stop"] : ["play", "stop"];
  return status === "success" ? [] : ["continue"];
}

/** A failed item counts as a failure, so that no success hides one. */
function statusOf({ status, handled }: RunRow): string {
  return handled ? `${status}, after ${counted(handled, "failure")}` : status;
}

export function describeRun(run: Row): { label: string; description: string } {
  const began = new Date(run.createdAt * 1000).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  const label = `${run.rehearsal ? "Rehearsal" : "Run"} ${run.id.slice(0, 6)}`;
  const status = withUndone(run.needsAnswer ? "waits for an answer" : statusOf(run), run.undone);
  return { label, description: `${status} · ${began}` };
}

export class Tree implements TreeDataProvider<Item>, Disposable {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = window.createTreeView("specflow.workflows", {
    treeDataProvider: this,
    showCollapseAll: true,
  });
  private readonly waiting = new Set<string>();
  private items: Item[] = [];
  private known: FeedMessage["message"] = {};

  constructor(private readonly server: Server) {
    server.feed.event(({ feed, message }) => {
      if (feed !== FEED || !(message.lists || message.undoneRuns)) return;
      this.known = { ...this.known, ...message };
      if (this.known.lists) this.take(this.known.lists);
    });
    server.state.event((running) => {
      void commands.executeCommand("setContext", "specflow.serverRuns", running);
      if (running) void this.follow();
      else this.waiting.clear();
    });
    server.runStatus.event(({ runId, status }) => {
      this.waiting[status === "paused" ? "add" : "delete"](runId);
      const value = this.waiting.size;
      this.view.badge = { value, tooltip: value ? `${counted(value, "run")} paused` : "" };
    });
    this.view.onDidChangeVisibility(() => this.follow());
    void this.follow();
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  getChildren(item?: Item): Item[] {
    return item?.children ?? this.items;
  }

  dispose(): void {
    this.view.dispose();
  }

  private async follow(): Promise<void> {
    if (this.view.visible) await this.server.start();
    await this.server.page({ request: this.view.visible ? "follow" : "leave", feed: FEED }).catch(() => {});
  }

  private take({ workflows, runs: rows }: Lists): void {
    const runs = rows.map((run) => ({ ...run, undone: this.known.undoneRuns?.[run.id] }));
    const roots = [...new Set(workflows.map(({ root }) => root))];
    const within = (root?: string) =>
      workflows.filter((row) => row.root === root).map((row) => workflowItem(row, runs));
    const folder = (root: string) =>
      new Item(basename(root), { id: root, tooltip: root, iconPath: new ThemeIcon("root-folder") });
    this.items = roots.length > 1 ? roots.map((root) => folder(root).holding(within(root), true)) : within(roots[0]);
    // The runs of a workflow that was renamed or deleted.
    const orphans = runs.filter((run) => !workflows.some(({ path }) => path === run.path)).slice(0, MOST_RUNS);
    const others = orphans.map((run) => Object.assign(runItem(Uri.file(run.path), run), { tooltip: run.path }));
    if (others.length) this.items.push(new Item("Runs of other files", { id: "orphans" }).holding(others));
    this.changed.fire();
  }
}

function workflowItem({ id, path }: WorkflowRow, allRuns: Row[]): Item {
  const [file, runs] = [Uri.file(path), allRuns.filter((run) => run.path === path)];
  const looks = {
    id: path,
    tooltip: path,
    description:
      runs[0] && `${withUndone(statusOf(runs[0]), runs[0].undone)}${runs[0].rehearsal ? " (rehearsal)" : ""}`,
    iconPath: new ThemeIcon("type-hierarchy-sub"),
    contextValue: "workflow",
    command: { command: "vscode.open", title: "Open", arguments: [file] },
  };
  const listed = runs.filter((run, place) => place < MOST_RUNS || controlsOf(run).includes("stop"));
  return new Item(id, looks, { file }).holding(listed.map((run) => runItem(file, run)));
}

function runItem(file: Uri, run: Row): Item {
  const [{ label, description }, colour] = [
    describeRun(run),
    COLOURS[run.status === "success" && run.handled ? "paused" : run.status],
  ];
  const iconPath = new ThemeIcon(
    iconOf(run.status, run.undone, run.handled),
    colour && !run.undone ? new ThemeColor(colour) : undefined,
  );
  const contextValue = ["run", ...controlsOf(run), run.status].join(" ");
  const item = new Item(label, { id: `${run.path} ${run.id}`, description, iconPath, contextValue }, { file, run });
  item.command = { command: "specflow.editor.showGraph", title: "Show Graph", arguments: [item] };
  const sessions = Object.entries(run.sessions).map(([session, agent]) => {
    const looks = {
      description: asPlainText(agent),
      iconPath: new ThemeIcon("comment-discussion"),
      contextValue: "session",
    };
    return new Item(session, { id: `${item.id} ${session}`, ...looks }, { file, run, session });
  });
  return item.holding(sessions);
}
