// What a frame reports comes from code that an agent wrote, so only the expected shapes get through.

/** @import { Ancestor, FrameError, Pointed, Source } from "./types" */

const STYLES = [
  "color",
  "background-color",
  "font-size",
  "font-weight",
  "font-family",
  "line-height",
  "text-transform",
  "width",
  "height",
  "padding",
  "margin",
  "gap",
  "border-radius",
  "display",
];

/** @param {unknown} value @returns {Record<string, unknown>} */
const fields = (value) => (typeof value === "object" && value ? /** @type {Record<string, unknown>} */ (value) : {});

/** @param {unknown} value @param {number} most */
export const text = (value, most) =>
  typeof value === "string" ? value.slice(0, most).replace(/\p{Cs}/gu, "\ufffd") : "";

/** @param {unknown} value @param {number} most */
export const number = (value, most) =>
  typeof value === "number" && Number.isFinite(value) ? Math.max(-most, Math.min(most, value)) : 0;

/** @param {unknown} value @returns {Ancestor} */
function ancestor(value) {
  const { tag, anchor, selector } = fields(value);
  return { tag: text(tag, 40), anchor: text(anchor, 200), selector: text(selector, 2000) };
}

/** A path on the frame's own host, with its query and hash. @param {unknown} value */
export const address = (value) => (text(value, 1) === "/" ? text(value, 2000) : "");

/** @param {unknown} value @returns {Source[]} */
const sources = (value) =>
  (Array.isArray(value) ? value.slice(0, 10) : []).map(fields).map(({ component, file, line }) => ({
    component: text(component, 200),
    file: text(file, 500),
    line: Math.max(0, Math.round(number(line, 1e7))),
  }));

/** @param {unknown} value @returns {FrameError} */
export const failure = (value) => ({
  message: text(fields(value).message, 2000) || "A script has failed.",
  sources: sources(fields(value).sources),
});

/** @param {Source | undefined} source */
export const fileAndLine = (source) => [source?.file, source?.line].filter(Boolean).join(":");

/** @param {unknown} value @returns {Pointed | null} */
export function pointed(value) {
  const [given, own] = [fields(value), ancestor(value)];
  if (!own.tag || !own.selector) return null;
  const [box, styles] = [fields(given.box), fields(given.styles)];
  return {
    ...own,
    page: address(given.page),
    key: text(given.key, 40),
    fingerprint: text(given.fingerprint, 2000),
    canRetext: given.canRetext === true,
    sources: sources(given.sources),
    nearestAnchor: text(given.nearestAnchor, 200),
    text: text(given.text, 500),
    box: Object.fromEntries(["x", "y", "width", "height"].map((key) => [key, Math.round(number(box[key], 1e6))])),
    styles: Object.fromEntries(STYLES.map((key) => [key, text(styles[key], 200)])),
    ancestors: Array.isArray(given.ancestors) ? given.ancestors.slice(0, 30).map(ancestor) : [],
  };
}
