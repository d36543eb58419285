// What a run waits for.

import { goTo } from "./calls.js";
import { questionCard } from "./card.js";
import { arrange, button, byId, counted, el } from "./dom.js";
import { host } from "./hosts.js";
import { resume } from "./running.js";
import { canSteer, shownAddress, state, watch } from "./state.js";
import { afterEdits } from "./unapplied.js";

/** They are kept, with what is typed in them. @type {Map<string, HTMLFieldSetElement>} */
const cards = new Map();
const more = el("p", "notice");

/** @param {string} address @param {string | null} item */
const whose = (address, item) =>
  el(
    "div",
    "one-line",
    button(shownAddress(address), () => goTo(address), { className: "link", title: "Show it in the graph" }),
    item !== null && el("b", "", ` ${item}`),
  );

// No button is given the focus, since a question may come while a person types somewhere else.
document.addEventListener("keydown", ({ key, repeat, target }) => {
  if (key !== "Enter" || repeat || target !== document.body || document.querySelector("dialog")) return;
  const [only, ...others] = byId("questions").querySelectorAll("fieldset");
  if (only && !others.length && only.checkVisibility())
    only.querySelector("button.primary")?.closest("button")?.click();
});

watch(["run", "host", "connected"], () => {
  const { run } = state;
  const waiting = (run?.waiting ?? []).map(({ session, output, item, ...question }) => {
    const key = JSON.stringify([run?.id, question.id, output]);
    const card =
      cards.get(key) ??
      questionCard(
        { ...question, detail: question.detail || (output ?? "") },
        (choice, values) =>
          afterEdits({ runId: run?.id, question: question.id }, () =>
            host.ask("answer", { runId: run?.id, id: question.id, choice, values }),
          ),
        question.canChat && session && button(`Chat with ${shownAddress(session)}`, () => resume(session)),
      );
    if (!cards.has(key) && question.nodeId.includes("/")) card.prepend(whose(question.nodeId, item));
    cards.set(key, card);
    card.disabled = !canSteer();
    return card;
  });
  const rest = (run?.waitingCount ?? 0) - waiting.length;
  more.textContent = `${counted(rest, "more question")} will show as these are answered.`;
  // Items ask while others work, so a card may come while a person types in another.
  arrange(byId("questions"), rest ? [...waiting, more] : waiting);
});
