// Starts the language server, and passes on what it says.

import { homedir } from "node:os";
import { EventEmitter, window, workspace } from "vscode";
import { ExecuteCommandRequest, LanguageClient, type Middleware, State } from "vscode-languageclient/node";
import { confirm, pick, save, unsaved } from "./dialogs";
import type { Comparison } from "./messages";
import type { Program } from "./program";
import * as protocol from "./protocol";
import { closeQuestion, QUESTION_FILES } from "./questions";
import { revealText } from "./reveal";
import { openTerminal } from "./terminals";
import { askVariables } from "./variables";
import { showError } from "./wording";
import { AGENT_FILES, MANIFESTS, MARKDOWN_FILES, SELECTOR, TEST_FILES } from "./workflows";

export class Server {
  readonly undone = new EventEmitter<protocol.Undone>();
  readonly runStatus = new EventEmitter<protocol.RunStatus>();
  readonly nodeStatus = new EventEmitter<protocol.NodeStatus>();
  readonly items = new EventEmitter<protocol.Items>();
  readonly output = new EventEmitter<protocol.Output>();
  readonly history = new EventEmitter<protocol.History>();
  readonly feed = new EventEmitter<protocol.FeedMessage>();
  readonly comparison = new EventEmitter<Comparison>();
  /** Lenses are being drawn anew, as after an undo, which changes no status. */
  readonly lenses = new EventEmitter<void>();
  /** Whether it is running. Runs outlive the server, and the next one reports those that are unfinished. */
  readonly state = new EventEmitter<boolean>();
  private readonly log = window.createOutputChannel("Specflow Server", { log: true });
  /** Each start waits for the one before it, so there are never two servers. */
  private client: Promise<LanguageClient | undefined> | undefined;

  /** `onLens` gets the commands of lenses. */
  constructor(
    private readonly program: Program,
    private readonly onLens: (command: string, argument: Record<string, unknown>) => Promise<unknown>,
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

  /** Without starting one. */
  async running(): Promise<LanguageClient | undefined> {
    const client = await this.client;
    return client?.state === State.Stopped ? undefined : client;
  }

  /** For what a person asks for, so it tries to start the server again. */
  async needed(): Promise<LanguageClient | undefined> {
    return (await this.running()) ?? this.restart();
  }

  async execute<Result>(command: string, argument: object): Promise<Result | undefined> {
    try {
      return await (await this.needed())?.sendRequest(ExecuteCommandRequest.type, { command, arguments: [argument] });
    } catch (error) {
      // Left to the language client, a refusal is shown twice, once with an error code.
      void showError((error as Error).message);
      return undefined;
    }
  }

  async page<Result>(request: protocol.PageRequest): Promise<Result> {
    const client = await this.running();
    if (!client) throw new Error("The language server is not running.");
    return (await client.sendRequest(protocol.PAGE, request)) as Result;
  }

  private async launch(): Promise<LanguageClient | undefined> {
    const command = await this.program.find();
    if (!command) return undefined;
    this.log.info(`Starting ${command}`);
    const middleware: Middleware = {
      executeCommand: (name, args) => this.onLens(name, args[0] ?? {}),
      provideCodeLenses: (document, token, next) => {
        this.lenses.fire();
        return next(document, token);
      },
      window: { showDocument: revealText },
    };
    const client = new LanguageClient(
      "specflow",
      "Specflow",
      // A launcher such as pyenv's reads files in its working folder.
      { command, args: ["--stdio"], options: workspace.isTrusted ? {} : { cwd: homedir() } },
      {
        documentSelector: [...SELECTOR, AGENT_FILES, TEST_FILES, MARKDOWN_FILES, MANIFESTS, QUESTION_FILES],
        initializationOptions: () => ({
          ...workspace.getConfiguration().get<object>("specflow"),
          trusted: workspace.isTrusted,
        }),
        synchronize: { configurationSection: "specflow" },
        outputChannel: this.log,
        middleware,
      },
    );
    client.registerFeature(protocol.CAPABILITIES);
    client.onRequest(protocol.ASK, (asked) =>
      askVariables(asked, (schema, value) => client.sendRequest(protocol.CHECK_VALUE, { schema, value })),
    );
    client.onRequest(protocol.OPEN_TERMINAL, openTerminal);
    client.onRequest(protocol.CONFIRM, confirm);
    client.onRequest(protocol.PICK, pick);
    client.onRequest(protocol.UNSAVED, unsaved);
    client.onRequest(protocol.SAVE, save);
    client.onNotification(protocol.COMPARISON, (comparison) => this.comparison.fire(comparison));
    client.onNotification(protocol.QUESTION_ENDED, closeQuestion);
    client.onNotification(protocol.UNDONE, (run) => this.undone.fire(run));
    client.onNotification(protocol.RUN_STATUS, (run) => this.runStatus.fire(run));
    client.onNotification(protocol.NODE_STATUS, (node) => this.nodeStatus.fire(node));
    client.onNotification(protocol.ITEMS, (items) => this.items.fire(items));
    client.onNotification(protocol.OUTPUT, (output) => this.output.fire(output));
    client.onNotification(protocol.HISTORY, (history) => this.history.fire(history));
    client.onNotification(protocol.FEED, (message) => this.feed.fire(message));
    client.onDidChangeState(
      ({ newState }) => newState !== State.Starting && this.state.fire(newState === State.Running),
    );
    // The client shows why a start failed.
    return client.start().then(
      () => client,
      () => undefined,
    );
  }
}
