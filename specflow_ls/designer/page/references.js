// References: importing, attaching, refreshing and removing one.

/** @import { Reference } from "./server" */
import { dialog } from "../../web/page/dialog.js";
import { button, byId, counted, el, field, inert, moment, select, show } from "../../web/page/dom.js";
import { host } from "../../web/page/hosts.js";
import { skippedList } from "./skipped.js";
import { state, update, watch } from "./state.js";

/** What the last import left out. The dialog has gone by then, so it stays for as long as the chip. */
const imported = el("div", { id: "imported", role: "status" });
byId("board").prepend(imported);
watch(["chips"], () => {
  if (!state.chips.some((chip) => chip.kind === "reference")) imported.replaceChildren();
});

/** @param {Reference} reference */
const details = ({ at, files, skipped, hasRules }) => [
  el(
    "p",
    "",
    at
      ? `${counted(files, "file")}, copied on ${moment(at)}.${skipped.length ? "" : " Nothing was skipped."}`
      : "Its source was not recorded. To refresh it, name that.",
    !hasRules && " Git is not installed, so no ignore rule was applied.",
  ),
  skippedList(skipped),
];

/** @param {Reference} reference */
function tellImported(reference) {
  const close = button("Close", () => imported.replaceChildren(), { ariaLabel: "Close the import's report" });
  const words = el("div", "", el("b", "", `Imported “${reference.name}”`), ...details(reference));
  imported.replaceChildren(el("div", "notice good", words, close));
}

export async function attachReference() {
  const root = state.view.path;
  const list = () => host.ask("design.references", { root });
  /** @type {Reference[]} */
  let references = await list();
  const [known, source, name, comment] = [select([]), el("input", ""), el("input", ""), el("input", "")];
  const [choosing, naming] = [field("Reference", known), field("Name (optional)", name)];
  const [about, actions] = [el("div", "reference"), el("div", "buttons")];
  const outcome = el("p", { role: "status" });
  /** What is in the source's field for each choice, "" being a new reference. @type {Map<string, string>} */
  const sources = new Map();
  source.oninput = () => sources.set(known.value, source.value);

  /** @param {string} words @param {string} [className] */
  const tell = (words, className = "") => Object.assign(outcome, { textContent: inert(words), className });

  /** @param {string | undefined} chosen */
  function offer(chosen) {
    const names = references.map((one) => /** @type {[string, string]} */ ([one.name, one.name]));
    known.replaceChildren(...select([...names, ["", "Import another…"]]).options);
    known.value = chosen ?? references[0]?.name ?? "";
    choosing.hidden = !references.length;
    draw();
  }

  function draw(isRemoving = false) {
    const reference = references.find((one) => one.name === known.value);
    naming.hidden = !!reference;
    about.hidden = !reference;
    source.value = sources.get(known.value) ?? reference?.source ?? "";
    show(about, reference ?? null, () => (reference ? details(reference) : []));
    show(actions, [reference?.name, isRemoving], () => (reference ? buttonsFor(reference.name, isRemoving) : []));
  }

  /** @param {string} name @param {boolean} isRemoving */
  function buttonsFor(name, isRemoving) {
    const confirming = (/** @type {boolean} */ asks) => () => {
      tell("");
      draw(asks);
      /** @type {HTMLElement} */ (actions.lastChild).focus();
    };
    const refresh = () => change("refreshReference", { name, source: source.value }, `Refreshed “${name}”.`);
    return isRemoving
      ? [
          el("p", "confirming", "Delete this copy, for all projects? Its source stays."),
          button("Delete the copy", () => change("removeReference", { name }, `Removed “${name}”.`)),
          button("Keep it", confirming(false)),
        ]
      : [
          button("Refresh", refresh, { title: "Replace the copy with the source as it is now" }),
          button("Remove", confirming(true)),
        ];
  }

  /** @param {"refreshReference" | "removeReference"} request @param {{name: string, source?: string}} argument @param {string} done */
  async function change(request, argument, done) {
    tell("Working…", "quiet");
    try {
      await host.ask(`design.${request}`, { root, ...argument });
      references = await list();
      sources.delete(argument.name);
      imported.replaceChildren();
      offer(references.find((one) => one.name === known.value)?.name);
      if (request === "removeReference") (references.length ? known : source).focus();
      tell(done);
    } catch (error) {
      tell(/** @type {Error} */ (error).message, "fault");
    }
  }

  known.onchange = () => {
    tell("");
    draw();
  };
  offer(undefined);
  const fields = [
    choosing,
    field("Git URL or folder", source, "What git ignores there is skipped, as are packages, links and hidden files."),
    naming,
    about,
    actions,
    outcome,
    field("What to look at (optional)", comment),
  ];
  dialog("Attach a reference", fields, "Attach", async () => {
    const isNew = !known.value;
    if (!isNew && source.value.trim() !== references.find((one) => one.name === known.value)?.source) {
      throw new Error(`“${known.value}” is not a copy of that source. Refresh it, or choose “Import another…”.`);
    }
    const chosen = known.value || (await host.ask("design.import", { root, source: source.value, name: name.value }));
    const reference = isNew && (await list()).find((one) => one.name === chosen);
    update({ chips: [...state.chips, { kind: "reference", name: chosen, comment: comment.value.trim() }] });
    if (reference) tellImported(reference);
  });
}
