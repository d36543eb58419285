// Generated from the Python types by "make schemas". Do not edit.

/** `events` and `logged` change when there is more to read. */
export interface AttemptRow {
  node: string;
  activation: number;
  id: string;
  number: number;
  createdAt: number;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
  finished: boolean;
  blocked: string | null;
  waiting: RunQuestion[];
  events: number;
  logged: unknown;
}

/** A `CalledName`. */
export interface CalledFile {
  id: string;
  path: string;
}

export interface ChangedFile {
  status: string;
  path: string;
  before: string | null;
  after: string | null;
  oldPath: string | null;
}

/** `text` is the prompt or the criteria that it had, as written. */
export interface Column {
  attempt: number;
  runId: string;
  nodeId: string;
  activation: number;
  agent: string | null;
  model: string | null;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
  output: string | null;
  branch: string | null;
  error: string | null;
  changes: ChangedFile[];
  usage: Used;
  waiting: NodeQuestion[];
  text: string;
  used: string;
}

export interface Conflict {
  path: string;
  tree: string;
  why: string;
}

export interface Cursor {
  node?: string;
  edge?: number;
}

export interface Diff {
  files: FileDiff[];
  notes: string[];
}

export interface EarlierAttempt {
  runId: string;
  number: number;
  node: string;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
}

export interface EdgeMark {
  taken: number;
  count: string;
  bound: number;
  declined: boolean;
}

/** What a condition came to. `edges` are the ids of those that it decides on. */
export interface Evaluation {
  subject: string;
  edges: string[];
  when: string;
  holds: boolean;
  why: string;
}

/** `isPart`: it goes into the text at the cursor, as a token does, and does not replace it. */
export interface FieldChoice {
  text: string;
  about: string;
  isPart: boolean;
}

/** `path` leads to a field of the form, and is empty if the problem is in none. */
export interface FieldProblem {
  path: (string | number)[];
  severity: "error" | "warning" | "hint";
  message: string;
}

/** A key that begins with "@" is the form's own, and no key of the file. */
export interface FieldShape {
  key: string;
  label: string;
  help: string;
  example: string;
  isRequired: boolean;
  isCommon: boolean;
  isLong: boolean;
  shape: Shape;
}

/** `facts` are what its lines do not show. */
export interface FileDiff {
  path: string;
  oldPath: string | null;
  status: string;
  facts: string[];
  added: number;
  removed: number;
  lines: string[];
  isCut: boolean;
}

export interface Finding {
  severity: string;
  message: string;
}

export interface Form {
  shape: Shape;
  value: unknown;
}

export interface FormField {
  name: string;
  type: string;
  title: string;
  description: string;
  required: boolean;
  options: string[];
  titles: Record<string, string>;
  descriptions: Record<string, string>;
  default: unknown;
  limits: Record<string, number>;
}

/** Nodes are named by their stored addresses, and an edge's id has its scope before it. */
export interface Frame {
  at: number;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
  text: string;
  nodes: Record<string, NodeMark>;
  edges: Record<string, EdgeMark>;
  lists?: Record<string, ItemList>;
  results?: Record<string, MergeResult>;
}

/** `entry` is where it is written, which the edges of a list share. `isBoundFixed`: the file has the number. */
export interface GraphEdge {
  call: string;
  file: CalledFile | null;
  findings: Finding[];
  offset: number;
  line: number;
  yaml: string;
  from: string;
  id: string;
  index: number;
  entry: number;
  to: string;
  label: string;
  bound: string;
  isBoundFixed: boolean;
  isOnError: boolean;
  conditions: string[];
}

/** Each key replaces a part of the page's state. `frames` alone is added to. */
export interface GraphFeed {
  host?: Record<"trusted" | "hasEditor", boolean>;
  lists?: Lists;
  picture?: Picture;
  broken?: string | null;
  unready?: "empty" | "version 1" | null;
  problems?: Problem[];
  steps?: string[];
  cursor?: Cursor | null;
  run?: RunState | null;
  edited?: boolean;
  undoneRuns?: Record<string, string>;
  attempts?: AttemptRow[];
  earlierAttempts?: EarlierAttempt[];
  undone?: OneActivation[];
  logged?: unknown;
  chats?: Record<string, PageQuestion | null>;
  frames?: Frame[];
}

export interface GraphNode {
  call: string;
  file: CalledFile | null;
  findings: Finding[];
  offset: number;
  line: number;
  yaml: string;
  id: string;
  kind: string;
  title: string;
  session: string | null;
  hasAgent: boolean;
  text: string;
  promptFiles: string[];
  lets: NamedValue[];
  branches: string[];
  arguments: NamedValue[];
  isForEach: boolean;
  calls: CalledFile | null;
  canOpen: boolean;
  isOpen: boolean;
}

