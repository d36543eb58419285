// What the commands in the palette, the menus and the lenses do.

import { Uri, window, workspace } from "vscode";
import { showChanges } from "./changes";
import type { Graphs } from "./graphs";
import type { Lists, RunRow } from "./messages";
import type { Server } from "./server";
import type { Transcript } from "./transcript";
import { controlsOf, describeRun, Item } from "./tree";
import { asPlainText, showError } from "./wording";
import { activeWorkflow, pickFolder } from "./workflows";

/** A menu gives what it was opened on, and the palette nothing. */
type Target = Uri | Item | undefined;

export class Actions {
  constructor(
    private readonly server: Server,
    private readonly graphs: Graphs,
    private readonly transcript: Transcript,
  ) {}

  async lens(command: string, argument: Record<string, unknown>): Promise<unknown> {
    if (command === "specflow.showGraph") {
      return this.showRun(Uri.parse(`${argument.uri}`), argument.runId as string | undefined);
    }
    if (command === "specflow.showChanges") return showChanges(this.server, argument);
    // The agent reads the file.
    if (command === "specflow.chat") await workspace.textDocuments.find(({ uri }) => `${uri}` === argument.uri)?.save();
    if (command === "specflow.try") return this.try(argument);
    return command === "specflow.run" ? this.start(argument) : this.server.execute(command, argument);
  }

  async run(target: Target, rehearse: boolean, dynamic = false): Promise<void> {
    const file = this.workflow(target);
    if (file) await this.start({ uri: `${file}`, rehearse, dynamic });
  }

  async runWithAgents(target: Target): Promise<void> {
    const file = this.workflow(target);
    if (file) await this.start({ uri: `${file}`, choose: true });
  }

  continueWithAgents(target: Target): Promise<void> {
    const fits = (run: RunRow) => controlsOf(run).includes("continue");
    return this.onRun("continue", target, "run to continue", fits, { choose: true });
  }

  async showGraph(target: Target): Promise<void> {
    const file = this.workflow(target);
    if (file) await this.graphs.show(file, target instanceof Item ? target.about.run?.id : undefined);
  }

  async exportGraph(target: Target): Promise<void> {
    const file = this.workflow(target);
    const formats = [
      { label: "SVG", language: "xml" },
      { label: "Mermaid", language: "plaintext" },
      { label: "DOT", language: "plaintext" },
    ];
    const chosen = file && (await window.showQuickPick(formats, { title: "Export Graph" }));
    if (!chosen) return;
    const argument = { uri: `${file}`, format: chosen.label.toLowerCase() };
    const graph = await this.server.execute<{ content: string }>("specflow.graph", argument);
    if (graph) await window.showTextDocument(await workspace.openTextDocument({ ...graph, language: chosen.language }));
  }

  steer(control: string, target: Target): Promise<void> {
    return this.onRun(control, target, `run to ${control}`, (run) => controlsOf(run).includes(control));
  }

  undo(direction: "undo" | "redo", target: Target): Promise<void> {
    return this.onRun(direction, target, `run to ${direction}`, canGoBack);
  }

  runFromFirstEdit(target: Target): Promise<void> {
    const how = { fromEdit: true, stop: true, confirm: true };
    return this.onRun("continue", target, "run to go back in", ({ status }) => status !== "running", how);
  }

  showChanges(target: Target): Promise<void> {
    return this.onRun("showChanges", target, "run whose changes to show", ({ rehearsal }) => !rehearsal);
  }

  saveTest(target: Target): Promise<void> {
    return this.onRun("saveTest", target, "finished run to save", ({ status }) =>
      ["success", "error"].includes(status),
    );
  }

  editRun(target: Target): Promise<void> {
    return this.onRun("editRun", target, "paused run to edit", ({ status }) =>
      ["paused", "interrupted"].includes(status),
    );
  }

  async unfinishedRun(target: Target): Promise<RunRow | undefined> {
    const runs = async () => (await this.runs()).filter((run) => controlsOf(run).includes("stop"));
    if (target instanceof Item) return target.about.run;
    return (
      await choose(
        (await runs()).map((run) => ({ ...listed(run), run })),
        "run to debug",
      )
    )?.run;
  }

