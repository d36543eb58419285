// Gives the focus back when a frame's script has taken it.

const SOON_MS = 1000;
/** What last lost the focus to no element of this page, unless the Tab key moved it. @type {EventTarget | null} */
let left = null;
let [leftAt, isTabbing] = [0, false];

addEventListener("keydown", ({ key }) => {
  isTabbing = key === "Tab";
});
addEventListener("focusin", () => {
  isTabbing = false;
});
addEventListener("focusout", ({ target, relatedTarget, timeStamp }) => {
  [left, leftAt] = [relatedTarget || isTabbing ? null : target, timeStamp];
});

/** @param {HTMLIFrameElement} iframe which has the focus, though nobody has clicked into it */
export function takeFocusFrom(iframe) {
  const isRecent = performance.now() - leftAt < SOON_MS;
  if (isRecent && document.activeElement === iframe && left instanceof HTMLElement) left.focus();
}
