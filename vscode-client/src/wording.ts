import { window } from "vscode";
import type { RunStatus } from "./protocol";

/** VS Code makes an icon of `$(name)` and a link of `[text](command:…)`. A zero-width space prevents both. */
export function asPlainText(text: string): string {
  return text.replace(/(?<=[\]$])(?=\()/g, "\u200b");
}

/** Whether the button was clicked. Without a button, VS Code cuts a message to one line. */
export async function showError(message: string, button = "Close"): Promise<boolean> {
  return (await window.showErrorMessage(asPlainText(message), button)) === button;
}

export function title(run: RunStatus): string {
  if (run.attempt) return `Attempt ${run.attempt.number} at ${run.attempt.nodeId}`;
  return `${run.rehearsal ? "Rehearsal" : "Run"} ${run.runId.slice(0, 6)} of ${run.workflowId}`;
}

/** The node of the started file that an address is, or is inside. */
export function outermost(address: string): string {
  return address.replace(/[/@].*/, "");
}

export function withFailedItems(status: string, failedItems?: number): string {
  return failedItems ? `${status}, ${counted(failedItems, "item")} failed` : status;
}

export function counted(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
