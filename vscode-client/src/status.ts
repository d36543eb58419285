// The status bar item.

import { type Command, StatusBarAlignment, ThemeColor, Uri, window } from "vscode";
import type { Items, NodeStatus, RunStatus, Undone } from "./protocol";
import { asPlainText, counted, outermost, title, withFailedItems } from "./wording";

const ICONS = {
  running: "sync~spin",
  paused: "debug-pause",
  interrupted: "warning",
  success: "check",
  error: "error",
  stopped: "debug-stop",
};

export function iconOf(status: RunStatus["status"], undone?: string, failures?: number): string {
  if (status !== "success") return ICONS[status];
  return undone ? "discard" : failures ? "warning" : ICONS.success;
}

export function withUndone(status: string, undone?: string): string {
  return undone ? `${status}, ${undone}` : status;
}

interface Run extends RunStatus {
  /** The started file's nodes that are running or paused. */
  nodes: Set<string>;
  /** Of the for-each nodes that are under way, at any depth. */
  lists: Map<string, Items>;
}

/** Shows the runs that are running or paused. When there is none, it shows how the last one ended. */
export class StatusBar {
  private readonly item = window.createStatusBarItem("specflow.status", StatusBarAlignment.Left);
  private readonly live = new Map<string, Run>();
  private readonly howUndone = new Map<string, string>();
  private ended: Run | undefined;

  constructor() {
    this.item.name = "Specflow";
  }

  runStatus(params: RunStatus): void {
    const { nodes = new Set<string>(), lists = new Map<string, Items>() } = this.live.get(params.runId) ?? {};
    const run = { ...params, nodes, lists };
    if (isLive(run.status)) {
      this.live.set(run.runId, run);
    } else {
      this.live.delete(run.runId);
      this.ended = { ...run, nodes: new Set(), lists: new Map() };
    }
    this.draw();
  }

  nodeStatus({ runId, nodeId, status }: NodeStatus): void {
    const run = this.live.get(runId);
    if (!isLive(status)) run?.lists.delete(nodeId);
    if (!run || nodeId.includes("/")) return;
    run.nodes[isLive(status) ? "add" : "delete"](nodeId);
    for (const list of run.lists.keys()) if (!run.nodes.has(outermost(list))) run.lists.delete(list);
    this.draw();
  }

  items(items: Items): void {
    const run = this.live.get(items.runId);
    if (run?.nodes.has(outermost(items.nodeId))) run.lists.set(items.nodeId, items);
    this.draw();
  }

  undone({ runId, undone }: Undone): void {
    this.howUndone.set(runId, undone);
    this.draw();
  }

  clear(): void {
    this.howUndone.clear();
    this.live.clear();
    this.ended = undefined;
    this.draw();
  }

  dispose(): void {
    this.item.dispose();
  }

  private draw(): void {
    const runs = this.live.size || !this.ended ? [...this.live.values()] : [this.ended];
    const lead = runs.find(needsPerson) ?? runs[0];
    if (!lead) {
      this.item.hide();
      return;
    }
    const tell = (run: Run) => withUndone(describe(run), this.howUndone.get(run.runId));
    const icon = iconOf(lead.status, this.howUndone.get(lead.runId), lead.failedItems);
    this.item.text = `$(${icon}) ${asPlainText(runs.length > 1 ? tally(runs) : tell(lead))}`;
    const details = runs.map((run) => [tell(run), run.error].filter(Boolean).join("\n"));
    const waits = needsPerson(lead);
    this.item.tooltip = asPlainText(
      [...details, `Click to show ${waits ? "what it waits for" : "the output"}.`].join("\n"),
    );
    this.item.command = waits ? showWaiting(lead) : "specflow.editor.showOutput";
    this.item.backgroundColor = waits ? new ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }
}

/** An attempt's question stands in the workflow, as lenses. */
function showWaiting({ uri, runId, attempt }: Run): Command {
  return attempt
    ? { command: "vscode.open", title: "Open Workflow", arguments: [Uri.parse(uri)] }
    : { command: "specflow.showGraph", title: "Show Graph", arguments: [{ uri, runId }] };
}

/** A run goes on while only some items wait. */
function needsPerson({ status, lists }: Run): boolean {
  return status === "paused" || [...lists.values()].some(({ waiting }) => waiting);
}

function withCounts(node: string, lists: Run["lists"]): string {
  const items = lists.get(node);
  if (!items) return node;
  const { done, total, failed, waiting } = items;
  return [`${node}: ${done} of ${total}`, failed && `${failed} failed`, waiting && `${waiting} waiting`]
    .filter(Boolean)
    .join(", ");
}

function isLive(status: string): boolean {
  return status === "running" || status === "paused";
}

function describe(run: Run): string {
  const nodes =
    run.nodes.size > 2
      ? counted(run.nodes.size, "node")
      : [...run.nodes].map((node) => withCounts(node, run.lists)).join(", ");
  return `${title(run)}: ${withFailedItems(run.status, run.failedItems)}${nodes && !run.attempt ? ` (${nodes})` : ""}`;
}

function tally(runs: Run[]): string {
  const rehearsals = runs.filter((run) => run.rehearsal).length;
  const attempts = runs.filter((run) => run.attempt).length;
  const others = runs.length - rehearsals - attempts;
  const paused = runs.filter((run) => run.status === "paused").length;
  const kinds = [
    others && counted(others, "run"),
    attempts && counted(attempts, "attempt"),
    rehearsals && counted(rehearsals, "rehearsal"),
  ];
  return `Specflow: ${kinds.filter(Boolean).join(" and ")}${paused ? `, ${paused} paused` : ""}`;
}
