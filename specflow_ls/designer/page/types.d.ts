// What the frames send, and what the Designer page keeps. What the server sends is in server.d.ts.

import type { View } from "../../web/page/types";
import type { DesignerFeed, TalkRow } from "./server";

export interface Ancestor {
  tag: string;
  anchor: string;
  selector: string;
}

export interface Pointed extends Ancestor {
  page: string;
  nearestAnchor: string;
  text: string;
  box: Record<string, number>;
  styles: Record<string, string>;
  ancestors: Ancestor[];
}

export interface Place {
  frame: string;
  isWireframe: boolean;
  element: Pointed;
}

export interface ElementChip extends Place {
  kind: "element" | "comment" | "change";
  comment?: string;
  changes?: Record<string, string>;
}

export type Chip = ElementChip | { kind: "reference"; name: string; comment: string };

export interface State extends Omit<Required<DesignerFeed>, "host" | "projects" | "talks"> {
  view: View;
  connected: boolean;
  projects: string[] | null;
  talks: TalkRow[] | null;
  showsWireframes: boolean;
  isPointing: boolean;
  hovered: Place | null;
  selected: (Place & { canRetext: boolean }) | null;
  describing: string | null;
  chips: Chip[];
  /** As data URLs. */
  images: string[];
  text: string;
  handedOver: { runId: string; path: string } | null;
}
