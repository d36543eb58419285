// The conversation with the agent.

/** @import { TalkRow } from "./server" */
import { questionCard } from "../../web/page/card.js";
import { attempt, button, byId, el, select, show } from "../../web/page/dom.js";
import { Transcript } from "../../web/page/transcript.js";
import { addImages, pastedImages, tray } from "./attachments.js";
import { attachReference } from "./references.js";
import { ask, dropSent, here, state, update, watch } from "./state.js";

const [heading, history, question] = [el("div", "top"), el("div", "scroll chat"), el("div", "")];
const opening = el("p", "quiet", "Say what to design, or select an element in a frame and comment on it.");
const [settings, buttons] = [el("div", "buttons settings"), el("div", "buttons")];
const input = el("textarea", {
  rows: 3,
  ariaLabel: "Message",
  placeholder: "Describe a screen or a change. Enter sends, and images can be pasted.",
});
byId("talk").append(heading, history, el("div", "composer", question, tray, input, settings, buttons));

/** The conversation in view. Its id is "" until its first message. */
let shown = blank();
let transcript = new Transcript("design.log");
let [project, pulled, isSending] = [/** @type {string | undefined} */ (undefined), "", false];

/** @returns {TalkRow} */
function blank() {
  return { id: "", agent: "", title: "", mode: "", options: {}, logged: null };
}

/** @param {TalkRow | undefined} talk */
function turnTo(talk) {
  shown = talk ? { ...talk, options: { ...talk.options } } : { ...blank(), agent: shown.agent };
  [transcript, pulled] = [new Transcript("design.log"), ""];
  history.replaceChildren(opening, transcript.element);
  draw();
}

const agentOf = () => state.agents.find(({ id }) => id === shown.agent) ?? (shown.id ? undefined : state.agents[0]);
const addressed = () => ({ talk: shown.id || undefined, agent: agentOf()?.id ?? shown.agent });

/** @param {"connect" | "send"} request @param {object} [more] */
async function begin(request, more) {
  const [talk, to] = [shown, addressed()];
  Object.assign(talk, { id: await ask(request, { ...to, ...more }), agent: to.agent });
}

async function send() {
  const message = { text: input.value, chips: state.chips, images: pastedImages() };
  const sentIn = state.view;
  if (isSending || !agentOf() || !(message.text.trim() || message.chips.length || message.images.length)) return;
  isSending = true;
  try {
    await begin("send", { message, mode: shown.mode, options: shown.options });
    // Only now, so that a refusal costs nothing that was typed or attached.
    dropSent(sentIn, message.text);
    history.scrollTop = history.scrollHeight;
  } finally {
    isSending = false;
    draw();
  }
}

/** @param {string} label @param {Record<string, string>} values @param {string} chosen @param {(value: string) => void} take */
function setting(label, values, chosen, take) {
  const picker = select(
    [
      ["", `${label}: default`],
      ...Object.keys(values).map((value) => /** @type {[string, string]} */ ([value, value])),
    ],
    chosen,
  );
  return Object.assign(picker, { ariaLabel: label, title: label, onchange: () => take(picker.value) });
}

function drawSettings() {
  const { modes = {}, options = {} } = agentOf()?.offer ?? {};
  const same = (/** @type {object} */ values) => `${Object.keys(values)}` === `${Object.keys(modes)}`;
  const agents = select(
    state.agents.map(({ id }) => [id, id]),
    agentOf()?.id,
  );
  agents.onchange = () => {
    shown = { ...blank(), agent: agents.value };
    turnTo(undefined);
  };
  return [
    !!agentOf() && Object.assign(agents, { ariaLabel: "Agent", title: "Another agent begins a new conversation" }),
    Object.keys(modes).length > 0 && setting("Mode", modes, shown.mode, (mode) => Object.assign(shown, { mode })),
    ...Object.entries(options).map(
      ([key, { name, type, values }]) =>
        type === "select" &&
        !same(values) &&
        setting(name || key, values, String(shown.options[key] ?? ""), (value) => {
          if (value) shown.options[key] = value;
          else delete shown.options[key];
        }),
    ),
    agentOf()?.offer === null &&
      button("Show its modes and models", () => begin("connect").then(draw), { className: "link" }),
  ];
}

function draw() {
  const { talks, live, agents, agentFault, connected } = state;
  byId("talk").hidden = !state.project;
  if (talks && project !== state.view.design) {
    project = state.view.design;
    return turnTo(talks.find(({ id }) => id === live?.id) ?? talks[0]);
  }
  if (!talks) return;
  const isListed = talks.some(({ id }) => id === shown.id);
  opening.hidden = isListed;
  show(heading, [talks.map(({ id, title }) => [id, title]), shown.id], () => {
    const listed = talks.map(({ id, title, agent }) => /** @type {[string, string]} */ ([id, `${title} (${agent})`]));
    const picker = select(isListed ? listed : [["", "New conversation"], ...listed], shown.id);
    Object.assign(picker, {
      ariaLabel: "Conversation",
      onchange: () => turnTo(talks.find(({ id }) => id === picker.value)),
    });
    return [picker, button("New", () => turnTo(undefined), { disabled: !isListed, title: "Begin a new conversation" })];
  });
  const [asked, lacksAgent] = [
    live?.question,
    !agentOf() &&
      (agentFault ||
        (shown.id
          ? `The agent ${shown.agent} is no longer defined.`
          : 'There is no ACP agent here. "specflow init" finds those on your PATH.')),
  ];
  const elsewhere = talks.find(({ id }) => live?.isBusy && id === live.id && id !== shown.id);
  show(question, [asked, lacksAgent, elsewhere?.title], () => [
    elsewhere && button(`In “${elsewhere.title}”:`, () => turnTo(elsewhere), { className: "link" }),
    asked && questionCard(asked, (choice, values) => ask("answer", { id: asked.id, choice, values })),
    lacksAgent && el("p", "notice", lacksAgent),
  ]);
  show(settings, [agents, shown], drawSettings);
  show(buttons, [live?.isBusy, !!asked, connected, lacksAgent], () => [
    live?.isBusy
      ? button("Cancel the turn", () => ask("cancel"))
      : button("Send", send, { className: "primary", disabled: !connected || !!lacksAgent }),
    button("Reference…", attachReference, { disabled: !connected }),
    live?.isBusy && el("span", "quiet", asked ? "It waits for you." : "It is working…"),
  ]);
  const logged = JSON.stringify(
    (live?.id === shown.id ? live : talks.find(({ id }) => id === shown.id))?.logged ?? null,
  );
  if (logged !== pulled && logged !== "null") void transcript.pull({ ...here(), talk: shown.id });
  pulled = logged;
}

input.oninput = () => update({ text: input.value });
watch(["text"], () => {
  if (input.value !== state.text) input.value = state.text;
});
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  void attempt(send);
};
/** @param {Event} event @param {DataTransfer | null} data */
function takeFiles(event, data) {
  if (!data?.files.length) return;
  event.preventDefault();
  const files = [...data.files];
  void attempt(() => addImages(files));
}
input.onpaste = (event) => takeFiles(event, event.clipboardData);
input.ondrop = (event) => takeFiles(event, event.dataTransfer);
watch(["talks", "live", "agents", "agentFault", "connected", "project"], draw);
