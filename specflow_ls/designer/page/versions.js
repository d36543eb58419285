// The project's versions: what is unsaved, saving it, and going on from another.

/** @import { Version } from "./server" */
import { dialog } from "../../web/page/dialog.js";
import { button, counted, el, field, figure, inert, moment, show } from "../../web/page/dom.js";
import { ask, state, tabNote, update, watch } from "./state.js";

/** For the header. */
export const savedSign = el("span", { id: "saved" });
/** For the open dialog. */
const unsavedRow = el("p", "notice");

/** @param {string[]} names the first of them @param {number} count */
function fileNames(names, count) {
  const first = names.slice(0, 5);
  return first.join(", ") + (count > first.length ? ` and ${figure(count - first.length)} more` : "");
}

function drawSaved() {
  const { version = null, unsaved = [], count = 0 } = state.saved ?? {};
  const words = count ? `Unsaved work in ${fileNames(unsaved, count)}` : version && `Saved as ${version}`;
  Object.assign(savedSign, {
    hidden: !words,
    className: count ? "unsaved" : "",
    title: inert(words ?? ""),
  });
  const [short, more] = count ? ["● Unsaved", ` work in ${counted(count, "file")}`] : ["Saved", ` as ${version}`];
  savedSign.replaceChildren(short, el("span", "", more));
  Object.assign(unsavedRow, { hidden: !count, textContent: inert(`${words}.`) });
}

/** @param {Version[]} versions @param {(id: string) => unknown} goOnFrom */
const rows = (versions, goOnFrom) =>
  versions.map(({ id, parents, at, note, branches, is_current, occasion, files, file_count }, place) => {
    const parent = parents[0] !== versions[place + 1]?.id && versions.find((other) => other.id === parents[0]);
    const facts = [
      is_current && "current",
      moment(at),
      id.slice(0, 7),
      ...branches,
      parent && `after “${parent.note}”`,
    ];
    const title = el("b", { id: `version-${id}` }, note || "A version");
    const goOn = button("Go on from here", () => goOnFrom(id));
    goOn.setAttribute("aria-describedby", title.id);
    return el(
      "li",
      { ariaCurrent: is_current ? "true" : null, className: occasion ? "automatic" : "" },
      el(
        "div",
        "",
        title,
        occasion && el("small", "", el("span", "tag", "automatic"), ` ${occasion}`),
        el("small", "", facts.filter(Boolean).join(" · ")),
        el("small", "", file_count ? `Changes ${fileNames(files, file_count)}` : "Changes no file"),
      ),
      goOn,
    );
  });

export async function showVersions() {
  const typed = tabNote("version"); // until a version has it
  const note = el("input", { placeholder: "Such as: before the dark theme", value: typed.read() ?? "" });
  note.oninput = () => typed.write(note.value);
  const [list, about] = [el("ul", { className: "versions", ariaLabel: "Versions" }), el("p", "quiet")];
  const fault = el("p", { className: "fault", role: "alert" });

  async function draw() {
    /** @type {Version[]} */
    const versions = await ask("versions");
    show(list, versions, () => rows(versions, goOnFrom));
    about.textContent = versions.length
      ? "Going on from an older version makes a branch. What you leave is saved first, with your note if you give one."
      : "There is no version yet.";
  }

  /** @param {string} version */
  async function goOnFrom(version) {
    try {
      await ask("goOnFrom", { version, note: note.value });
      typed.write("");
      update({ selected: null });
      list.closest("dialog")?.close();
    } catch (error) {
      fault.textContent = inert(/** @type {Error} */ (error).message);
      await draw(); // the save may have worked
    }
  }

  await draw();
  const fields = [unsavedRow, field("Note for a new version", note), list, about, fault];
  dialog("Versions", fields, "Save version", async () => {
    fault.textContent = "";
    await ask("saveVersion", { note: note.value });
    typed.write("");
  });
}

drawSaved();
watch(["saved"], drawSaved);
