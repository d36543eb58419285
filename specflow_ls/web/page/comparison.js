// An activation beside its attempts. It takes the graph's place.

/** @import { Column as Summary, OneActivation } from "./server" */
import { goTo } from "./calls.js";
import { Column } from "./column.js";
import { button, byId, complain, el, show } from "./dom.js";
import { change } from "./edits.js";
import { host } from "./hosts.js";
import { activationName, attemptsAt, canChange, canGoBack, nodeAt, state, update, watch } from "./state.js";
import { TRY, tryOnce, tryWithOthers } from "./trying.js";

const section = byId("comparison");
const heading = el("h2", { tabIndex: -1 });
const actions = el("div", "buttons");
const grid = el("div", { className: "columns", tabIndex: 0, role: "group", ariaLabel: "Side by side" });
/** @type {Map<string, Column>} */
let columns = new Map();
/** @type {Summary[]} */
let summaries = [];
let [opened, wanted, isReading] = ["", "", false];

function close() {
  update({ compared: null });
  byId("canvas").focus();
}

section.append(el("div", "top", heading, actions), grid);
// On the document, since the focus is lost with an answered question's button.
document.addEventListener("keydown", ({ key, target }) => {
  const isBusy = target instanceof HTMLInputElement || document.querySelector("dialog");
  if (key === "Escape" && state.compared && !isBusy) close();
});

/** One request at a time, until the last answer is to the last wish. */
async function read() {
  if (isReading) return;
  isReading = true;
  for (let asked = ""; state.compared && asked !== wanted; ) {
    asked = wanted;
    const of = opened;
    const found = await host.ask("compare", { runId: state.run?.id, ...state.compared }).catch(complain);
    if (found && of === opened) summaries = found;
    showColumns();
  }
  isReading = false;
}

/** The newest attempt is next to the original. */
function showColumns() {
  const [original, ...attempts] = summaries;
  let place = 0;
  for (const summary of original ? [original, ...attempts.reverse()] : []) {
    const row = state.attempts.find(({ id }) => id === summary.runId);
    if (summary.attempt && !row) continue; // the feed is about to tell of it
    const column = columns.get(summary.runId) ?? new Column();
    columns.set(summary.runId, column);
    if (grid.children[place] !== column.element) {
      grid.insertBefore(column.element, grid.children[place] ?? null);
      grid.scrollLeft = 0;
    }
    column.update(summary, row);
    place += 1;
  }
}

/** @param {OneActivation} of */
function showActions(of) {
  const can = { change: canChange(nodeAt(of.node)) && nodeAt(of.node)?.kind === "step", tries: canGoBack() };
  // While one is at work, a second click must not start another.
  const disabled = attemptsAt(of).some(({ finished }) => !finished);
  const changePrompt = () => {
    goTo(of.node);
    return change();
  };
  show(actions, [of, can, disabled], () => [
    can.change && button("Change the prompt…", changePrompt),
    can.tries && button("Try again", () => tryOnce(of), { title: TRY, className: "primary", disabled }),
    can.tries && button("Try with…", () => tryWithOthers(of), { title: "Other agents or models, or several times" }),
    button("Back to the graph", close, { title: "Escape" }),
  ]);
}

watch(["compared", "attempts", "run", "picture", "broken", "host", "connected"], () => {
  const { compared: of, run } = state;
  const key = of ? JSON.stringify([run?.id, of]) : "";
  section.hidden = !of;
  if (key !== opened) {
    [opened, wanted, summaries, columns] = [key, "", [], new Map()];
    grid.replaceChildren();
    heading.replaceChildren(of ? el("span", "", `Attempts at ${activationName(of)}`) : "");
    if (of) heading.focus();
  }
  if (!of) return;
  showActions(of);
  showColumns();
  const now = JSON.stringify([key, run?.status, attemptsAt(of).map(({ events, status }) => [events, status])]);
  if (now === wanted) return;
  wanted = now;
  void read();
});
