// What the server and this client say to each other beyond plain LSP.

import { NotificationType, type Range, RequestType, type StaticFeature } from "vscode-languageclient/node";
import type { Lists, NamedVariable, Status, Terminal } from "./messages";

export interface RunStatus {
  runId: string;
  uri: string;
  workflowId: string;
  rehearsal: boolean;
  status: Status["status"];
  error?: string;
}

export interface NodeStatus {
  runId: string;
  nodeId: string;
  status: string;
  activation: number;
  branch?: string;
}

export interface Output {
  runId: string;
  nodeId: string;
  text: string;
}

export interface Ask {
  uri: string;
  variables: NamedVariable[];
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
  message: { lists?: Lists };
}

export const PAGE = new RequestType<PageRequest, unknown, void>("specflow/page");
export const FEED = new NotificationType<FeedMessage>("specflow/feed");
export const MARKS = new RequestType<{ uri: string }, Mark[], void>("specflow/marks");
export const CURSOR = new NotificationType<{ uri: string; position: object }>("specflow/cursor");
export const RUN_STATUS = new NotificationType<RunStatus>("specflow/runStatus");
export const NODE_STATUS = new NotificationType<NodeStatus>("specflow/nodeStatus");
export const OUTPUT = new NotificationType<Output>("specflow/output");
export const ASK = new RequestType<Ask, Record<string, string> | null, void>("specflow/ask");
export const CHECK_VALUE = new RequestType<{ schema: object; value: string }, string | null, void>(
  "specflow/checkValue",
);
export const OPEN_TERMINAL = new RequestType<Terminal, void, void>("specflow/openTerminal");

export const CAPABILITIES: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      specflow: { terminal: true, ask: true, status: true, diff: true, promptFiles: true },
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
