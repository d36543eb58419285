// The two ways to the server: VS Code's message pipe, and HTTP with server-sent events.

/** @import { Host, State, View } from "./types" */

/** @param {NonNullable<typeof acquireVsCodeApi>} acquire @returns {Host} */
function editorHost(acquire) {
  const editor = acquire();
  /** @type {Map<number, {resolve(result: unknown): void, reject(error: Error): void}>} */
  const waiting = new Map();
  /** @type {(message: Partial<State>) => void} */
  let onFeed = () => {};
  let [asked, feed] = [0, ""];
  return {
    inPanel: true,
    lost: "The language server is not running.",
    ask: (request, argument) =>
      new Promise((resolve, reject) => {
        waiting.set(++asked, { resolve, reject });
        editor.postMessage({ id: asked, request, argument });
      }),
    start(open) {
      addEventListener("message", ({ data, origin }) => {
        if (origin !== window.origin) return; // a design's frame, which must not pass for the editor
        if (data.open) open(data.open);
        else if (data.lost) onFeed({ connected: false });
        else if (data.feed === feed) onFeed(data.message);
        else if (data.error) waiting.get(data.id)?.reject(new Error(data.error));
        else waiting.get(data.id)?.resolve(data.result);
        waiting.delete(data.id);
      });
      editor.postMessage({ request: "ready" });
    },
    follow(view, take) {
      [onFeed, feed] = [take, `${Math.random()}`];
      editor.setState(view);
      editor.postMessage({ request: "follow", argument: view, feed });
    },
  };
}

/** @returns {Host} */
function browserHost() {
  const base = new URL("../..", import.meta.url);
  /** @type {EventSource | undefined} */
  let events;
  const lost = "The server does not answer. If it was started again, open its new address: this one no longer works.";
  let connect = () => {};
  // A browser opens only six connections to one server, so a hidden tab gives its own back.
  document.addEventListener("visibilitychange", () => (document.hidden ? events?.close() : connect()));
  return {
    inPanel: false,
    lost,
    async ask(request, argument = {}) {
      const sending = fetch(`${base}ask/${request}`, { method: "POST", body: JSON.stringify(argument) });
      const reply = await sending.catch(() => Promise.reject(new Error(lost)));
      if (!reply.headers.get("content-type")?.includes("json")) throw new Error(await reply.text());
      const { result, error } = await reply.json();
      if (error) throw new Error(error);
      return result;
    },
    start(open) {
      const turn = () => open({ run: "latest", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
      addEventListener("hashchange", turn);
      turn();
    },
    follow(view, take) {
      const query = new URLSearchParams({
        ...(view.path && { path: view.path }),
        ...(view.design === undefined ? { run: view.run } : { design: view.design }),
      });
      history.replaceState(null, "", `#${query}`);
      connect = () => {
        events?.close();
        events = new EventSource(`${base}events?${query}`);
        events.onmessage = ({ data }) => take(JSON.parse(data));
        events.onerror = () => take({ connected: false });
      };
      connect();
    },
  };
}

export const host = typeof acquireVsCodeApi === "function" ? editorHost(acquireVsCodeApi) : browserHost();
