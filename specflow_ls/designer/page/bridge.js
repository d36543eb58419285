// Runs inside each frame. It reports what the person points at, and tries their changes out. It changes no file.
// The frame server joins it and its parts into one script, so they share their top-level names.

/** @import { Wanted } from "./types" */
import { ANCHOR, address, briefly, describe, findAgain, query, selectorOf, wordsIn } from "./bridge-elements.js";
import { watchFailures } from "./bridge-failures.js";
import { sourcesOf } from "./bridge-sources.js";

const SKETCH = `
  *, ::before, ::after { background: none !important; color: #444 !important; border-color: #999 !important;
    box-shadow: none !important; text-shadow: none !important; -webkit-text-fill-color: #444 !important; }
  html { background: #fff !important; }
  [${ANCHOR}], button, input, select, textarea { outline: 2px solid #aaa !important; outline-offset: -2px !important; }
  img, svg, video, canvas { filter: contrast(0) brightness(1.7) !important; background: #ddd !important; }`;
const sketch = new CSSStyleSheet();
/** `wanted` are the elements that the person has pointed at, and `selected` is the key of one of them. */
let state = { isPointing: true, scale: 1, selected: "", wanted: /** @type {Wanted[]} */ ([]) };
/** @type {{hovered: Element | null, selected: Element | null}} */
const marked = { hovered: null, selected: null };
/** The elements that keys stand for, and what the page was last told of each. @type {Map<string, {element: Element | null, told: string}>} */
const known = new Map();
/** @type {(() => void)[]} */
let undoing = [];
/** @type {Record<string, HTMLElement>} */
const outlines = {};
/** Until then, an element that is not there may yet be drawn. */
let isLoaded = false;
let reports = Promise.resolve();

/** @param {string} type @param {object} [more] */
const tell = (type, more) => parent.postMessage({ specflow: true, type, ...more }, "*");

/** In order, though a source takes a moment to look up. @param {string} type @param {string} key @param {Element | null} element */
function tellOf(type, key, element) {
  if (element) finishTransitions(element);
  const [described, sources] = [element && describe(element), element && sourcesOf(element).catch(() => [])];
  known.set(key, { element, told: element ? selectorOf(element) : "" });
  reports = reports.then(async () =>
    tell(type, { key, element: described && { ...described, key, sources: await sources } }),
  );
}