  async createWithAgent(): Promise<void> {
    const folder = await pickFolder();
    if (folder) await this.server.execute("specflow.chat", { uri: `${folder}`, action: "create" });
  }

  async adaptWithAgent(target: Target): Promise<void> {
    const file = this.workflow(target);
    if (file) await this.lens("specflow.chat", { uri: `${file}`, action: "adapt" });
  }

  async resume(target: Target): Promise<void> {
    const sessionsOf = (run: RunRow) =>
      Object.keys(run.sessions).map((session) => ({
        ...listed(run),
        label: `${session} in ${listed(run).label}`,
        run,
        session,
      }));
    const chosen =
      target instanceof Item
        ? target.about
        : await choose((await this.runs()).flatMap(sessionsOf), "session to resume");
    if (chosen) await this.server.execute("specflow.resumeSession", { runId: chosen.run?.id, session: chosen.session });
  }

  private async onRun(
    command: string,
    target: Target,
    what: string,
    fits: (run: RunRow) => boolean,
    more = {},
  ): Promise<void> {
    const choices = async () => (await this.runs()).filter(fits).map((run) => ({ ...listed(run), run }));
    const chosen = target instanceof Item ? target.about : await choose(await choices(), what);
    if (chosen) await this.lens(`specflow.${command}`, { runId: chosen.run?.id, ...more });
  }

  private async start(argument: Record<string, unknown>): Promise<unknown> {
    const [settings, file] = [workspace.getConfiguration("specflow.run"), Uri.parse(`${argument.uri}`)];
    const given = { permissions: settings.get("permissions"), confirm: true, ...argument };
    const result = await this.server.execute<{ runId?: string }>("specflow.run", given);
    // Not for a run that starts elsewhere: the output would cover the terminal that started it.
    if (!result?.runId) return result;
    if (settings.get("show") === "graph" || this.graphs.isVisible(file)) await this.graphs.show(file);
    else if (settings.get("show") === "output") this.transcript.show();
    return result;
  }

  private async try(argument: Record<string, unknown>): Promise<unknown> {
    const result = await this.server.execute<{ runIds: string[] }>("specflow.try", argument);
    if (result?.runIds.length && workspace.getConfiguration("specflow.run").get("show") === "output") {
      this.transcript.show();
    }
    return result;
  }

  /** The run in front is shown on the present text, which can then still be edited, unless it has its own. */
  private async showRun(file: Uri, runId: string | undefined): Promise<void> {
    const lists = runId && (await this.server.needed()) ? await this.server.page<Lists>({ request: "lists" }) : null;
    const latest = lists?.runs.find(({ id }) => id === lists.inFront[file.fsPath]);
    await this.graphs.show(file, runId === latest?.id && !latest?.isRevised ? undefined : runId);
  }

  private async runs(): Promise<RunRow[]> {
    return (await this.server.needed()) ? (await this.server.page<Lists>({ request: "lists" })).runs : [];
  }

  workflow(target: Target): Uri | undefined {
    const given = target instanceof Item ? target.about.file : target?.scheme === "file" ? target : undefined;
    const file = given ?? this.graphs.active ?? activeWorkflow()?.uri;
    if (!file) {
      void showError(
        "Open a workflow first: a YAML file in .aflow/.specflow/agentflow/agentflows, or one named *.specflow.yaml.",
      );
    }
    return file;
  }
}

function canGoBack({ status, rehearsal }: RunRow): boolean {
  return status !== "running" && !rehearsal;
}

function listed(run: RunRow): { label: string; description: string } {
  const { label, description } = describeRun(run);
  return { label: asPlainText(`${label} of ${run.workflowId}`), description };
}

/** Also for a single choice, since it may be a run of another workflow than the one in view. */
async function choose<Choice extends { label: string }>(choices: Choice[], what: string): Promise<Choice | undefined> {
  if (choices.length) return window.showQuickPick(choices, { placeHolder: `Choose the ${what}` });
  void window.showInformationMessage(`There is no ${what}.`);
  return undefined;
}
