// What a run waits for.

import { goTo } from "./calls.js";
import { questionCard } from "./card.js";
import { arrange, button, byId, counted, el } from "./dom.js";
import { isOnNothing } from "./focus.js";
import { host } from "./hosts.js";
import { resume } from "./running.js";
import { canSteer, shownAddress, state, update, watch } from "./state.js";
import { afterEdits } from "./unapplied.js";

/** They are kept, with what is typed in them. @type {Map<string, HTMLFieldSetElement>} */
const cards = new Map();
const MOST_OPEN = 3; // with up to so many cards, the first file of each is open from the start
const more = el("p", "notice");

/** @param {string} address @param {string | null} item */
const whose = (address, item) =>
  el(
    "div",
    "one-line",
    button(shownAddress(address), () => goTo(address), { className: "link", title: "Show it in the graph" }),
    item !== null && el("b", "", ` ${item}`),
  );

/** It is read when it is opened. @param {string} name @param {{runId?: string, id: string, file: number}} of */
function shownFile(name, of) {
  const inEditor = host.inPanel && button("Open", () => host.ask("showQuestion", of), { className: "link" });
  const view = el("details", "part", el("summary", "", el("b", "", `${name} `), inEditor));
  view.ontoggle = async () => {
    view.children[1]?.remove();
    if (!view.open) return;
    const body = await host.ask("readShown", of).then(
      (text) => el("pre", { tabIndex: 0 }, text || "The file is empty."),
      (error) => el("p", "fault", error.message),
    );
    view.children[1]?.remove();
    view.append(body);
  };
  view.open = of.file === 0 && (state.run?.waitingCount ?? 0) <= MOST_OPEN;
  return view;
}

/** The card itself, and none of its buttons, which a stray key would press. */
export function goToQuestion() {
  const card = byId("questions").querySelector("fieldset");
  if (card) Object.assign(card, { tabIndex: -1 }).focus();
}

const skip = el(
  "nav",
  { ariaLabel: "Shortcut", className: "skip", hidden: true },
  button("Go to the question", goToQuestion),
);
document.body.prepend(skip);

// No button is given the focus, since a question may come while a person types somewhere else.
document.addEventListener("keydown", ({ key, repeat, target }) => {
  if (key !== "Enter" || repeat || !isOnNothing(target) || document.querySelector("dialog")) return;
  const [only, ...others] = byId("questions").querySelectorAll("fieldset");
  if (!only || others.length || !only.checkVisibility()) return;
  const [holder, preferred] = [byId("questions"), only.querySelector("button.primary")?.closest("button")];
  const isUnread = only.matches(".approval") && holder.scrollTop + holder.clientHeight < holder.scrollHeight - 16;
  if (preferred && isUnread) holder.scrollBy(0, holder.clientHeight * 0.8);
  else preferred?.click();
});

watch(["run", "host", "connected"], () => {
  const { run } = state;
  const waiting = (run?.waiting ?? []).map(({ session, item, files, ...question }) => {
    const of = { runId: run?.id, id: question.id };
    // A chat at a pause changes what the pause shows.
    const key = JSON.stringify([of, question.canChat && question.parts]);
    const card =
      cards.get(key) ??
      questionCard(
        question,
        (choice, values) =>
          afterEdits({ runId: run?.id, question: question.id }, async () => {
            const lacking = await host.ask("answer", { ...of, choice, values });
            if (lacking && state.run?.id === of.runId) update({ lacking });
          }),
        {
          isReply: question.canChat, // what is approved or judged stays as written
          files: files.map((name, file) => shownFile(name, { ...of, file })),
          buttons: [question.canChat && session && button(`Chat with ${shownAddress(session)}`, () => resume(session))],
        },
      );
    if (!cards.has(key) && question.nodeId.includes("/")) card.prepend(whose(question.nodeId, item));
    cards.set(key, card);
    card.disabled = !canSteer();
    return card;
  });
  skip.hidden = !waiting.length;
  const rest = (run?.waitingCount ?? 0) - waiting.length;
  more.textContent = `${counted(rest, "more question")} will show as these are answered.`;
  // Items ask while others work, so a card may come while a person types in another.
  const holder = byId("questions");
  const hasLostOne = [...holder.querySelectorAll("fieldset")].some((card) => !waiting.includes(card));
  arrange(holder, rest ? [...waiting, more] : waiting);
  // Or the next card's buttons would be under the pointer, with its beginning out of sight.
  if (hasLostOne && !waiting.some((card) => card.contains(document.activeElement))) holder.scrollTop = 0;
});
