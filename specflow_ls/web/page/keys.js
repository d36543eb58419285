// The graph's keys while the focus is elsewhere: all of them in its toolbar, and a few on the whole page.

import { attempt, byId } from "./dom.js";
import { takesText } from "./focus.js";
import { state } from "./state.js";
import { keyName, TOOLS } from "./tools.js";

const ANYWHERE = ["Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+Y", "/", "?", "W", "P", "Q"];
const PRESSING = ["Enter", " "];

document.addEventListener("keydown", (event) => {
  if (takesText(event.target) || document.querySelector("dialog") || state.compared) return;
  const key = keyName(event);
  const isInToolbar = event.target instanceof Node && byId("tools").contains(event.target);
  if (isInToolbar ? PRESSING.includes(key) : !ANYWHERE.includes(key)) return;
  const tool = TOOLS.find(({ keys }) => keys.includes(key));
  if (!tool) return;
  event.preventDefault();
  event.stopPropagation(); // or VS Code acts on the key too
  if (tool.applies?.() !== false) void attempt(tool.act);
});
