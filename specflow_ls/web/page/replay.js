// Picks the run to show, and replays it frame by frame.

import { button, byId, clock, el, moment, runName, show } from "./dom.js";
import { open, state, update, watch } from "./state.js";

const FRAME_MILLISECONDS = 600;
const MOST_STEPS = 200; // of a replay, which skips frames if there are more
const MOST_RUNS = 200;

const picker = el("select", { ariaLabel: "Run to show", onchange: () => open({ ...state.view, run: picker.value }) });
const slider = el("input", { type: "range", min: "0", ariaLabel: "Moment of the run" });
const toggle = button("Replay", () => (timer ? halt() : play()));
const outputs = button("Outputs", () => update({ selected: { list: "outputs" } }));
const caption = el("span", "caption");
/** @type {number | undefined} */
let timer;

/** At the last frame, the page follows the run again. @param {number} frame */
const goTo = (frame) => update({ replayAt: frame < state.frames.length - 1 ? frame : null });

function halt() {
  clearInterval(timer);
  timer = undefined;
  toggle.textContent = "Replay";
}

function play() {
  const stride = Math.ceil(state.frames.length / MOST_STEPS);
  goTo(state.replayAt ?? 0);
  timer = setInterval(() => (state.replayAt === null ? halt() : goTo(state.replayAt + stride)), FRAME_MILLISECONDS);
  toggle.textContent = "Hold";
}

slider.oninput = () => {
  halt();
  goTo(slider.valueAsNumber);
};
byId("replay").append(picker, outputs, toggle, slider, caption);

watch(["lists", "view"], () => {
  const runs = state.lists?.runs.filter(({ path }) => path === state.view.path) ?? [];
  const listed = runs.filter(({ id }, place) => place < MOST_RUNS || id === state.view.run);
  const choices = [
    ["latest", "Latest run"],
    ["none", "No run"],
    ...listed.map((run) => [run.id, `${runName(run)}, ${moment(run.createdAt)}: ${run.status}`]),
  ];
  show(picker, choices, () => choices.map(([value, label]) => el("option", { value }, label)));
  picker.value = state.view.run;
  byId("replay").hidden = !runs.length;
});

watch(["frames", "replayAt", "run"], () => {
  const { frames, replayAt, run } = state;
  const frame = replayAt === null ? undefined : frames[replayAt];
  outputs.hidden = !run;
  toggle.hidden = slider.hidden = frames.length < 2;
  slider.max = `${frames.length - 1}`;
  slider.value = `${replayAt ?? frames.length - 1}`;
  caption.textContent = caption.title = frame
    ? `${clock(frame.at)} ${frame.text}`
    : run?.used || (run ? `run: ${run.status}` : "");
  slider.ariaValueText = caption.textContent;
  byId("replay").classList.toggle("past", !!frame);
});
