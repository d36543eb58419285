// Part of the bridge: what goes wrong in a frame.

/** @import { FrameError, Source } from "./types" */
import { address } from "./bridge-elements.js";
import { callsIn, fileAt, load, sourceOf } from "./bridge-sources.js";

/** Vite answers for a module that it cannot build with a page that holds the cause. @param {string} url @param {number} status */
async function loadFailure(url, status) {
  const file = fileAt(url);
  try {
    const written = /const error = (\{.*\})$/m.exec(await (await load(url)).text())?.[1];
    const { message, loc } = JSON.parse(`${written}`);
    const line = loc?.line ?? Number(/:(\d+):\d+/.exec(message)?.[1] ?? 0);
    return { message: message.trim(), sources: [{ file, line }] };
  } catch {
    return { message: status === 404 ? `/${file} does not exist.` : `/${file} cannot be loaded (status ${status}).` };
  }
}

/** @param {unknown} thrown @param {{url: string, line: number, column: number}} [call] for one without a stack */
async function thrownFailure(thrown, call) {
  const calls = callsIn(thrown);
  /** @type {Source[]} */
  const sources = await Promise.all((calls.length || !call ? calls : [call]).slice(0, 8).map(sourceOf));
  const isData = typeof thrown === "object" && !(thrown instanceof Error);
  const words = isData ? JSON.stringify(thrown) : `${thrown}`;
  const message = thrown instanceof Error || words.startsWith("Uncaught") ? words : `Uncaught: ${words}`;
  return { message, sources: sources.filter(({ file }) => file) };
}

/** @param {(failure: FrameError) => void} report */
export function watchFailures(report) {
  let [room, isExplained] = [20, false];
  /** A loop may throw on every frame. @param {() => Promise<FrameError>} describe */
  const note = (describe) => room-- > 0 && describe().then(report, () => report({ message: "A script has failed." }));

  addEventListener(
    "error",
    (event) => {
      const { target, error, message, filename: url, lineno: line, colno: column } = event;
      if (target instanceof HTMLScriptElement) {
        const what = target.src ? target.src.replace(location.origin, "") : "A script of this page";
        const failure = {
          message: `${what}${target.type === "module" ? ", or what it imports," : ""} cannot be loaded.`,
        };
        // The event does not say which file is at fault. The observer below does, for the project's own.
        setTimeout(() => isExplained || note(async () => failure), 500);
      } else if (event instanceof ErrorEvent && !message.startsWith("ResizeObserver loop"))
        note(() => thrownFailure(error ?? message, { url, line, column }));
    },
    true,
  );
  addEventListener("unhandledrejection", ({ reason }) => {
    // Vite's client always fails with its first WebSocket, which the frame server does not pass on.
    if (callsIn(reason).length || !`${reason?.stack}`.includes("/@vite/client")) note(() => thrownFailure(reason));
  });
  // Chromium fires no event for an error that arose outside every script, as this method's does.
  const parse = Response.prototype.json;
  Response.prototype.json = function () {
    const atCall = new SyntaxError();
    return parse.call(this).catch((error) => {
      if (error?.name !== "SyntaxError") throw error;
      throw Object.assign(atCall, { message: error.message });
    });
  };
  new PerformanceObserver((list) => {
    for (const entry of /** @type {PerformanceResourceTiming[]} */ (list.getEntries())) {
      const { name, initiatorType, responseStatus } = entry;
      if (initiatorType !== "script" || responseStatus < 400 || !name.startsWith(location.origin)) continue;
      isExplained = true;
      // With 504, Vite says that it is bundling packages, after which it reloads the frame.
      if (responseStatus !== 504) note(() => loadFailure(name, responseStatus));
    }
  }).observe({ type: "resource", buffered: true });
  addEventListener("DOMContentLoaded", () => {
    const [page] = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("navigation"));
    const status = page?.responseStatus ?? 0;
    if (status === 404) report({ message: `There is no page at ${address()}.` });
    else if (status >= 400) note(() => loadFailure(location.href, status));
  });
}