export interface Handled {
  nodeId: string;
  error: string;
  item: string | null;
}

export interface Hinted {
  hint: string;
}

export type HintedField = FormField & Hinted;

/** Of an item, or of a node in a call. */
export interface InnerSession {
  id: string;
  agent: string;
  used: boolean;
}

/** A merge has the items of another node, which are in the scope `of`. */
export interface ItemList {
  labels: string[];
  of: string | null;
}

export interface Lists {
  workflows: WorkflowRow[];
  runs: RunRow[];
  inFront: Record<string, string>;
}

/** Of these keys, an entry has those that its kind needs. */
export interface LogEntry {
  kind: string;
  purpose: string;
  text: string;
  id: string;
  title: string;
  status: string;
  detail: string;
  unfinished: boolean;
  entries: (Record<"content" | "status", string>)[];
}

/** `offset` is where to go on from, and `more` whether that is worth doing at once. */
export interface LogPortion {
  entries: LogEntry[];
  offset: number;
  more: boolean;
}

export interface MergeResult {
  status: "to merge" | "resolving" | "merged" | "conflict" | "discarded";
  reason: string;
}

export interface NamedValue {
  name: string;
  text: string;
}

/** `changes` has only the first files, and `changed` counts them all. */
export interface NodeMark {
  status: string;
  note: string;
  activation: number;
  beganAt: number | null;
  endedAt: number | null;
  branch: string | null;
  reason: string | null;
  error: string | null;
  changes: ChangedFile[];
  changed: number;
  used: string;
  evaluations: Evaluation[];
  lets: NamedValue[];
  notes: string[];
  words?: string[];
  session?: InnerSession;
  inputs?: NamedValue[];
  outputs?: NamedValue[];
}

export interface NodeQuestion {
  id: string;
  kind: "pause" | "budget" | "gate" | "spent-branch" | "permission" | "elicitation" | "own-changes" | "decision" | "checkpoint" | "consent" | "breakpoint";
  text: string;
  choices: string[];
  labels: Record<string, string>;
  detail: string;
  fields: FormField[];
  options: QuestionOption[];
  nodeId: string;
  tradeOffs: Record<string, string>;
  default: string | null;
  formChoices: string[];
  paths: string[];
  show: string[];
}

export interface OneActivation {
  node: string;
  activation: number;
}

export interface OpenNode {
  status: "pending" | "running" | "paused" | "interrupted" | "success" | "error" | "skipped" | "cancelled";
  blocked: string | null;
}

export interface Option {
  id: string;
  title: string;
  description: string;
  allows: boolean;
}

/** `text` is the prompt, the criteria or the command that the node will have. */
export interface PagePreview {
  nodeId: string | null;
  activation: number | null;
  activations: number | null;
  takesEdits: boolean;
  stopsRun: boolean;
  restore: RestoreReport | null;
  whyNoRestore: string | null;
  newConversations: string[];
  notes: string[];
  text: string;
}

/** A `QuestionView`, as a page gets it. */
export interface PageQuestion {
  id: string;
  kind: "pause" | "budget" | "gate" | "spent-branch" | "permission" | "elicitation" | "own-changes" | "decision" | "checkpoint" | "consent" | "breakpoint";
  text: string;
  size: string;
  parts: Part[];
  options: Option[];
  fields: HintedField[];
  formChoices: string[];
  default: string | null;
}

export interface Part {
  kind: "text" | "command" | "diff";
  title: string;
  text: string;
}

/** `nodes` and `edges` are in the order of their elements in `svg`. */
export interface Picture {
  version: string;
  calledVersion: string;
  name: string;
  svg: string;
  hasPositions: boolean;
  positionsFault: string | null;
  nodes: GraphNode[];
  edges: GraphEdge[];
  sessions: Record<string, string>;
  calledSessions: Record<string, string>;
  variables: StartVariable[];
}

export type Piece = string | Piece[];

export interface Problem {
  severity: string;
  message: string;
  call: string | null;
  node: string | null;
  edge: number | null;
  offset: number;
  line: number;
}

export interface QuestionOption {
  id: string;
  title: string;
  description: string;
}

/** No more text can change `settled`. `rest` is the source of `open`, or null if all that follows is plain text. */
export interface Rendered {
  settled: Piece[];
  open: Piece[];
  rest: string | null;
}

