// What stands above the picture while a workflow is empty or of version 1, or its positions cannot be read.

import { button, byId, el, show } from "./dom.js";
import { addNode, convert, go } from "./edits.js";
import { state, update, watch } from "./state.js";

const advice = el("div", { id: "advice", role: "status" });
byId("canvas").before(advice);

watch(["unready"], () => state.unready === "empty" && update({ outline: null, selected: null }));

watch(["unready", "picture", "connected", "steps"], () => {
  const { unready, picture, connected, steps } = state;
  const [fault, disabled] = [picture?.positionsFault, !connected];
  const canUndo = unready === "empty" && steps.includes("undo");
  show(advice, [unready, fault, disabled, canUndo], () => [
    unready === "empty" &&
      el(
        "div",
        "empty",
        el("p", "", "This workflow is empty. Its first node also gets a start and an end."),
        el(
          "div",
          "buttons",
          button("Add the first node", addNode, { className: "primary", disabled }),
          canUndo && button("Undo", () => go("undo"), { disabled }),
        ),
      ),
    unready === "version 1" &&
      el(
        "p",
        "notice",
        "This is a version 1 workflow, drawn as it will be in version 2. Your first edit converts the file. ",
        button("Convert it now", convert, { className: "link", disabled }),
      ),
    fault &&
      el("p", "notice bad", `${fault} Fix the file to move nodes, or press Tidy, which keeps it under another name.`),
  ]);
});
