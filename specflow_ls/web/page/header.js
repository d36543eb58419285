// The workflow's name, the run's status and controls, and notices about either.

import { goTo } from "./calls.js";
import { badge, button, byId, capitalised, el, figure, runName, show, some, withHandled } from "./dom.js";
import { host } from "./hosts.js";
import { runAgainFromEdit } from "./rewinding.js";
import { continueWithOthers, goOn, start, steer } from "./running.js";
import { canGoBack, canSteer, open, shownAddress, showsPresentText, state, update, watch } from "./state.js";
import { undo } from "./undoing.js";

/** @type {Record<string, string>} */
const ABOUT = {
  play: "Go on with this run",
  pause: "Let the running turn finish, and start nothing new",
  interrupt: "Cancel the running turn now",
  stop: "End this run",
  continue: "Go on as a new run, which keeps the finished work",
};

/** @param {import("./server").RunState} run */
const standing = ({ pausing, status, exitCode, handledCount }) =>
  `${pausing ? "pausing" : status}${exitCode ? ` (exit code ${exitCode})` : ""}${withHandled(handledCount)}`;

function drawHeader() {
  const { picture, run, view, problems, edited } = state;
  const name = picture?.name || view.path?.split(/[\\/]/).pop() || "Specflow";
  const isAsked = run?.waiting.length || state.attempts.some(({ waiting }) => waiting.length);
  document.title = `${isAsked ? "‖ " : ""}${name}`;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const count = errors || problems.length;
  const tally = `${count} ${errors ? "error" : "warning"}${count === 1 ? "" : "s"}`;
  const canStart = !!picture && showsPresentText() && state.host.trusted;
  const disabled = !canSteer();
  const startable = { disabled: disabled || !!state.broken };
  const controls = state.host.trusted ? (run?.controls ?? []) : [];
  const hasChanges = !!run?.changing && state.host.trusted;
  const undone = state.undone.length ? (run?.changing === state.undone.length ? "undone" : "partly undone") : "";
  const key = [
    hasChanges,
    undone,
    !state.compared,
    name,
    tally,
    canStart,
    disabled,
    startable,
    edited,
    run && [run.id, run.status, run.pausing, run.canEdit, run.exitCode, run.handledCount, controls],
  ];
  show(byId("header"), key, () => [
    el("h1", { title: view.path ?? "" }, name),
    count > 0 &&
      button(tally, () => update({ selected: { list: "problems" } }), { className: errors ? "errors" : "warnings" }),
    run && badge(run.status, `${runName(run)}: ${standing(run)}`),
    undone && badge("undone", undone),
    el(
      "div",
      "buttons",
      ...controls.map((control) =>
        button(capitalised(control), () => steer(control), { title: ABOUT[control], disabled }),
      ),
      hasChanges &&
        button("Changes", () => update({ selected: { list: "changes" }, compared: null }), {
          title: "All that this run changed",
          disabled,
        }),
      hasChanges &&
        undone !== "undone" &&
        canGoBack() &&
        button("Undo run…", () => undo("undo"), { title: "Take this run's changes out of the files" }),
      undone && canGoBack() && button("Redo run…", () => undo("redo"), { title: "Bring back what was undone" }),
      run?.canEdit &&
        host.inPanel &&
        button("Edit run", () => host.ask("editRun", { runId: run.id }), {
          title: "Change what has yet to run",
          disabled,
        }),
      edited &&
        controls.includes("continue") &&
        button("Continue with edits", () => goOn({ withEdits: true }), { disabled }),
      controls.includes("continue") &&
        !run?.rehearsal &&
        button("Other agents…", continueWithOthers, { title: "Continue with other agents or models", disabled }),
      canStart &&
        button("Rehearse", () => start(true), { ...startable, title: "Run with scripted replies and no model" }),
      canStart &&
        button("Run", () => start(false), {
          ...startable,
          className: (!run || run.finished) && !state.compared ? "primary" : "",
        }),
    ),
  ]);
}

/** @param {import("./server").Handled} failure */
const handledLine = ({ nodeId, item, error }) =>
  el(
    "div",
    { className: item === null ? "" : "one-line", title: error },
    button(shownAddress(nodeId), () => goTo(nodeId), { className: "link" }),
    item === null
      ? ` failed, and its error edge was taken: ${error}`
      : ` (${item}) failed, and the run went on without it: ${error}`,
  );

