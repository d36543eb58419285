// Selects a node or an edge, and moves the camera there.

import * as camera from "./camera.js";
import { byId } from "./dom.js";
import { edges, nodes } from "./graph.js";
import { selectedEdge, selectedNode, state, update, watch } from "./state.js";

/** A selection inside a call that is still being drawn open. @type {unknown} */
let awaited;

/** An edge is shown with both its ends. */
export function zoomOnSelection() {
  const [node, edge] = [selectedNode(), selectedEdge()];
  const ids = [node?.id, edge?.from, edge?.to];
  awaited = node || edge ? undefined : state.selected;
  camera.closeUp(
    [...nodes.filter((one) => ids.includes(one.node.id)), ...edges.filter((one) => one.edge === edge)].map(
      ({ element }) => element,
    ),
  );
}

/** The keys then act on it. @param {import("./types").Selection | null} selected */
export function lookAt(selected) {
  update({ selected });
  zoomOnSelection();
  byId("canvas").focus();
}

// Once all else is drawn, since the details take room from the canvas.
watch(["picture"], () => queueMicrotask(() => awaited && awaited === state.selected && zoomOnSelection()));
