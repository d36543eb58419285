// A form over the page. It stays open, with all that was typed, until its action has worked.

/** @import { Child } from "./dom.js" */
import { button, byId, el, inert } from "./dom.js";

/**
 * Gives its main button.
 * @param {string} title @param {Child[]} fields @param {string} label @param {() => unknown} action
 */
export function dialog(title, fields, label, action) {
  const fault = el("p", { className: "fault", role: "alert" });
  const submit = el("button", { className: "primary", title: "Ctrl+Enter" }, label);
  const buttons = el(
    "div",
    "buttons",
    submit,
    button("Cancel", () => box.close()),
  );
  const form = el("form", "", el("h2", "", title), ...fields, fault, buttons);
  /** @type {HTMLDialogElement} */
  const box = el("dialog", { ariaLabel: title }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      await action();
      box.close();
    } catch (error) {
      fault.textContent = inert(/** @type {Error} */ (error).message);
    }
    submit.ariaBusy = null;
  };
  let hasTyping = false;
  form.oninput = ({ target }) => {
    hasTyping ||= target instanceof HTMLTextAreaElement || box.matches(".authoring");
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape" && hasTyping) {
      event.preventDefault();
      fault.textContent = "Cancel discards what you have typed.";
    }
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  box.onclose = () => {
    box.remove();
    if (document.activeElement === document.body) byId("canvas").focus();
  };
  document.body.append(box);
  box.showModal();
  box.scrollTop = 0; // the focus may be far down, and nothing above it is to go unseen
  return submit;
}
