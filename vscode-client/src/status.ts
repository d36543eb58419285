// The status bar item.

import { type Command, StatusBarAlignment, ThemeColor, Uri, window } from "vscode";
import type { NodeStatus, RunStatus, Undone } from "./protocol";
import { asPlainText, counted, title } from "./wording";

const ICONS = {
  running: "sync~spin",
  paused: "debug-pause",
  interrupted: "warning",
  success: "check",
  error: "error",
  stopped: "debug-stop",
};

export function iconOf(status: RunStatus["status"], undone?: string): string {
  return undone && status === "success" ? "discard" : ICONS[status];
}

export function withUndone(status: string, undone?: string): string {
  return undone ? `${status}, ${undone}` : status;
}

interface Run extends RunStatus {
  /** The nodes that are running or paused. */
  nodes: Set<string>;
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
    const run = { ...params, nodes: this.live.get(params.runId)?.nodes ?? new Set<string>() };
    if (isLive(run.status)) {
      this.live.set(run.runId, run);
    } else {
      this.live.delete(run.runId);
      this.ended = { ...run, nodes: new Set() };
    }
    this.draw();
  }

  nodeStatus({ runId, nodeId, status }: NodeStatus): void {
    this.live.get(runId)?.nodes[isLive(status) ? "add" : "delete"](nodeId);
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
    const lead = runs.find((run) => run.status === "paused") ?? runs[0];
    if (!lead) {
      this.item.hide();
      return;
    }
    const tell = (run: Run) => withUndone(describe(run), this.howUndone.get(run.runId));
    const icon = iconOf(lead.status, this.howUndone.get(lead.runId));
    this.item.text = `$(${icon}) ${asPlainText(runs.length > 1 ? tally(runs) : tell(lead))}`;
    const details = runs.map((run) => [tell(run), run.error].filter(Boolean).join("\n"));
    const waits = lead.status === "paused";
    this.item.tooltip = asPlainText(
      [...details, `Click to show ${waits ? "what it waits for" : "the output"}.`].join("\n"),
    );
    this.item.command = waits ? showWaiting(lead) : "specflow.editor.showOutput";
    this.item.backgroundColor =
      lead.status === "paused" ? new ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }
}

/** An attempt's question stands in the workflow, as lenses. */
function showWaiting({ uri, runId, attempt }: Run): Command {
  return attempt
    ? { command: "vscode.open", title: "Open Workflow", arguments: [Uri.parse(uri)] }
    : { command: "specflow.showGraph", title: "Show Graph", arguments: [{ uri, runId }] };
}

function isLive(status: string): boolean {
  return status === "running" || status === "paused";
}

function describe(run: Run): string {
  const nodes = run.nodes.size > 2 ? counted(run.nodes.size, "node") : [...run.nodes].join(", ");
  return `${title(run)}: ${run.status}${nodes && !run.attempt ? ` (${nodes})` : ""}`;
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
