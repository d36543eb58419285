// The conversation with the agent.

/** @import { PageQuestion, TalkRow } from "./server" */
/** @import { Chip } from "./types" */
import { questionCard } from "../../web/page/card.js";
import { attempt, button, byId, el, select, show } from "../../web/page/dom.js";
import { Transcript } from "../../web/page/transcript.js";
import { addImages, imagePicker, tray } from "./attachments.js";
import { sendDraft } from "./draft.js";
import { attachReference } from "./references.js";
import { ask, here, state, tabNote, update, watch } from "./state.js";
import { unansweredCard } from "./unanswered.js";

const [heading, history, question] = [el("div", "top"), el("div", "scroll chat"), el("div", "")];
const opening = el("p", "quiet", "Say what to design, or select an element in a frame and comment on it.");
const [settings, buttons] = [el("div", "buttons settings"), el("div", "buttons")];
const input = el("textarea", {
  rows: 3,
  ariaLabel: "Message",
  placeholder: "Describe a screen or a change. Enter sends, and images can be pasted.",
});
const [unanswered, unsaved] = [el("div", ""), el("div", { role: "status" })];
byId("talk").append(
  heading,
  history,
  el("div", "composer", question, tray, input, unsaved, settings, buttons),
  imagePicker,
);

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
  history.replaceChildren(opening, transcript.element, unanswered);
  tabNote("talk").write(shown);
  draw();
}

const agentOf = () => state.agents.find(({ id }) => id === shown.agent) ?? (shown.id ? undefined : state.agents[0]);
const addressed = () => ({ talk: shown.id || undefined, agent: agentOf()?.id ?? shown.agent });

/** Gives a request to the conversation that is in view now, whatever is in view by the time that it is made. */
function addressee() {
  const [talk, to, note] = [shown, { ...here(), ...addressed() }, tabNote("talk")];
  /** @param {"connect" | "send"} request @param {object} [more] */
  return async (request, more) => {
    const settings = request === "send" && { mode: talk.mode, options: talk.options };
    Object.assign(talk, { id: await ask(request, { ...to, ...settings, ...more }), agent: to.agent });
    if (talk === shown || to.project !== state.view.design) note.write(talk);
    draw();
  };
}

/** @param {(request: ReturnType<typeof addressee>) => Promise<unknown>} deliver */
async function sending(deliver) {
  if (isSending) return;
  if (!agentOf()) throw new Error("There is no agent to send it to.");
  isSending = true;
  try {
    await deliver(addressee());
    history.scrollTop = history.scrollHeight;
  } finally {
    isSending = false;
  }
}

const send = () => sending((request) => sendDraft((message) => request("send", { message })));

/** As a message of its own, which leaves the draft as it is. @param {Chip} chip */
export const sendAlone = (chip) => sending((request) => request("send", { message: { chips: [chip] } }));

/** @param {boolean} canSend */
function drawUnanswered(canSend) {
  const count = unanswered.childElementCount;
  show(unanswered, [state.unanswered.map(({ id }) => id), shown.id, canSend], () =>
    state.unanswered.map((sent) => {
      const retry = () => sending((request) => request("send", { retryOf: sent.id }));
      return unansweredCard(sent, sent.talk === shown.id, canSend ? retry : null);
    }),
  );
  if (unanswered.childElementCount > count) history.scrollTop = history.scrollHeight;
}

/** What is typed into its form outlasts a redraw and a reload. @param {PageQuestion} asked */
function keptCard(asked) {
  const card = questionCard(asked, (choice, values) => ask("answer", { id: asked.id, choice, values }));
  const [note, about] = [tabNote("form"), JSON.stringify([state.live?.id, asked.id, asked.text, asked.fields])];
  const controls = /** @type {HTMLInputElement[]} */ ([...card.querySelectorAll("input, select")]);
  const kept = note.read();
  if (kept?.about === about) for (const [at, control] of controls.entries()) Object.assign(control, kept.values[at]);
  card.oninput = () => note.write({ about, values: controls.map(({ value, checked }) => ({ value, checked })) });
  return card;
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
  const onchange = () => {
    take(picker.value);
    tabNote("talk").write(shown);
  };
  return Object.assign(picker, { ariaLabel: label, title: label, onchange });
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
      button("Show its modes and models", () => addressee()("connect"), { className: "link" }),
  ];
}

function draw() {
  const { talks, live, agents, agentFault, connected } = state;
  byId("talk").hidden = !state.project;
  if (talks && project !== state.view.design) {
    project = state.view.design;
    /** As this tab had it, with the mode and model that were chosen. @type {TalkRow | null} */
    const kept = tabNote("talk").read();
    const isThere = kept && (kept.id ? talks.some(({ id }) => id === kept.id) : kept.agent);
    return turnTo(isThere ? kept : (talks.find(({ id }) => id === live?.id) ?? talks[0]));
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
    asked && keptCard(asked),
    lacksAgent && el("p", "notice", lacksAgent),
  ]);
  drawUnanswered(connected && !lacksAgent && !live?.isBusy);
  show(unsaved, state.draftFault, () => [
    state.draftFault && el("p", "notice bad", `Your last changes are only in this tab. ${state.draftFault}`),
  ]);
  show(settings, [agents, shown], drawSettings);
  show(buttons, [live?.isBusy, !!asked, connected, lacksAgent], () => [
    live?.isBusy
      ? button("Cancel the turn", () => ask("cancel"), { disabled: !connected })
      : button("Send", send, { className: "primary", disabled: !connected || !!lacksAgent }),
    button("Image…", () => imagePicker.click(), { disabled: !connected }),
    button("Reference…", attachReference, { disabled: !connected }),
    live?.isBusy && connected && el("span", "quiet", asked ? "It waits for you." : "It is working…"),
  ]);
  const logged = JSON.stringify(
    (live?.id === shown.id ? live : talks.find(({ id }) => id === shown.id))?.logged ?? null,
  );
  if (logged !== pulled && logged !== "null") void transcript.pull({ ...here(), talk: shown.id });
  pulled = logged;
}

// As the message box grows, the end of the conversation stays in view, where a failure and its Retry are.
let historyHeight = 0;
new ResizeObserver(() => {
  if (history.scrollHeight - history.scrollTop - historyHeight < 40) history.scrollTop = history.scrollHeight;
  historyHeight = history.clientHeight;
}).observe(history);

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
watch(["talks", "live", "agents", "agentFault", "connected", "project", "unanswered", "draftFault"], draw);
