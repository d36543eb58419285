// Messages whose turn failed or was cancelled, each with all that was attached to it.

/** @import { Unanswered } from "./server" */
/** @import { Message } from "./types" */
import { button, el } from "../../web/page/dom.js";
import { attachments } from "./attachments.js";
import { changeDraft } from "./draft.js";

/** @type {Record<string, string>} */
const ENDINGS = {
  failed: "This message's turn failed.",
  cancelled: "You cancelled this message's turn.",
  "cut off": "The server ended during this message's turn.",
};

/**
 * It shows in every conversation, since the cure for a limit is often another agent.
 * @param {Unanswered} sent @param {boolean} isOwn it was sent in the conversation in view
 * @param {(() => unknown) | null} retry null while nothing can be sent
 */
export function unansweredCard({ id, ending, ...sent }, isOwn, retry) {
  const message = /** @type {Message} */ (sent.message);
  return el(
    "section",
    { className: "unanswered", ariaLabel: "Unanswered message" },
    el("b", "", ENDINGS[ending]),
    message.text && el("p", { title: message.text }, message.text),
    el("ul", "chips", ...attachments(message, false)),
    el(
      "div",
      "buttons",
      button(isOwn ? "Retry" : "Retry here", () => retry?.(), { className: "primary", disabled: !retry }),
      button("Edit", () => changeDraft("takeBack", () => ({ id })), { title: "Put it back into the message box" }),
      button("Discard", () => changeDraft("discard", () => ({ id }))),
    ),
  );
}