function drawNotices() {
  const { broken, run, view, problems, picture, connected, edited, lists } = state;
  const line = problems.find(({ message }) => message === broken)?.line;
  const lacking = edited && !run?.finished && state.lacking;
  const hasWorkflow = lists?.workflows.some(({ path }) => path === view.path);
  byId("broken").hidden = !broken;
  show(byId("broken"), [broken, line, !!picture], () => [
    `${line ? `Line ${line}: ` : ""}${broken}${picture ? " This is the last good picture." : ""}`,
  ]);
  const live = ["running", "paused", "interrupted"];
  const own = lists?.runs.filter(({ path }) => path === view.path) ?? [];
  // The newest may have ended behind a run that stays in front.
  const isBehind = view.run === "latest" && !!run && !run.finished;
  const others = run
    ? own.filter((one, at) => one.id !== run.id && (live.includes(one.status) || (isBehind && !at)))
    : [];
  const undone = [...new Set(state.undone.map(({ node }) => node))];
  const asking = state.compared ? [] : state.attempts.filter(({ waiting }) => waiting.length);
  const key = [
    undone,
    asking.map(({ id }) => id),
    state.earlierAttempts,
    canGoBack(),
    others,
    run?.id,
    connected,
    edited,
    lacking,
    view,
    run?.error,
    run?.notices,
    run?.handled,
    run?.handledCount,
    run?.handled.map(({ nodeId }) => shownAddress(nodeId)),
    run?.revisions,
    state.host,
    hasWorkflow,
    !!lists,
  ];
  show(byId("notices"), key, () => [
    !connected && el("p", "notice bad", `${host.lost} What you see may be out of date. Runs go on without it.`),
    lacking && el("p", "notice", lacking),
    !state.host.trusted && el("p", "notice", "Nothing runs in this folder until you trust it."),
    !view.path && lists && el("p", "notice", "There is no workflow here yet. Begin with New workflow."),
    ...asking.map(({ number, node, activation }) =>
      el(
        "p",
        "notice",
        `Attempt ${number}, at ${shownAddress(node)}, waits for your answer. `,
        button("Show the question", () => update({ compared: { node, activation } }), { className: "link" }),
      ),
    ),
    ...state.earlierAttempts.map(({ runId, number, node, status }) =>
      el(
        "p",
        "notice",
        `Attempt ${number} of run ${runId.slice(0, 6)}, at ${node}, is still ${status}. `,
        button("Show its run", () => open({ ...view, run: runId }), { className: "link" }),
      ),
    ),
    undone.length > 0 &&
      el("p", "notice", `The changes of ${some(undone.map(shownAddress))} were taken back, and are not in the files.`),
    run?.origin &&
      el(
        "p",
        "notice plain",
        `${run.origin} `,
        button("Show that run", () => open({ ...view, run: `${run.continuedFrom}` }), { className: "link" }),
      ),
    run?.error && el("p", "notice bad", run.error),
    !!run?.handled.length &&
      el(
        "div",
        "notice",
        ...run.handled.map(handledLine),
        run.handledCount > run.handled.length &&
          el(
            "div",
            "",
            `And ${figure(run.handledCount - run.handled.length)} more. Each node's card counts its failed items.`,
          ),
      ),
    !!run?.notices.length && el("div", "notice", ...run.notices.map((told) => el("div", "", told))),
    !!run?.revisions.length &&
      el(
        "div",
        "notice",
        ...run.revisions.map((told) => el("div", "", capitalised(told))),
        showsPresentText() &&
          button("Show the run with its edits", () => open({ ...view, run: run.id }), { className: "link" }),
      ),
    ...others.slice(0, 3).map((other) =>
      el(
        "p",
        "notice",
        `${runName(other)} of this workflow${live.includes(other.status) ? " is" : " has ended:"} ${other.status}. `,
        button("Show it", () => open({ ...view, run: other.id }), { className: "link" }),
      ),
    ),
    edited &&
      showsPresentText() &&
      run &&
      el(
        "p",
        "notice",
        "The workflow has been edited since this run began. ",
        button("Show it as it ran", () => open({ ...view, run: run.id }), { className: "link" }),
        canGoBack() && button("Run again from the first edit", runAgainFromEdit, { className: "link" }),
      ),
    !showsPresentText() &&
      el(
        "p",
        "notice",
        "This is the workflow as it ran. ",
        hasWorkflow && button("Show the present one", () => open({ ...view, run: "latest" }), { className: "link" }),
      ),
  ]);
}

watch(
  [
    "picture",
    "run",
    "view",
    "problems",
    "broken",
    "edited",
    "host",
    "connected",
    "undone",
    "attempts",
    "earlierAttempts",
    "compared",
  ],
  drawHeader,
);
watch(
  [
    "picture",
    "run",
    "view",
    "problems",
    "broken",
    "edited",
    "host",
    "connected",
    "lists",
    "lacking",
    "undone",
    "attempts",
    "compared",
  ],
  drawNotices,
);
