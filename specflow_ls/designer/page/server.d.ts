// Generated from the Python types by "make schemas". Do not edit.

export interface AgentCapabilities {
  version: string;
  abilities: string[];
  modes: Record<string, string>;
  options: Record<string, OfferedOption>;
}

export interface AgentRow {
  id: string;
  offer: AgentCapabilities | null;
}

export interface CanvasFrame {
  id: string;
  title: string;
  kind: string;
  width: number;
  height: number;
  x: number;
  y: number;
  design: Page;
  wireframe: Page | null;
  described: string | null;
}

/** Each key replaces a part of the page's state. */
export interface DesignerFeed {
  host?: Record<"hasEditor", boolean>;
  fault?: string | null;
  projects?: string[];
  references?: string[];
  agents?: AgentRow[];
  agentFault?: string | null;
  project?: Project | null;
  saved?: Saved | null;
  preview?: PreviewState;
  talks?: TalkRow[];
  live?: LiveTalk | null;
  draft?: StoredDraft | null;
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

/** The workflows that can run, and what one would get: a copy of `count` files, with `files` attached. */
export interface Handover {
  workflows: StartableWorkflow[];
  files: string[];
  count: number;
  skipped: Skipped[];
}

export interface Hinted {
  hint: string;
}

export type HintedField = FormField & Hinted;

export interface LiveTalk {
  id: string;
  isBusy: boolean;
  question: PageQuestion | null;
  logged: unknown;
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

export interface OfferedOption {
  name: string;
  type: string;
  values: Record<string, string>;
  open_ended: boolean;
}

export interface Option {
  id: string;
  title: string;
  description: string;
  allows: boolean;
}

/** Either `path` and `stamp`, or `fault`. */
export interface Page {
  path?: string;
  stamp?: string;
  fault?: string | null;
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

export type Piece = string | Piece[];

export interface PreviewState {
  status: string;
  fault: string;
  commands: string[];
}

export interface Project {
  name: string;
  isReact: boolean;
  origin: string;
  problems: string[];
  styles: string;
  frames: CanvasFrame[];
}

/** Of one that an earlier release imported, only the name is known. */
export interface Reference {
  name: string;
  source: string;
  at: number;
  files: number;
  skipped: Skipped[];
  hasRules: boolean;
}

/** By request. */
export interface Replies {
  create: null;
  move: unknown;
  description: Piece[];
  startPreview: null;
  stopPreview: unknown;
  connect: string;
  send: string;
  keep: StoredDraft;
  attach: StoredDraft;
  takeBack: StoredDraft;
  discard: StoredDraft;
  answer: null;
  cancel: null;
  log: LogPortion;
  versions: Version[];
  saveVersion: null;
  goOnFrom: null;
  import: string;
  references: Reference[];
  refreshReference: null;
  removeReference: null;
  workflows: Handover;
  implement: string;
}

/** The current version's title, and the first files of the `count` that differ from it. */
export interface Saved {
  version: string | null;
  unsaved: string[];
  count: number;
}

/** The first `paths` of `count`. A folder's ends with a slash. */
export interface Skipped {
  why: string;
  paths: string[];
  count: number;
}

export type StartVariable = Variable & Typed;

export interface StartableWorkflow {
  path: string;
  id: string;
  variables: StartVariable[];
}

/** The page has made the messages and the selection itself, and has their types. */
export interface StoredDraft {
  revision: number;
  message: unknown;
  selected: unknown;
  unanswered: Unanswered[];
}

export interface TalkRow {
  id: string;
  logged: unknown;
  agent: string;
  title: string;
  mode: string;
  options: Record<string, string | boolean>;
}

/** How a form asks for the value. `hint` is its type in words. */
export interface Typed {
  name: string;
  control: "text" | "choice" | "integer" | "number" | "json";
  choices: string[];
  hint: string;
}

export interface Unanswered {
  id: string;
  talk: string;
  ending: string;
  message: unknown;
}

export interface Variable {
  title: string;
  description: string;
  schema: Record<string, unknown> | null;
  defaultValue: string;
  required: boolean;
}

export interface Version {
  id: string;
  parents: string[];
  at: number;
  note: string;
  branches: string[];
  is_current: boolean;
  occasion: string;
  files: string[];
  file_count: number;
}
