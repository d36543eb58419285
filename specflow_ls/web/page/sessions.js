// The session of a node that has run, and the way to chat with it.

import { button } from "./dom.js";
import { resume } from "./running.js";
import { canSteer, markAt, nodeAt, shownAddress, state } from "./state.js";

/** The run lists only its own file's sessions, since each item may have one. @param {string} address */
export function sessionOf(address) {
  const { run } = state;
  const inner = markAt(address)?.session;
  const id = address.includes("/") ? inner?.id : nodeAt(address)?.session;
  if (!run || !id) return undefined;
  const isFree = id.includes("/") ? !!inner?.used && !run.busy.includes(id) : run.resumable.includes(id);
  return { id, agent: run.agents[id] ?? inner?.agent, canResume: isFree && canSteer() };
}

/** @param {ReturnType<typeof sessionOf>} session */
export const resumeButton = (session) =>
  session?.canResume &&
  button("Resume", () => resume(session.id), { title: `Chat with session ${shownAddress(session.id)}` });
