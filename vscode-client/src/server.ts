// Starts the language server, and connects it to the editor.

import { window, workspace } from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import { findProgram } from "./program";
import { ASK, CAPABILITIES, NODE_STATUS, OPEN_TERMINAL, OUTPUT, RUN_STATUS } from "./protocol";
import type { StatusBar } from "./status";
import { openTerminal } from "./terminals";
import type { Transcript } from "./transcript";
import { askVariables } from "./variables";
import { showError } from "./wording";
import { AGENT_FILES, SELECTOR } from "./workflows";

export class Server {
  private readonly log = window.createOutputChannel("Specflow Server", { log: true });
  private readonly newWorkflows = workspace.createFileSystemWatcher("**/*.specflow.yaml", false, true, true);
  /** Each start waits for the one before it, so there are never two servers. */
  private client: Promise<LanguageClient | undefined> | undefined;

  constructor(
    private readonly statusBar: StatusBar,
    private readonly transcript: Transcript,
  ) {}

  get wanted(): boolean {
    return this.client !== undefined;
  }

  /** Tries only once, so that a missing program is not reported for each file that is opened. */
  start(): Promise<LanguageClient | undefined> {
    return this.client ?? this.restart();
  }

  restart(): Promise<LanguageClient | undefined> {
    this.client = this.stop().then(() => this.launch());
    return this.client;
  }

  async stop(): Promise<void> {
    // The client ends a server that does not stop in time, and logs that.
    await (await this.client)?.dispose().catch(() => {});
  }

  async execute(command: string, args: unknown[]): Promise<unknown> {
    const present = await this.client;
    const client = present && present.state !== State.Stopped ? present : await this.restart();
    try {
      const result = await client?.sendRequest(ExecuteCommandRequest.type, { command, arguments: args });
      // Not for a run that starts elsewhere: the output would cover the terminal that started it.
      if (command === "specflow.run" && result?.runId) this.transcript.show();
      return result;
    } catch (error) {
      // Left to the language client, a refusal is shown twice, once with an error code.
      void showError((error as Error).message);
      return undefined;
    }
  }

  private async launch(): Promise<LanguageClient | undefined> {
    const command = await findProgram();
    if (!command) return undefined;
    this.log.info(`Starting ${command}`);
    const client = new LanguageClient(
      "specflow",
      "Specflow",
      { command, args: ["--stdio"] },
      {
        documentSelector: [...SELECTOR, AGENT_FILES],
        initializationOptions: () => ({ diagnostics: workspace.getConfiguration("specflow").get("diagnostics") }),
        synchronize: { configurationSection: "specflow", fileEvents: this.newWorkflows },
        outputChannel: this.log,
        middleware: { executeCommand: (name, args) => this.execute(name, args) },
      },
    );
    client.registerFeature(CAPABILITIES);
    client.onRequest(ASK, askVariables);
    client.onRequest(OPEN_TERMINAL, openTerminal);
    client.onNotification(RUN_STATUS, (run) => {
      this.statusBar.runStatus(run);
      this.transcript.runStatus(run);
    });
    client.onNotification(NODE_STATUS, (node) => {
      this.statusBar.nodeStatus(node);
      this.transcript.nodeStatus(node);
    });
    client.onNotification(OUTPUT, (output) => this.transcript.output(output));
    // Runs outlive the server, and the next one reports those that are unfinished.
    client.onDidChangeState(({ newState }) => newState === State.Stopped && this.statusBar.clear());
    // The client shows why a start failed.
    return client.start().then(
      () => client,
      () => undefined,
    );
  }
}
