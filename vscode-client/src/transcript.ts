// The Output channel: what each node says, under a heading.

import { window } from "vscode";
import type { NodeStatus, Output, RunStatus } from "./protocol";
import { title } from "./wording";

export class Transcript {
  // Plain text, or an agent's words are coloured as if they were a log.
  private readonly channel = window.createOutputChannel("Specflow", "plaintext");
  private readonly titles = new Map<string, string>();
  private readonly activations = new Map<string, number>();
  /** The heading that the text at the end stands under. */
  private heading: string | undefined;
  private last = "";

  runStatus(run: RunStatus): void {
    this.titles.set(run.runId, title(run));
    this.paragraph(`══ ${title(run)}: ${run.status}${run.error ? `. ${run.error}` : ""}`);
  }

  nodeStatus({ runId, nodeId, status, activation, branch }: NodeStatus): void {
    this.activations.set(`${runId} ${nodeId}`, activation);
    if (branch && status === "success") this.note(runId, nodeId, `→ ${branch}`);
    else if (!["pending", "running", "success", "skipped"].includes(status)) this.note(runId, nodeId, `[${status}]`);
  }

  output({ runId, nodeId, text }: Output): void {
    this.head(runId, nodeId);
    this.write(text);
  }

  show(): void {
    this.channel.show(true);
  }

  dispose(): void {
    this.channel.dispose();
  }

  /** Nodes and runs go on side by side, so a heading is repeated whenever the speaker changes. */
  private head(runId: string, nodeId: string): void {
    const activation = this.activations.get(`${runId} ${nodeId}`) ?? 1;
    const parts = [nodeId, activation > 1 && `activation ${activation}`, this.titles.get(runId)];
    const heading = `── ${parts.filter(Boolean).join(" · ")}`;
    if (heading !== this.heading) this.paragraph(heading);
    this.heading = heading;
  }

  private note(runId: string, nodeId: string, text: string): void {
    this.head(runId, nodeId);
    this.endLine();
    this.write(`${text}\n`);
  }

  private paragraph(line: string): void {
    this.endLine();
    this.write(`${this.last && "\n"}${line}\n`);
    this.heading = undefined;
  }

  private endLine(): void {
    if (this.last && this.last !== "\n") this.write("\n");
  }

  private write(text: string): void {
    this.channel.append(text);
    this.last = text.at(-1) ?? this.last;
  }
}
