// What the server and this client say to each other beyond plain LSP.

import { NotificationType, type Range, RequestType, type StaticFeature } from "vscode-languageclient/node";
import type { Comparison, Lists, NamedVariable, Status, Terminal } from "./messages";

export interface RunStatus {
  runId: string;
  uri: string;
  workflowId: string;
  rehearsal: boolean;
  status: Status["status"];
  error?: string;
  /** Those after which the run went on. */
  failedItems?: number;
  attempt?: { of: string; number: number; nodeId: string };
}

export interface NodeStatus {
  runId: string;
  nodeId: string;
  status: string;
  activation: number;
  branch?: string;
}

/** How far a for-each node is. */
export interface Items {
  runId: string;
  nodeId: string;
  total: number;
  done: number;
  failed: number;
  waiting: number;
}

export interface Undone {
  runId: string;
  /** "undone", "partly undone", or empty after a redo. */
  undone: string;
}

export interface Output {
  runId: string;
  nodeId: string;
  text: string;
}

/** What a run said before the server started. */
export interface History {
  runId: string;
  isCut: boolean;
  messages: { runStatus?: RunStatus; nodeStatus?: NodeStatus; output?: Output }[];
}

export interface Ask {
  uri: string;
  variables: NamedVariable[];
  /** False for the answer to a question, which is no default for the next. */
  remember?: boolean;
}

export interface Confirm {
  message: string;
  detail: string;
  choices: string[];
}

export interface Pick {
  title: string;
  items: { label: string; description: string; detail?: string; picked: boolean }[];
  many: boolean;
}

export interface Mark {
  line: number;
  nodeId: string;
  status: string;
}

/** A request of the graph page. The extension carries these, and makes a few itself. */
export interface PageRequest {
  request: string;
  argument?: object;
  feed?: string;
}

export interface FeedMessage {
  feed: string;
  message: { lists?: Lists; undoneRuns?: Record<string, string> };
}

export const PAGE = new RequestType<PageRequest, unknown, void>("specflow/page");
export const FEED = new NotificationType<FeedMessage>("specflow/feed");
export const MARKS = new RequestType<{ uri: string }, Mark[], void>("specflow/marks");
export const CURSOR = new NotificationType<{ uri: string; position: object }>("specflow/cursor");
export const RUN_STATUS = new NotificationType<RunStatus>("specflow/runStatus");
export const ITEMS = new NotificationType<Items>("specflow/items");
export const NODE_STATUS = new NotificationType<NodeStatus>("specflow/nodeStatus");
export const UNDONE = new NotificationType<Undone>("specflow/undone");
export const OUTPUT = new NotificationType<Output>("specflow/output");
export const HISTORY = new NotificationType<History>("specflow/history");
export const ASK = new RequestType<Ask, Record<string, string> | null, void>("specflow/ask");
export const CHECK_VALUE = new RequestType<{ schema: object; value: string }, string | null, void>(
  "specflow/checkValue",
);
export const CONFIRM = new RequestType<Confirm, string | null, void>("specflow/confirm");
export const PICK = new RequestType<Pick, number[] | null, void>("specflow/pick");
export const UNSAVED = new RequestType<object, string[], void>("specflow/unsaved");
export const SAVE = new RequestType<{ uris: string[] }, void, void>("specflow/save");
export const COMPARISON = new NotificationType<Comparison>("specflow/comparison");
export const QUESTION_ENDED = new NotificationType<{ uri: string }>("specflow/questionEnded");
export const OPEN_TERMINAL = new RequestType<Terminal, void, void>("specflow/openTerminal");

export const CAPABILITIES: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      specflow: {
        terminal: true,
        ask: true,
        status: true,
        diff: true,
        promptFiles: true,
        suggest: true,
        dialogs: true,
        unsaved: true,
        compare: true,
        history: true,
        questions: true,
      },
    };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export interface TestFile {
  uri: string;
  workflowId: string;
  cases: { name: string; range: Range }[];
}

export interface TestFailure {
  message: string;
  expected: string | null;
  actual: string | null;
  range: Range;
}

export interface TestResults {
  errors: TestFailure[];
  cases: { name: string; status: string; seconds: number; failures: TestFailure[] }[];
  untaken: { nodeId: string; branch: string }[];
}
