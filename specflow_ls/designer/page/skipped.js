// What a copy leaves out, and why.

/** @import { Skipped } from "./server" */
import { el, figure } from "../../web/page/dom.js";

const AT_FIRST = 6;

/** @param {Skipped} group */
function row({ why, paths, count }) {
  const [first, rest] = [paths.slice(0, AT_FIRST), paths.slice(AT_FIRST)];
  const unnamed = count > paths.length ? ", …" : "";
  return el(
    "li",
    "",
    `${why}: `,
    el("code", "", first.join(", ")),
    rest.length > 0 &&
      el(
        "details",
        "",
        el("summary", "", `${figure(count - first.length)} more`),
        el("code", "", rest.join(", ") + unnamed),
      ),
  );
}

/** @param {Skipped[]} groups */
export const skippedList = (groups) =>
  groups.length > 0 && el("div", "skipped", el("b", "", "Skipped"), el("ul", "", ...groups.map(row)));
