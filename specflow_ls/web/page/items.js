// How the items of a for-each node or a merge stand, now or at the replay's frame.

import { listAt, markAt, resultAt, state } from "./state.js";

/** @typedef {"done" | "failed" | "running" | "waiting" | "rest"} Group */

/** With their words. The first four are those of diagram/overlay.py. @type {[Group, string][]} */
export const GROUPS = [
  ["done", "done"],
  ["failed", "failed"],
  ["running", "at work"],
  ["waiting", "waiting"],
  ["rest", "not run"],
];
/** @type {[Group, string][]} */
export const MERGE_GROUPS = [
  ["done", "merged"],
  ["failed", "in conflict"],
  ["running", "resolving"],
  ["waiting", "waiting"],
  ["rest", "not merged"],
];
/** What needs a person comes first. @type {Group[]} */
export const URGENCY = ["waiting", "failed", "running", "done", "rest"];

/** By an item's status or a merge's result: its group, its badge and its words. @type {Record<string, [Group, string, string]>} */
const LOOKS = {
  success: ["done", "success", "done"],
  error: ["failed", "error", "failed"],
  running: ["running", "running", "at work"],
  paused: ["waiting", "paused", "waiting"],
  interrupted: ["waiting", "interrupted", "interrupted"],
  cancelled: ["rest", "cancelled", "cancelled"],
  pending: ["rest", "pending", "not begun"],
  merged: ["done", "success", "merged"],
  conflict: ["failed", "error", "conflict"],
  resolving: ["running", "running", "resolving"],
};

/** @param {string} address @param {boolean} isMerge @returns {[Group, string, string]} */
function lookOf(address, isMerge) {
  const own = markAt(address)?.status ?? "pending";
  const result = isMerge ? (resultAt(address)?.status ?? "left out") : own;
  const status = result === "resolving" && own !== "success" && own !== "pending" ? own : result;
  return LOOKS[status === "running" ? result : status] ?? ["rest", "pending", status];
}

/** @param {string} scope @param {number} index @param {boolean} isMerge */
export function rowAt(scope, index, isMerge) {
  const label = listAt(scope)?.labels[index];
  const [, status, words] = lookOf(`${scope}/${index}`, isMerge);
  return label === undefined ? undefined : { label, status, words };
}

/** @typedef {{total: number, groups: Group[], counts: Record<Group, number>}} Tally */

/** The card and the list both ask after each frame. @type {Map<string, Tally>} */
const tallies = new Map();
/** @type {unknown[]} */
let talliedAt = [];

/** @param {string} scope */
export function tallyOf(scope, isMerge = false) {
  const moment = [state.frames, state.replayAt, state.run];
  if (moment.some((part, place) => part !== talliedAt[place])) tallies.clear();
  talliedAt = moment;
  const list = listAt(scope);
  if (list && !tallies.has(scope)) {
    const groups = list.labels.map((_, index) => lookOf(`${scope}/${index}`, isMerge)[0]);
    const counts = { done: 0, failed: 0, running: 0, waiting: 0, rest: 0 };
    for (const group of groups) counts[group] += 1;
    tallies.set(scope, { total: groups.length, groups, counts });
  }
  return tallies.get(scope);
}

/** @param {string} scope */
export function mostUrgent(scope) {
  const groups = tallyOf(scope)?.groups ?? [];
  return URGENCY.map((group) => groups.indexOf(group)).find((index) => index >= 0);
}