/** Or its styles would be read halfway. @param {Element} element */
function finishTransitions(element) {
  for (const animation of element.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
}

/** @param {Element} element @param {Record<string, string>} changes */
function tryOut(element, { text, ...styles }) {
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return;
  const [{ style }, words] = [element, wordsIn(element)];
  for (const [key, value] of Object.entries(styles)) {
    const before = style.cssText;
    style.setProperty(key, value, "important");
    const after = style.cssText;
    // What the design's own script has set since then stays.
    undoing.push(() => {
      if (style.cssText === after) style.cssText = before;
      else if (style.getPropertyPriority(key)) style.removeProperty(key);
      finishTransitions(element);
    });
  }
  finishTransitions(element);
  if (text === undefined || !words) return;
  const { data } = words;
  undoing.push(() => words.data === text && Object.assign(words, { data }));
  words.data = text;
}

/** Does something with the page as its source has it, without what is being tried. @param {() => void} look */
function untried(look) {
  for (const undo of undoing.reverse()) undo();
  undoing = [];
  look();
  for (const { key, page, changes } of state.wanted) {
    const element = page === address() && known.get(key)?.element;
    if (element && changes) tryOut(element, changes);
  }
  outline();
  redraws.takeRecords();
}

/** Finds each element that was pointed at, and says where it is now. @param {boolean} [isRestyled] */
function track(isRestyled) {
  // In half a page, a look-alike may seem to be the only one, and styles are not yet what they will be.
  const awaited = [...document.querySelectorAll("link")].filter(({ rel, sheet }) => rel === "stylesheet" && !sheet);
  const isUnstyled = !isLoaded && awaited.some(({ href }) => href.startsWith(location.origin));
  if (document.readyState === "loading" || isUnstyled) return;
  untried(() => {
    const here = state.wanted.filter(({ page }) => page === address());
    for (const { key, fingerprint } of here) {
      const was = known.get(key);
      const element = was?.element?.isConnected ? was.element : findAgain(fingerprint);
      const isNews = !was || was.element !== element || (element && (isRestyled || was.told !== selectorOf(element)));
      if (isNews && (element || isLoaded)) tellOf("found", key, element);
    }
    marked.selected = (here.some(({ key }) => key === state.selected) && known.get(state.selected)?.element) || null;
  });
}

let isTrackDue = false;
function trackSoon() {
  if (isTrackDue) return;
  isTrackDue = true;
  setTimeout(() => {
    isTrackDue = false;
    track();
  }, 100);
}
const redraws = new MutationObserver(() => state.wanted.length && trackSoon());
redraws.observe(document, { childList: true, characterData: true, subtree: true });

/** @param {Element | null} element */
function select(element) {
  const had =
    element && state.wanted.find(({ key, page }) => page === address() && known.get(key)?.element === element);
  marked.selected = element;
  untried(() => tellOf("select", had?.key ?? Math.random().toString(36).slice(2), element));
}

function outline() {
  for (const [name, element] of Object.entries(marked)) {
    if (!element && !outlines[name]) continue;
    outlines[name] ??= document.documentElement.appendChild(document.createElement("specflow-outline"));
    const { x = 0, y = 0, width = 0, height = 0 } = element?.getBoundingClientRect() ?? {};
    const line = `${(name === "selected" ? 2 : 1) / state.scale}px ${name === "selected" ? "solid" : "dashed"} #0b84ff`;
    outlines[name].style.cssText = `display: ${element ? "block" : "none"}; position: fixed; z-index: 2147483647;
      pointer-events: none; left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px; outline: ${line} !important;`;
  }
}

/** By the point, since a disabled control gets no event, and a part of an icon means the icon. @param {MouseEvent} event */
function under({ clientX, clientY }) {
  const element = document.elementFromPoint(clientX, clientY);
  return element === document.documentElement ? document.body : (element?.closest("svg") ?? element);
}

/** @param {Element | null} element */
function hover(element) {
  if (element === marked.hovered) return;
  marked.hovered = element;
  tell("hover", { element: element && briefly(element) });
  outline();
}

let pressedAt = -Infinity;
addEventListener("pointerdown", ({ timeStamp }) => (pressedAt = timeStamp), true);

const ownEvents = [
  "pointermove",
  "mousemove",
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "dblclick",
  "submit",
];
for (const type of ownEvents) {
  addEventListener(
    type,
    (event) => {
      if (!state.isPointing || !event.isTrusted) return;
      event.stopImmediatePropagation();
      if (type !== "pointerdown") event.preventDefault();
      if (type === "pointerdown") focus();
      if (type === "pointermove") hover(under(/** @type {MouseEvent} */ (event)));
      if (type === "pointerup" && !(/** @type {MouseEvent} */ (event).button))
        select(under(/** @type {MouseEvent} */ (event)));
    },
    true,
  );
}
addEventListener("pointerout", ({ relatedTarget }) => relatedTarget || hover(null), true);
addEventListener(
  "keydown",
  ({ key }) => {
    if (state.isPointing && key === "Escape") select(null);
    // A click that selects moves no focus, which then rests on the body.
    if (state.isPointing && key === "Enter" && document.activeElement !== document.body) select(document.activeElement);
  },
  true,
);
// A design that focuses a field as it reloads would take the keys of a person who is typing beside it.
const focusElement = HTMLElement.prototype.focus;
HTMLElement.prototype.focus = function (options) {
  if (document.hasFocus()) focusElement.call(this, options);
};
// A dialog that opens takes the focus without that method.
addEventListener("focus", ({ timeStamp }) => timeStamp - pressedAt < 1000 || tell("focused"));
addEventListener("scroll", outline, true);
addEventListener("scroll", () => tell("scrolled", { y: scrollY }));
addEventListener(
  "wheel",
  (event) => {
    const { deltaX, deltaY, ctrlKey, clientX: x, clientY: y } = event;
    const scrolls = event
      .composedPath()
      .some(
        (one) =>
          one instanceof Element &&
          one.scrollHeight > one.clientHeight + 1 &&
          (one === document.scrollingElement || /auto|scroll/.test(getComputedStyle(one).overflowY)),
      );
    if (!state.isPointing || (scrolls && !ctrlKey)) return;
    event.preventDefault();
    tell("wheel", { deltaX, deltaY, ctrlKey, x, y });
  },
  { passive: false, capture: true },
);

function restyle() {
  for (const link of document.querySelectorAll("link")) {
    const url = new URL(link.href, location.href);
    if (link.rel !== "stylesheet" || url.origin !== location.origin) continue;
    url.searchParams.set("specflow", `${Date.now()}`);
    link.addEventListener("load", () => track(true), { once: true });
    link.href = `${url}`;
  }
  if ([...document.querySelectorAll("style")].some(({ textContent }) => textContent?.includes("@import")))
    location.reload();
}

let shownAt = "";
/** Each report of a place says whether the frame was still loading, since it is then no person who has moved it. */
function tellPlace() {
  if (shownAt === address()) return;
  shownAt = address();
  tell("place", { page: shownAt, isLoaded });
  known.clear(); // an app may show something else in the same nodes
  trackSoon();
}
for (const method of /** @type {const} */ (["pushState", "replaceState"])) {
  const own = history[method];
  history[method] = (...given) => {
    own.apply(history, given);
    tellPlace();
  };
}
addEventListener("popstate", tellPlace);
addEventListener("hashchange", tellPlace);

addEventListener("message", ({ source, data }) => {
  if (source !== parent || !data?.specflow) return;
  if (data.type === "select") select(query(data.selector));
  if (data.type === "scroll") scrollTo({ top: data.y, behavior: "instant" });
  if (data.type === "restyle") restyle();
  if (data.type === "ping") tell("pong");
  if (data.type !== "state") return;
  state = data;
  sketch.replaceSync(data.sketch ? SKETCH : "");
  if (!document.adoptedStyleSheets.includes(sketch))
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sketch];
  marked.hovered = data.isPointing ? marked.hovered : null;
  track();
});
tell("begun");
tellPlace();
watchFailures((failure) => tell("failure", { failure, page: address() }));
addEventListener("DOMContentLoaded", () => tell("ready"));
// An app draws itself after that.
addEventListener("load", () =>
  setTimeout(() => {
    isLoaded = true;
    tell("ready", { isLoaded });
    track(true); // its stylesheets and images have come
  }, 100),
);
