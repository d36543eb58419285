// What goes with the next message: chips, references and images.

/** @import { Chip, Message } from "./types" */
import { attempt, button, el, show } from "../../web/page/dom.js";
import { changeDraft } from "./draft.js";
import { text } from "./reports.js";
import { frameNamed, placeOf, state, update, watch } from "./state.js";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const [LARGEST_IMAGE, THUMBNAIL] = [10 * 1024 * 1024, 128];
export const tray = el("ul", { className: "chips", ariaLabel: "Attached" });
export const imagePicker = el("input", { type: "file", accept: `${IMAGE_TYPES}`, multiple: true, hidden: true });
imagePicker.onchange = () => {
  const files = [...(imagePicker.files ?? [])];
  imagePicker.value = ""; // so that the same file can be chosen again
  void attempt(() => addImages(files));
};

/** @param {File} file */
async function imageIn(file) {
  const name = text(file.name, 200);
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${name} is no PNG, JPEG, GIF or WebP image.`);
  if (file.size > LARGEST_IMAGE) throw new Error(`${name} is larger than the limit of 10 MB.`);
  const picture = await createImageBitmap(file).catch(() => Promise.reject(new Error(`${name} is damaged.`)));
  const scale = Math.min(1, THUMBNAIL / Math.max(picture.width, picture.height));
  const small = el("canvas", { width: Math.ceil(picture.width * scale), height: Math.ceil(picture.height * scale) });
  small.getContext("2d")?.drawImage(picture, 0, 0, small.width, small.height);
  picture.close();
  const reader = new FileReader();
  await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }).readAsDataURL(file));
  const data = `${reader.result}`.split(",")[1];
  return { name, mimeType: file.type, data, thumbnail: small.toDataURL("image/webp") };
}

/** One that is refused does not keep the others out. @param {File[]} files */
export async function addImages(files) {
  const results = await Promise.allSettled(files.map((file) => changeDraft("attach", () => imageIn(file))));
  const faults = results.flatMap((result) => (result.status === "rejected" ? [result.reason.message] : []));
  if (faults.length) throw new Error([...new Set(faults)].join(" "));
}

/** @param {Chip} chip */
function wordsOf(chip) {
  if (chip.kind === "reference") return [chip.name, chip.comment || "reference"];
  if (chip.kind === "error") return ["Error", chip.errors[0]?.message];
  const { anchor, tag, sources } = chip.element;
  const changes = Object.entries(chip.changes ?? {}).map(([key, value]) => `${key} → ${value}`);
  return [
    anchor || (sources[0]?.component ? `${tag} in ${sources[0].component}` : tag),
    chip.comment || changes.join(", ") || `in ${frameNamed(chip.frame)?.title ?? chip.frame}`,
    (chip.isMissing || !frameNamed(chip.frame)) && "not shown now",
  ];
}

/** @param {string} name @param {() => void} remove */
const remover = (name, remove) => button("✕", remove, { className: "plain", ariaLabel: `Remove ${name}` });

/** @param {string | undefined} id */
function selectElementOf(id) {
  const chip = state.chips.find((one) => one.id === id);
  if (!chip || !("element" in chip)) return;
  update({ selected: placeOf(chip), describing: null, showsWireframes: chip.isWireframe });
}

/** @param {Message} message @param {boolean} isDraft only then can its parts be changed */
export function attachments({ chips, images }, isDraft) {
  const chipItems = chips.map((chip) => {
    const [name, about, warning] = wordsOf(chip);
    const remove = () => update({ chips: state.chips.filter(({ id }) => id !== chip.id) });
    return el(
      "li",
      "",
      isDraft && "element" in chip
        ? button(`${name}`, () => selectElementOf(chip.id), { className: "plain name", title: "Select it" })
        : el("b", "name", name),
      el("span", { title: about }, about),
      isDraft && warning && el("i", { title: "Its page has changed. It is still sent, as it was." }, warning),
      isDraft && remover(`${chip.kind} ${name}`, remove),
    );
  });
  const imageItems = images.map(({ file, name, thumbnail }) =>
    el(
      "li",
      "image",
      el("img", { src: thumbnail, alt: name, title: name }),
      isDraft && remover(name, () => update({ images: state.images.filter((other) => other.file !== file) })),
    ),
  );
  return [...chipItems, ...imageItems];
}

watch(["chips", "images", "project"], () => {
  const key = [state.chips.map((chip) => [chip.id, wordsOf(chip)]), state.images.map(({ file }) => file)];
  show(tray, key, () => attachments(state, true));
});
