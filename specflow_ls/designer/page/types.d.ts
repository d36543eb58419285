// What the frames send, and what the Designer page keeps. What the server sends is in server.d.ts.

import type { View } from "../../web/page/types";
import type { DesignerFeed, TalkRow, Unanswered } from "./server";

export interface Ancestor {
  tag: string;
  anchor: string;
  selector: string;
}

export interface Source {
  component?: string;
  file?: string;
  line?: number;
}

export interface Pointed extends Ancestor {
  /** Stays the same when the element moves. */
  key: string;
  /** By which the bridge finds it again. */
  fingerprint: string;
  page: string;
  nearestAnchor: string;
  text: string;
  canRetext: boolean;
  box: Record<string, number>;
  styles: Record<string, string>;
  ancestors: Ancestor[];
  sources: Source[];
}

/** An element that a frame is to keep track of. */
export interface Wanted extends Pick<Pointed, "key" | "fingerprint" | "page"> {
  changes?: Record<string, string>;
}

export interface FrameError {
  message: string;
  sources?: Source[];
}

interface ComponentType {
  name?: string;
  displayName?: string;
  render?: ComponentType;
}

/** What the bridge reads of React's record of an element. */
export interface Fiber {
  type?: ComponentType;
  elementType?: ComponentType;
  memoizedProps: object;
  _debugOwner?: Fiber;
  _debugStack?: Error;
}

export interface Place {
  frame: string;
  isWireframe: boolean;
  element: Pointed;
  isMissing?: boolean;
}

export interface ElementChip extends Place {
  kind: "element" | "comment" | "change";
  comment?: string;
  /** The comment is still in its box. */
  isOpen?: boolean;
  changes?: Record<string, string>;
}

export interface ErrorChip {
  kind: "error";
  frame: string;
  isWireframe: boolean;
  page: string;
  errors: FrameError[];
}

/** It gets its id when it enters the draft. */
export type Chip = (ElementChip | ErrorChip | { kind: "reference"; name: string; comment: string }) & { id?: string };

export interface Message {
  text: string;
  chips: Chip[];
  images: { file: string; name: string; thumbnail: string }[];
}

/** What the server has yet to hear of a draft. */
export interface Unsaved {
  text?: { id: string; was: string; now: string };
  chips: Record<string, Chip | null>;
  /** Chips of which only the element has changed. */
  moved?: Record<string, Place>;
  removedImages: string[];
  selected?: Place | null;
}

export interface State extends Omit<Required<DesignerFeed>, "host" | "projects" | "talks">, Message {
  view: View;
  connected: boolean;
  projects: string[] | null;
  talks: TalkRow[] | null;
  showsWireframes: boolean;
  isPointing: boolean;
  hovered: Place | null;
  selected: Place | null;
  describing: string | null;
  unanswered: Unanswered[];
  /** Why the draft is not saved. */
  draftFault: string;
  handedOver: { runId: string; path: string } | null;
}
