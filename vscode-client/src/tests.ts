// Workflow tests in the Test Explorer.

import {
  type CancellationToken,
  type Disposable,
  Location,
  Range,
  type TestItem,
  TestMessage,
  type TestRun,
  TestRunProfileKind,
  type TestRunRequest,
  tests,
  Uri,
  workspace,
} from "vscode";
import type { Range as PlainRange } from "vscode-languageclient/node";
import type { TestFailure, TestFile, TestResults } from "./protocol";
import type { Server } from "./server";
import { asPlainText } from "./wording";
import { isTestFile, TEST_FILES } from "./workflows";

const SETTLE_MS = 300;

export class Tests implements Disposable {
  private readonly controller = tests.createTestController("specflow", "Specflow");
  private readonly watcher = workspace.createFileSystemWatcher(TEST_FILES.pattern);
  private readonly typing = workspace.onDidChangeTextDocument(({ document }) => isTestFile(document) && this.later());
  private readonly cases = new WeakMap<TestItem, string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.controller.refreshHandler = () => this.refresh();
    this.controller.createRunProfile("Run", TestRunProfileKind.Run, (request, token) => this.run(request, token), true);
    for (const event of [this.watcher.onDidCreate, this.watcher.onDidChange, this.watcher.onDidDelete]) {
      event(() => this.later());
    }
    server.state.event((running) => running && this.later());
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const part of [this.controller, this.watcher, this.typing]) part.dispose();
  }

  private later(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), SETTLE_MS);
  }

  private async refresh(): Promise<void> {
    const files = (await this.server.running()) && (await this.server.execute<TestFile[]>("specflow.tests", {}));
    if (files) this.controller.items.replace(files.map((file) => this.fileItem(file)));
  }

  private fileItem({ uri, workflowId, cases }: TestFile): TestItem {
    const item = this.controller.createTestItem(uri, asPlainText(workflowId), Uri.parse(uri));
    item.description = workspace.getWorkspaceFolder(Uri.parse(uri))?.name;
    for (const { name, range } of cases) {
      // An id may not hold a null character, which a name may.
      const child = this.controller.createTestItem(JSON.stringify(name), asPlainText(name), item.uri);
      child.range = toRange(range);
      this.cases.set(child, name);
      item.children.add(child);
    }
    return item;
  }

  private async run(request: TestRunRequest, token: CancellationToken): Promise<void> {
    const run = this.controller.createTestRun(request);
    const isIn = (items: readonly TestItem[] | undefined, item: TestItem) =>
      items?.some((other) =>
        [item, item.parent].some((one) => one?.id === other.id && `${one.uri}` === `${other.uri}`),
      );
    const isWanted = (item: TestItem) => (isIn(request.include, item) ?? true) && !isIn(request.exclude, item);
    for (const [, file] of [...this.controller.items]) {
      const wanted = [...file.children].map(([, item]) => item).filter(isWanted);
      if ((wanted.length || (!file.children.size && isWanted(file))) && !token.isCancellationRequested) {
        await this.runFile(run, file, wanted);
      }
    }
    run.end();
  }

  private async runFile(run: TestRun, file: TestItem, wanted: TestItem[]): Promise<void> {
    const cases = wanted.length < file.children.size ? wanted.map((item) => this.cases.get(item)) : undefined;
    for (const item of wanted) run.started(item);
    const results = await this.server.execute<TestResults>("specflow.test", { uri: file.id, cases });
    const messages = (failures: TestFailure[]) => failures.map((failure) => toMessage(Uri.parse(file.id), failure));
    for (const item of wanted.length ? wanted : [file]) {
      const result = results?.cases.find(({ name }) => name === this.cases.get(item));
      if (!result) run.errored(item, messages(results?.errors ?? []));
      else if (result.status === "passed") run.passed(item, result.seconds * 1000);
      else run[result.status === "failed" ? "failed" : "errored"](item, messages(result.failures));
    }
    const untaken = results?.untaken.map(({ nodeId, branch }) => `${nodeId}.${branch}`) ?? [];
    if (untaken.length) run.appendOutput(`${file.label}: no case takes ${untaken.join(", ")}\r\n`);
  }
}

function toRange({ start, end }: PlainRange): Range {
  return new Range(start.line, start.character, end.line, end.character);
}

function toMessage(file: Uri, { message, expected, actual, range }: TestFailure): TestMessage {
  const shown = expected === null ? new TestMessage(message) : TestMessage.diff(message, expected, actual ?? "");
  shown.location = new Location(file, toRange(range));
  return shown;
}
