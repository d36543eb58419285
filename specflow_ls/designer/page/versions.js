// The project's versions: saving one, and going on from another.

/** @import { Version } from "./server" */
import { dialog } from "../../web/page/dialog.js";
import { button, el, field, moment } from "../../web/page/dom.js";
import { ask, update } from "./state.js";

export async function showVersions() {
  /** @type {Version[]} */
  const versions = await ask("versions");
  const note = el("input", { placeholder: "Such as: before the dark theme" });
  const fault = el("p", { className: "fault", role: "alert" });

  /** @param {string} version */
  async function goOnFrom(version) {
    try {
      await ask("goOnFrom", { version });
      update({ selected: null });
      list.closest("dialog")?.close();
    } catch (error) {
      fault.textContent = /** @type {Error} */ (error).message;
    }
  }

  const rows = versions.map(({ id, parents, at, note, branches, is_current }, place) => {
    const parent = parents[0] !== versions[place + 1]?.id && versions.find((other) => other.id === parents[0]);
    const facts = [moment(at), id.slice(0, 7), ...branches, parent && `after “${parent.note}”`].filter(Boolean);
    return el(
      "li",
      { ariaCurrent: is_current ? "true" : null },
      el(
        "div",
        "",
        el("b", "", note || "A version"),
        el("small", "", `${is_current ? "current · " : ""}${facts.join(" · ")}`),
      ),
      button("Go on from here", () => goOnFrom(id)),
    );
  });
  const list = el("ul", { className: "versions", ariaLabel: "Versions" }, ...rows);
  const about = rows.length
    ? "Going on from an older version makes a branch. Unsaved work is saved first."
    : "There is no version yet.";
  dialog(
    "Versions",
    [field("Note for a new version", note), list, el("p", "quiet", about), fault],
    "Save version",
    () => ask("saveVersion", { note: note.value }),
  );
}
