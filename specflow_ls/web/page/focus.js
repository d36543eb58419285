// Keeps the keyboard's place when a part of the page is built anew.

const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";

/** What stays the same when a control is built again. @param {Element} control */
function nameOf(control) {
  const names = ["href", "name", "aria-label", "title"].map((key) => control.getAttribute(key));
  return `${control.tagName} ${names.find(Boolean) ?? control.closest("label")?.textContent ?? control.textContent}`;
}

/** @param {Element} holder @param {string} name */
const namesakes = (holder, name) => [...holder.querySelectorAll(CONTROLS)].filter((one) => nameOf(one) === name);

/** Tab goes on from there, and Enter presses nothing that has taken the control's place. @param {Element} holder */
function park(holder) {
  let place = /** @type {HTMLElement | null} */ (holder);
  while (place && !place.checkVisibility()) place = place.parentElement;
  if (!place || place === document.body || place.hasAttribute("tabindex")) return place?.focus({ preventScroll: true });
  const parked = place;
  parked.tabIndex = -1;
  parked.toggleAttribute("data-parked");
  parked.focus({ preventScroll: true });
  parked.onblur = () => {
    for (const key of ["tabindex", "data-parked"]) parked.removeAttribute(key);
  };
}

/** The focus stays on its control, or goes to the one that replaces it. @param {Element} holder @param {() => void} change */
export function keepingFocus(holder, change) {
  const active = document.activeElement;
  if (!active || active === holder || !holder.contains(active)) return change();
  const name = nameOf(active);
  // The next question's answers may have the same words, and must not get a key that was meant for this one.
  const place = active.closest(".question") ? -1 : namesakes(holder, name).indexOf(active);
  const field = /** @type {HTMLInputElement} */ (active);
  const { value, selectionStart, selectionEnd, scrollTop } = field;
  change();
  if (document.activeElement !== document.body) return;
  const heir = /** @type {HTMLInputElement | undefined} */ (
    active.isConnected ? active : namesakes(holder, name)[place]
  );
  heir?.focus({ preventScroll: true });
  if (!heir || document.activeElement !== heir) return park(holder);
  if (typeof selectionStart === "number" && heir.value === value) heir.setSelectionRange(selectionStart, selectionEnd);
  heir.scrollTop = scrollTop;
}

/** @param {EventTarget | null} target of a key */
export const isOnNothing = (target) =>
  target === document.body || (target instanceof Element && target.matches("[data-parked]"));

/** Whether letters and Ctrl+Z belong to it. @param {EventTarget | null} target of a key */
export const takesText = (target) =>
  target instanceof Element &&
  target.matches("textarea, select, input:not([type=range], [type=checkbox], [type=radio])");
