// Part of the bridge: describes an element, and finds it again after its file has changed.

export const ANCHOR = "data-component-id";
const STYLE_KEYS = `color background-color font-size font-weight font-family line-height text-transform
  width height padding margin gap border-radius display`.split(/\s+/);
const TELLING = [ANCHOR, "id", "name", "type", "href", "src", "alt", "aria-label", "placeholder"];

/** With its query and hash, but without what asks for the wireframe. */
export const address = () => location.pathname + location.search.replace(/[?&]view=wireframe$/, "") + location.hash;

/** @param {unknown} selector */
export function query(selector) {
  try {
    return typeof selector === "string" ? document.querySelector(selector) : null;
  } catch {
    return null;
  }
}

/** Its anchor or id as a selector, if no other element has it. @param {Element} element */
function ownName(element) {
  const anchor = element.getAttribute(ANCHOR);
  const names = [anchor && `[${ANCHOR}=${JSON.stringify(anchor)}]`, element.id && `#${CSS.escape(element.id)}`];
  return names.find((name) => name && query(name) === element && document.querySelectorAll(name).length === 1);
}

/** From the nearest anchor or id that is unique. @param {Element} element @returns {string} */
export function selectorOf(element) {
  const [own, tag, holder] = [ownName(element), CSS.escape(element.localName), element.parentElement];
  if (own || !holder || element === document.body) return own || tag;
  const alike = [...holder.children].filter(({ localName }) => localName === element.localName);
  return `${selectorOf(holder)} > ${tag}${alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : ""}`;
}

/** The words that show, as they are written: `innerText` would apply `text-transform`. @param {Element} element */
function writtenText(element) {
  let words = "";
  /** @param {Element} holder @param {boolean} isVisible */
  const gather = (holder, isVisible) => {
    for (const node of holder.childNodes) {
      if (words.length > 500) return;
      if (node instanceof Text && isVisible) words = (words + node.data).replace(/\s+/g, " ");
      if (!(node instanceof Element)) continue;
      const { display, visibility } = getComputedStyle(node);
      if (display === "none" || node.matches("script, style, noscript")) continue;
      const gap = /^(inline|contents)/.test(display) && node.localName !== "br" ? "" : " ";
      words += gap;
      gather(node, visibility === "visible");
      words += gap;
    }
  };
  gather(element, true);
  const labels = ["aria-label", "alt", "placeholder"].map((name) => element.getAttribute(name));
  const value = element.matches("[type=submit], [type=button], [type=reset]") && element.getAttribute("value");
  return (words.trim() || value || labels.find(Boolean) || "").replace(/\s+/g, " ").slice(0, 500);
}

/** Its own words, if they are in one piece. @param {Element} element */
export function wordsIn(element) {
  const texts = [...element.childNodes].filter((node) => node instanceof Text && node.data.trim());
  return texts.length === 1 && texts[0]?.textContent?.trim() === element.textContent?.trim()
    ? /** @type {Text} */ (texts[0])
    : null;
}

/** @param {Element} element */
export function briefly(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { ...named(element), box: { x: x + scrollX, y: y + scrollY, width, height } };
}

/** @param {Element} element */
const named = (element) => ({
  tag: element.localName,
  anchor: element.getAttribute(ANCHOR) ?? "",
  selector: selectorOf(element),
});

/** From its parent up to the body. @param {Element} element */
function ancestorsOf(element) {
  const found = [];
  for (let above = element.parentElement; above?.parentElement; above = above.parentElement) found.push(above);
  return found;
}

/** @param {Element} element */
export function describe(element) {
  const computed = getComputedStyle(element);
  return {
    ...briefly(element),
    page: address(),
    nearestAnchor: element.closest(`[${ANCHOR}]`)?.getAttribute(ANCHOR) ?? "",
    text: writtenText(element),
    styles: Object.fromEntries(STYLE_KEYS.map((key) => [key, computed.getPropertyValue(key)])),
    ancestors: ancestorsOf(element).map(named),
    fingerprint: JSON.stringify(fingerprintOf(element)),
    canRetext: !!wordsIn(element),
  };
}

/** @param {string} text */
function digest(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
  return sum;
}

