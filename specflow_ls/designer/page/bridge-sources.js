// Part of the bridge: the lines of the project, as they are written, that made an element or threw an error.

/** @import { Fiber, Source } from "./types" */

/** A design may put a mock in the place of the browser's. */
export const load = fetch.bind(window);
const BASE_64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {string} url */
export const fileAt = (url) => decodeURIComponent(new URL(url).pathname.replace(/%(?![\da-f]{2})/gi, "%25")).slice(1);

/** @param {string} url */
const isOwn = (url) =>
  url.startsWith(`${location.origin}/`) && !/^\/(@|__specflow\/)|\/node_modules\//.test(new URL(url).pathname);

/** The numbers in a source map's segment. @param {string} segment */
function numbersIn(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const digit of [...segment].map((letter) => BASE_64.indexOf(letter))) {
    [value, shift] = [value + ((digit & 31) << shift), shift + 5];
    if (digit & 32) continue;
    numbers.push(value & 1 ? -(value >> 1) : value >> 1);
    [value, shift] = [0, 0];
  }
  return numbers;
}

/** @typedef {(line: number, column: number) => Source} Origins */

/** @param {string} url @returns {Promise<Origins>} */
async function readOrigins(url) {
  const code = await (await load(url)).text();
  const written = [...code.matchAll(/^\/\/# sourceMappingURL=data:[^,]*;base64,(\S+)/gm)].at(-1)?.[1];
  // Vite adds lines to a page, and has no map of them.
  if (!written) return (line) => ({ file: fileAt(url), line: code.includes('src="/@vite/client"') ? 0 : line });
  /** @type {{sources: string[], mappings: string}} */
  const map = JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(written), (byte) => byte.charCodeAt(0))));
  let [source, origin] = [0, 0];
  const lines = map.mappings.split(";").map((segments) => {
    let column = 0;
    return segments.split(",").flatMap((segment) => {
      const [across = 0, toSource, down = 0] = numbersIn(segment);
      [column, source, origin] = [column + across, source + (toSource ?? 0), origin + down];
      return toSource === undefined ? [] : [{ column, source, line: origin + 1 }];
    });
  });
  return (line, column) => {
    const found = lines[line - 1]?.findLast((one) => one.column < column) ?? lines[line - 1]?.[0];
    const name = map.sources.length > 1 && found && map.sources[found.source];
    return { file: fileAt(name ? `${new URL(name, url)}` : url), line: found?.line ?? 0 };
  };
}

/** @type {Map<string, Promise<Origins>>} */
const originsByUrl = new Map();

/** @param {{url: string, line: number, column: number}} call */
export async function sourceOf({ url, line, column }) {
  if (!isOwn(url)) return {};
  const origins = originsByUrl.get(url) ?? readOrigins(url).catch(() => () => ({ file: fileAt(url) }));
  originsByUrl.set(url, origins);
  return (await origins)(line, column);
}

/** The calls in the project's own files, the innermost first. @param {unknown} error */
export function callsIn(error) {
  // Below that frame is whatever made React render.
  const [stack = ""] = `${Object(error).stack ?? ""}`.split(/react.stack.bottom.frame/);
  return [...stack.matchAll(/(http:\/\/\S+):(\d+):(\d+)\)?$/gm)]
    .map(([, url = "", line, column]) => ({ url, line: Number(line), column: Number(column) }))
    .filter(({ url }) => isOwn(url));
}

/**
 * Where each JSX element was made, by its props. React's own record, `_debugStack`, stays that of the first element
 * when it reuses a node for another, and ends at 10,000 elements a second.
 * @type {WeakMap<object, Error>}
 */
const makings = new WeakMap();

/** The frame server has the JSX runtime call this. @param {{default?: {jsxDEV?: Function}}} runtime */
function watchJsx({ default: runtime }) {
  const make = runtime?.jsxDEV;
  if (!make) return;
  /** @type {Map<string, Error>} */
  const stacks = new Map();
  runtime.jsxDEV = (/** @type {unknown[]} */ ...given) => {
    const [element, { fileName, lineNumber, columnNumber }] = [make(...given), Object(given[4])];
    // Those numbers tell tags apart, but are shifted by some plugins. The stack and the source map never are.
    const tag = `${fileName}:${lineNumber}:${columnNumber}`;
    const stack = (fileName && stacks.get(tag)) || new Error();
    stacks.set(tag, stack);
    makings.set(element.props, stack);
    return element;
  };
}
Object.defineProperty(window, Symbol.for("specflow.jsx"), { value: watchJsx });

/** @param {Fiber | undefined} fiber */
const componentOf = (fiber) =>
  [fiber?.elementType, fiber?.type, fiber?.type?.render].map((type) => type?.displayName || type?.name).find(Boolean);

/** Its JSX, and then where each component around it is used. @param {Element} element @returns {Promise<Source[]>} */
export async function sourcesOf(element) {
  const own = (/** @type {string} */ start) => Object.entries(element).find(([key]) => key.startsWith(start))?.[1];
  /** @type {Fiber | undefined} */
  let fiber = own("__reactFiber$");
  // Such as the content of `dangerouslySetInnerHTML`.
  if (!fiber) return element.parentElement ? sourcesOf(element.parentElement) : [];
  const found = [];
  for (let props = own("__reactProps$"); fiber; fiber = fiber._debugOwner, props = fiber?.memoizedProps) {
    const [[call], component] = [callsIn(makings.get(props) ?? fiber._debugStack), componentOf(fiber._debugOwner)];
    if (call) found.push(sourceOf(call).then((source) => ({ component, ...source })));
  }
  return Promise.all(found.slice(0, 6));
}
