// What only the page knows. What the server sends is in server.d.ts.

import type { Replies as DesignReplies } from "../../designer/page/server";
import type { GraphFeed, Lists, OneActivation, Picture, Replies as ServerReplies } from "./server";

export interface View {
  /** For the Designer: a project's name, or "" for none. */
  design?: string;
  path?: string;
  /** "latest" or "none" with the present text, or a run's id with its snapshot. */
  run: string;
}

export type Selection =
  { node: string } | { edge: string } | { chat: string } | { list: "problems" | "keys" | "outputs" | "changes" };

export interface State extends Omit<Required<GraphFeed>, "lists" | "picture"> {
  view: View;
  connected: boolean;
  lists: Lists | null;
  /** The picture as the feed has it, with every call closed. */
  outline: Picture | null;
  picture: Picture | null;
  /** The calls to draw open, by their ids in the picture. */
  opened: string[];
  /** The item that is looked at, by the scope of its list. */
  items: Map<string, number>;
  /** The activation that the graph shows of a call or an item, by its address. By default it is the latest. */
  passes: Map<string, number>;
  /** The frame that a replay stands at. */
  replayAt: number | null;
  selected: Selection | null;
  /** Tells of an edit that the run could not take with an answer. */
  lacking: string | null;
  /** The activation whose attempts take the graph's place. */
  compared: OneActivation | null;
}

/** The extension answers some requests itself, and passes the others on. */
export interface Replies extends ServerReplies, Designs {
  permissions: string;
  showChanges: unknown;
  showGraph: unknown;
  showQuestion: unknown;
  editRun: unknown;
  resume: unknown;
}

type Designs = { [Name in keyof DesignReplies as `design.${Name}`]: DesignReplies[Name] };

export interface Host {
  inPanel: boolean;
  /** What to say while the feed is lost. */
  lost: string;
  ask<Name extends keyof Replies>(request: Name, argument?: object): Promise<Replies[Name]>;
  /** Calls `open` with the first view, and with each that the host turns to. */
  start(open: (view: View) => void): void;
  /** Ends the feed before it. */
  follow(view: View, take: (message: Partial<State>) => void): void;
}

declare global {
  const acquireVsCodeApi: undefined | (() => { postMessage(message: object): void; setState(state: object): void });
}