const letters = (/** @type {Element} */ element) => (element.textContent ?? "").replace(/\s+/g, "");
const attributes = (/** @type {Element} */ element) => TELLING.map((name) => element.getAttribute(name));

/**
 * Gives an element's marks, each of which looks further than the one before: its own attributes and first words, all
 * its words, its classes, and then the words and attributes of each ancestor.
 */
function marker() {
  /** @type {Map<Element, number>} */
  const wholes = new Map();
  /** @param {Element} element @param {number} level */
  return (element, level) => {
    if (level === 0) return digest(`${attributes(element)}${letters(element).slice(0, 60)}`);
    if (level === 2) return digest(element.getAttribute("class") ?? "");
    const holder = level === 1 ? element : ancestorsOf(element)[level - 3];
    if (holder && !wholes.has(holder)) wholes.set(holder, digest(`${attributes(holder)}${letters(holder)}`));
    return (holder && wholes.get(holder)) ?? 0;
  };
}

/**
 * @typedef {object} Fingerprint
 * @property {string} tag
 * @property {string} name its own anchor or id
 * @property {number[]} marks
 * @property {number[]} needed the levels of those that told it from its look-alikes
 * @property {[number, number]} among its place among those that nothing tells from it, and their count
 * @property {Setting} [setting] if its own words were enough to tell it, for when they change
 */
/** @typedef {{shape: number, place: number, around: number}} Setting */

/** Its tag, classes and attributes, and those of its ancestors. Elements of one shape are kin. @param {Element} element */
const shapeOf = (element) =>
  digest(`${[element, ...ancestorsOf(element)].map((one) => [one.localName, one.classList, attributes(one)])}`);

/** @param {Element[]} kin @param {number} place */
const wordsAround = (kin, place) => digest(`${kin.map((one, at) => (at === place ? "" : letters(one)))}`);

/** @param {Element} element @returns {Setting} */
function settingOf(element) {
  const shape = shapeOf(element);
  const kin = [...document.getElementsByTagName(element.localName)].filter((one) => shapeOf(one) === shape);
  const place = kin.indexOf(element);
  return { shape, place, around: wordsAround(kin, place) };
}

/** The one that has its place among kin that all read as before. @param {Element[]} bearers @param {Setting} setting */
function reworded(bearers, { shape, place, around }) {
  const kin = bearers.filter((one) => shapeOf(one) === shape);
  return (wordsAround(kin, place) === around && kin[place]) || null;
}

/** @param {Element} element @returns {Fingerprint} */
function fingerprintOf(element) {
  const [mark, tag, needed] = [marker(), element.localName, [0]];
  const name = ownName(element) || (element === document.body ? "body" : "");
  const marks = Array.from({ length: Math.min(40, ancestorsOf(element).length + 3) }, (_, at) => mark(element, at));
  let alike = [...document.getElementsByTagName(tag)];
  for (const [level, own] of marks.entries()) {
    const left = alike.filter((other) => mark(other, level) === own);
    if (level && left.length < alike.length) needed.push(level);
    alike = left;
  }
  const setting = needed.length === 1 && alike.length === 1 ? settingOf(element) : undefined;
  /** @type {[number, number]} */
  const among = [alike.indexOf(element), alike.length];
  return { tag, name: name.length < 500 ? name : "", marks, needed, among, setting };
}

/** Null if there is any doubt, since a change on the wrong element is worse than none. @param {string} fingerprint */
export function findAgain(fingerprint) {
  if (!fingerprint) return null;
  const { tag, name, marks, needed, among, setting } = /** @type {Fingerprint} */ (JSON.parse(fingerprint));
  const mark = marker();
  const bearers = [...document.querySelectorAll(name || CSS.escape(tag))];
  if (name && bearers.length < 2) return bearers[0] ?? null;
  let alike = bearers.filter((one) => needed.every((level) => mark(one, level) === marks[level]));
  if (!alike.length && setting) return reworded(bearers, setting);
  if (among[1] > 1) return (alike.length === among[1] && alike[among[0]]) || null;
  for (const [level, own] of marks.entries()) {
    const left = alike.filter((one) => mark(one, level) === own);
    if (left.length) alike = left;
  }
  return (alike.length === 1 && alike[0]) || null;
}
