// The Output channel: what each node says, under a heading.

import { window } from "vscode";
import type { History, NodeStatus, Output, RunStatus } from "./protocol";
import { title, withFailedItems } from "./wording";

export class Transcript {
  // Plain text, or an agent's words are coloured as if they were a log.
  private readonly channel = window.createOutputChannel("Specflow", "plaintext");
  private readonly titles = new Map<string, string>();
  private readonly activations = new Map<string, number>();
  /** The heading that the text at the end stands under. */
  private heading: string | undefined;
  private last = "";
  /** By key, what is running inside a call or for-each node, with the text that it has yet to show. */
  private readonly inside = new Map<string, Output>();
  /** Of those, the one whose text is shown as it comes. Sixteen items at once would be a heading for each word. */
  private speaker: string | undefined;
  /** What was last said of each run and node. A server that starts says it again after the history. */
  private readonly standings = new Map<string, string>();

  history({ isCut, messages }: History): void {
    for (const [place, { runStatus, nodeStatus, output }] of messages.entries()) {
      if (runStatus) this.runStatus(runStatus);
      if (nodeStatus) this.nodeStatus(nodeStatus);
      if (output) this.output(output);
      if (isCut && !place) this.paragraph("… The beginning is left out. Click a node's status to read it.");
    }
  }

  /** For a new server, which tells what has happened so far. */
  clear(): void {
    this.channel.clear();
    for (const known of [this.activations, this.inside, this.standings]) known.clear();
    [this.heading, this.speaker, this.last] = [undefined, undefined, ""];
  }

  runStatus(run: RunStatus): void {
    if (!this.isNews(run.runId, run.status)) return;
    this.titles.set(run.runId, title(run));
    for (const [key, { runId }] of this.inside) if (runId === run.runId && run.status !== "running") this.release(key);
    this.paragraph(
      `══ ${title(run)}: ${withFailedItems(run.status, run.failedItems)}${run.error ? `. ${run.error}` : ""}`,
    );
  }

  nodeStatus({ runId, nodeId, status, activation, branch }: NodeStatus): void {
    const [key, isInside] = [`${runId} ${nodeId}`, nodeId.includes("/")];
    if (!this.isNews(key, `${status} ${activation}`)) return;
    if (status !== "running") this.release(key);
    else if (isInside && !this.inside.has(key)) this.inside.set(key, { runId, nodeId, text: "" });
    if (activation > 1) this.activations.set(key, activation);
    else this.activations.delete(key);
    if (isInside && status !== "error" && status !== "paused" && branch !== "fail") return;
    if (branch && status === "success") this.note(runId, nodeId, `→ ${branch}`);
    else if (!["pending", "running", "success", "skipped"].includes(status)) this.note(runId, nodeId, `[${status}]`);
  }

  output(output: Output): void {
    const key = `${output.runId} ${output.nodeId}`;
    const held = this.inside.get(key);
    if (!held) return void this.say(output);
    held.text += output.text;
    this.speaker ??= key;
    if (this.speaker !== key) return;
    this.say(held);
    held.text = "";
  }

  show(): void {
    this.channel.show(true);
  }

  dispose(): void {
    this.channel.dispose();
  }

  private isNews(key: string, standing: string): boolean {
    const before = this.standings.get(key);
    this.standings.set(key, standing);
    return standing !== before;
  }

  private release(key: string): void {
    const held = this.inside.get(key);
    if (held?.text) this.say(held);
    this.inside.delete(key);
    if (this.speaker === key) this.speaker = undefined;
  }

  private say({ runId, nodeId, text }: Output): void {
    this.head(runId, nodeId);
    this.write(text);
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