/** By request. */
export interface Replies {
  lists: Lists;
  templates: Record<string, string>;
  agents: Record<string, string[]>;
  create: Record<"path", string>;
  checkName: string | null;
  unusedName: string;
  log: LogPortion;
  markdown: Rendered[];
  compare: Column[];
  reveal: null;
  openCalls: Picture;
  findCalled: Record<"path", string>;
  openForm: Form;
  fillForm: Verdict;
  deleteNode: null;
  deleteEdge: null;
  convert: null;
  go: unknown;
  programs: string[];
  agentPrograms: string[];
  unfinished: Record<"ids" | "lines", string[]>;
  run: Record<"runId", string>;
  unapplied: UnappliedEdit[];
  settleEdit: null;
  continue: Record<"runId", string>;
  try: string[];
  undo: RestoreReport;
  play: null;
  answer: string | null;
  readShown: string;
  chat: null;
  answerChat: null;
  diff: Diff;
  previewContinue: PagePreview;
  previewUndo: RestoreReport;
  cancelChat: null;
  move: null;
  tidy: null;
  pause: null;
  interrupt: null;
  stop: null;
}

export interface RestoreReport {
  files: RestoredFile[];
  conflicts: Conflict[];
  notes: string[];
}

export interface RestoredFile {
  path: string;
  tree: string;
  action: "change" | "remove" | "create";
}

export interface RunQuestion {
  id: string;
  kind: "pause" | "budget" | "gate" | "spent-branch" | "permission" | "elicitation" | "own-changes" | "decision" | "checkpoint" | "consent" | "breakpoint";
  text: string;
  size: string;
  parts: Part[];
  options: Option[];
  fields: HintedField[];
  formChoices: string[];
  default: string | null;
  nodeId: string;
  files: string[];
  session: string | null;
  canChat: boolean;
  item: string | null;
}

/** `sessions` has the agent of each session that can be resumed. */
export interface RunRow {
  id: string;
  path: string;
  workflowId: string;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
  rehearsal: boolean;
  createdAt: number;
  isRevised: boolean;
  handled: number;
  sessions: Record<string, string>;
  needsAnswer: boolean;
  waits: boolean;
  endedAt: number | null;
}

/** It is sent after most events, so nothing in it grows with the number of items. */
export interface RunState {
  id: string;
  status: "running" | "paused" | "interrupted" | "success" | "error" | "stopped";
  finished: boolean;
  pausing: boolean;
  error: string | null;
  exitCode: number | null;
  outputs: NamedValue[];
  dir: string;
  handled: Handled[];
  handledCount: number;
  agents: Record<string, string>;
  hasSnapshots: boolean;
  notices: string[];
  rehearsal: boolean;
  origin: string | null;
  continuedFrom: string | null;
  changing: number;
  used: string;
  controls: ("play" | "pause" | "interrupt" | "stop" | "continue")[];
  canEdit: boolean;
  revisions: string[];
  waiting: RunQuestion[];
  waitingCount: number;
  asked: number;
  resumable: string[];
  busy: string[];
  open: Record<string, OpenNode>;
}

/** `blank` is its value where the file has none. See `values` for what each kind holds. */
export interface Shape {
  kind: "text" | "flag" | "choice" | "json" | "list" | "map" | "group" | "either";
  blank: unknown;
  isBare?: boolean;
  options?: ShapeOption[];
  item?: Shape;
  keyStart?: string;
  fields?: FieldShape[];
  forms?: Shape[];
}

export interface ShapeOption {
  value: string;
  label: string;
}

export type StartVariable = Variable & Typed;

/** How a form asks for the value. `hint` is its type in words. */
export interface Typed {
  name: string;
  control: "text" | "choice" | "integer" | "number" | "json";
  choices: string[];
  hint: string;
}

export interface UnappliedEdit {
  id: string;
  text: string;
  diff: string[];
  notes: string[];
  canApply: boolean;
}

export interface Used {
  turns: number;
  seconds: number;
  tokens: number | null;
  costUsd: number | null;
}

export interface Variable {
  title: string;
  description: string;
  schema: Record<string, unknown> | null;
  defaultValue: string;
  required: boolean;
}

/** `outcome` is `blocked` if nothing can be written, and `breaks` if the workflow would get an error. */
export interface Verdict {
  outcome: "sound" | "breaks" | "blocked";
  problems: FieldProblem[];
  conflict: Versions | null;
  hidden: string[];
  examples: Record<string, string>;
  notes: Record<string, string>;
  choices: FieldChoice[][];
  files: Record<string, string | null>;
  node: string | null;
  edge: string | null;
}

/** A form's value as the file has it, and with the person's changes, of which those in conflict are in `mine`. */
export interface Versions {
  base: unknown;
  mine: unknown;
  theirs: unknown;
}

export interface WorkflowRow {
  path: string;
  id: string;
  root: string;
}
